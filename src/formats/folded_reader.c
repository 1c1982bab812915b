#include "formats/folded_reader.h"

#include "base/lines.h"
#include "profile/spelling.h"
#include "profile/weights.h"

#include <ctype.h>
#include <math.h>

enum {
    SUFFIX_SIZE = sizeof "_[k]" - 1,
};

/* Rounding fractional counts may move this much of the total before the file counts as misread. */
#define ROUNDING_ALLOWANCE 0.01

struct folded_frame {
    struct bytes name;
    enum code_kind kind;
    bool inlined, borrowed;
};

struct skipped_lines {
    size_t count, first;
};

struct reader {
    const struct read_options *options;
    struct profile *profile;
    struct interner spellings; /* of a real function and the calls inlined into it */
    ARRAY(uint32_t) locations; /* by spelling */
    ARRAY(struct profile_stack) stacks;
    struct bytes contents;
    struct table numbered_callers; /* hashes of the names that end in a number and call others */
    bool knows_callers;
    bool has_markers;
    struct skipped_lines without_count, with_two_counts;
    double total, rounding;
};

static struct bytes skip(struct bytes text, size_t size)
{
    return (struct bytes){text.data + size, text.size - size};
}

/* Takes a number that follows a blank off the line's end. */
static bool take_count(struct bytes *line, long double *count)
{
    char digits[32] = "";
    size_t start = line->size;
    while (start && !isblank(line->data[start - 1]))
        start--;
    if (!start || line->size - start >= sizeof digits)
        return false;
    memcpy(digits, line->data + start, line->size - start);
    if (!isdigit((unsigned char)digits[0]) || digits[strspn(digits, "0123456789.eE+")])
        return false;
    char *end;
    *count = strtold(digits, &end);
    *line = trimmed((struct bytes){line->data, start});
    return !*end && *count <= (long double)UINT64_MAX;
}

static struct folded_frame parse_frame(struct bytes text)
{
    struct folded_frame frame = {.name = text};
    while (frame.name.size > SUFFIX_SIZE) {
        const uint8_t *suffix = frame.name.data + frame.name.size - SUFFIX_SIZE;
        if (suffix[3] != ']' || suffix[0] != '_' || suffix[1] != '[' || !strchr("kjis", suffix[2]))
            break;
        if (suffix[2] == 'k' || suffix[2] == 'j')
            frame.kind = suffix[2] == 'k' ? CODE_KERNEL : CODE_JIT;
        frame.inlined |= suffix[2] == 'i';
        frame.borrowed |= suffix[2] == 's';
        frame.name.size -= SUFFIX_SIZE;
    }
    return frame;
}

static string_id add_name(struct reader *reader, struct bytes name)
{
    name = trimmed(name);
    return profile_add_string(reader->profile, (const char *)name.data, name.size);
}

static uint32_t add_location(struct reader *reader, struct bytes spelling, uint16_t frame_count)
{
    if (!reader->options->inlines)
        frame_count = 1;
    struct profile_location location = {.frame_count = frame_count};
    struct profile_module module = {0};
    struct profile_frame *frames = allocate(frame_count, sizeof *frames);
    for (size_t i = frame_count; i-- > 0;) {
        struct folded_frame frame = parse_frame(take_field(&spelling, ';'));
        frames[i].function =
            add_name(reader, frame.name) ?: intern_string(&reader->profile->strings, "[unknown]");
        module.kind = module.kind ?: frame.kind;
        if (frame.borrowed)
            location.flags |= LOCATION_BORROWED;
    }
    if (profile_is_placeholder(profile_string(reader->profile, frames[0].function)))
        location.flags |= LOCATION_UNNAMED;
    location.module = profile_add_module(reader->profile, module);
    uint32_t id = profile_add_location(reader->profile, &location, frames);
    free(frames);
    return id;
}

static uint32_t extend_chain(struct reader *reader, uint32_t chain, struct bytes spelling,
                             uint16_t frame_count)
{
    uint32_t index = intern(&reader->spellings, spelling.data, spelling.size);
    if (index == reader->locations.count)
        array_push(&reader->locations, add_location(reader, spelling, frame_count));
    return add_read_call(reader->profile, chain, reader->locations.items[index], reader->options);
}

/* Sets the stack's chain, and its outcome if frames were borrowed. */
static void read_chain(struct reader *reader, struct bytes rest, struct profile_stack *stack)
{
    struct bytes spelling = {0};
    uint16_t frame_count = 0;
    while (rest.size) {
        struct bytes text = take_field(&rest, ';');
        struct folded_frame frame = parse_frame(text);
        if (frame.borrowed && !outcome_is_truncation(stack->outcome))
            stack->outcome = OUTCOME_STITCHED;
        if (frame_count && (!frame.inlined || frame_count == UINT16_MAX)) {
            stack->chain = extend_chain(reader, stack->chain, spelling, frame_count);
            frame_count = 0;
        }
        if (!frame_count++)
            spelling.data = text.data;
        spelling.size = (size_t)(text.data + text.size - spelling.data);
    }
    if (frame_count)
        stack->chain = extend_chain(reader, stack->chain, spelling, frame_count);
}

static enum outcome take_marker(struct bytes *rest)
{
    if (!begins_with(*rest, MARKER_PREFIX))
        return OUTCOME_COMPLETE;
    struct bytes after = skip(*rest, strlen(MARKER_PREFIX));
    struct bytes marker = take_field(&after, ';');
    struct bytes name = take_field(&marker, ']');
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
        if (bytes_equal_string(name, outcome_name(outcome))) {
            *rest = after;
            return outcome;
        }
    }
    return OUTCOME_COMPLETE;
}

static bool ends_in_number(struct bytes text)
{
    size_t start = text.size;
    while (start && (isdigit(text.data[start - 1]) || text.data[start - 1] == '.'))
        start--;
    long double number;
    return start && isblank(text.data[start - 1]) && take_count(&text, &number);
}

/* The last frame of `stack`, which may be preceded by other lines. */
static struct bytes last_frame(struct bytes stack)
{
    size_t start = stack.size;
    while (start && !strchr(";\r\n", stack.data[start - 1]))
        start--;
    return trimmed(skip(stack, start));
}

/* A number before the count belongs to the name only if that name is also some line's caller. */
static bool has_second_count(struct reader *reader, struct bytes stack)
{
    if (!ends_in_number(stack))
        return false;
    for (struct bytes rest = reader->contents; !reader->knows_callers;) {
        struct bytes name = last_frame(take_field(&rest, ';'));
        reader->knows_callers = !rest.size;
        if (rest.size && ends_in_number(name))
            table_find_or_add(&reader->numbered_callers, hash_bytes(name.data, name.size))->number =
                1;
    }
    struct bytes leaf = last_frame(stack);
    return !table_find(&reader->numbered_callers, hash_bytes(leaf.data, leaf.size));
}

/* Returns NULL, or the kind of line that it had to skip. */
static struct skipped_lines *read_line(struct reader *reader, struct bytes line)
{
    long double count;
    if (!take_count(&line, &count))
        return line.data[0] == '#' ? NULL : &reader->without_count;
    if (has_second_count(reader, line))
        return &reader->with_two_counts;
    struct profile_stack stack = {.weight = (uint64_t)roundl(count)};
    stack.samples = reader->options->counts_are_samples ? stack.weight : 0;
    reader->total += (double)count;
    reader->rounding += (double)fabsl(count - roundl(count));

    struct profile_thread thread = {add_name(reader, take_field(&line, ';')), -1, -1, -1};
    stack.thread = profile_add_thread(reader->profile, thread);
    stack.outcome = take_marker(&line);
    read_chain(reader, line, &stack);
    reader->has_markers |= stack.outcome != OUTCOME_COMPLETE;
    array_push(&reader->stacks, stack);
    return NULL;
}

static void read_lines(struct reader *reader, struct bytes rest)
{
    rest = without_byte_order_mark(rest);
    reader->contents = rest;
    char line_end = memchr(rest.data, '\n', rest.size) ? '\n' : '\r';
    for (size_t number = 1; rest.size; number++) {
        struct bytes line = trimmed(take_field(&rest, line_end));
        bool is_comment = begins_with(line, "# ");
        struct skipped_lines *skipped = line.size && !is_comment ? read_line(reader, line) : NULL;
        if (skipped && !skipped->count++)
            skipped->first = number;
    }
}

static enum read_status judge(const struct reader *reader, const char *path, struct error *error)
{
    if (reader->without_count.count > reader->stacks.count) {
        fail(error,
             "%s: not a recording, a pprof file or folded stacks: line %zu does not look like "
             "\"main;parse;lex 25\"",
             path, reader->without_count.first);
    } else if (reader->with_two_counts.count) {
        fail(error,
             "%s: line %zu has two counts (%zu such in all), as a difference of two profiles does; "
             "give the profiles themselves, or if the first number ends a name, join it on with _",
             path, reader->with_two_counts.first, reader->with_two_counts.count);
        return reader->stacks.count ? READ_DAMAGED : READ_FAILED;
    } else if (!reader->stacks.count) {
        fail(error, "%s: it holds no stacks; check the step that wrote it", path);
    } else if (reader->rounding > ROUNDING_ALLOWANCE * reader->total) {
        fail(error, "%s: its counts are small fractions; scale them up to whole numbers", path);
    } else if (reader->without_count.count) {
        fail(
            error,
            "%s: line %zu does not end in a count (%zu such in all, skipped); correct or remove it",
            path, reader->without_count.first, reader->without_count.count);
        return READ_DAMAGED;
    } else {
        return READ_WHOLE;
    }
    return READ_FAILED;
}

static void add_stacks(struct reader *reader)
{
    ARRAY_FOREACH(stack, &reader->stacks) {
        /* Without one marker there is no sign that the writer would have marked a cut stack. */
        if (!reader->has_markers)
            stack->outcome = OUTCOME_RECORDED_CHAIN;
        add_read_stack(reader->profile, *stack, reader->options);
    }
    reader->profile->has_sample_counts &= reader->options->counts_are_samples;
    reader->profile->has_lost_count = false;
}

enum read_status folded_read(struct bytes contents, const char *path,
                             const struct read_options *options, struct profile *profile,
                             struct error *error)
{
    if (begins_with(contents, "\xff\xfe") || begins_with(contents, "\xfe\xff")) {
        fail(error, "%s: this is UTF-16 text; save it as UTF-8", path);
        return READ_FAILED;
    }
    if (options->filter->pids.count || options->filter->tids.count || options->filter->cpus.count) {
        fail(
            error,
            "%s: folded stacks hold no process or thread ids, nor CPUs; filter by --comm, or use a "
            "pprof "
            "file",
            path);
        return READ_FAILED;
    }
    struct reader reader = {.options = options, .profile = profile};
    if (contents.size)
        read_lines(&reader, contents);
    enum read_status status = judge(&reader, path, error);
    if (status != READ_FAILED &&
        !weights_admit(profile, reader.stacks.items, reader.stacks.count, false, path, error))
        status = READ_FAILED;
    if (status != READ_FAILED)
        add_stacks(&reader);
    table_free(&reader.numbered_callers);
    interner_free(&reader.spellings);
    array_free(&reader.locations);
    array_free(&reader.stacks);
    return status;
}
