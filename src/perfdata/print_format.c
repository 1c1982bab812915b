#include "perfdata/print_format.h"

#include <traceevent/event-parse.h>

enum {
    DEEPEST_EXPRESSION = 256,
};

struct subject {
    struct tep_event *format;
    const uint8_t *fields;
};

bool field_is_number(const struct tep_format_field *field)
{
    return !(field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC)) && field->offset >= 0 &&
           (field->size == 1 || field->size == 2 || field->size == 4 || field->size == 8);
}

static bool all_fit(const struct tep_format_field *field, size_t size)
{
    for (; field; field = field->next)
        if (field->offset < 0 || field->size < 0 ||
            (size_t)field->offset + (size_t)field->size > size)
            return false;
    return true;
}

static bool is_division(const struct tep_print_arg *argument)
{
    return argument->type == TEP_PRINT_OP && (*argument->op.op == '/' || *argument->op.op == '%');
}

/* Of a constant or a field; UINT64_MAX for anything else. */
static uint64_t plain_value(const struct subject *subject, const struct tep_print_arg *argument)
{
    if (argument && argument->type == TEP_PRINT_ATOM)
        return strtoull(argument->atom.atom, NULL, 0);
    if (!argument || argument->type != TEP_PRINT_FIELD)
        return UINT64_MAX;
    const struct tep_format_field *field =
        tep_find_any_field(subject->format, argument->field.name);
    return field && field_is_number(field)
               ? tep_read_number(subject->format->tep, subject->fields + field->offset, field->size)
               : UINT64_MAX;
}

/* Whether a length or an index stays within the padding. */
static bool is_small(const struct subject *subject, const struct tep_print_arg *argument)
{
    while (argument && is_division(argument))
        argument = argument->op.left;
    return argument && (argument->type == TEP_PRINT_DYNAMIC_ARRAY_LEN ||
                        plain_value(subject, argument) <= UINT16_MAX);
}

static bool has_safe_operands(const struct subject *subject, const struct tep_print_arg *operation)
{
    if (*operation->op.op == '[')
        return is_small(subject, operation->op.right);
    if (!is_division(operation))
        return true;
    uint64_t divisor = plain_value(subject, operation->op.right);
    return divisor != 0 && divisor != UINT64_MAX;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded */
static bool is_safe(const struct subject *subject, const struct tep_print_arg *argument,
                    unsigned depth)
{
    if (!argument || ++depth > DEEPEST_EXPRESSION)
        return false;
    switch (argument->type) {
    case TEP_PRINT_FLAGS:
        return is_safe(subject, argument->flags.field, depth);
    case TEP_PRINT_SYMBOL:
        return is_safe(subject, argument->symbol.field, depth);
    case TEP_PRINT_TYPE:
        return is_safe(subject, argument->typecast.item, depth);
    case TEP_PRINT_HEX:
    case TEP_PRINT_HEX_STR:
        return is_safe(subject, argument->hex.size, depth) && is_small(subject, argument->hex.size);
    case TEP_PRINT_INT_ARRAY:
        return is_safe(subject, argument->int_array.count, depth) &&
               is_safe(subject, argument->int_array.el_size, depth) &&
               is_small(subject, argument->int_array.count);
    case TEP_PRINT_OP:
        return is_safe(subject, argument->op.left, depth) &&
               is_safe(subject, argument->op.right, depth) && has_safe_operands(subject, argument);
    default:
        return true;
    }
}

/* The library finds the format by the sample's own first field. */
static bool may_use_own_text(const struct subject *subject, struct tep_record *record)
{
    struct tep_event *format = subject->format;
    const struct tep_format_field *type = format->format.common_fields;
    if (!type || type->offset != 0 || type->size != 2 || strcmp(type->name, "common_type") != 0 ||
        (unsigned)format->flags & (TEP_EVENT_FL_FAILED | TEP_EVENT_FL_ISBPRINT) ||
        tep_find_event_by_record(format->tep, record) != format)
        return false;
    for (const struct tep_print_arg *next = format->print_fmt.args; next; next = next->next)
        if (!is_safe(subject, next, 0))
            return false;
    return true;
}

void print_format_apply(struct tep_event *format, uint8_t *fields, size_t size, struct text *text)
{
    if (!all_fit(format->format.common_fields, size) || !all_fit(format->format.fields, size))
        return;
    struct tep_record record = {.data = fields, .size = (int)size};
    struct trace_seq printed;
    trace_seq_init(&printed);
    if (may_use_own_text(&(struct subject){format, fields}, &record))
        tep_print_event(format->tep, &printed, &record, "%s", TEP_PRINT_INFO);
    else
        tep_print_fields(&printed, fields, record.size, format);
    if (printed.state != TRACE_SEQ__GOOD)
        out_of_memory();
    size_t skipped = printed.len && printed.buffer[0] == ' ';
    text_append_printable(text, printed.buffer + skipped,
                          strnlen(printed.buffer + skipped, printed.len - skipped));
    trace_seq_destroy(&printed);
}
