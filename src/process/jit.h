/*
 * What a JIT compiler told perf about one process's code: /tmp/perf-PID.map, which has names only,
 * and jitdumps, which have each load with its time. While the process runs, also its code itself
 * and the time of each line in its map. One thread at a time may add to a jit_process, while any
 * look things up. What they get lives as long as the jit_process.
 */
#pragma once

#include "image/image.h"
#include "perfdata/recording.h"
#include "process/jit_ranges.h"
#include "process/module.h"
#include "process/runtime.h"

struct jit_process;
struct jit_dump;
struct map_watch;

/* One load from a jitdump, or one line of a map with its time. Moving the code gives a new one. */
struct jit_code {
    const struct jit_process *process; /* that mapped the dump */
    const struct jit_dump *dump;       /* NULL for a line */
    const char *name;                  /* NULL if it is not known which of several lines held */
    uint64_t address, size;
    struct region instructions; /* at address 0; absent if the dump lacks them */
    struct region eh_frame;     /* at its address relative to the code; may be absent */
};

/* How a process came by its first JIT code. Times are on the recording's clock; 0 if not known. */
struct jit_start {
    int32_t pid;
    uint64_t time;              /* of its first such mapping or jitdump, or of the fork */
    struct jit_process *parent; /* whose code it inherited, or NULL; must outlive it */
    uint64_t first_sample_time; /* of the whole recording */
    bool clock_is_monotonic;
    /* Either may be NULL, and must outlive it. */
    struct map_watch *watch;
    struct foreign_maps *foreign_maps;
};

/* Reads nothing yet. `search` must outlive the result. */
struct jit_process *jit_process_create(const struct search_options *search,
                                       const struct origin *origin, struct jit_start start);
void jit_process_destroy(struct jit_process *jit);

/* Takes note of anonymous code at a random address, by which its map can be told from others. */
void jit_process_add_region(struct jit_process *jit, struct jit_range region);

/* Those that it has loaded so far. NULL has none. */
void jit_process_set_runtimes(struct jit_process *jit, runtime_set runtimes);
runtime_set jit_process_runtimes(const struct jit_process *jit);

/* Whether mapping this path announces a jitdump. */
bool jit_is_dump_path(const char *path);
/* Takes note of a jitdump that the process mapped at `time`; comes before lookups of later times.
 */
void jit_process_add_dump(struct jit_process *jit, const char *path, uint64_t time,
                          const struct recording_info *recording);

/* The code that was at `address` at `time`, or NULL. Cheap when there is no jitdump. */
const struct jit_code *jit_code_at(struct jit_process *jit, uint64_t address, uint64_t time);

/* Whether its files may have grown while the recording was read. */
bool jit_process_is_live(const struct jit_process *jit);
/* Says that the recording is over, so that the next lookups read the files to their ends. */
void jit_process_end(struct jit_process *jit);

/*
 * The load that a dump has at `address` at `time`, or NULL. That holds from `*since` on, which is 0
 * if no load came before.
 */
const struct jit_code *jit_load_since(struct jit_process *jit, uint64_t address, uint64_t time,
                                      uint64_t *since);

/* The captured page that held `address` at `time`. NULL if there is none, or walks need none. */
struct jit_page *jit_page_at(struct jit_process *jit, uint64_t address, uint64_t time,
                             bool is_caller);

/* What is wrong with a dump that a lookup has needed, as one line, or NULL. After all lookups. */
const char *jit_process_problem(const struct jit_process *jit);

/* The source position of an offset in the code; false if the dump has none. */
bool jit_code_line(const struct jit_code *code, uint64_t offset, const char **file, uint32_t *line);

/* What is said of an address in code without bytes. All zeroes if nothing is. */
struct jit_claim {
    const char *name;        /* NULL if it is ambiguous */
    struct jit_range extent; /* of the function; empty if the claims disagree on it */
    bool is_claimed;
    bool is_ambiguous; /* different functions have had the address, at times not known */
};

/* `module` is a MODULE_ANONYMOUS. Its load answers if it has one, and else the perf map. This takes
 * a lock, so ask once for each address. */
struct jit_claim jit_claim_at(const struct module *module, uint64_t address);
