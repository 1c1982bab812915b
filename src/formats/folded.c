/*
 * A line is a sequence of pieces: the text of its root, then that of each location with its
 * leading `;`. Equal texts are one piece, so lines are summed and mostly sorted as numbers, and
 * their long texts are only ever copied to the output.
 */
#include "formats/folded.h"

#include "base/numbers.h"
#include "base/text.h"

#include <inttypes.h>

struct line {
    const uint32_t *pieces;
    size_t count;
    uint64_t weight;
};

struct folder {
    const struct profile *profile;
    const struct folded_options *options;
    struct interner pieces;
    struct interner sequences;
    ARRAY(struct line) lines; /* by sequence id, until they are sorted */
    struct text text;
};

static void append_name(struct text *text, const char *name)
{
    size_t start = text->count;
    text_append_string(text, name);
    for (char *at = text->items + start;
         (at = memchr(at, ';', (size_t)(text->items + text->count - at)));)
        *at = ':';
}

/* flamegraph.pl would read a name's last word as a second count if it is a number. */
static void protect_last_word(struct text *text)
{
    size_t end = text->count;
    while (end > 0 && strchr("0123456789.", text->items[end - 1]))
        end--;
    if (end > 0 && text->items[end - 1] == ' ')
        text->items[end - 1] = '_';
}

static void append_frame(struct folder *folder, const struct profile_location *location,
                         size_t index)
{
    const struct folded_options *options = folder->options;
    const struct profile_frame *frame = &location->frames[index];
    struct text *text = &folder->text;
    text_append_string(text, ";");
    append_name(text, profile_string(folder->profile, frame->function));
    if (options->addresses && (location->flags & LOCATION_UNNAMED) && location->address) {
        text->count--; /* the closing bracket */
        text_printf(text, " <%" PRIx64 ">]", location->address);
    }
    if (options->lines && frame->file) {
        text_append_string(text, " (");
        append_name(text, profile_string(folder->profile, frame->file));
        text_printf(text, ":%" PRIu32 ")", frame->line);
    }
    enum code_kind kind = profile_module(folder->profile, location->module)->kind;
    if (location->flags & LOCATION_BORROWED)
        text_append_string(text, "_[s]");
    else if (index + 1 < location->frame_count && (options->annotations & ANNOTATE_INLINE))
        text_append_string(text, "_[i]");
    else if (kind == CODE_KERNEL && (options->annotations & ANNOTATE_KERNEL))
        text_append_string(text, "_[k]");
    else if (kind == CODE_JIT && (options->annotations & ANNOTATE_JIT))
        text_append_string(text, "_[j]");
    protect_last_word(text);
}

static uint32_t finish_piece(struct folder *folder)
{
    uint32_t piece = intern(&folder->pieces, folder->text.items, folder->text.count);
    folder->text.count = 0;
    return piece;
}

static uint32_t location_piece(struct folder *folder, uint32_t id)
{
    const struct profile_location *location = profile_location(folder->profile, id);
    size_t innermost = folder->options->inlines ? 0 : location->frame_count - 1U;
    for (size_t i = location->frame_count; i-- > innermost;)
        append_frame(folder, location, i);
    return finish_piece(folder);
}

static uint32_t thread_piece(struct folder *folder, uint32_t id)
{
    const struct profile_thread *thread = profile_thread(folder->profile, id);
    struct text *text = &folder->text;
    append_name(text, thread->comm ? profile_string(folder->profile, thread->comm) : "[unknown]");
    ARRAY_FOREACH(character, text)
        if (*character == ' ')
            *character = '_';
    if (folder->options->root != ROOT_COMM && thread->pid >= 0)
        text_printf(text, "-%" PRId32, thread->pid);
    if (folder->options->root == ROOT_TID && thread->tid >= 0)
        text_printf(text, "/%" PRId32, thread->tid);
    return finish_piece(folder);
}

static uint32_t marker_piece(struct folder *folder, uint32_t outcome)
{
    text_printf(&folder->text, ";[truncated: %s]", outcome_name(outcome));
    return finish_piece(folder);
}

static uint32_t *make_pieces(struct folder *folder, size_t count,
                             uint32_t (*make)(struct folder *folder, uint32_t id))
{
    uint32_t *pieces = allocate(count, sizeof *pieces);
    for (uint32_t id = 0; id < count; id++)
        pieces[id] = make(folder, id);
    return pieces;
}

static void sum_lines(struct folder *folder)
{
    const struct profile *profile = folder->profile;
    uint32_t *locations = make_pieces(folder, interner_count(&profile->locations), location_piece);
    uint32_t *threads = make_pieces(folder, interner_count(&profile->threads), thread_piece);
    uint32_t *markers = make_pieces(folder, OUTCOME_COUNT, marker_piece);
    ARRAY(uint32_t) sequence = {0};
    ARRAY_FOREACH(stack, &profile->stacks) {
        struct profile_chain chain = profile_chain(profile, stack->chain);
        array_reserve(&sequence, chain.depth + 2);
        size_t count = 0;
        sequence.items[count++] = threads[stack->thread];
        if (folder->options->marks && outcome_is_truncation(stack->outcome))
            sequence.items[count++] = markers[stack->outcome];
        for (size_t i = chain.depth; i-- > 0;)
            sequence.items[count++] = locations[chain.locations[i]];

        uint32_t id = intern(&folder->sequences, sequence.items, count * sizeof(uint32_t));
        if (id == folder->lines.count)
            array_push(&folder->lines, (struct line){interned(&folder->sequences, id), count, 0});
        struct line *line = &folder->lines.items[id];
        line->weight = add_saturating(
            line->weight, folder->options->counts_samples ? stack->samples : stack->weight);
    }
    array_free(&sequence);
    free(markers);
    free(threads);
    free(locations);
}

/* The rest of a line's text. */
struct line_reader {
    const uint32_t *next, *end;
    struct bytes piece;
};

static bool has_more(struct line_reader *reader, const struct interner *pieces)
{
    if (reader->piece.size == 0 && reader->next < reader->end)
        reader->piece = pieces->entries.items[*reader->next++];
    return reader->piece.size > 0;
}

/* Different pieces can spell the same text, when a call is inlined in one place and not another. */
static int compare_lines(const void *left, const void *right, void *pieces)
{
    const struct line *a_line = left;
    const struct line *b_line = right;
    size_t shorter = MIN(a_line->count, b_line->count);
    size_t shared = 0;
    while (shared < shorter && a_line->pieces[shared] == b_line->pieces[shared])
        shared++;
    struct line_reader a = {a_line->pieces + shared, a_line->pieces + a_line->count, {0}};
    struct line_reader b = {b_line->pieces + shared, b_line->pieces + b_line->count, {0}};
    for (;;) {
        bool a_goes_on = has_more(&a, pieces);
        bool b_goes_on = has_more(&b, pieces);
        if (!a_goes_on || !b_goes_on)
            return COMPARE(a_goes_on, b_goes_on);
        size_t size = MIN(a.piece.size, b.piece.size);
        int order = memcmp(a.piece.data, b.piece.data, size);
        if (order)
            return order;
        a.piece = (struct bytes){a.piece.data + size, a.piece.size - size};
        b.piece = (struct bytes){b.piece.data + size, b.piece.size - size};
    }
}

static void write_lines(struct folder *folder, FILE *out)
{
    struct text *text = &folder->text;
    struct line *end = folder->lines.items + folder->lines.count;
    for (struct line *line = folder->lines.items; line < end; line++) {
        if (line + 1 < end && compare_lines(line, line + 1, &folder->pieces) == 0) {
            line[1].weight = add_saturating(line[1].weight, line->weight);
            continue;
        }
        for (size_t i = 0; i < line->count; i++) {
            struct bytes piece = folder->pieces.entries.items[line->pieces[i]];
            text_append(text, piece.data, piece.size);
        }
        text_append_string(text, " ");
        text_append_number(text, line->weight, 10, 0, ' ');
        text_append_string(text, "\n");
        if (text->count >= TEXT_DRAIN_SIZE || line + 1 == end)
            text_drain(text, out);
    }
}

void folded_write(const struct profile *profile, const struct folded_options *options, FILE *out)
{
    if (profile->stacks.count == 0)
        return;
    struct folder folder = {.profile = profile, .options = options};
    sum_lines(&folder);
    qsort_r(folder.lines.items, folder.lines.count, sizeof(struct line), compare_lines,
            &folder.pieces);
    write_lines(&folder, out);
    array_free(&folder.lines);
    array_free(&folder.text);
    interner_free(&folder.sequences);
    interner_free(&folder.pieces);
}
