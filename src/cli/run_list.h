/* Inputs that each get a profile of their own, as those of diff and check do. */
#pragma once

#include "cli/input.h"
#include "compare/run.h"
#include "profile/call_tree.h"

struct loaded_run {
    struct profile profile;
    struct summary summary;
    enum exit_status status;
    struct error error; /* set, and already reported, unless the status is EXIT_DONE */
};

/* Each `runs[i]` describes `loaded[i]`. All zeroes is empty. */
struct run_list {
    ARRAY(struct loaded_run *) loaded;
    ARRAY(struct measured_run) runs;
    struct tree_draft draft; /* the calls of the first runs */
};

/* Appends the input whatever its status, which it returns. */
enum exit_status run_list_load(struct run_list *list, struct session *session,
                               struct common_options *options, const char *path);

/* The same for an input that is of no use without samples. */
enum exit_status run_list_require(struct run_list *list, struct session *session,
                                  struct common_options *options, const char *path);

/*
 * The same again, but only what run_drop_calls() leaves is kept of the profile, and its calls go
 * into the draft. All earlier runs must have been added in this way.
 */
enum exit_status run_list_add_to_draft(struct run_list *list, struct session *session,
                                       struct common_options *options, const char *path);

const struct summary *run_list_last_summary(const struct run_list *list);
void run_list_drop_last(struct run_list *list);
void run_list_free(struct run_list *list);
