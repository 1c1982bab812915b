#include "formats/script.h"

#include "base/numbers.h"
#include "formats/trace_fields.h"

#include <errno.h>
#include <inttypes.h>

enum {
    ADDRESS_WIDTH = 16,
};

/*
 * perf shows a caller that it unwound at its return address minus one, and an entry of a recorded
 * chain as it is.
 */
static uint64_t address_adjustment(const struct site *site)
{
    return site->key.is_return && site->key.arch;
}

static struct bytes make_line(struct script_writer *writer, const struct named_site *named,
                              size_t index, bool borrowed)
{
    const struct site *site = named->site;
    const struct source_frame *frame = named->names.count ? &named->names.frames[index] : NULL;
    struct text line = {0};
    text_append_string(&line, " ");
    text_append_printable_string(&line, frame ? frame->function : "[unknown]");
    text_append_string(&line, borrowed ? "_[s]" : "");
    if (frame) {
        text_append_string(&line, "+0x");
        text_append_number(&line,
                           named->names.function_offset + (site->key.is_return && !site->key.arch),
                           16, 0, ' ');
    }
    text_append_string(&line, " (");
    text_append_printable_string(&line, index + 1 < named->names.count ? "inlined"
                                                                       : site->key.module->path);
    text_append_string(&line, ")\n");
    if (frame && frame->file) {
        text_append_string(&line, "  ");
        text_append_printable_string(&line, frame->file);
        text_printf(&line, ":%" PRIu32 "\n", frame->line);
    } else if (writer->shows_lines && site->key.module->kind != MODULE_UNKNOWN) {
        /* As perf does. stackcollapse-perf.pl --srcline takes the next line, whatever it is. */
        text_append_string(&line, "  ??:0\n");
    }
    struct bytes kept = {arena_copy(&writer->arena, line.items, line.count), line.count};
    array_free(&line);
    return kept;
}

static const struct bytes *lines_of(struct script_writer *writer, const struct site *site,
                                    bool borrowed)
{
    size_t index = 2 * (size_t)site->id + borrowed;
    if (index >= writer->lines.count)
        array_resize(&writer->lines, index + 1);
    if (!writer->lines.items[index]) {
        const struct named_site *named = site_names_get(writer->names, site->id);
        size_t count = MAX(named->names.count, 1);
        struct bytes *lines = arena_allocate(&writer->arena, (count + 1) * sizeof *lines);
        for (size_t i = 0; i < count; i++)
            lines[i] = make_line(writer, named, i, borrowed);
        writer->lines.items[index] = lines;
    }
    return writer->lines.items[index];
}

static void append_header(struct script_writer *writer, const struct unwound_sample *sample)
{
    struct text *text = &writer->text;
    text_append_printable_string(text, sample->comm);
    text_append_string(text, " ");
    if (sample->tid < 0)
        text_printf(text, "%7" PRId32, sample->tid);
    else
        text_append_number(text, (uint64_t)sample->tid, 10, 7, ' ');
    if (sample->cpu >= 0) {
        text_append_string(text, " [");
        text_append_number(text, (uint64_t)sample->cpu, 10, 3, '0');
        text_append_string(text, "]");
    }
    text_append_string(text, " ");
    /* Not last: stackcollapse-perf.pl finds the period and the event from the line's end. */
    if (writer->shows_outcome)
        text_printf(text, "[%s] ", outcome_name(sample->walk.outcome));
    if (sample->event.has_time) {
        text_append_number(text, sample->time / NANOSECONDS_PER_SECOND, 10, 5, ' ');
        text_append_string(text, ".");
        text_append_number(text, sample->time % NANOSECONDS_PER_SECOND / 1000, 10, 6, '0');
        text_append_string(text, ": ");
    }
    if (!sample->event.tracepoint) {
        text_append_number(text, sample->period, 10, 10, ' ');
        text_append_string(text, " ");
    }
    text_append_printable_string(text, sample->event.family);
    text_append_string(text, ": ");
    append_trace_fields(text, sample, writer->names->symbolizer);
    text_append_string(text, "\n");
}

static void append_frame(struct script_writer *writer, const struct frame *frame, bool borrowed)
{
    char prefix[] = "\t               0";
    uint64_t address = frame->pc - address_adjustment(frame->site);
    for (size_t i = ADDRESS_WIDTH; address; i--, address >>= 4)
        prefix[i] = "0123456789abcdef"[address & 0xf];
    for (const struct bytes *line = lines_of(writer, frame->site, borrowed); line->size; line++) {
        text_append(&writer->text, prefix, 1 + ADDRESS_WIDTH);
        text_append(&writer->text, line->data, line->size);
    }
}

static bool write_samples(struct sample_sink *sink, const struct unwound_sample *samples,
                          size_t count)
{
    struct script_writer *writer = (struct script_writer *)sink;
    for (size_t i = 0; i < count; i++) {
        const struct walk_result *walk = &samples[i].walk;
        append_header(writer, &samples[i]);
        for (size_t depth = 0; depth < walk->frame_count; depth++)
            append_frame(writer, &samples[i].frames[depth],
                         depth >= walk->frame_count - walk->borrowed_frames);
        text_append_string(&writer->text, "\n");
        if (writer->text.count >= TEXT_DRAIN_SIZE)
            text_drain(&writer->text, writer->out);
    }
    if (ferror(writer->out) && !writer->write_error)
        writer->write_error = errno;
    return !writer->write_error;
}

struct script_writer script_writer_make(const struct site_names *names, bool shows_lines,
                                        bool shows_outcome, FILE *out)
{
    return (struct script_writer){.sink.take = write_samples,
                                  .names = names,
                                  .out = out,
                                  .shows_lines = shows_lines,
                                  .shows_outcome = shows_outcome};
}

void script_writer_finish(struct script_writer *writer)
{
    text_drain(&writer->text, writer->out);
    array_free(&writer->lines);
    array_free(&writer->text);
    arena_free(&writer->arena);
    if (writer->write_error)
        errno = writer->write_error;
}
