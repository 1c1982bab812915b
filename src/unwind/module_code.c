#include "unwind/module_code.h"

#include "arch/encoding_cache.h"
#include "base/text.h"
#include "cfi/interpreter.h"
#include "process/jit.h"
#include "process/jit_capture.h"
#include "unwind/plt.h"

static struct module_code *code_of(const struct code_view *view)
{
    return (struct module_code *)view;
}

static struct region segment_at(const struct code_view *view, uint64_t address)
{
    const struct module *module = code_of(view)->module;
    if (module->kind == MODULE_JIT_CODE)
        return address < module->code->instructions.size ? module->code->instructions
                                                         : (struct region){0};
    if (module->page)
        return jit_page_code_at(module->page, address);
    bool executable;
    return image_read_only_segment(module->image, address, &executable);
}

static struct region section(const struct code_view *view, const char *name)
{
    const struct module *module = code_of(view)->module;
    if (module->kind == MODULE_JIT_CODE)
        return strcmp(name, ".eh_frame") == 0 ? module->code->eh_frame : (struct region){0};
    return module->page ? (struct region){0} : image_section(module->image, name);
}

static bool function_at(const struct code_view *view, uint64_t address,
                        struct code_function *function)
{
    const struct module *module = code_of(view)->module;
    if (module->kind == MODULE_JIT_CODE) {
        *function = (struct code_function){.size = module->code->size, .name = module->code->name};
        return address < function->size;
    }
    if (module->page) {
        const struct jit_code *load = module->code;
        if (load)
            *function = (struct code_function){load->address, load->size, load->name};
        return load && address - load->address < load->size;
    }
    struct code_symbol symbol;
    if (image_symbol_at(module->image, address, &symbol)) {
        uint64_t mode = symbol.is_thumb ? view->arch->mode_bit : 0;
        *function = (struct code_function){symbol.address | mode, symbol.size, symbol.name};
        return true;
    }
    struct fde fde;
    if (module_code_find_fde(code_of(view), address, &fde) != CFI_FOUND)
        return false;
    *function = (struct code_function){.start = fde.start, .size = fde.size};
    return true;
}

static struct plt *lock_plt(struct module_code *code)
{
    pthread_mutex_lock(&code->plt_lock);
    if (!code->plt)
        code->plt = plt_create(code->module->image);
    return code->plt;
}

bool module_code_find_export(struct module_code *code, const char *name, uint64_t *address)
{
    if (code->view.is_fragment)
        return false;
    bool found = plt_find_export(lock_plt(code), name, address);
    pthread_mutex_unlock(&code->plt_lock);
    return found;
}

static const char *import_at(const struct code_view *view, uint64_t address)
{
    struct module_code *code = code_of(view);
    if (view->is_fragment)
        return NULL;
    uint64_t start;
    const char *name = plt_target_at(lock_plt(code), address, &start);
    pthread_mutex_unlock(&code->plt_lock);
    return name;
}

/* `perf inject --jit` wraps each load of JIT code in a file named jitted-PID-N.so. */
static bool is_fragment(const struct module *module)
{
    const char *slash = strrchr(module->path, '/');
    return module_is_jit(module) || starts_with(slash ? slash + 1 : module->path, "jitted-");
}

static enum code_maker maker_of(const struct module *module)
{
    runtime_set runtimes = module->page ? jit_process_runtimes(module->jit) : 0;
    if (runtimes & 1U << RUNTIME_HOTSPOT)
        return MAKER_HOTSPOT;
    return runtimes & 1U << RUNTIME_LUAJIT ? MAKER_LUAJIT : MAKER_ANY;
}

struct module_code *module_code_create(const struct module *module, const struct arch *arch)
{
    struct module_code *code = allocate(1, sizeof *code);
    code->module = module;
    code->view = (struct code_view){
        .arch = arch,
        .entry = is_fragment(module) ? 0 : image_header(module->image)->entry,
        .is_fragment = is_fragment(module),
        .is_captured = module->page != NULL,
        .maker = maker_of(module),
        .callees = module->page ? NULL : &code->callees,
        .encodings = is_fragment(module) || !arch->decode_cached ? NULL : encoding_cache_create(),
        .segment_at = segment_at,
        .section = section,
        .function_at = function_at,
        .import_at = import_at,
    };
    code->plt_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    code->is_go =
        section(&code->view, ".gopclntab").size || section(&code->view, ".go.buildinfo").size;
    code->callees = (struct callee_cache)EMPTY_CALLEE_CACHE;
    return code;
}

void module_code_destroy(struct module_code *code)
{
    plt_destroy(code->plt);
    pthread_mutex_destroy(&code->plt_lock);
    encoding_cache_destroy(code->view.encodings);
    callee_cache_free(&code->callees);
    cfi_index_free(&code->eh_frame.index);
    cfi_index_free(&code->debug_frame.index);
    free(code);
}

static void build_index(struct module_code *code, struct cfi_index *index, bool is_debug_frame)
{
    const struct code_view *view = &code->view;
    struct cfi_section frames = {
        .bytes = section(view, is_debug_frame ? ".debug_frame" : ".eh_frame"),
        .is_debug_frame = is_debug_frame,
        .address_size = view->arch->word_size,
        .text_base = section(view, ".text").address,
        .data_base = section(view, ".got.plt").address,
    };
    cfi_index_build(index, frames,
                    is_debug_frame ? (struct region){0} : section(view, ".eh_frame_hdr"));
}

static const struct cfi_index *built(struct module_code *code, struct lazy_cfi_index *lazy)
{
    if (once_begin(&lazy->once)) {
        build_index(code, &lazy->index, lazy == &code->debug_frame);
        once_end(&lazy->once);
    }
    return &lazy->index;
}

enum cfi_status module_code_find_fde(struct module_code *code, uint64_t address, struct fde *fde)
{
    enum cfi_status status = cfi_index_find(built(code, &code->eh_frame), address, fde);
    if (status != CFI_FOUND &&
        cfi_index_find(built(code, &code->debug_frame), address, fde) == CFI_FOUND)
        return CFI_FOUND;
    return status;
}

bool module_code_has_frame_at(struct module_code *code, uint64_t address)
{
    const struct arch *arch = code->view.arch;
    struct fde fde;
    struct row row;
    return module_code_find_fde(code, address, &fde) == CFI_FOUND &&
           cfi_row_at(&fde, address, &row) &&
           (row.cfa.kind != RULE_REGISTER || row.cfa.base != arch->sp ||
            row.cfa.offset > arch->pushed_by_call);
}
