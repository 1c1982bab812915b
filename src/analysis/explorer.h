/*
 * Follows the paths that lead on from an address, the most trustworthy first.
 *
 * Any path that the CPU could take gives the truth about the frame. The danger is a path that it
 * could not take, above all one past a call that never returns. So each path carries a doubt, which
 * grows with every assumption made on it.
 */
#pragma once

#include "analysis/trail.h"
#include "analysis/visits.h"
#include "arch/run.h"
#include "base/numbers.h"

enum {
    USUAL_ALIGNMENT = 16, /* of sp at a call, on the CPUs whose calls push */
    STRETCH = 512,        /* bytes of code; a step ends where it enters the next such stretch */
};

enum doubt {
    DOUBT_CALL = 1,
    DOUBT_JUMP = 1,          /* that JIT code does not jump to its runtime's way of throwing */
    DOUBT_UNKNOWN_CALL = 3,  /* that a function which could not be read returns */
    DOUBT_TAIL_CALL = 32,    /* that an indirect jump after an epilogue leaves the function */
    DOUBT_FIRST_CASE = 64,   /* that a jump table's first entry can be taken */
    DOUBT_PADDED_CALL = 512, /* that a call returns although padding follows it */
    DOUBT_COLD = 1024,       /* that code far away, where compilers put failures, comes back */
    DOUBT_SWITCH = 2048,     /* that code which nothing jumps to is a case of a switch */
};

struct path {
    uint64_t address; /* of the next instruction */
    unsigned doubt;
    unsigned length;               /* in instructions */
    struct code_function function; /* that it is in, if known */
    bool in_call;                  /* `address` is a return address and the call is in progress */
    uint64_t callee;               /* of that call; 0 if it is indirect */
    uint8_t conditional_count;     /* so many instructions are still under a Thumb IT */
    bool skipped_stack_change;     /* conditional instructions that moved sp were passed over */
    bool skipped_branch;           /* and so was the branch that they led up to */
    bool has_branched;
    bool is_cold;     /* it jumped to what may be a cold part of unknown extent */
    int64_t released; /* bytes of stack given up since it last grew or a call was made */
    bool restored;    /* a preserved register was loaded in that time */
    /* The highest sp at a call that is only assumed to return; unknown if there was none. */
    struct value call_sp;
    struct trail trail;
};

/* A path and the state that it ends in, which outlives the explorer as its trail does not. */
struct route {
    struct path path;
    struct emulator emulator;
};

struct waiting_path {
    unsigned doubt, index;
};

struct explorer {
    struct code_reader reader;
    unsigned depth;  /* how many calls lie between the first explorer and this one */
    unsigned budget; /* instructions that it may yet read */
    bool incomplete; /* some path could not be followed to its end */
    bool has_path;
    struct path path;                   /* the one being followed */
    struct instruction instruction;     /* the one last stepped over */
    ARRAY(struct path) paths;           /* where the waiting ones are kept */
    ARRAY(struct waiting_path) waiting; /* by falling doubt */
    ARRAY(unsigned) unused;             /* indices in `paths` */
    struct visits visits;
    struct trails trails;
};

/* What a function leaves behind when it returns or makes a tail call. */
struct departure {
    struct value cfa;
    int64_t popped; /* bytes of arguments that it takes off the stack */
    bool is_return; /* and not a jump to unknown code */
};

/* With `is_return`, the path begins within the call before `address`. */
void explorer_begin(struct explorer *explorer, const struct code_view *code, uint64_t address,
                    bool is_return, unsigned budget);
/* Begins where a route of another explorer ends. */
void explorer_resume(struct explorer *explorer, const struct code_view *code,
                     const struct route *route, unsigned budget);
void explorer_free(struct explorer *explorer);

void explorer_add(struct explorer *explorer, const struct path *path);
bool explorer_has_visited(const struct explorer *explorer, uint64_t address);

/* The path to step next; NULL when none is left or the budget is spent. */
const struct path *explorer_next(struct explorer *explorer);

enum step_result {
    STEP_CONTINUED,
    STEP_ENDED,    /* no path falls through to the next instruction */
    STEP_SWITCHED, /* likewise, by an indirect jump whose targets are unknown */
    STEP_DEPARTED, /* `departure` is filled in */
};

/*
 * Moves that path out of its call, or over a run of instructions, which ends at `limit` at the
 * latest. The path stays readable until the next.
 */
enum step_result explorer_step(struct explorer *explorer, uint64_t limit,
                               struct departure *departure);

/* Works out the state of one of the explorer's paths. */
void explorer_trace(struct explorer *explorer, const struct path *path, struct route *route);

/* Whether the way on from here would be the same for a path that began here. */
bool path_is_settled(const struct path *path, const struct arch *arch);

/* Moves the path that was last stepped to the end of `onward`, which began where it stands. */
void explorer_join(struct explorer *explorer, const struct route *onward);

/* Whether the calls on a path were made as they are in a frame with this CFA. */
bool path_fits_frame(const struct path *path, const struct arch *arch, struct value cfa);
