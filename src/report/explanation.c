#include "report/explanation.h"

#include "base/numbers.h"

#include <inttypes.h>

struct writer {
    const struct explanation *explanation;
    const struct unwound_sample *sample;
    struct text text;
};

static void append_register(struct writer *writer, unsigned number)
{
    const char *name =
        number < REGISTER_COUNT ? writer->sample->arch->register_names[number] : NULL;
    if (name)
        text_append_string(&writer->text, name);
    else
        text_printf(&writer->text, "register %u", number);
}

static void append_rule(struct writer *writer, const struct rule *rule)
{
    struct text *text = &writer->text;
    text_append_string(text, rule_names_slot(rule) ? "[" : "");
    if (rule->kind == RULE_EXPRESSION || rule->kind == RULE_AT_EXPRESSION) {
        text_append_string(text, "expression");
        for (uint32_t i = 0; i < rule->expression_size; i++)
            text_printf(text, " %02x", rule->expression[i]);
    } else {
        if (rule->kind == RULE_CFA || rule->kind == RULE_AT_CFA)
            text_append_string(text, "CFA");
        else
            append_register(writer, rule->base);
        text_printf(text, "%+" PRId64, rule->offset);
    }
    text_append_string(text, rule_names_slot(rule) ? "]" : "");
}

static void append_step_rule(struct writer *writer, const struct step_rule *rule)
{
    struct text *text = &writer->text;
    text_printf(text, "%s: CFA = ", method_name(rule->method));
    append_rule(writer, &rule->cfa);
    if (rule->cfa_addend)
        text_printf(text, "%+" PRId64, rule->cfa_addend);
    text_append_string(text, ", return address = ");
    if (rule->return_address.kind == RULE_UNSPECIFIED || rule->return_address.kind == RULE_SAME)
        append_register(writer, rule->return_column);
    else
        append_rule(writer, &rule->return_address);
}

static void append_place(struct writer *writer, size_t index)
{
    const struct frame *frame = &writer->sample->frames[index];
    const struct named_site *named = site_names_get(writer->explanation->names, frame->site->id);
    const struct address_names *names = &named->names;
    text_printf(&writer->text, "\n#%-3zu pc %#" PRIx64 "  ", index, frame->pc);
    text_append_printable_string(
        &writer->text, names->count ? names->frames[names->count - 1].function : "[unknown]");
    text_append_string(&writer->text, "\n     file ");
    text_append_printable_string(&writer->text, frame->site->key.module->path);
    if (frame->site->key.module->kind == MODULE_FILE)
        text_printf(&writer->text, ", offset %#" PRIx64,
                    site_shown_offset(frame->site, frame->site->key.offset));
    text_append_string(&writer->text, "\n");
    for (uint32_t i = 0; i + 1 < names->count; i++) {
        text_append_string(&writer->text, "     inlined ");
        text_append_printable_string(&writer->text, names->frames[i].function);
        text_append_string(&writer->text, "\n");
    }
}

static void append_step(struct writer *writer, const struct frame *frame, size_t depth)
{
    const struct walk_trace *trace = &writer->explanation->trace;
    struct text *text = &writer->text;
    if (frame->sp)
        text_printf(text, "     sp %#" PRIx64 "\n", frame->sp);
    if (!frame->rule->stops) {
        text_append_string(text, "     by ");
        append_step_rule(writer, frame->rule);
        if (frame->cfa)
            text_printf(text, "; the CFA is %#" PRIx64, frame->cfa);
        text_append_string(text, "\n");
    }
    ARRAY_FOREACH(read, &trace->reads) {
        if (read->depth == depth && read->refused)
            text_printf(text, "     read [%#" PRIx64 "] refused\n", read->address);
        else if (read->depth == depth)
            text_printf(text, "     read [%#" PRIx64 "] = %#" PRIx64 "\n", read->address,
                        read->value);
    }
    ARRAY_FOREACH(rejection, &trace->rejections) {
        if (rejection->depth != depth)
            continue;
        text_printf(text, "     rejected the caller %#" PRIx64 " because %s (",
                    rejection->return_address, rejection->reason);
        append_step_rule(writer, rejection->rule);
        text_append_string(text, ")\n");
    }
}

static void append_refusal(struct writer *writer, uint64_t address)
{
    const struct walk_result *walk = &writer->sample->walk;
    bool below = address < walk->window_start;
    text_printf(&writer->text,
                "  The refused address %#" PRIx64 " is %" PRIu64 " bytes %s the window [%#" PRIx64
                ", %#" PRIx64 ").\n",
                address,
                below ? walk->window_start - address : address - MIN(address, walk->window_end),
                below ? "below" : "past the end of", walk->window_start, walk->window_end);
}

static void append_outcome(struct writer *writer)
{
    const struct walk_trace *trace = &writer->explanation->trace;
    enum outcome outcome = writer->sample->walk.outcome;
    text_printf(&writer->text, "\noutcome: %s (%s)\n", outcome_name(outcome),
                outcome_meaning(outcome));
    if (outcome_is_truncation(outcome) && trace->reads.count && array_last(&trace->reads)->refused)
        append_refusal(writer, array_last(&trace->reads)->address);
    if (outcome == OUTCOME_UNKNOWN_REGISTER) {
        text_append_string(&writer->text, "  The rule needs ");
        append_register(writer, trace->unknown_register);
        text_append_string(&writer->text, ".\n");
    }
}

static void append_heading(struct writer *writer)
{
    const struct unwound_sample *sample = writer->sample;
    const struct walk_result *walk = &sample->walk;
    text_printf(&writer->text, "sample %" PRIu64 ": ", sample->number);
    text_append_printable_string(&writer->text, sample->comm);
    text_printf(&writer->text,
                ", pid %" PRId32 ", tid %" PRId32 ", time %" PRIu64 ".%09" PRIu64 ", ", sample->pid,
                sample->tid, sample->time / NANOSECONDS_PER_SECOND,
                sample->time % NANOSECONDS_PER_SECOND);
    text_append_printable_string(&writer->text, sample->event.name);
    text_append_string(&writer->text, "\n");
    if (walk->window_start)
        text_printf(&writer->text,
                    "%s stack window [%#" PRIx64 ", %#" PRIx64 "): %" PRIu64 " of %" PRIu32
                    " bytes\n",
                    sample->arch->name, walk->window_start, walk->window_end,
                    walk->window_end - walk->window_start, sample->stack_capacity);
    if (writer->explanation->trace.has_skid)
        text_append_string(&writer->text, "The event is precise: the registers and the stack are "
                                          "from after the instruction at pc.\n");
}

static bool explain_samples(struct sample_sink *sink, const struct unwound_sample *samples,
                            size_t count)
{
    struct explanation *explanation = (struct explanation *)sink;
    for (size_t index = 0; index < count; index++) {
        const struct unwound_sample *sample = &samples[index];
        struct writer writer = {.explanation = explanation, .sample = sample};
        append_heading(&writer);
        for (size_t i = 0; i < sample->walk.frame_count; i++) {
            append_place(&writer, i);
            if (sample->frames[i].rule)
                append_step(&writer, &sample->frames[i], i - sample->walk.kernel_frames);
            else
                text_append_string(&writer.text, "     from the chain in the sample\n");
        }
        append_outcome(&writer);
        fputs(text_string(&writer.text), explanation->out);
        array_free(&writer.text);
    }
    return true;
}

struct explanation explanation_make(const struct site_names *names, FILE *out)
{
    return (struct explanation){.sink.take = explain_samples, .names = names, .out = out};
}

void explanation_free(struct explanation *explanation)
{
    array_free(&explanation->trace.reads);
    array_free(&explanation->trace.rejections);
}
