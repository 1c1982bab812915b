#include "base/text.h"

void text_vprintf(struct text *text, const char *format, va_list arguments)
{
    char *formatted;
    int length = vasprintf(&formatted, format, arguments);
    if (length < 0)
        out_of_memory();
    text_append(text, formatted, (size_t)length);
    free(formatted);
}

void text_printf(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(text, format, arguments);
    va_end(arguments);
}

static bool is_printable_beyond_ascii(uint32_t code)
{
    bool control = code < 0xa0 || code == 0x2028 || code == 0x2029;
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return !control && !surrogate && code != 0xfffe && code != 0xffff && code <= 0x10ffff;
}

/* The length of the printable character at `bytes`, or 0. */
static size_t printable_length(const uint8_t *bytes, size_t size)
{
    if (bytes[0] < 0x80)
        return bytes[0] >= ' ' && bytes[0] != 0x7f;
    static const uint32_t smallest_code[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    size_t length = (size_t)__builtin_clz(~((uint32_t)bytes[0] << 24));
    if (length < 2 || length > 4 || length > size)
        return 0;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    return code >= smallest_code[length] && is_printable_beyond_ascii(code) ? length : 0;
}

/* Without an early exit, so that the compiler tests many bytes at once. */
static bool is_printable_ascii(const uint8_t *bytes, size_t size)
{
    uint8_t others = 0;
    for (size_t i = 0; i < size; i++)
        others |= (uint8_t)(bytes[i] - ' ') > '~' - ' ';
    return !others;
}

void text_append_printable(struct text *text, const char *name, size_t size)
{
    const uint8_t *bytes = (const uint8_t *)name;
    size_t copied = 0;
    for (size_t i = is_printable_ascii(bytes, size) ? size : 0; i < size;) {
        size_t length = printable_length(bytes + i, size - i);
        if (length) {
            i += length;
            continue;
        }
        text_append(text, bytes + copied, i - copied);
        text_append_string(text, "\\x");
        text_append_number(text, bytes[i], 16, 2, '0');
        copied = ++i;
    }
    if (copied < size)
        text_append(text, bytes + copied, size - copied);
}

void text_drain(struct text *text, FILE *out)
{
    if (text->count)
        fwrite(text->items, 1, text->count, out);
    text->count = 0;
}

const char *text_string(struct text *text)
{
    array_reserve(text, 1);
    text->items[text->count] = '\0';
    return text->items;
}

void text_append_printable_string(struct text *text, const char *name)
{
    text_append_printable(text, name, strlen(name));
}

char *arena_copy_printable(struct arena *arena, const char *name)
{
    struct text printable = {0};
    text_append_printable_string(&printable, name);
    char *copy = arena_copy(arena, printable.items, printable.count);
    array_free(&printable);
    return copy;
}

void text_append_shell_word(struct text *text, const char *word)
{
    static const char harmless[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._+-:,=@%";
    const char *quote = word[0] && !word[strspn(word, harmless)] ? "" : "'";
    text_append_string(text, quote);
    for (size_t left = strlen(word), length; left; word += length, left -= length) {
        size_t printable = printable_length((const uint8_t *)word, left);
        length = printable ?: 1;
        if (!printable)
            text_printf(text, "'$'\\x%02x''", (uint8_t)*word);
        else if (*word == '\'')
            text_append_string(text, "'\\''");
        else
            text_append(text, word, length);
    }
    text_append_string(text, quote);
}
