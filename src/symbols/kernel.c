#include "symbols/kernel.h"

#include "base/interner.h"
#include "base/text.h"
#include "symbols/kernel_source.h"

struct answer {
    const struct module *module;
    const char *name;
    uint64_t start;
    uint64_t valid_from, valid_until;
};

struct kernel_symbols {
    pthread_mutex_t lock; /* guards everything */
    struct kernel_library *library;
    struct table sources; /* by module */
    struct arena source_memory;
    struct interner names;
    struct answer last;            /* addresses tend to be asked about in order */
    const struct module *troubled; /* the one whose problem is reported */
};

struct kernel_symbols *kernel_symbols_create(const struct search_options *search)
{
    struct kernel_symbols *symbols = allocate(1, sizeof *symbols);
    pthread_mutex_init(&symbols->lock, NULL);
    symbols->library = kernel_library_create(search);
    return symbols;
}

void kernel_symbols_destroy(struct kernel_symbols *symbols)
{
    if (!symbols)
        return;
    interner_free(&symbols->names);
    arena_free(&symbols->source_memory);
    table_free(&symbols->sources);
    kernel_library_destroy(symbols->library);
    pthread_mutex_destroy(&symbols->lock);
    free(symbols);
}

/* A kernel goes before a module; otherwise any order does that is the same in every run. */
static bool is_reported_before(const struct module *module, const struct module *other)
{
    return module->kind != other->kind ? module->kind == MODULE_KERNEL
                                       : strcmp(module->path, other->path) < 0;
}

static bool has_names(const struct kernel_source *source)
{
    return source->list || source->table;
}

static const struct kernel_source *source_of(struct kernel_symbols *symbols,
                                             const struct module *module)
{
    struct kernel_source *source = table_get(&symbols->sources, (uintptr_t)module);
    if (source)
        return source;
    source = arena_allocate(&symbols->source_memory, sizeof *source);
    kernel_source_choose(symbols->library, module, source);
    table_add(&symbols->sources, (uintptr_t)module)->pointer = source;
    if ((!has_names(source) || source->refused_given_file) &&
        (!symbols->troubled || is_reported_before(module, symbols->troubled)))
        symbols->troubled = module;
    return source;
}

static struct answer look_up(struct kernel_symbols *symbols, const struct module *module,
                             uint64_t address)
{
    const struct kernel_source *source = source_of(symbols, module);
    uint64_t slide = source->slide;
    struct code_symbol symbol;
    if (symbol_table_find(source->table, address - slide, &symbol))
        return (struct answer){module, symbol.name, symbol.address + slide, address,
                               symbol.valid_until + slide};
    const char *module_name = source->module_name[0] ? source->module_name : NULL;
    struct kallsyms_function function;
    if (!source->list || !kallsyms_find(source->list, module_name, address - slide, &function))
        return (struct answer){0};
    uint32_t id = intern(&symbols->names, function.name.data, function.name.size);
    return (struct answer){module, interned(&symbols->names, id), function.start + slide, address,
                           function.end + slide};
}

const char *kernel_symbol_at(struct kernel_symbols *symbols, const struct module *module,
                             uint64_t address, uint64_t *start)
{
    pthread_mutex_lock(&symbols->lock);
    struct answer answer = symbols->last;
    if (answer.module != module || address < answer.valid_from || address >= answer.valid_until)
        answer = symbols->last = look_up(symbols, module, address);
    pthread_mutex_unlock(&symbols->lock);
    if (answer.name)
        *start = answer.start;
    return answer.name;
}

const char *kernel_symbols_problem(struct kernel_symbols *symbols)
{
    pthread_mutex_lock(&symbols->lock);
    const char *line = NULL;
    if (symbols->troubled) {
        const struct kernel_source *source = source_of(symbols, symbols->troubled);
        const char *message = source->problem.message;
        struct text text = {0};
        if (has_names(source))
            text_append_string(&text, "kernel names come from another source, because ");
        text_append_printable_string(&text, message);
        line = interner_keep(&symbols->names, text.items, text.count);
        array_free(&text);
    }
    pthread_mutex_unlock(&symbols->lock);
    return line;
}
