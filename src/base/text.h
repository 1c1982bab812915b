/* A growing run of text. All zeroes is empty; release it with array_free(). */
#pragma once

#include "base/arena.h"
#include "base/array.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct text {
    char *items; /* NUL-terminated only after text_string() */
    size_t count, capacity;
};

static inline void text_append(struct text *text, const void *data, size_t size)
{
    array_reserve(text, size);
    if (size)
        memcpy(text->items + text->count, data, size);
    text->count += size;
}

static inline void text_append_string(struct text *text, const char *string)
{
    text_append(text, string, strlen(string));
}

/* In `base` 10 or 16, right-aligned to `width` with `fill`. Much faster than printf. */
static inline void text_append_number(struct text *text, uint64_t value, unsigned base,
                                      size_t width, char fill)
{
    char digits[20];
    size_t first = sizeof digits;
    do {
        digits[--first] = "0123456789abcdef"[value % base];
        value /= base;
    } while (value);
    size_t length = sizeof digits - first;
    size_t padding = width > length ? width - length : 0;
    array_reserve(text, padding);
    memset(text->items + text->count, fill, padding);
    text->count += padding;
    text_append(text, digits + first, length);
}

void text_printf(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_vprintf(struct text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/*
 * Appends a name from outside as valid UTF-8 that is harmless on a line, on a terminal and in
 * XML: each byte of a control character or of an invalid sequence becomes `\xNN`.
 */
void text_append_printable(struct text *text, const char *name, size_t size);
void text_append_printable_string(struct text *text, const char *name);
char *arena_copy_printable(struct arena *arena, const char *name);

/* Quoted, if a shell would not read it as one plain word. What is not printable becomes $'\xNN'. */
void text_append_shell_word(struct text *text, const char *word);

enum {
    TEXT_DRAIN_SIZE = 128 * 1024, /* worth a write, and still in the CPU's cache */
};

/* Writes the text and empties it. A failure shows in ferror(). */
void text_drain(struct text *text, FILE *out);

/* The text as a string, valid until it next changes. */
const char *text_string(struct text *text);

static inline bool starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *string, const char *suffix)
{
    size_t length = strlen(string);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(string + length - suffix_length, suffix) == 0;
}

static inline size_t length_without_suffix(const char *string, const char *suffix)
{
    return strlen(string) - (ends_with(string, suffix) ? strlen(suffix) : 0);
}

static inline const char *last_path_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* For "%.*s": the length of the folder part of a path, with its last slash. */
static inline int folder_length(const char *path)
{
    return (int)(last_path_part(path) - path);
}
