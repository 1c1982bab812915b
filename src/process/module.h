/*
 * A module is a body of code with addresses of its own: an ELF file, a process's anonymous code,
 * one load of JIT code, the kernel, a kernel module or a BPF program. A frame is a module and an
 * offset in it, wherever the module was mapped. Modules never change, are shared by all processes
 * and recordings that map the same code, and live as long as their store.
 */
#pragma once

#include "image/image.h"

struct jit_process;
struct jit_code;
struct jit_page;

enum module_kind {
    MODULE_FILE,          /* offset: in the file */
    MODULE_ANONYMOUS,     /* offset: the run-time address */
    MODULE_JIT_CODE,      /* offset: from the start of the code */
    MODULE_KERNEL,        /* offset: the run-time address */
    MODULE_KERNEL_MODULE, /* likewise */
    MODULE_KERNEL_SYMBOL, /* likewise; `path` is the name of the BPF program or trampoline */
    MODULE_UNKNOWN,       /* likewise; stands for everything that is not mapped */
};

/* One boot of one kernel, or one load of a kernel module. */
struct kernel_code {
    struct build_id build_id;
    struct origin origin;
    const char *recorded_kallsyms; /* the recording's own copy, or NULL */
    uint64_t start, length;        /* of the mapping */
    /* The kernel's own module, for a kernel module; else NULL. */
    const struct module *kernel;
    /* For the kernel: "_text" or "_stext", and its run-time address (0 when hidden). */
    const char *reference_symbol;
    uint64_t reference_address;
};

/* What a recording itself says of one function, or of one of its lines. */
struct stored_function {
    const char *name; /* NULL if it has none */
    const char *file; /* NULL when unknown */
    uint64_t start;   /* as an offset in the module */
    uint32_t line;
    bool is_ambiguous;
};

struct module {
    enum module_kind kind;
    uint32_t id;      /* dense within the store */
    const char *path; /* as perf prints it: "/usr/bin/app", "/tmp/perf-12.map", "[unknown]" */
    union {
        struct image *image;            /* MODULE_FILE */
        struct jit_process *jit;        /* MODULE_ANONYMOUS */
        const struct kernel_code *boot; /* MODULE_KERNEL, MODULE_KERNEL_MODULE */
    };
    /* MODULE_JIT_CODE; and a MODULE_ANONYMOUS that stands for one load, of unknown bytes. */
    const struct jit_code *code;
    /* For a MODULE_ANONYMOUS without a `jit`, or a MODULE_KERNEL_SYMBOL, that is only named. */
    const struct stored_function *stored;
    struct jit_page *page; /* a MODULE_ANONYMOUS whose bytes were captured; else NULL */
    bool is_precompiled;   /* that page lies in a file that is not ELF, which is all its name */
};

static inline bool module_in_kernel(const struct module *module)
{
    return module->kind == MODULE_KERNEL || module->kind == MODULE_KERNEL_MODULE ||
           module->kind == MODULE_KERNEL_SYMBOL;
}

static inline bool module_is_jit(const struct module *module)
{
    return module->kind == MODULE_ANONYMOUS || module->kind == MODULE_JIT_CODE;
}

/* Unknown for code that has none. Opens the module's file. */
static inline struct build_id module_build_id(const struct module *module)
{
    if (module->kind == MODULE_FILE)
        return image_build_id(module->image);
    if (module->kind == MODULE_KERNEL || module->kind == MODULE_KERNEL_MODULE)
        return module->boot->build_id;
    return (struct build_id){0};
}
