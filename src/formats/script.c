#include "formats/script.h"

#include "base/numbers.h"
#include "formats/script_header.h"
#include "formats/trace_fields.h"

#include <errno.h>
#include <inttypes.h>

enum {
    ADDRESS_WIDTH = 16,
    COMM_WIDTH = 16,
    ID_WIDTH = 7,
    OLD_ID_WIDTH = 5,
};

enum frame_form {
    FORM_OWN,
    FORM_BORROWED,
    FORM_ALONE, /* on the sample's line, without its inlined calls */
    FORM_COUNT,
};

/*
 * perf shows a caller that it unwound at its return address minus one, and an entry of a recorded
 * chain as it is.
 */
static uint64_t address_adjustment(const struct site *site)
{
    return site->key.is_return && site->key.arch;
}

static uint64_t file_offset(const struct site *site)
{
    return site_shown_offset(site, site->key.offset) - address_adjustment(site);
}

/* Mapped code always gets one: stackcollapse-perf.pl --srcline takes the next line, whatever it is.
 */
static void append_source_line(const struct script_layout *layout, const struct named_site *named,
                               size_t index, struct text *line)
{
    const struct site *site = named->site;
    const struct source_frame *frame = named->names.count ? &named->names.frames[index] : NULL;
    if (frame && frame->file) {
        text_append_string(line, "  ");
        text_append_printable_string(line, layout->mimics_perf ? last_path_part(frame->file)
                                                               : frame->file);
        text_printf(line, ":%" PRIu32 "\n", frame->line);
    } else if (layout->mimics_perf && site->key.module->kind == MODULE_KERNEL) {
        text_printf(line, "  [kernel.kallsyms][%" PRIx64 "]\n", site->key.offset);
    } else if (site->key.module->kind != MODULE_UNKNOWN) {
        text_append_string(line, "  ??:0\n");
    }
}

static struct bytes make_line(struct script_writer *writer, const struct named_site *named,
                              size_t index, enum frame_form form)
{
    const struct site *site = named->site;
    const struct address_names *names = &named->names;
    unsigned fields = writer->layout.fields;
    struct text line = {0};
    if (fields & FIELD_SYM) {
        text_append_string(&line, " ");
        text_append_printable_string(&line,
                                     names->count ? names->frames[index].function : "[unknown]");
        text_append_string(&line, form == FORM_BORROWED ? "_[s]" : "");
    }
    if (fields & FIELD_SYM && fields & FIELD_SYMOFF && names->count) {
        text_append_string(&line, "+0x");
        text_append_number(&line, names->function_offset + (site->key.is_return && !site->key.arch),
                           16, 0, ' ');
    }
    if (index + 1 < names->count) {
        text_append_string(&line, " (inlined)");
    } else if (fields & (FIELD_DSO | FIELD_DSOFF)) {
        text_append_string(&line, " (");
        text_append_printable_string(&line, site->key.module->path);
        if (fields & FIELD_DSOFF && site->key.module->kind == MODULE_FILE)
            text_printf(&line, "+0x%" PRIx64, file_offset(site));
        text_append_string(&line, ")");
    }
    text_append_string(&line, "\n");
    if (fields & FIELD_SRCLINE)
        append_source_line(&writer->layout, named, form == FORM_ALONE ? 0 : index, &line);
    struct bytes kept = {arena_copy(&writer->arena, line.items, line.count), line.count};
    array_free(&line);
    return kept;
}

static const struct bytes *lines_of(struct script_writer *writer, const struct site *site,
                                    enum frame_form form)
{
    size_t index = FORM_COUNT * (size_t)site->id + form;
    if (index >= writer->lines.count)
        array_resize(&writer->lines, index + 1);
    if (!writer->lines.items[index]) {
        const struct named_site *named = site_names_get(writer->names, site->id);
        size_t count = MAX(named->names.count, 1);
        size_t first = form == FORM_ALONE ? count - 1 : 0;
        struct bytes *lines = arena_allocate(&writer->arena, (count + 1) * sizeof *lines);
        for (size_t i = first; i < count; i++)
            lines[i - first] = make_line(writer, named, i, form);
        writer->lines.items[index] = lines;
    }
    return writer->lines.items[index];
}

static void append_spaces(struct text *text, size_t width, size_t used)
{
    for (; used < width; used++)
        text_append_string(text, " ");
}

static void append_right_aligned(struct text *text, const char *name, size_t width)
{
    if (width)
        append_spaces(text, width, strlen(name));
    text_append_printable_string(text, name);
}

static void append_id(struct text *text, int32_t id, size_t width)
{
    if (id < 0)
        text_printf(text, "%*" PRId32, (int)width, id);
    else
        text_append_number(text, (uint64_t)id, 10, width, ' ');
}

static void append_ids(struct script_writer *writer, const struct unwound_sample *sample,
                       unsigned fields)
{
    struct text *text = &writer->text;
    if (fields & (FIELD_PID | FIELD_TID)) {
        append_id(text, fields & FIELD_PID ? sample->pid : sample->tid, writer->id_width);
        if (fields & FIELD_PID && fields & FIELD_TID) {
            text_append_string(text, "/");
            size_t start = text->count;
            append_id(text, sample->tid, 0);
            append_spaces(text, writer->id_width, text->count - start);
        }
        text_append_string(text, " ");
    }
    if (fields & FIELD_CPU && sample->cpu >= 0) {
        text_append_string(text, "[");
        text_append_number(text, (uint64_t)sample->cpu, 10, 3, '0');
        text_append_string(text, "] ");
    }
}

static void append_time(struct script_writer *writer, uint64_t time)
{
    struct text *text = &writer->text;
    if (writer->layout.counts_from_first && !writer->time_origin)
        writer->time_origin = time;
    time -= MIN(writer->time_origin, time);
    text_append_number(text, time / NANOSECONDS_PER_SECOND, 10, 5, ' ');
    text_append_string(text, ".");
    if (writer->layout.shows_nanoseconds)
        text_append_number(text, time % NANOSECONDS_PER_SECOND, 10, 9, '0');
    else
        text_append_number(text, time % NANOSECONDS_PER_SECOND / 1000, 10, 6, '0');
    text_append_string(text, ": ");
}

static void append_header(struct script_writer *writer, const struct unwound_sample *sample,
                          unsigned fields, bool has_chain)
{
    struct text *text = &writer->text;
    if (fields & FIELD_COMM) {
        append_right_aligned(text, sample->comm, has_chain ? 0 : COMM_WIDTH);
        text_append_string(text, " ");
    }
    append_ids(writer, sample, fields);
    /* Not last: stackcollapse-perf.pl finds the period and the event from the line's end. */
    if (writer->layout.shows_outcome)
        text_printf(text, "[%s] ", outcome_name(sample->walk.outcome));
    if (fields & FIELD_TIME && sample->event.has_time)
        append_time(writer, sample->time);
    if (fields & FIELD_PERIOD) {
        text_append_number(text, sample->period, 10, 10, ' ');
        text_append_string(text, " ");
    }
    if (fields & FIELD_EVENT) {
        append_right_aligned(text,
                             writer->layout.mimics_perf ? sample->event.name : sample->event.family,
                             writer->event_width);
        text_append_string(text, ": ");
    }
    if (fields & FIELD_TRACE)
        append_trace_fields(text, sample, writer->names->symbolizer);
}

static void append_frame(struct script_writer *writer, const struct frame *frame,
                         enum frame_form form)
{
    const struct site *site = frame->site;
    char prefix[] = "\t               0";
    uint64_t address = frame->pc - address_adjustment(site);
    if (form == FORM_ALONE)
        prefix[0] = ' ';
    else if (writer->shows_file_offsets && site->key.module->kind == MODULE_FILE)
        address = file_offset(site);
    for (size_t i = ADDRESS_WIDTH; address; i--, address >>= 4)
        prefix[i] = "0123456789abcdef"[address & 0xf];
    for (const struct bytes *line = lines_of(writer, site, form); line->size; line++) {
        text_append(&writer->text, prefix, 1 + ADDRESS_WIDTH);
        text_append(&writer->text, line->data, line->size);
    }
}

static void append_frames(struct script_writer *writer, const struct unwound_sample *sample,
                          size_t first, size_t end)
{
    const struct walk_result *walk = &sample->walk;
    size_t own = walk->frame_count - (writer->layout.hides_marks ? 0 : walk->borrowed_frames);
    end = first + MIN(end - first, writer->layout.most_frames);
    for (size_t depth = first; depth < end; depth++)
        append_frame(writer, &sample->frames[depth], depth < own ? FORM_OWN : FORM_BORROWED);
}

static void append_sample(struct script_writer *writer, const struct unwound_sample *sample)
{
    const struct script_layout *layout = &writer->layout;
    const struct walk_result *walk = &sample->walk;
    unsigned fields = layout->fields;
    bool has_chain = fields & FIELD_IP && !layout->hides_chains &&
                     (sample->event.has_chain || sample->event.stack_size || !layout->mimics_perf);
    if (sample->event.tracepoint)
        fields &= layout->asked | ~(unsigned)(FIELD_PERIOD | (has_chain ? 0 : FIELD_IP));
    append_header(writer, sample, fields, has_chain);
    if (has_chain && layout->most_frames) {
        bool was_unwound = sample->event.stack_size && walk->outcome != OUTCOME_RECORDED_CHAIN;
        size_t recorded = was_unwound ? walk->kernel_frames : walk->frame_count;
        text_append_string(&writer->text, "\n");
        append_frames(writer, sample, 0, recorded);
        append_frames(writer, sample, recorded, walk->frame_count);
        text_append_string(&writer->text, "\n");
    } else if (fields & FIELD_IP && walk->frame_count) {
        append_frame(writer, sample->frames, FORM_ALONE);
    } else {
        text_append_string(&writer->text, "\n");
    }
}

static bool write_samples(struct sample_sink *sink, const struct unwound_sample *samples,
                          size_t count)
{
    struct script_writer *writer = (struct script_writer *)sink;
    for (size_t i = 0; i < count; i++) {
        append_sample(writer, &samples[i]);
        if (writer->text.count >= TEXT_DRAIN_SIZE)
            text_drain(&writer->text, writer->out);
    }
    if (ferror(writer->out) && !writer->write_error)
        writer->write_error = errno;
    return !writer->write_error;
}

static void begin_recording(struct sample_sink *sink, const struct recording_info *info)
{
    struct script_writer *writer = (struct script_writer *)sink;
    if (writer->layout.shows_header)
        append_script_header(&writer->text, info);
    if (!writer->layout.mimics_perf)
        return;
    /* perf 6.5 widened the ids, and went from file offsets to run-time addresses in chains. */
    bool is_old = info->perf_version && strverscmp(info->perf_version, "6.5") < 0;
    writer->id_width = is_old ? OLD_ID_WIDTH : ID_WIDTH;
    writer->shows_file_offsets = is_old;
    writer->time_origin = 0;
    writer->event_width = 0;
    ARRAY_FOREACH(event, &info->events)
        writer->event_width = MAX(writer->event_width, strlen(event->name));
}

struct script_writer script_writer_make(const struct site_names *names, struct script_layout layout,
                                        FILE *out)
{
    return (struct script_writer){.sink = {.take = write_samples, .begin = begin_recording},
                                  .names = names,
                                  .layout = layout,
                                  .out = out,
                                  .id_width = ID_WIDTH};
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
