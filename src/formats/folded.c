/*
 * Lines are paths in a tree of words. A word ends in `;` unless it is a line's last, so listing the
 * tree with siblings in bytewise order lists the lines in bytewise order, and long names are
 * compared once and otherwise only copied.
 */
#include "formats/folded.h"

#include "base/numbers.h"
#include "profile/projection.h"
#include "profile/spelling.h"

#include <inttypes.h>

struct folder {
    const struct profile *profile;
    const struct folded_options *options;
    struct interner words;
    struct table plain_words; /* by function and suffix, for frames that show nothing else */
    struct tree lines;
    struct text text;
};

static uint32_t finish_word(struct folder *folder)
{
    text_append_string(&folder->text, ";");
    uint32_t word = intern(&folder->words, folder->text.items, folder->text.count);
    folder->text.count = 0;
    return word;
}

/* The letter of a frame's `_[x]`, or 0. */
static char suffix_of(const struct folder *folder, const struct profile_location *location,
                      size_t index)
{
    unsigned annotations = folder->options->annotations;
    enum code_kind kind = profile_module(folder->profile, location->module)->kind;
    if (folder->options->marks && (location->flags & LOCATION_BORROWED))
        return 's';
    if (index + 1 < location->frame_count && (annotations & ANNOTATE_INLINE))
        return 'i';
    if (kind == CODE_KERNEL && (annotations & ANNOTATE_KERNEL))
        return 'k';
    return kind == CODE_JIT && (annotations & ANNOTATE_JIT) ? 'j' : 0;
}

static uint32_t spell_word(struct folder *folder, struct profile_frame frame, uint64_t address,
                           char suffix)
{
    struct text *text = &folder->text;
    text_append_string(text, profile_string(folder->profile, frame.function));
    if (address) {
        text->count--; /* the closing bracket */
        text_printf(text, " <%" PRIx64 ">]", address);
    }
    if (frame.file)
        text_printf(text, " (%s:%" PRIu32 ")", profile_string(folder->profile, frame.file),
                    frame.line);
    if (suffix)
        text_append(text, (char[]){'_', '[', suffix, ']'}, 4);
    spell_frame(text, 0);
    return finish_word(folder);
}

static uint32_t frame_word(struct folder *folder, const struct profile_location *location,
                           size_t index)
{
    struct profile_frame frame = location->frames[index];
    frame.file = folder->options->lines ? frame.file : 0;
    bool shows_address = folder->options->addresses && (location->flags & LOCATION_UNNAMED) &&
                         !(location->flags & LOCATION_GROUPED);
    char suffix = suffix_of(folder, location, index);
    if (frame.file || shows_address)
        return spell_word(folder, frame, shows_address ? location->address : 0, suffix);
    struct table_slot *slot =
        table_find_or_add(&folder->plain_words, (uint64_t)suffix << 32 | frame.function);
    if (!slot->number)
        slot->number = spell_word(folder, frame, 0, suffix) + 1;
    return (uint32_t)slot->number - 1;
}

static uint32_t thread_word(struct folder *folder, const struct profile_thread *thread)
{
    spell_root(&folder->text, folder->profile, thread);
    return finish_word(folder);
}

static struct projection spell_profile(struct folder *folder)
{
    const struct profile *profile = folder->profile;
    struct projection projection = projection_make(profile);
    for (uint32_t id = 0; id < interner_count(&profile->threads); id++)
        projection.thread_labels[id] = thread_word(folder, profile_thread(profile, id));
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
        if (folder->options->marks && outcome_is_truncation(outcome)) {
            text_printf(&folder->text, MARKER_PREFIX "%s]", outcome_name(outcome));
            projection.outcome_labels[outcome] = finish_word(folder);
        }
    }
    for (uint32_t id = 0; id < interner_count(&profile->locations); id++) {
        const struct profile_location *location = profile_location(profile, id);
        size_t innermost = folder->options->inlines ? 0 : location->frame_count - 1U;
        for (size_t i = location->frame_count; i-- > innermost;)
            array_push(&projection.labels, frame_word(folder, location, i));
        projection.label_starts[id + 1] = (uint32_t)projection.labels.count;
    }
    return projection;
}

/* Returns by stack the node of its line's last word. */
static uint32_t *grow_lines(struct folder *folder)
{
    struct projection projection = spell_profile(folder);
    uint32_t *ends = project_stacks(folder->profile, &projection, &folder->lines);
    projection_free(&projection);
    uint32_t *last_words = allocate(interner_count(&folder->words), sizeof *last_words);
    for (size_t i = 0; i < folder->profile->stacks.count; i++) {
        struct tree_node end = folder->lines.nodes.items[ends[i]];
        if (!last_words[end.label])
            last_words[end.label] = intern(&folder->words, interned(&folder->words, end.label),
                                           interned_size(&folder->words, end.label) - 1);
        ends[i] = tree_child(&folder->lines, end.parent, last_words[end.label]);
    }
    free(last_words);
    return ends;
}

struct listed_word {
    uint64_t weight;
    uint32_t word;
    uint32_t depth : 31;
    uint32_t ends_line : 1;
};

/* The tree in the order of its lines. */
static struct listed_word *list_words(struct folder *folder)
{
    uint32_t *ends = grow_lines(folder);
    uint32_t *ranks = interner_ranks(&folder->words);
    uint32_t *positions = tree_preorder(&folder->lines, ranks, interner_count(&folder->words));
    struct listed_word *list = allocate(folder->lines.nodes.count, sizeof *list);
    for (size_t i = 1; i < folder->lines.nodes.count; i++) {
        const struct tree_node *node = &folder->lines.nodes.items[i];
        list[positions[i]].word = node->label;
        list[positions[i]].depth = (list[positions[node->parent]].depth + 1U) & INT32_MAX;
    }
    for (size_t i = 0; i < folder->profile->stacks.count; i++) {
        const struct profile_stack *stack = &folder->profile->stacks.items[i];
        struct listed_word *end = &list[positions[ends[i]]];
        end->ends_line = true;
        end->weight = add_saturating(end->weight, folder->options->counts_samples ? stack->samples
                                                                                  : stack->weight);
    }
    free(positions);
    free(ranks);
    free(ends);
    return list;
}

static void write_lines(const struct folder *folder, const struct listed_word *list, FILE *out)
{
    struct text line = {0};
    ARRAY(size_t) lengths = {0}; /* of the line, by depth */
    array_resize(&lengths, 1);
    for (const struct listed_word *at = list + 1; at < list + folder->lines.nodes.count; at++) {
        lengths.count = at->depth;
        line.count = *array_last(&lengths);
        text_append(&line, interned(&folder->words, at->word),
                    interned_size(&folder->words, at->word));
        array_push(&lengths, line.count);
        if (!at->ends_line)
            continue;
        text_append_string(&line, " ");
        text_append_number(&line, at->weight, 10, 0, ' ');
        text_append_string(&line, "\n");
        fwrite_unlocked(line.items, 1, line.count, out);
    }
    array_free(&lengths);
    array_free(&line);
}

void folded_write(const struct profile *profile, const struct folded_options *options, FILE *out)
{
    struct folder folder = {.profile = profile, .options = options};
    tree_init(&folder.lines);
    struct listed_word *list = list_words(&folder);
    write_lines(&folder, list, out);
    free(list);
    tree_free(&folder.lines);
    table_free(&folder.plain_words);
    interner_free(&folder.words);
    array_free(&folder.text);
}
