/* Advice on code that a runtime made or interprets. */
#include "stats/adviser.h"

#include "base/numbers.h"

static bool exists(const struct runtime_switch *change)
{
    return change->options || change->variable;
}

/* Only the command line is recorded, so a variable that was set outside it is not seen. */
static bool is_on(const struct perf_command *command, const struct runtime_switch *change)
{
    if (change->value && perf_command_mentions(command, change->variable))
        return true;
    if (!change->options)
        return false;
    const char *space = strrchr(change->options, ' ');
    return perf_command_mentions(command, space ? space + 1 : change->options);
}

/* The switches to turn on, in words and in the command. */
struct restart {
    const struct runtime_facts *runtime;
    struct perf_command command;
    struct text switches;
    bool is_in_command;
};

static struct restart restart_of(const struct adviser *adviser, const struct runtime_facts *runtime)
{
    return (struct restart){runtime, recorded_command(adviser), .is_in_command = true};
}

/* Returns whether the runtime has the switch and it was off. */
static bool turn_on(struct restart *restart, const struct runtime_switch *change)
{
    struct perf_command *command = &restart->command;
    if (!exists(change) || is_on(command, change))
        return false;
    const char *separator = restart->switches.count ? " and " : "";
    if (!change->options)
        text_printf(&restart->switches, "%s%s=%s", separator, change->variable, change->value);
    else if (!strstr(text_string(&restart->switches), change->options))
        text_printf(&restart->switches, "%s%s", separator, change->options);

    const char *launcher = restart->runtime->launcher;
    if (launcher && change->options &&
        perf_command_add_program_options(command, launcher, change->options))
        return true;
    if (change->variable && perf_command_samples_its_program(command))
        perf_command_add_variable(command, change->variable, change->value ?: change->options);
    else
        restart->is_in_command = false;
    return true;
}

/* Ends the restart. `problem` is NULL if there is nothing to say. */
static void advise_restart(const struct adviser *adviser, struct restart *restart, enum gain gain,
                           uint64_t samples, const char *problem)
{
    const char *cost = restart->runtime->cost_of_names;
    char *line = NULL;
    if (restart->switches.count && restart->is_in_command) {
        /* It is the clock of jitdumps, and our recorder's default. */
        if (!restart->command.is_ours)
            perf_command_set(&restart->command, "clockid", "mono");
        line = record_again(adviser, &restart->command);
    } else {
        perf_command_free(&restart->command);
    }
    if (restart->switches.count)
        give_advice(adviser, gain, samples, line, "%s %s. Start it with %s.%s%s",
                    restart->runtime->name, problem, text_string(&restart->switches),
                    cost ? " " : "", cost ?: "");
    array_free(&restart->switches);
}

/* Even with its switch on, a runtime leaves some stubs without a name or a frame. */
static bool is_common(const struct adviser *adviser, const struct troubled_file *file,
                      uint64_t samples)
{
    return 3 * samples > (file->samples ?: adviser->summary->counts.samples);
}

/* `lacks_names` is true if the runtime's switch for names is wanted too. */
static void advise_reading_live_code(const struct adviser *adviser,
                                     const struct runtime_facts *runtime, uint64_t cut,
                                     bool lacks_names)
{
    struct restart restart = restart_of(adviser, runtime);
    switch_to_our_recorder(&restart.command);
    if (lacks_names)
        turn_on(&restart, &runtime->for_names);
    give_advice(adviser, GAIN_STACKS, cut, record_again(adviser, &restart.command),
                "Stacks end in %s's JIT code, which perf-unwind record can read while the program "
                "runs.",
                runtime->name ?: "the program");
    array_free(&restart.switches);
}

/* A map that names only some of the code was written after the rest had gone. */
static bool has_freed_code(const struct troubled_file *file)
{
    return file->is_jit && file->runtime && exists(&file->runtime->against_reuse) &&
           (file->ambiguous_samples ||
            (file->unnamed_samples && file->unnamed_samples < file->samples));
}

static void advise_on_freed_code(const struct adviser *adviser, const struct troubled_file *file)
{
    struct restart restart = restart_of(adviser, file->runtime);
    turn_on(&restart, &file->runtime->against_reuse);
    advise_restart(adviser, &restart, GAIN_FUNCTIONS,
                   MAX(file->unnamed_samples, file->ambiguous_samples),
                   "frees compiled code, and its map lists only the last method at each address");
}

static void advise_on_jit(const struct adviser *adviser, const struct troubled_file *file)
{
    static const struct runtime_facts unknown = {0};
    const struct runtime_facts *runtime = file->runtime ?: &unknown;
    uint64_t cut = file->cut[OUTCOME_NO_UNWIND_INFO];
    bool lacks_names = is_common(adviser, file, file->unnamed_samples);
    struct restart restart = restart_of(adviser, runtime);
    bool wins_stacks = is_common(adviser, file, cut) && turn_on(&restart, &runtime->for_frames);
    bool writes_map =
        runtime->map_option && perf_command_mentions(&restart.command, runtime->map_option);
    bool wins_names = lacks_names && !writes_map && turn_on(&restart, &runtime->for_names);
    bool is_ours = restart.command.is_ours;
    if (!is_ours && runtime->frames != JIT_FRAMES_ALL && is_common(adviser, file, cut))
        advise_reading_live_code(adviser, runtime, cut, wins_names);
    if (wins_stacks)
        advise_restart(adviser, &restart, GAIN_STACKS, cut,
                       wins_names ? "keeps no frame pointers in its JIT code, and does not name it"
                                  : "keeps no frame pointers in its JIT code");
    else
        advise_restart(adviser, &restart, GAIN_FUNCTIONS, file->unnamed_samples,
                       "does not name its JIT code");

    if (is_ours && !wins_names && !exists(&runtime->for_frames) &&
        runtime->frames != JIT_FRAMES_ALL && is_common(adviser, file, cut))
        give_advice(adviser, GAIN_STACKS, 0, NULL,
                    "Stacks end in %s's JIT code, which has neither unwind data nor usable frame "
                    "pointers. No option of perf changes that.",
                    runtime->name ?: "the program");
    if (!lacks_names || wins_names || has_freed_code(file))
        return;
    if (exists(&runtime->for_names))
        give_advice(adviser, GAIN_NAMES, file->unnamed_samples, NULL,
                    "%s was asked to name its JIT code, but %s lacks the names. Let the program "
                    "exit normally, and keep that file or the jitdump with the recording. "
                    "From a container, copy it to DIR and give --symfs DIR.",
                    runtime->name, file->path);
    else if (!runtime->name)
        give_advice(
            adviser, GAIN_NAMES, file->unnamed_samples, NULL,
            "Code that was made at run time has no names. Have the program list them in "
            "%s, as lines of START SIZE NAME. If it is a library that was loaded from a memfd, "
            "record with --buildid-mmap, which also turns off perf's build-id cache.",
            file->path);
}

static void advise_on_reuse(const struct adviser *adviser, const struct troubled_file *file)
{
    if (!was_recorded_by_us(adviser)) {
        struct perf_command command = recorded_command(adviser);
        switch_to_our_recorder(&command);
        give_advice(adviser, GAIN_FUNCTIONS, file->ambiguous_samples,
                    record_again(adviser, &command),
                    "%s gives the same addresses to several functions. perf-unwind record notes "
                    "when each had them.",
                    file->path);
    }
    if (file->runtime && file->runtime->names_in_jitdump) {
        struct restart restart = restart_of(adviser, file->runtime);
        bool was_off = turn_on(&restart, &file->runtime->for_names);
        advise_restart(adviser, &restart, GAIN_FUNCTIONS, file->ambiguous_samples,
                       "reuses addresses, and only a jitdump says when each function had them");
        if (was_off)
            return;
    }
    give_advice(adviser, GAIN_FUNCTIONS, file->ambiguous_samples, NULL,
                "%s gives the same addresses to several functions. Have the runtime write a "
                "jitdump, which says when each had them, and record with -k mono.",
                file->path);
}

static void advise_on_precompiled(const struct adviser *adviser, const struct troubled_file *file)
{
    const struct runtime_facts *runtime = file->runtime;
    if (!runtime || !exists(&runtime->against_precompiled)) {
        give_advice(adviser, GAIN_STACKS, 0, NULL, "%s is a PE file, and only ELF files are read.",
                    file->path);
        return;
    }
    uint64_t cut = truncated_count(file->cut);
    struct restart restart = restart_of(adviser, runtime);
    if (turn_on(&restart, &runtime->against_precompiled))
        turn_on(&restart, &runtime->for_names);
    advise_restart(adviser, &restart, cut ? GAIN_STACKS : GAIN_NAMES, cut ?: file->unnamed_samples,
                   "runs precompiled code from PE files, which are not read");
}

void advise_on_runtime_code(const struct adviser *adviser, const struct troubled_file *file)
{
    (file->is_jit ? advise_on_jit : advise_on_precompiled)(adviser, file);
    if (has_freed_code(file))
        advise_on_freed_code(adviser, file);
    else if (file->ambiguous_samples)
        advise_on_reuse(adviser, file);
}

void advise_on_interpreter(const struct adviser *adviser)
{
    const struct summary *summary = adviser->summary;
    if (!summary->silent_interpreter)
        return;
    struct restart restart = restart_of(adviser, summary->silent_interpreter);
    turn_on(&restart, &restart.runtime->for_names);
    advise_restart(adviser, &restart, GAIN_FUNCTIONS, summary->interpreted_samples,
                   "shows only its interpreter, and not the functions that it runs");
}
