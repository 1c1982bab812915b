/*
 * Notes when perf maps grow, on a thread of its own. Samples arrive too late to tell: by then a
 * runtime may have given an address to several functions. Times are on the monotonic clock.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_watch;

/* The bytes of a map up to `size` that no earlier growth had came between two times. */
struct map_growth {
    uint64_t size;
    int64_t after, by;
};

/* Watches every map that is made in `folder` from now on. NULL if the system allows no more. */
struct map_watch *map_watch_create(const char *folder);
void map_watch_destroy(struct map_watch *watch);

struct map_listener {
    void (*hear)(void *context); /* runs on the watch's thread, and must not call the watch */
    void *context;
};

/* From now on, tells it whenever any map is made, in the watch's folder or in this one. */
void map_watch_listen(struct map_watch *watch, const char *folder, struct map_listener listener);
/* Takes off the listeners with this context. */
void map_watch_ignore(struct map_watch *watch, const void *context);

/* Watches a map, wherever it is, and brings its growths up to date. Its number, or -1. */
int map_watch_look(struct map_watch *watch, const char *path);

/* False past the last. A size that is lower than the one before shows that it was rewritten. */
bool map_watch_growth(struct map_watch *watch, int map, size_t index, struct map_growth *growth);
