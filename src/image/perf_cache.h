/* The layout of perf's build-id cache, where `perf record` keeps a copy of each sampled file. */
#pragma once

#include "image/image.h"

/* The folder given, else ~/.debug. Caller frees. */
char *perf_cache_folder(const struct search_options *options);

/*
 * Where the cache would keep a build's `member`: "elf", "debug", "vdso" or "kallsyms". In old
 * caches the entry is the file itself, and that is returned for any member. As in perf, .debug
 * under --symfs is a cache too. Caller frees.
 */
char *perf_cache_member(const struct search_options *options, const struct build_id *id,
                        const char *member);
