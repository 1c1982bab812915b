/* How recordings are turned into profiles. */
#pragma once

#include "profile/filter.h"
#include "profile/profile.h"
#include "symbols/symbolizer.h"

/* What a profile keeps of each stack. Less detail merges more stacks, which saves time. */
enum profile_detail {
    DETAIL_NAMES,
    DETAIL_ADDRESSES,  /* as well as names */
    DETAIL_LAST_FRAME, /* only the name of the last frame that the walk reached */
};

struct session_options {
    struct search_options search;
    struct naming_options naming;
    struct filter filter;
    const char *weight_field; /* of a tracepoint, in place of the period; may be NULL */
    unsigned threads;
    uint32_t stack_limit; /* use only so many bytes of each dump; UINT32_MAX for all */
    enum profile_detail detail;
    bool merges_threads; /* of one name, whose ids, if known, become 0; unless `root` shows them */
    bool keeps_cpus;     /* a thread counts apart on each CPU */
    enum stack_root root;
    bool leaves_parts;   /* a large profile may get `parts`; only for a session's one recording */
    bool groups_unnamed; /* by function; see LOCATION_GROUPED */
    bool stitch;
    bool drops_kernel_frames;
    bool unwinds_all_events; /* not only the chosen one; profiles still hold that one alone */
    bool gathers_details;    /* the summary's methods, histograms and every large frame */
    /* Called now and then with bytes read and the input's size (0 if unknown). May be NULL. */
    void (*progress)(void *context, uint64_t done, uint64_t total);
    void *progress_context;
    /* For what is no failure but is unlikely to be meant. May be NULL; gets `progress_context`. */
    void (*warn)(void *context, const struct error *warning);
};
