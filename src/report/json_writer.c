#include "report/json_writer.h"

#include <math.h>

enum {
    INDENT = 2,
    DIGITS = 12,
    LEAST_PLAIN_EXPONENT = -4, /* as for %g */
};

/* The range of whole numbers with DIGITS digits. */
#define LEAST_DIGITS 1e11
#define BEYOND_DIGITS 1e12
#define LARGEST_EXACT_POWER 1e22

/* A rounded magnitude. Its first digit stands for ten to the power of `exponent`. */
struct decimal {
    uint64_t digits;
    int exponent;
};

static struct decimal round_by_printf(double magnitude)
{
    char text[32];
    snprintf(text, sizeof text, "%.*e", DIGITS - 1, magnitude);
    text[1] = text[0]; /* over the point */
    char *end;
    uint64_t digits = strtoull(text + 1, &end, 10);
    return (struct decimal){digits, (int)strtol(end + 1, NULL, 10)};
}

/*
 * Several times as fast as printf. A product with an exact power of ten is rounded only once, so
 * unless it lands on a half, it is on the same side of that half as the true product.
 */
static struct decimal round_to_digits(double magnitude)
{
    if (magnitude == 0)
        return (struct decimal){0};
    int exponent = DIGITS - 1;
    double power = 1;
    while (magnitude * power < LEAST_DIGITS && power < LARGEST_EXACT_POWER) {
        power *= 10;
        exponent--;
    }
    double scaled = magnitude * power;
    if (scaled < LEAST_DIGITS || scaled > BEYOND_DIGITS - 1)
        return round_by_printf(magnitude);
    uint64_t whole = (uint64_t)scaled;
    double half = (double)whole + 0.5;
    return scaled == half ? round_by_printf(magnitude)
                          : (struct decimal){whole + (scaled > half), exponent};
}

static inline void append_char(struct text *text, char character)
{
    array_push(text, character);
}

static void append_real(struct text *text, double number)
{
    struct decimal decimal = round_to_digits(fabs(number));
    bool is_plain = decimal.exponent >= LEAST_PLAIN_EXPONENT && decimal.exponent < DIGITS;
    size_t decimals = (size_t)(DIGITS - 1 - (is_plain ? decimal.exponent : 0));
    for (; decimals && decimal.digits % 10 == 0; decimals--)
        decimal.digits /= 10;
    if (signbit(number))
        append_char(text, '-');
    text_append_number(text, decimal.digits, 10, decimals + 1, '0');
    if (decimals) {
        append_char(text, '.');
        char *point = array_last(text) - decimals;
        memmove(point + 1, point, decimals);
        *point = '.';
    } else if (is_plain) {
        text_append_string(text, ".0");
    }
    if (!is_plain) {
        text_append_string(text, decimal.exponent < 0 ? "e-" : "e");
        text_append_number(text, (uint64_t)abs(decimal.exponent), 10, 0, '0');
    }
}

static void append_escape(struct text *text, char character)
{
    static const char abbreviated[] = "\"\\\b\f\n\r\t";
    const char *found = strchr(abbreviated, character);
    if (found)
        text_printf(text, "\\%c", "\"\\bfnrt"[found - abbreviated]);
    else
        text_printf(text, character == '<' ? "\\u%04x" : "\\u%04X", (unsigned)character);
}

static bool needs_escape(enum json_style style, char character)
{
    return (unsigned char)character < ' ' || character == '"' || character == '\\' ||
           (character == '<' && style == STYLE_PAGE);
}

static void append_quoted(struct json_writer *writer, const char *string)
{
    append_char(&writer->text, '"');
    for (;; string++) {
        const char *start = string;
        while (!needs_escape(writer->style, *string))
            string++;
        text_append(&writer->text, start, (size_t)(string - start));
        if (!*string)
            break;
        append_escape(&writer->text, *string);
    }
    append_char(&writer->text, '"');
}

static void break_line(struct json_writer *writer)
{
    if (writer->style == STYLE_PAGE)
        return;
    struct text *text = &writer->text;
    size_t width = INDENT * writer->depth;
    append_char(text, '\n');
    array_reserve(text, width);
    memset(text->items + text->count, ' ', width);
    text->count += width;
}

static void begin_value(struct json_writer *writer, const char *key)
{
    if (writer->text.count >= TEXT_DRAIN_SIZE)
        text_drain(&writer->text, writer->out);
    if (writer->follows_value)
        append_char(&writer->text, ',');
    writer->follows_value = true;
    if (writer->depth)
        break_line(writer);
    if (!key)
        return;
    append_quoted(writer, key);
    append_char(&writer->text, ':');
    if (writer->style == STYLE_REPORT)
        append_char(&writer->text, ' ');
}

void json_open(struct json_writer *writer, const char *key, char bracket)
{
    begin_value(writer, key);
    append_char(&writer->text, bracket);
    writer->depth++;
    writer->follows_value = false;
}

void json_close(struct json_writer *writer, char bracket)
{
    writer->depth--;
    if (writer->follows_value)
        break_line(writer);
    writer->follows_value = true;
    append_char(&writer->text, bracket);
    if (writer->depth)
        return;
    break_line(writer);
    text_drain(&writer->text, writer->out);
    array_free(&writer->text);
}

void json_put_string(struct json_writer *writer, const char *key, const char *string)
{
    begin_value(writer, key);
    append_quoted(writer, string);
}

void json_put_real(struct json_writer *writer, const char *key, double number)
{
    if (!isfinite(number))
        return;
    begin_value(writer, key);
    append_real(&writer->text, number);
}

void json_put_bool(struct json_writer *writer, const char *key, bool truth)
{
    begin_value(writer, key);
    text_append_string(&writer->text, truth ? "true" : "false");
}

void json_put(struct json_writer *writer, const char *key, json_t *value)
{
    if (json_is_object(value)) {
        json_open(writer, key, '{');
        json_put_members(writer, json_incref(value));
        json_close(writer, '}');
    } else if (json_is_array(value)) {
        json_open(writer, key, '[');
        for (size_t i = 0; i < json_array_size(value); i++)
            json_put(writer, NULL, json_incref(json_array_get(value, i)));
        json_close(writer, ']');
    } else if (json_is_string(value)) {
        json_put_string(writer, key, json_string_value(value));
    } else if (json_is_real(value)) {
        json_put_real(writer, key, json_real_value(value));
    } else if (json_is_boolean(value)) {
        json_put_bool(writer, key, json_is_true(value));
    } else if (json_is_integer(value)) {
        begin_value(writer, key);
        text_printf(&writer->text, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    } else {
        begin_value(writer, key);
        text_append_string(&writer->text, "null");
    }
    json_decref(value);
}

void json_put_members(struct json_writer *writer, json_t *object)
{
    for (void *member = json_object_iter(object); member;
         member = json_object_iter_next(object, member))
        json_put(writer, json_object_iter_key(member), json_incref(json_object_iter_value(member)));
    json_decref(object);
}
