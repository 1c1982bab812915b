/*
 * How names are spelled in folded stacks. Comparisons use the same spelling, so that a recording
 * and its folded file have the same names. Each changes the end of `text`, from `start` on.
 */
#pragma once

#include "profile/profile.h"

#include <inttypes.h>

/* The outcome's name and a closing bracket follow. */
#define MARKER_PREFIX "[truncated: "

/* A `;` only ever separates frames. */
static inline void spell_frame(struct text *text, size_t start)
{
    char *end = text->items + text->count;
    for (char *at = text->items + start; (at = memchr(at, ';', (size_t)(end - at)));)
        *at = ':';
    /* flamegraph.pl would read a last word as a second count if it is a number. */
    while (end > text->items + start && strchr("0123456789.", end[-1]))
        end--;
    if (end > text->items + start && end[-1] == ' ')
        end[-1] = '_';
}

static inline void spell_command(struct text *text, size_t start)
{
    spell_frame(text, start);
    for (size_t i = start; i < text->count; i++)
        if (text->items[i] == ' ')
            text->items[i] = '_';
}

/* Appends the first word of the thread's stacks. */
static inline void spell_root(struct text *text, const struct profile *profile,
                              const struct profile_thread *thread)
{
    size_t start = text->count;
    if (profile->root == ROOT_CPU && thread->cpu >= 0)
        text_printf(text, "cpu%" PRId32 "/", thread->cpu);
    text_append_string(text, thread->comm ? profile_string(profile, thread->comm) : "[unknown]");
    spell_command(text, start);
    if ((profile->root == ROOT_PID || profile->root == ROOT_TID) && thread->pid >= 0)
        text_printf(text, "-%" PRId32, thread->pid);
    if (profile->root == ROOT_TID && thread->tid >= 0)
        text_printf(text, "/%" PRId32, thread->tid);
}
