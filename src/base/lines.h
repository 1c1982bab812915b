/* Reads lines and their fields in place, from text that need not end in a NUL. */
#pragma once

#include "base/bytes.h"

static inline void bytes_skip(struct bytes *bytes, size_t count)
{
    bytes->data += count;
    bytes->size -= count;
}

static inline bool begins_with(struct bytes text, const char *prefix)
{
    return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

/* White space within a line. */
static inline bool is_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\t' || (byte >= '\v' && byte <= '\r');
}

static inline void skip_blanks(struct bytes *line)
{
    while (line->size && is_blank(line->data[0]))
        bytes_skip(line, 1);
}

static inline struct bytes without_byte_order_mark(struct bytes text)
{
    if (begins_with(text, "\xef\xbb\xbf"))
        bytes_skip(&text, 3);
    return text;
}

static inline struct bytes trimmed(struct bytes text)
{
    while (text.size && is_blank(text.data[text.size - 1]))
        text.size--;
    skip_blanks(&text);
    return text;
}

/* Takes the text before the next separator, and the separator, off `text`. */
static inline struct bytes take_field(struct bytes *text, char separator)
{
    const uint8_t *end = memchr(text->data, separator, text->size);
    struct bytes field = {text->data, end ? (size_t)(end - text->data) : text->size};
    bytes_skip(text, field.size + (end != NULL));
    return field;
}

/* Takes the next line off non-empty `text`, without its ending and the blanks around it. */
static inline struct bytes take_line(struct bytes *text)
{
    return trimmed(take_field(text, '\n'));
}

/* Takes everything up to the next blank, and the blanks after it. */
static inline struct bytes take_word(struct bytes *line)
{
    struct bytes word = {line->data, 0};
    while (word.size < line->size && !is_blank(line->data[word.size]))
        word.size++;
    bytes_skip(line, word.size);
    skip_blanks(line);
    return word;
}

/* Takes a word; false unless it is a hexadecimal number of 64 bits, with or without "0x". */
static inline bool take_hexadecimal(struct bytes *line, uint64_t *value)
{
    struct bytes word = take_word(line);
    if (word.size > 2 && word.data[0] == '0' && (word.data[1] | 0x20) == 'x')
        bytes_skip(&word, 2);
    bool is_valid = word.size > 0 && word.size <= 16;
    uint64_t number = 0;
    for (size_t i = 0; i < word.size; i++) {
        /* Free of branches, which random digits would defeat. */
        unsigned byte = word.data[i];
        is_valid &= (byte - '0' < 10) | ((byte | 0x20) - 'a' < 6);
        number = number << 4 | ((byte & 0xf) + 9 * (byte >> 6));
    }
    *value = number;
    return is_valid;
}

static inline bool bytes_equal_string(struct bytes bytes, const char *string)
{
    return bytes.size == strlen(string) &&
           (!bytes.size || memcmp(bytes.data, string, bytes.size) == 0);
}
