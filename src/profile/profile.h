/*
 * Named call stacks with their counts: what a recording becomes, what saved profiles are read
 * into, and what every report is written from. It owns all its data, so it outlives the files.
 *
 * Adding an equal item again gives the same id, and adding an equal stack adds to its counts, so
 * profiles merge exactly. Ids and the order of stacks depend on thread timing: writers must order
 * their output by content. Every string is printable UTF-8 (see text_append_printable).
 */
#pragma once

#include "base/error.h"
#include "base/interner.h"
#include "base/text.h"
#include "base/tree.h"
#include "unwind/outcome.h"

/* An index into the profile's strings. 0 is the empty string. */
typedef uint32_t string_id;

enum code_kind {
    CODE_USER,
    CODE_KERNEL,
    CODE_JIT,
};

struct profile_module {
    string_id path;
    string_id build_id; /* in hex */
    uint32_t kind;      /* enum code_kind */
};

struct profile_frame {
    string_id function; /* "[libfoo.so]" when it has no name */
    string_id file;
    uint32_t line;
};

enum location_flags {
    LOCATION_UNNAMED = 1,
    LOCATION_BORROWED = 2, /* stitched on from another sample */
    /* Unnamed, but told apart by where its function starts: "[libfoo.so+0x49a0]". */
    LOCATION_GROUPED = 4,
};

/* One machine frame: a real function, and the calls inlined into it at this address. */
struct profile_location {
    uint64_t address; /* the offset in its module; 0 when not known or not kept */
    uint32_t module;
    uint16_t flags;                /* enum location_flags */
    uint16_t frame_count;          /* at least 1 */
    struct profile_frame frames[]; /* innermost first; the last is the real function */
};

struct profile_thread {
    string_id comm;
    int32_t pid, tid; /* -1 when not known */
    int32_t cpu;      /* -1 when not known or not kept */
};

/* What stands for the thread at the root of a stack. */
enum stack_root {
    ROOT_COMM, /* app */
    ROOT_PID,  /* app-12 */
    ROOT_TID,  /* app-12/13 */
    ROOT_CPU,  /* cpu3/app */
};

struct profile_stack {
    uint32_t chain; /* 0 is the empty chain */
    uint32_t thread;
    enum outcome outcome;
    uint64_t samples; /* 0 if the profile has no sample counts */
    uint64_t weight;  /* the sum of the periods */
};

enum weight_kind {
    WEIGHS_SAMPLES = 1,
    WEIGHS_PERIODS = 2,
};

struct profile {
    struct interner strings, modules, locations, threads;
    /* A chain is a node, labelled with its leaf location, under the chain of its callers. */
    struct tree chains;
    ARRAY(struct profile_stack) stacks;
    /* Indices of stacks, plus one: by chain that of its first, and the others by thread and chain.
     */
    ARRAY(uint32_t) first_stacks;
    struct table later_stacks;
    struct text scratch;
    /*
     * More stacks, which were not merged with these or with each other. A part has only `stacks`
     * and the nodes of `chains`, which may repeat; its other ids are this profile's. There are none
     * unless the owner asks the session for them.
     */
    ARRAY(struct profile) parts;

    string_id event;       /* "cpu-clock"; empty when not known. Unlike events are never merged. */
    unsigned weight_kinds; /* those of the inputs so far; see weights.h */
    bool wants_samples;    /* set by the owner, for --weight samples */
    enum stack_root root;  /* likewise, for --root */
    bool weight_is_nanoseconds;
    bool has_sample_counts; /* false once a folded file has contributed */
    bool has_lost_count;    /* false once a file that does not record losses has contributed */
    uint64_t lost_samples;
    uint64_t other_samples; /* recorded, but of other events or left out by filters */
    uint64_t duration; /* nanoseconds from the first sample to the last, summed over recordings */
};

void profile_init(struct profile *profile);
void profile_free(struct profile *profile);

/* Whether two events count the same thing, whatever their modifiers ("cycles:u", "cycles:P"). */
bool events_are_alike(const char *a, const char *b);
/*
 * Whether `name` is the event without its group, unit, terms or modifiers, as "sched_switch" is for
 * "sched:sched_switch" and "faults" for "faults/period=1/".
 */
bool event_has_short_name(const char *event, const char *name);
/* Says what the stacks of `path` weigh. Fails if the profile already holds an unlike event. */
bool profile_set_event(struct profile *profile, const char *event, bool weight_is_nanoseconds,
                       const char *path, struct error *error);

/* Whether a function's name only stands in for one, as "[libfoo.so]" and "[unknown]" do. */
bool profile_is_placeholder(const char *function);

/* Makes the text printable first. */
string_id profile_add_string(struct profile *profile, const char *text, size_t size);
uint32_t profile_add_module(struct profile *profile, struct profile_module module);
uint32_t profile_add_thread(struct profile *profile, struct profile_thread thread);
/* Takes `location.frame_count` frames. */
uint32_t profile_add_location(struct profile *profile, const struct profile_location *location,
                              const struct profile_frame *frames);
void profile_add_stack(struct profile *profile, struct profile_stack stack);

/* NULL counts as empty. */
static inline string_id profile_add_c_string(struct profile *profile, const char *string)
{
    return string ? profile_add_string(profile, string, strlen(string)) : 0;
}

static inline const char *profile_string(const struct profile *profile, string_id id)
{
    return interned(&profile->strings, id);
}

static inline const struct profile_module *profile_module(const struct profile *profile,
                                                          uint32_t id)
{
    return interned(&profile->modules, id);
}

static inline const struct profile_location *profile_location(const struct profile *profile,
                                                              uint32_t id)
{
    return interned(&profile->locations, id);
}

static inline const struct profile_thread *profile_thread(const struct profile *profile,
                                                          uint32_t id)
{
    return interned(&profile->threads, id);
}

/* The chain in which `callers` call `location`. */
static inline uint32_t profile_add_call(struct profile *profile, uint32_t callers,
                                        uint32_t location)
{
    return tree_child(&profile->chains, callers, location);
}

/* The location id of a chain's innermost frame. */
static inline uint32_t chain_leaf(const struct profile *profile, uint32_t chain)
{
    return profile->chains.nodes.items[chain].label;
}

static inline uint32_t chain_callers(const struct profile *profile, uint32_t chain)
{
    return profile->chains.nodes.items[chain].parent;
}
