/*
 * What a JIT compiler told perf about one process's anonymous code: /tmp/perf-PID.map, which has
 * names only, and a jitdump, which has each load with its time. Every function is thread-safe, and
 * what they return lives as long as the jit_process.
 */
#pragma once

#include "image/image.h"
#include "perfdata/recording.h"

struct jit_process;

/* One load from a jitdump. Moving the code gives a new one. */
struct jit_code {
    uint32_t index; /* dense within its jit_process */
    const char *name;
    uint64_t address, size;
    struct region instructions; /* at address 0 */
    struct region eh_frame;     /* at its address relative to the code; may be absent */
};

/*
 * Reads nothing yet. `time` is when the process first mapped such code or a jitdump, on the
 * recording's clock; 0 if that was before the recording. `search` must outlive the result.
 */
struct jit_process *jit_process_create(const struct search_options *search,
                                       const struct origin *origin, int32_t pid, uint64_t time);
void jit_process_destroy(struct jit_process *jit);

/* Whether mapping this path announces a jitdump. */
bool jit_is_dump_path(const char *path);
/* Takes note of the jitdump that the process mapped at `time`; comes before any lookup in it. */
void jit_process_add_dump(struct jit_process *jit, const char *path, uint64_t time,
                          const struct recording_info *recording);

/* The code that was at `address` at `time`, or NULL. Cheap when there is no jitdump. */
const struct jit_code *jit_code_at(struct jit_process *jit, uint64_t address, uint64_t time);

/* The source position of an offset in the code; false if the dump has none. */
bool jit_code_line(const struct jit_code *code, uint64_t offset, const char **file, uint32_t *line);

/* The perf map's name for `address`, and where that function starts; NULL if it has none. */
const char *jit_map_name(struct jit_process *jit, uint64_t address, uint64_t *start);
