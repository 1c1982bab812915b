#include "formats/trace_fields.h"

#include "perfdata/tracepoints.h"

struct naming {
    const struct unwound_sample *sample;
    struct symbolizer *symbolizer;
};

/* An address in a field is often a caller's, and then its frame tells which module it is in. */
static const struct module *module_of(const struct unwound_sample *sample, uint64_t address)
{
    const struct module *kernel = NULL;
    for (size_t i = 0; i < sample->walk.kernel_frames; i++) {
        const struct module *module = sample->frames[i].site->key.module;
        if (module->kind == MODULE_KERNEL)
            kernel = module;
        else if (module->kind != MODULE_KERNEL_MODULE)
            continue;
        else if (address - module->boot->start < module->boot->length)
            return module;
        else
            kernel = module->boot->kernel;
    }
    return kernel;
}

static const char *name_kernel_address(void *context, uint64_t *address)
{
    const struct naming *naming = context;
    struct name_request request = {module_of(naming->sample, *address), .offset = *address};
    if (request.module)
        symbolizer_resolve(naming->symbolizer, &request, 1, 1);
    if (!request.names.count)
        return NULL;
    *address -= request.names.function_offset;
    return request.names.frames[request.names.count - 1].function;
}

void append_trace_fields(struct text *text, const struct unwound_sample *sample,
                         struct symbolizer *symbolizer)
{
    if (sample->event.tracepoint)
        tracepoint_print(
            sample->event.tracepoint, sample->fields,
            &(struct kernel_namer){name_kernel_address, &(struct naming){sample, symbolizer}},
            text);
}
