/*
 * Writes JSON as it is produced, for reports that are too large to build as jansson values first.
 * The text is what jansson would give with 12 significant digits.
 *
 * `key` names a member of the object that is open, and is NULL anywhere else. Strings are UTF-8.
 */
#pragma once

#include "base/text.h"

#include <jansson.h>

enum json_style {
    STYLE_REPORT, /* indented, and followed by a newline */
    STYLE_PAGE,   /* compact, and without a '<', which could end an HTML element */
};

/* The caller sets the first two. The output is whole once the outermost value has been closed. */
struct json_writer {
    FILE *out;
    enum json_style style;
    struct text text; /* yet to be written */
    size_t depth;
    bool follows_value; /* in the object or array that is open */
};

/* `bracket` is that of an object or an array. */
void json_open(struct json_writer *writer, const char *key, char bracket);
void json_close(struct json_writer *writer, char bracket);

void json_put_string(struct json_writer *writer, const char *key, const char *string);
/* JSON has no infinity and no NAN, so for those nothing is written. */
void json_put_real(struct json_writer *writer, const char *key, double number);
void json_put_bool(struct json_writer *writer, const char *key, bool truth);

/* These take the reference. The second adds an object's members to the one that is open. */
void json_put(struct json_writer *writer, const char *key, json_t *value);
void json_put_members(struct json_writer *writer, json_t *object);
