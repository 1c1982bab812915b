#include "formats/folded.h"

#include "profile/spelling.h"

#include <inttypes.h>

struct folder {
    const struct profile *profile;
    const struct folded_options *options;
    struct interner words;
    struct table plain_words; /* by function and suffix, for frames that show nothing else */
    struct text text;
};

/* This and those that call it return the word's label. */
static uint32_t finish_word(struct folder *folder)
{
    text_append_string(&folder->text, ";");
    uint32_t word = intern(&folder->words, folder->text.items, folder->text.count);
    folder->text.count = 0;
    return label_of_word(word);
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

struct folded_lines fold_profile(const struct profile *profile,
                                 const struct folded_options *options)
{
    struct folder folder = {.profile = profile, .options = options};
    struct projection projection = spell_profile(&folder);
    struct line_list list = list_lines(
        (struct line_source){profile, &projection, &folder.words, options->counts_samples},
        options->threads);
    projection_free(&projection);
    table_free(&folder.plain_words);
    array_free(&folder.text);
    return (struct folded_lines){folder.words, list};
}

void folded_write(struct folded_lines *lines, FILE *out)
{
    struct text line = {0};
    ARRAY(size_t) lengths = {0}; /* of the line before a word, by its depth */
    array_resize(&lengths, 1);
    ARRAY_FOREACH(word, &lines->list) {
        lengths.count = word->depth + 1;
        line.count = *array_last(&lengths);
        struct bytes text = label_text(&lines->words, word->label);
        text_append(&line, text.data, text.size);
        array_push(&lengths, line.count);
        if (!label_ends_line(word->label))
            continue;
        text_append_string(&line, " ");
        text_append_number(&line, word->weight, 10, 0, ' ');
        text_append_string(&line, "\n");
        fwrite_unlocked(line.items, 1, line.count, out);
    }
    array_free(&lengths);
    array_free(&line);
    array_free(&lines->list);
    interner_free(&lines->words);
}
