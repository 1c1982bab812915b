/* What the parts of the advice share. Used by advice.c and its advice_*.c alone. */
#pragma once

#include "perfdata/recording.h"
#include "stats/perf_command.h"
#include "stats/summary.h"

struct adviser {
    struct summary *summary;
    const struct recording_info *recording;
};

/*
 * Takes `command`, which may be NULL. Advice with the same format and command is given once, with
 * the first text, so that a hundred missing files make one item.
 */
void give_advice(const struct adviser *adviser, enum gain gain, uint64_t samples, char *command,
                 const char *format, ...) __attribute__((format(printf, 5, 6)));

/* The command that made the recording, as far as it is known. */
struct perf_command recorded_command(const struct adviser *adviser);
/* The line for a changed command, with a buffer that suits its dumps. Frees the command. */
char *record_again(const struct adviser *adviser, struct perf_command *command);
char *with_call_graph(const struct adviser *adviser, const char *mode);
/* Makes it a line of `perf-unwind record`, without the options that its defaults improve on. */
void switch_to_our_recorder(struct perf_command *command);
/* Whether `perf-unwind record` made the recording. */
bool was_recorded_by_us(const struct adviser *adviser);
/* The same run of perf-unwind; `options` is empty or ends in a space. */
char *unwind_again(const struct adviser *adviser, const char *options);

void advise_on_recording(const struct adviser *adviser);
void advise_on_file(const struct adviser *adviser, const struct troubled_file *file);
/* For JIT code, and for a runtime's precompiled code. */
void advise_on_runtime_code(const struct adviser *adviser, const struct troubled_file *file);
void advise_on_interpreter(const struct adviser *adviser);
