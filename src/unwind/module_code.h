/* One module's instructions and CFI, as the analysis and the CFI interpreter see them. */
#pragma once

#include "analysis/callee.h"
#include "base/once.h"
#include "cfi/index.h"
#include "process/module.h"

/* Thread-safe. Each index is built when it is first searched. */
struct module_code {
    struct code_view view; /* first, so that its callbacks can find the rest */
    const struct module *module;
    bool is_go;
    struct lazy_cfi_index {
        struct once once;
        struct cfi_index index;
    } eh_frame, debug_frame;
    struct callee_cache callees;
    pthread_mutex_t plt_lock;
    struct plt *plt; /* made when first needed */
};

/* For a usable file, or a load of JIT code. */
struct module_code *module_code_create(const struct module *module, const struct arch *arch);
void module_code_destroy(struct module_code *code);

/* From .eh_frame, else from .debug_frame. */
enum cfi_status module_code_find_fde(struct module_code *code, uint64_t address, struct fde *fde);

/* As plt_find_export(). */
bool module_code_find_export(struct module_code *code, const char *name, uint64_t *address);

/* Whether the CFI says that there is more on the stack than at a function's entry. */
bool module_code_has_frame_at(struct module_code *code, uint64_t address);
