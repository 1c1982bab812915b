#include "formats/pprof.h"

#include "base/numbers.h"
#include "base/text.h"
#include "formats/pprof.pb-c.h"
#include "profile/weights.h"

enum {
    NO_COLUMN = -1,
};

struct reader {
    const struct read_options *options;
    const Pprof__Profile *message;
    struct profile *profile;
    string_id *strings;               /* by the file's index */
    struct table mappings, functions; /* the file's ids to its messages */
    struct table locations;           /* the file's ids to the profile's, plus one */
    long count_column, weight_column;
    string_id default_comm;
    const char *fault; /* the first inconsistency found */
};

bool pprof_recognise(struct bytes contents)
{
    /*
     * A profile starts with the tag of one of fields 1 to 14. Some of those tags are letters, so
     * this also looks for the low control bytes that protobuf has and text does not.
     */
    static const char first_tags[] = "\x0a\x12\x1a\x22\x2a\x32\x38\x40\x48\x50\x5a\x60\x68\x6a\x70";
    if (!contents.size || !memchr(first_tags, contents.data[0], sizeof first_tags - 1))
        return false;
    for (size_t i = 0; i < MIN(contents.size, (size_t)64); i++)
        if (contents.data[i] && contents.data[i] < '\t')
            return true;
    return false;
}

static void note_fault(struct reader *reader, const char *fault)
{
    reader->fault = reader->fault ?: fault;
}

static string_id string_at(struct reader *reader, int64_t index)
{
    if ((uint64_t)index < reader->message->n_strings)
        return reader->strings[index];
    note_fault(reader, "a string is missing");
    return 0;
}

static const char *text_at(struct reader *reader, int64_t index)
{
    return profile_string(reader->profile, string_at(reader, index));
}

static void index_message(struct reader *reader)
{
    const Pprof__Profile *message = reader->message;
    reader->strings = allocate(message->n_strings, sizeof *reader->strings);
    for (size_t i = 0; i < message->n_strings; i++)
        reader->strings[i] = profile_add_string(
            reader->profile, (const char *)message->strings[i].data, message->strings[i].len);
    for (size_t i = 0; i < message->n_mappings; i++)
        table_find_or_add(&reader->mappings, message->mappings[i]->id)->pointer =
            message->mappings[i];
    for (size_t i = 0; i < message->n_functions; i++)
        table_find_or_add(&reader->functions, message->functions[i]->id)->pointer =
            message->functions[i];
}

static bool answers_to(const char *event, const char *wanted)
{
    return events_are_alike(event, wanted) || event_has_short_name(event, wanted);
}

/* The weight is the column of the wanted event; as in pprof, else the default, else the last. */
static void choose_columns(struct reader *reader)
{
    const Pprof__Profile *message = reader->message;
    reader->count_column = NO_COLUMN;
    reader->weight_column = (long)message->n_value_types - 1;
    for (long i = 0; i < (long)message->n_value_types; i++) {
        int64_t name = message->value_types[i]->name;
        if (strcmp(text_at(reader, name), PPROF_COUNT_TYPE) == 0)
            reader->count_column = i;
        if (name && string_at(reader, name) == string_at(reader, message->default_value_name))
            reader->weight_column = i;
    }
    const char *wanted = reader->options->filter->event;
    for (long i = 0; wanted && i < (long)message->n_value_types; i++)
        if (answers_to(text_at(reader, message->value_types[i]->name), wanted))
            reader->weight_column = i;
    if (reader->count_column == NO_COLUMN && reader->options->counts_are_samples)
        reader->count_column = reader->weight_column;
    if (reader->weight_column == NO_COLUMN)
        note_fault(reader, "it has no sample types");
}

static const char *base_name(const struct reader *reader, string_id path)
{
    return path ? last_path_part(profile_string(reader->profile, path)) : "unknown";
}

static string_id add_placeholder(struct reader *reader, string_id path)
{
    char *name = format_string("[%s]", base_name(reader, path));
    string_id id = intern_string(&reader->profile->strings, name);
    free(name);
    return id;
}

static struct profile_frame read_frame(struct reader *reader, const Pprof__Line *line,
                                       struct profile_location *location)
{
    const Pprof__Function *function = table_get(&reader->functions, line->function_id);
    if (!function) {
        note_fault(reader, "a function is missing");
        return (struct profile_frame){0};
    }
    struct profile_frame frame = {
        .function = string_at(reader, function->name) ?: string_at(reader, function->linker_name),
        .file = string_at(reader, function->file),
        .line = (uint32_t)line->line,
    };
    const char *name = profile_string(reader->profile, frame.function);
    if (ends_with(name, PPROF_BORROWED_SUFFIX)) {
        location->flags |= LOCATION_BORROWED;
        frame.function =
            profile_add_string(reader->profile, name, strlen(name) - strlen(PPROF_BORROWED_SUFFIX));
    }
    if (reader->options->groups_unnamed && function->name &&
        profile_is_placeholder(text_at(reader, function->linker_name))) {
        location->flags |= LOCATION_GROUPED;
        frame.function = string_at(reader, function->linker_name);
    }
    return frame;
}

static uint32_t read_location(struct reader *reader, const Pprof__Location *source)
{
    struct profile_module module = {0};
    struct profile_location location = {.address = source->address};
    const Pprof__Mapping *mapping = table_get(&reader->mappings, source->mapping_id);
    if (mapping) {
        module.path = string_at(reader, mapping->path);
        module.build_id = string_at(reader, mapping->build_id);
        module.kind = mapping->code_kind <= CODE_JIT ? mapping->code_kind : CODE_USER;
        location.address += mapping->file_offset - mapping->start;
    }
    location.module = profile_add_module(reader->profile, module);

    struct profile_frame *frames = allocate(source->n_lines, sizeof *frames);
    size_t kept = MIN(source->n_lines, (size_t)(reader->options->inlines ? UINT16_MAX : 1));
    for (size_t i = source->n_lines - kept; i < source->n_lines; i++) {
        struct profile_frame frame = read_frame(reader, source->lines[i], &location);
        if (frame.function)
            frames[location.frame_count++] = frame;
    }
    if (!location.frame_count)
        frames[location.frame_count++].function = add_placeholder(reader, module.path);
    if (profile_is_placeholder(profile_string(reader->profile, frames[0].function)))
        location.flags |= LOCATION_UNNAMED;
    uint32_t id = profile_add_location(reader->profile, &location, frames);
    free(frames);
    return id;
}

static void read_labels(struct reader *reader, const Pprof__Sample *sample,
                        struct profile_stack *stack)
{
    struct profile_thread thread = {.comm = reader->default_comm, .pid = -1, .tid = -1, .cpu = -1};
    stack->outcome = OUTCOME_RECORDED_CHAIN;
    for (size_t i = 0; i < sample->n_labels; i++) {
        const Pprof__Label *label = sample->labels[i];
        const char *key = text_at(reader, label->key);
        if (strcmp(key, PPROF_COMM_LABEL) == 0 && !label->number)
            thread.comm = string_at(reader, label->text);
        else if (strcmp(key, PPROF_PID_LABEL) == 0 && !label->text)
            thread.pid = (int32_t)label->number;
        else if (strcmp(key, PPROF_TID_LABEL) == 0 && !label->text)
            thread.tid = (int32_t)label->number;
        else if (strcmp(key, PPROF_CPU_LABEL) == 0 && !label->text)
            thread.cpu = (int32_t)label->number;
        else if (strcmp(key, PPROF_OUTCOME_LABEL) == 0)
            outcome_from_name(text_at(reader, label->text), &stack->outcome);
    }
    stack->thread = profile_add_thread(reader->profile, thread);
}

static uint64_t value_in(struct reader *reader, const Pprof__Sample *sample, long column)
{
    if (column == NO_COLUMN)
        return 0;
    if (sample->n_values != reader->message->n_value_types)
        note_fault(reader, "a sample has the wrong number of values");
    else if (sample->values[column] < 0)
        note_fault(reader, "it has negative values, as a difference of two profiles does");
    return reader->fault ? 0 : (uint64_t)sample->values[column];
}

static struct profile_stack read_sample(struct reader *reader, const Pprof__Sample *sample)
{
    struct profile_stack stack = {
        .samples = value_in(reader, sample, reader->count_column),
        .weight = value_in(reader, sample, reader->weight_column),
    };
    read_labels(reader, sample, &stack);
    for (size_t i = sample->n_location_ids; i-- > 0;) {
        const struct table_slot *slot = table_find(&reader->locations, sample->location_ids[i]);
        if (slot)
            stack.chain = add_read_call(reader->profile, stack.chain, (uint32_t)(slot->number - 1),
                                        reader->options);
        else
            note_fault(reader, "a location is missing");
    }
    return stack;
}

static bool read_event(struct reader *reader, const struct profile_stack *stacks, const char *path,
                       struct error *error)
{
    const Pprof__ValueType *type = reader->message->value_types[reader->weight_column];
    const char *event = text_at(reader, type->name);
    bool is_known = strcmp(event, PPROF_UNKNOWN_EVENT) != 0;
    bool is_time = strcmp(text_at(reader, type->unit), PPROF_TIME_UNIT) == 0;
    const char *wanted = reader->options->filter->event;
    if (is_known && wanted && !answers_to(event, wanted))
        return fail(error, "%s: has no event '%s'; it measures %s", path, wanted, event);
    return weights_admit(reader->profile, stacks, reader->message->n_samples, is_known, path,
                         error) &&
           (!is_known || profile_set_event(reader->profile, event, is_time, path, error));
}

/* Adds the comment's number to `count`, if it has this label. */
static bool add_labelled(uint64_t *count, const char *comment, const char *label)
{
    if (!starts_with(comment, label))
        return false;
    *count = add_saturating(*count, strtoull(comment + strlen(label), NULL, 10));
    return true;
}

static void read_totals(struct reader *reader)
{
    const Pprof__Profile *message = reader->message;
    struct profile *profile = reader->profile;
    bool has_lost_count = false;
    for (size_t i = 0; i < message->n_comments; i++) {
        const char *comment = text_at(reader, message->comments[i]);
        has_lost_count |= add_labelled(&profile->lost_samples, comment, PPROF_LOST_COMMENT);
        add_labelled(&profile->other_samples, comment, PPROF_OTHER_COMMENT);
    }
    profile->has_lost_count &= has_lost_count;
    profile->has_sample_counts &= reader->count_column != NO_COLUMN;
    profile->duration =
        add_saturating(profile->duration, (uint64_t)MAX(message->duration_nanoseconds, 0));
}

static bool read_message(struct reader *reader, const char *path, struct error *error)
{
    const Pprof__Profile *message = reader->message;
    index_message(reader);
    choose_columns(reader);
    string_id program = message->n_mappings ? string_at(reader, message->mappings[0]->path) : 0;
    reader->default_comm = intern_string(&reader->profile->strings, base_name(reader, program));
    for (size_t i = 0; i < message->n_locations; i++) {
        uint32_t id = read_location(reader, message->locations[i]);
        table_find_or_add(&reader->locations, message->locations[i]->id)->number = id + 1;
    }
    struct profile_stack *stacks = allocate(message->n_samples, sizeof *stacks);
    for (size_t i = 0; i < message->n_samples; i++)
        stacks[i] = read_sample(reader, message->samples[i]);

    bool usable = reader->fault ? fail(error, "%s: cannot use this pprof file: %s; save it again",
                                       path, reader->fault)
                                : read_event(reader, stacks, path, error);
    if (usable) {
        read_totals(reader);
        for (size_t i = 0; i < message->n_samples; i++)
            add_read_stack(reader->profile, stacks[i], reader->options);
    }
    free(stacks);
    return usable;
}

static void *allocate_part(void *arena, size_t size)
{
    return arena_allocate(arena, size);
}

static void keep_part(void *arena, void *part)
{
    (void)arena, (void)part;
}

bool pprof_read(struct bytes contents, const char *path, const struct read_options *options,
                struct profile *profile, struct error *error)
{
    struct arena parts = {0};
    ProtobufCAllocator allocator = {allocate_part, keep_part, &parts};
    struct reader reader = {.options = options, .profile = profile};
    reader.message = pprof__profile__unpack(&allocator, contents.size, contents.data);
    bool usable = reader.message
                      ? read_message(&reader, path, error)
                      : fail(error,
                             "%s: not a recording or folded stacks, and if it is a pprof "
                             "file, it is damaged; copy or save it again",
                             path);
    free(reader.strings);
    table_free(&reader.mappings);
    table_free(&reader.functions);
    table_free(&reader.locations);
    arena_free(&parts);
    return usable;
}
