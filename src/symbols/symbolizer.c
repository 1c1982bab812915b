#include "symbols/symbolizer.h"

#include "base/numbers.h"
#include "base/once.h"
#include "base/parallel.h"
#include "process/jit.h"
#include "symbols/image_names.h"
#include "symbols/injected_lines.h"
#include "symbols/kernel.h"
#include "symbols/name_cache.h"

#include <libelf.h>

enum {
    /* Two threads that work in one unit both index it, so slices are not made too small. */
    SMALLEST_SLICE = 256,
    SLICES_PER_THREAD = 4,
    FEW_REQUESTS = 128, /* of known images; naming them takes less than starting a thread */
    LARGE_BATCH = 2000,
    RADIX_BITS = 10,
    RADIX = 1 << RADIX_BITS,
};

struct symbolizer {
    struct naming_options options;
    struct kernel_symbols *kernel;
    struct injected_lines injected;
    struct name_cache cache; /* for all that is not in an image */
    pthread_mutex_t lock;
    struct table images; /* to their image_names */
};

/* The requests of one call for one image, for the kernel, or for all the rest. */
struct batch {
    struct image_names *image; /* NULL for the last two */
    ARRAY(struct name_request *) requests;
    struct preparations steps;
    uint64_t longest_step;
    struct once ordered;
    size_t slice_size;
    atomic_size_t requests_taken, requests_named;
};

enum {
    KERNEL_BATCH,
    OTHER_BATCH,
    FIRST_IMAGE_BATCH,
};

/* In the order in which they start. */
enum job_kind {
    JOB_OUTSIDE_IMAGES, /* the kernel's symbols and a perf map take an unknown time to read */
    JOB_PREPARE,
    JOB_NAME,
    JOB_JOIN, /* in naming an image that has a thread already, and so index some units again */
};

struct job {
    enum job_kind kind;
    uint64_t wait; /* for the preparation; the shortest goes first */
    uint64_t size; /* then the largest */
    const struct preparation *step;
    struct batch *batch;
};

/* One call of symbolizer_resolve(). */
struct schedule {
    struct symbolizer *symbolizer;
    ARRAY(struct batch) batches;
    ARRAY(struct job) jobs;
    size_t new_images;
};

struct symbolizer *symbolizer_create(const struct search_options *search,
                                     struct naming_options options)
{
    elf_version(EV_CURRENT);
    struct symbolizer *symbolizer = allocate(1, sizeof *symbolizer);
    symbolizer->options = options;
    symbolizer->kernel = kernel_symbols_create(search);
    name_cache_init(&symbolizer->cache);
    pthread_mutex_init(&symbolizer->lock, NULL);
    return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    TABLE_FOREACH(slot, &symbolizer->images)
        image_names_destroy(slot->pointer);
    table_free(&symbolizer->images);
    name_cache_free(&symbolizer->cache);
    injected_lines_free(&symbolizer->injected);
    kernel_symbols_destroy(symbolizer->kernel);
    pthread_mutex_destroy(&symbolizer->lock);
    free(symbolizer);
}

const char *symbolizer_kernel_problem(struct symbolizer *symbolizer)
{
    return kernel_symbols_problem(symbolizer->kernel);
}

static struct address_names name_jit_code(struct symbolizer *symbolizer,
                                          const struct jit_code *code, uint64_t offset)
{
    struct address_names names =
        name_cache_function(&symbolizer->cache, code->name, SYMBOL_VERBATIM, offset);
    struct source_frame frame = {.function = code->name};
    if (symbolizer->options.lines && jit_code_line(code, offset, &frame.file, &frame.line))
        names.frames = name_cache_keep(&symbolizer->cache, frame);
    return names;
}

static struct address_names name_anonymous_code(struct symbolizer *symbolizer,
                                                const struct module *module, uint64_t address)
{
    static const struct source_frame ambiguous = {.function = AMBIGUOUS_NAME};
    if (module->code && module->code->name)
        return name_jit_code(symbolizer, module->code, address - module->code->address);
    struct jit_claim claim = jit_claim_at(module, address);
    if (claim.is_ambiguous)
        return (struct address_names){.frames = &ambiguous, .count = 1, .is_ambiguous = true};
    if (!claim.name)
        return (struct address_names){0};
    return name_cache_function(&symbolizer->cache, claim.name, SYMBOL_VERBATIM,
                               claim.extent.size ? address - claim.extent.start : 0);
}

static struct address_names name_as_stored(struct symbolizer *symbolizer,
                                           const struct stored_function *stored, uint64_t offset)
{
    if (!stored->name)
        return (struct address_names){0};
    struct address_names names = name_cache_function(&symbolizer->cache, stored->name,
                                                     SYMBOL_VERBATIM, offset - stored->start);
    names.is_ambiguous = stored->is_ambiguous;
    if (symbolizer->options.lines && stored->file)
        names.frames = name_cache_keep(
            &symbolizer->cache, (struct source_frame){stored->name, stored->file, stored->line});
    return names;
}

static struct address_names name_outside_images(struct symbolizer *symbolizer,
                                                const struct module *module, uint64_t offset)
{
    if (module->stored)
        return name_as_stored(symbolizer, module->stored, offset);
    const char *symbol = NULL;
    uint64_t start = offset;
    enum symbol_kind kind = SYMBOL_VERBATIM;
    switch (module->kind) {
    case MODULE_JIT_CODE:
        return name_jit_code(symbolizer, module->code, offset);
    case MODULE_ANONYMOUS:
        return name_anonymous_code(symbolizer, module, offset);
    case MODULE_KERNEL:
    case MODULE_KERNEL_MODULE:
        symbol = kernel_symbol_at(symbolizer->kernel, module, offset, &start);
        kind = SYMBOL_NATIVE;
        break;
    case MODULE_KERNEL_SYMBOL:
        symbol = module->path;
        break;
    case MODULE_FILE:
    case MODULE_UNKNOWN:
        break;
    }
    return symbol ? name_cache_function(&symbolizer->cache, symbol, kind, offset - start)
                  : (struct address_names){0};
}

static struct image_names *names_of_image(struct schedule *schedule, struct image *image)
{
    struct symbolizer *symbolizer = schedule->symbolizer;
    pthread_mutex_lock(&symbolizer->lock);
    struct table_slot *slot = table_find_or_add(&symbolizer->images, (uintptr_t)image);
    if (!slot->pointer) {
        slot->pointer = image_names_create(image, symbolizer->options);
        schedule->new_images++;
    }
    struct image_names *names = slot->pointer;
    pthread_mutex_unlock(&symbolizer->lock);
    return names;
}

static void form_batches(struct schedule *schedule, struct name_request *requests, size_t count)
{
    struct table by_image = {0};
    array_resize(&schedule->batches, FIRST_IMAGE_BATCH);
    for (struct name_request *request = requests; request < requests + count; request++) {
        const struct module *module = request->module;
        size_t index = module_in_kernel(module) ? KERNEL_BATCH : OTHER_BATCH;
        if (module->kind == MODULE_FILE) {
            struct table_slot *slot = table_find_or_add(&by_image, (uintptr_t)module->image);
            if (!slot->number) {
                slot->number = schedule->batches.count;
                struct image_names *image = names_of_image(schedule, module->image);
                array_push(&schedule->batches, (struct batch){.image = image});
            }
            index = slot->number;
        }
        request->names = (struct address_names){0};
        array_push(&schedule->batches.items[index].requests, request);
    }
    table_free(&by_image);
}

/* The code that was unwound, and then the symbols, are most of the peak memory of a large run. */
static void evict_large_batch(const struct batch *batch)
{
    if (batch->requests.count >= LARGE_BATCH)
        image_evict(batch->requests.items[0]->module->image);
}

static void plan_image_batch(void *context, size_t index)
{
    struct schedule *schedule = context;
    struct batch *batch = &schedule->batches.items[FIRST_IMAGE_BATCH + index];
    evict_large_batch(batch);
    image_names_plan(batch->image, &batch->steps);
    ARRAY_FOREACH(step, &batch->steps)
        batch->longest_step = MAX(batch->longest_step, step->cost);
}

static void add_image_jobs(struct schedule *schedule, struct batch *batch, unsigned threads)
{
    ARRAY_FOREACH(step, &batch->steps)
        array_push(&schedule->jobs, (struct job){JOB_PREPARE, .size = step->cost, .step = step});
    size_t total = batch->requests.count;
    batch->slice_size = MAX(total / ((size_t)threads * SLICES_PER_THREAD) + 1, SMALLEST_SLICE);
    for (size_t i = 0; i < threads && i * batch->slice_size < total; i++)
        array_push(&schedule->jobs, (struct job){i ? JOB_JOIN : JOB_NAME, batch->longest_step,
                                                 total, .batch = batch});
}

static int compare_jobs(const void *left, const void *right)
{
    const struct job *a = left;
    const struct job *b = right;
    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    return a->wait != b->wait ? COMPARE(a->wait, b->wait) : COMPARE(b->size, a->size);
}

static void list_jobs(struct schedule *schedule, unsigned threads)
{
    ARRAY_FOREACH(batch, &schedule->batches) {
        if (batch->image)
            add_image_jobs(schedule, batch, threads);
        else if (batch->requests.count)
            array_push(&schedule->jobs, (struct job){JOB_OUTSIDE_IMAGES, .batch = batch});
    }
    array_sort(&schedule->jobs, compare_jobs);
}

static size_t digit_of(const struct name_request *request, unsigned shift)
{
    return (request->offset >> shift) % RADIX;
}

/*
 * In order of offset, a slice meets few units and finds most symbols in the last one's place. This
 * is a radix sort, because qsort() would take as long as the lookups.
 */
static void order_by_offset(struct batch *batch)
{
    uint64_t used_bits = 0;
    ARRAY_FOREACH(request, &batch->requests)
        used_bits |= (*request)->offset;
    struct name_request **spare = reallocate(NULL, batch->requests.capacity, sizeof *spare);
    for (unsigned shift = 0; shift < 64 && used_bits >> shift; shift += RADIX_BITS) {
        size_t places[RADIX + 1] = {0};
        ARRAY_FOREACH(request, &batch->requests)
            places[digit_of(*request, shift) + 1]++;
        for (size_t digit = 1; digit < RADIX; digit++)
            places[digit] += places[digit - 1];
        struct name_request **ordered = spare;
        ARRAY_FOREACH(request, &batch->requests)
            ordered[places[digit_of(*request, shift)]++] = *request;
        spare = batch->requests.items;
        batch->requests.items = ordered;
    }
    free(spare);
}

static void add_injected_lines(struct symbolizer *symbolizer, struct name_request *const *requests,
                               size_t count)
{
    const struct jit_code *code =
        injected_code_of(&symbolizer->injected, requests[0]->module->image);
    for (size_t i = 0; code && i < count; i++) {
        struct address_names *names = &requests[i]->names;
        if (names->count)
            *names = name_jit_code(symbolizer, code, names->function_offset);
    }
}

static void name_slices(struct symbolizer *symbolizer, struct batch *batch)
{
    size_t total = batch->requests.count;
    for (size_t first;
         (first = atomic_fetch_add(&batch->requests_taken, batch->slice_size)) < total;) {
        size_t count = MIN(batch->slice_size, total - first);
        image_names_resolve(batch->image, batch->requests.items + first, count);
        if (symbolizer->options.lines)
            add_injected_lines(symbolizer, batch->requests.items + first, count);
        if (atomic_fetch_add(&batch->requests_named, count) + count == total)
            evict_large_batch(batch);
    }
}

static void run_job(void *context, size_t index)
{
    struct schedule *schedule = context;
    const struct job *job = &schedule->jobs.items[index];
    struct batch *batch = job->batch;
    if (job->step) {
        preparation_run(job->step);
        return;
    }
    if (batch->requests.count > SMALLEST_SLICE && once_begin(&batch->ordered)) {
        order_by_offset(batch);
        once_end(&batch->ordered);
    }
    if (batch->image) {
        name_slices(schedule->symbolizer, batch);
    } else {
        ARRAY_FOREACH(request, &batch->requests)
            (*request)->names =
                name_outside_images(schedule->symbolizer, (*request)->module, (*request)->offset);
    }
}

void symbolizer_resolve(struct symbolizer *symbolizer, struct name_request *requests, size_t count,
                        unsigned threads)
{
    if (!count)
        return;
    struct schedule schedule = {.symbolizer = symbolizer};
    form_batches(&schedule, requests, count);
    if (!schedule.new_images && count < FEW_REQUESTS)
        threads = 1;
    parallel_for(schedule.new_images > 1 ? threads : 1, schedule.batches.count - FIRST_IMAGE_BATCH,
                 plan_image_batch, &schedule);
    list_jobs(&schedule, MAX(threads, 1));
    parallel_for(threads, schedule.jobs.count, run_job, &schedule);

    ARRAY_FOREACH(batch, &schedule.batches) {
        array_free(&batch->requests);
        array_free(&batch->steps);
    }
    array_free(&schedule.batches);
    array_free(&schedule.jobs);
}
