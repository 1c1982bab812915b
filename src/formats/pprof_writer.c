#include "formats/pprof.h"

#include "base/numbers.h"
#include "base/parallel.h"
#include "base/text.h"
#include "formats/pprof.pb-c.h"

#include <inttypes.h>
#include <libdeflate.h>

enum {
    MAX_LABELS = 5,
    LONGEST_ID = 5,        /* bytes, once packed */
    SAMPLE_OVERHEAD = 256, /* likewise: values, labels, tags and lengths */
    SMALLEST_PART = 2048,  /* samples */
    GZIP_LEVEL = 1,        /* level 6 takes several times as long and saves about a quarter */
};

/* Everything is numbered in an order that follows from its content, never from the profile's ids.
 */
struct writer {
    const struct profile *profile;
    Pprof__Profile message;
    struct text packed;
    struct arena arena; /* the parts of `message` */
    struct interner strings;
    struct interner functions; /* of struct function_key */
    /* By the profile's ids, the numbers in the file. */
    uint32_t *mapping_ids, *location_ids, *thread_ranks;
    uint32_t *chain_ranks;
    uint32_t *location_order, *stack_order; /* the profile's ids, sorted */
    ARRAY(struct text) sample_parts;        /* packed, a thread each */
    struct table label_sets;                /* by thread and outcome */
};

struct label_set {
    Pprof__Label *labels[MAX_LABELS];
    size_t count;
};

struct function_key {
    int64_t name, linker_name, file;
};

typedef int id_order(const void *a, const void *b, void *writer);

#define ALLOCATE_ITEMS(writer, pointer, count)                                                     \
    ((pointer) = arena_allocate(&(writer)->arena, (count) * sizeof(__typeof__(*(pointer)))))

static int64_t add_string(struct writer *writer, const char *string)
{
    return intern_string(&writer->strings, string);
}

static int64_t add_profile_string(struct writer *writer, string_id id)
{
    return add_string(writer, profile_string(writer->profile, id));
}

static int64_t clamped(uint64_t value)
{
    return (int64_t)MIN(value, (uint64_t)INT64_MAX);
}

static int compare_strings(const struct profile *profile, string_id a, string_id b)
{
    return a == b ? 0 : strcmp(profile_string(profile, a), profile_string(profile, b));
}

/* pprof takes the first mapping for the main program. */
static bool is_likely_program(const struct profile *profile, const struct profile_module *module)
{
    const char *path = profile_string(profile, module->path);
    return module->kind == CODE_USER && path[0] == '/' && !strstr(path, ".so");
}

static int order_modules(const void *a_id, const void *b_id, void *context)
{
    const struct profile *profile = ((const struct writer *)context)->profile;
    const struct profile_module *a = profile_module(profile, *(const uint32_t *)a_id);
    const struct profile_module *b = profile_module(profile, *(const uint32_t *)b_id);
    return COMPARE(is_likely_program(profile, b), is_likely_program(profile, a))
               ?: compare_strings(profile, a->path, b->path)
               ?: compare_strings(profile, a->build_id, b->build_id)
                  ?: COMPARE(a->kind, b->kind);
}

static int order_locations(const void *a_id, const void *b_id, void *context)
{
    const struct writer *writer = context;
    const struct profile *profile = writer->profile;
    const struct profile_location *a = profile_location(profile, *(const uint32_t *)a_id);
    const struct profile_location *b = profile_location(profile, *(const uint32_t *)b_id);
    int order = COMPARE(writer->mapping_ids[a->module], writer->mapping_ids[b->module]);
    order = order ?: COMPARE(a->address, b->address);
    order = order ?: COMPARE(a->flags, b->flags);
    order = order ?: COMPARE(a->frame_count, b->frame_count);
    for (size_t i = 0; !order && i < a->frame_count; i++) {
        order = compare_strings(profile, a->frames[i].function, b->frames[i].function);
        order = order ?: compare_strings(profile, a->frames[i].file, b->frames[i].file);
        order = order ?: COMPARE(a->frames[i].line, b->frames[i].line);
    }
    return order;
}

static int order_threads(const void *a_id, const void *b_id, void *context)
{
    const struct profile *profile = ((const struct writer *)context)->profile;
    const struct profile_thread *a = profile_thread(profile, *(const uint32_t *)a_id);
    const struct profile_thread *b = profile_thread(profile, *(const uint32_t *)b_id);
    int order = COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid) ?: COMPARE(a->cpu, b->cpu);
    return order ?: compare_strings(profile, a->comm, b->comm);
}

static int order_stacks(const void *a_id, const void *b_id, void *context)
{
    const struct writer *writer = context;
    const struct profile_stack *a = &writer->profile->stacks.items[*(const uint32_t *)a_id];
    const struct profile_stack *b = &writer->profile->stacks.items[*(const uint32_t *)b_id];
    return COMPARE(writer->chain_ranks[a->chain], writer->chain_ranks[b->chain])
               ?: COMPARE(writer->thread_ranks[a->thread], writer->thread_ranks[b->thread])
               ?: COMPARE(a->outcome, b->outcome);
}

/* The caller frees the result. */
static uint32_t *sorted_ids(struct writer *writer, size_t count, id_order *order)
{
    uint32_t *ids = allocate(count, sizeof *ids);
    for (uint32_t id = 0; id < count; id++)
        ids[id] = id;
    qsort_r(ids, count, sizeof *ids, order, writer);
    return ids;
}

/* By id, its place in `sorted`, counting from 1. */
static uint32_t *ranks_of(struct writer *writer, const uint32_t *sorted, size_t count)
{
    uint32_t *ranks;
    ALLOCATE_ITEMS(writer, ranks, count);
    for (uint32_t place = 0; place < count; place++)
        ranks[sorted[place]] = place + 1;
    return ranks;
}

static void add_mappings(struct writer *writer)
{
    size_t count = writer->message.n_mappings = interner_count(&writer->profile->modules);
    uint32_t *ids = sorted_ids(writer, count, order_modules);
    writer->mapping_ids = ranks_of(writer, ids, count);
    ALLOCATE_ITEMS(writer, writer->message.mappings, count);
    for (size_t i = 0; i < count; i++) {
        const struct profile_module *module = profile_module(writer->profile, ids[i]);
        Pprof__Mapping *mapping = ALLOCATE_ITEMS(writer, writer->message.mappings[i], 1);
        pprof__mapping__init(mapping);
        mapping->id = i + 1;
        mapping->path = add_profile_string(writer, module->path);
        mapping->build_id = add_profile_string(writer, module->build_id);
        mapping->code_kind = module->kind;
        mapping->has_functions = true;
    }
    free(ids);
}

static uint64_t add_function(struct writer *writer, const struct profile_frame *frame,
                             enum location_flags flags)
{
    const char *name = profile_string(writer->profile, frame->function);
    /* The name leaves out the function's start, which differs from build to build. */
    const char *start = flags & LOCATION_GROUPED ? strrchr(name, '+') : NULL;
    const char *suffix = flags & LOCATION_BORROWED ? PPROF_BORROWED_SUFFIX : "";
    char *marked = start     ? format_string("%.*s]%s", (int)(start - name), name, suffix)
                   : *suffix ? format_string("%s%s", name, suffix)
                             : NULL;
    struct function_key key = {.name = add_string(writer, marked ?: name)};
    key.linker_name = flags & LOCATION_GROUPED ? add_string(writer, name) : 0;
    key.file = add_profile_string(writer, frame->file);
    free(marked);
    return intern(&writer->functions, &key, sizeof key) + 1;
}

static void fill_location(struct writer *writer, const struct profile_location *source,
                          Pprof__Location *location)
{
    location->mapping_id = writer->mapping_ids[source->module];
    location->address = source->address;
    location->n_lines = source->frame_count;
    ALLOCATE_ITEMS(writer, location->lines, location->n_lines);
    Pprof__Mapping *mapping = writer->message.mappings[location->mapping_id - 1];
    mapping->end = MAX(mapping->end, add_saturating(source->address, 1));
    mapping->has_inlined_calls |= source->frame_count > 1;
    for (size_t i = 0; i < source->frame_count; i++) {
        const struct profile_frame *frame = &source->frames[i];
        Pprof__Line *line = ALLOCATE_ITEMS(writer, location->lines[i], 1);
        pprof__line__init(line);
        line->function_id = add_function(writer, frame, source->flags);
        line->line = frame->line;
        mapping->has_files |= frame->file != 0;
        mapping->has_lines |= frame->line != 0;
    }
}

static void add_locations(struct writer *writer)
{
    size_t count = writer->message.n_locations = interner_count(&writer->profile->locations);
    ALLOCATE_ITEMS(writer, writer->message.locations, count);
    for (size_t i = 0; i < count; i++) {
        Pprof__Location *location = ALLOCATE_ITEMS(writer, writer->message.locations[i], 1);
        pprof__location__init(location);
        location->id = i + 1;
        fill_location(writer, profile_location(writer->profile, writer->location_order[i]),
                      location);
    }
}

/* A symbol's linker name stays empty: when it equals the name, pprof strips template arguments. */
static void add_functions(struct writer *writer)
{
    size_t count = writer->message.n_functions = interner_count(&writer->functions);
    ALLOCATE_ITEMS(writer, writer->message.functions, count);
    for (uint32_t i = 0; i < count; i++) {
        const struct function_key *key = interned(&writer->functions, i);
        Pprof__Function *function = ALLOCATE_ITEMS(writer, writer->message.functions[i], 1);
        pprof__function__init(function);
        function->id = i + 1;
        function->name = key->name;
        function->linker_name = key->linker_name;
        function->file = key->file;
    }
}

/* Messages that follow each other read as one, so the file is packed in parts. */
static void append_packed(struct text *packed, const Pprof__Profile *part, size_t room)
{
    array_reserve(packed, room);
    packed->count += pprof__profile__pack(part, (uint8_t *)packed->items + packed->count);
}

static void flush_message(struct writer *writer)
{
    append_packed(&writer->packed, &writer->message,
                  pprof__profile__get_packed_size(&writer->message));
    pprof__profile__init(&writer->message);
}

static void add_label(struct writer *writer, struct label_set *set, const char *key,
                      const char *text, int64_t number)
{
    Pprof__Label *label = ALLOCATE_ITEMS(writer, set->labels[set->count], 1);
    set->count++;
    pprof__label__init(label);
    label->key = add_string(writer, key);
    label->text = add_string(writer, text);
    label->number = number;
}

static uint64_t label_key(const struct profile_stack *stack)
{
    return (uint64_t)stack->thread << 32 | stack->outcome;
}

static void add_labels(struct writer *writer, const struct profile_stack *stack)
{
    struct table_slot *slot = table_find_or_add(&writer->label_sets, label_key(stack));
    if (slot->pointer)
        return;
    struct label_set *set = slot->pointer = arena_allocate(&writer->arena, sizeof *set);
    const struct profile_thread *thread = profile_thread(writer->profile, stack->thread);
    add_label(writer, set, PPROF_COMM_LABEL, profile_string(writer->profile, thread->comm), 0);
    add_label(writer, set, PPROF_OUTCOME_LABEL, outcome_name(stack->outcome), 0);
    if (thread->pid != -1)
        add_label(writer, set, PPROF_PID_LABEL, "", thread->pid);
    if (thread->tid != -1)
        add_label(writer, set, PPROF_TID_LABEL, "", thread->tid);
    if (thread->cpu != -1)
        add_label(writer, set, PPROF_CPU_LABEL, "", thread->cpu);
}

struct location_list {
    uint64_t *items;
    size_t count, capacity;
};

static void append_sample(const struct writer *writer, const struct profile_stack *stack,
                          struct location_list *locations, struct text *packed)
{
    const struct profile *profile = writer->profile;
    locations->count = 0;
    for (uint32_t chain = stack->chain; chain; chain = chain_callers(profile, chain))
        array_push(locations, writer->location_ids[chain_leaf(profile, chain)]);
    int64_t values[] = {clamped(stack->samples), clamped(stack->weight)};
    struct label_set *labels = table_get(&writer->label_sets, label_key(stack));

    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.location_ids = locations->items;
    sample.n_location_ids = locations->count;
    sample.values = profile->has_sample_counts ? values : values + 1;
    sample.n_values = profile->has_sample_counts ? 2 : 1;
    sample.labels = labels->labels;
    sample.n_labels = labels->count;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.samples = (Pprof__Sample *[]){&sample};
    part.n_samples = 1;
    append_packed(packed, &part, SAMPLE_OVERHEAD + LONGEST_ID * sample.n_location_ids);
}

static void pack_samples(void *context, size_t part)
{
    struct writer *writer = context;
    size_t count = writer->profile->stacks.count;
    size_t share = count / writer->sample_parts.count + 1;
    struct location_list locations = {0};
    struct text packed = {0};
    for (size_t i = part * share; i < MIN((part + 1) * share, count); i++)
        append_sample(writer, &writer->profile->stacks.items[writer->stack_order[i]], &locations,
                      &packed);
    writer->sample_parts.items[part] = packed;
    array_free(&locations);
}

static void append_samples(struct writer *writer, unsigned threads)
{
    size_t count = writer->profile->stacks.count;
    for (size_t i = 0; i < count; i++)
        add_labels(writer, &writer->profile->stacks.items[writer->stack_order[i]]);
    array_resize(&writer->sample_parts, MIN(count / SMALLEST_PART + 1, threads));
    parallel_for(threads, writer->sample_parts.count, pack_samples, writer);
    ARRAY_FOREACH(part, &writer->sample_parts) {
        text_append(&writer->packed, part->items, part->count);
        array_free(part);
    }
    array_free(&writer->sample_parts);
    table_free(&writer->label_sets);
}

static void rank_locations_and_threads(struct writer *writer)
{
    size_t count = interner_count(&writer->profile->locations);
    writer->location_order = sorted_ids(writer, count, order_locations);
    writer->location_ids = ranks_of(writer, writer->location_order, count);
    count = interner_count(&writer->profile->threads);
    uint32_t *thread_order = sorted_ids(writer, count, order_threads);
    writer->thread_ranks = ranks_of(writer, thread_order, count);
    free(thread_order);
}

static void append_code_or_sort_stacks(void *context, size_t job)
{
    struct writer *writer = context;
    const struct profile *profile = writer->profile;
    if (job == 0) {
        add_locations(writer);
        add_functions(writer);
        flush_message(writer);
    } else {
        writer->chain_ranks = tree_preorder(&profile->chains, writer->location_ids,
                                            interner_count(&profile->locations) + 1);
        writer->stack_order = sorted_ids(writer, profile->stacks.count, order_stacks);
        free(writer->chain_ranks);
    }
}

static Pprof__ValueType *add_value_type(struct writer *writer, const char *name, const char *unit)
{
    Pprof__Profile *message = &writer->message;
    Pprof__ValueType *type =
        ALLOCATE_ITEMS(writer, message->value_types[message->n_value_types], 1);
    message->n_value_types++;
    pprof__value_type__init(type);
    type->name = add_string(writer, name);
    type->unit = add_string(writer, unit);
    return type;
}

static void add_comment(struct writer *writer, const char *label, uint64_t count)
{
    char *comment = format_string("%s%" PRIu64, label, count);
    writer->message.comments[writer->message.n_comments++] = add_string(writer, comment);
    free(comment);
}

static void add_header(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    Pprof__Profile *message = &writer->message;
    add_string(writer, "");
    ALLOCATE_ITEMS(writer, message->value_types, 2);
    if (profile->has_sample_counts)
        add_value_type(writer, PPROF_COUNT_TYPE, "count");
    message->period_type = add_value_type(
        writer, profile->event ? profile_string(profile, profile->event) : PPROF_UNKNOWN_EVENT,
        profile->weight_is_nanoseconds ? PPROF_TIME_UNIT : "count");
    message->default_value_name = message->period_type->name;
    message->duration_nanoseconds = clamped(profile->duration);
    ALLOCATE_ITEMS(writer, message->comments, 2);
    if (profile->has_lost_count)
        add_comment(writer, PPROF_LOST_COMMENT, profile->lost_samples);
    if (profile->has_lost_count && profile->other_samples)
        add_comment(writer, PPROF_OTHER_COMMENT, profile->other_samples);
}

static void add_string_table(struct writer *writer)
{
    size_t count = writer->message.n_strings = interner_count(&writer->strings);
    ALLOCATE_ITEMS(writer, writer->message.strings, count);
    for (uint32_t i = 0; i < count; i++)
        writer->message.strings[i] = (ProtobufCBinaryData){
            interned_size(&writer->strings, i), (uint8_t *)interned(&writer->strings, i)};
}

static void write_gzipped(const void *data, size_t size, FILE *out)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
    if (!compressor)
        out_of_memory();
    size_t room = libdeflate_gzip_compress_bound(compressor, size);
    uint8_t *compressed = reallocate(NULL, room, 1);
    fwrite(compressed, 1, libdeflate_gzip_compress(compressor, data, size, compressed, room), out);
    free(compressed);
    libdeflate_free_compressor(compressor);
}

void pprof_write(const struct profile *profile, unsigned threads, FILE *out)
{
    struct writer writer = {.profile = profile, .message = PPROF__PROFILE__INIT};
    add_header(&writer);
    add_mappings(&writer);
    rank_locations_and_threads(&writer);
    parallel_for(threads, 2, append_code_or_sort_stacks, &writer);
    append_samples(&writer, threads);
    add_string_table(&writer);
    flush_message(&writer);

    write_gzipped(writer.packed.items, writer.packed.count, out);
    free(writer.stack_order);
    free(writer.location_order);
    array_free(&writer.packed);
    interner_free(&writer.functions);
    interner_free(&writer.strings);
    arena_free(&writer.arena);
}
