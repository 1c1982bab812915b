/* `perf-unwind record`: runs perf, and unwinds each sample before it reaches the disk. */
#include "cli/input.h"
#include "cli/output.h"
#include "cli/overwrite.h"
#include "cli/usage.h"
#include "formats/perf.h"
#include "formats/saved.h"
#include "image/cache_writer.h"
#include "recorder/recorder.h"
#include "report/summary_text.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum option_key {
    KEY_WALL = 0x100,
    KEY_STITCH,
};

struct record_command {
    struct perf_command perf; /* what is left for perf, and the program */
    struct recorder_options recorder;
    struct common_options common;
    bool fills_cache;
    /* What the stacks pass through. */
    ARRAY(struct image *) images;
    bool has_kernel_frames;
};

static const struct argp_option option_list[] = {
    {NULL, 0, NULL, 0, "Recording:", 1},
    {"wall", KEY_WALL, NULL, 0, "Also record when threads wait, for --event wall and off-cpu", 0},
    {"stitch", KEY_STITCH, NULL, 0, "Complete stacks deeper than 64 KiB from other samples", 0},
    {"output", 'o', "FILE", 0, "Write FILE (default: perf.data); the old one becomes FILE.old", 0},
    {"quiet", 'q', NULL, 0, "Print no summary and no warnings", 0},
    {"no-buildid-cache", 'N', NULL, 0, "Copy no files into ~/.debug", 0},
    {NULL, 0, NULL, 0, "Passed to perf, like every other option of perf record:", 2},
    {"pid", 'p', "PID,...", 0, "Record running processes", 0},
    {"all-cpus", 'a', NULL, 0, "Record the whole machine", 0},
    {"event", 'e', "NAME", 0, "Sample this event (default: cpu-clock)", 0},
    {"freq", 'F', "HZ", 0, "Samples a second (default: 999)", 0},
    {0},
};

static const char help[] =
    "Run `perf record` with the largest stack dumps, and write a perf.data that holds whole call "
    "chains in place of the dumps."
    "\v"
    "Examples:\n"
    "  perf-unwind record -- ./app\n"
    "  perf-unwind record --wall -p 1234 -- sleep 10\n"
    "\n"
    "Exit status:\n"
    "  That of perf record, which passes on the command's; 2 if nothing could be recorded or "
    "saved.";

/* Only perf knows all its options, so argp sees none but those that ask for help. */
static void offer_help(const struct perf_command *perf, char *title)
{
    static const struct argp parser = {
        .options = option_list, .args_doc = "[--] [COMMAND...]", .doc = help};
    ARRAY_FOREACH(option, &perf->options) {
        const char *word = strcmp(option->name, "-h") == 0 ? "--help" : option->name;
        struct error ignored;
        if (fnmatch("@(-[?V]|--help|--usage|--version)", word, FNM_EXTMATCH) == 0)
            usage_parse(&parser, NULL, 2, (char *[]){title, (char *)word, NULL}, &ignored);
    }
}

/* An earlier recording is set aside, but that must not happen to what the command needs. */
static bool may_set_aside(const struct record_command *command, struct error *error)
{
    const char *path = command->common.output;
    struct stat status;
    if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || file_is_recording(path))
        return true;
    if (S_ISDIR(status.st_mode)) {
        /* perf record --threads writes a folder. */
        char *header = format_string("%s/data", path);
        bool is_recording = file_is_recording(header);
        free(header);
        return is_recording || fail(error, "-o %s is a folder; name a file", path);
    }
    const struct common_options words = {
        .inputs = {command->perf.program.items, command->perf.program.count, 0}};
    return !status.st_size || may_overwrite(&words, "-o", path, error);
}

static bool parse(struct record_command *command, int argc, char **argv, struct error *error)
{
    command->perf = perf_command_parse_arguments((const char **)argv + 1, (size_t)argc - 1);
    offer_help(&command->perf, argv[0]);
    struct common_options *common = &command->common;
    char *words[] = {argv[0], (char[]){"-q"}, NULL};
    parse_arguments(&(struct argp){0}, NULL, common,
                    perf_command_remove(&command->perf, "quiet") ? 2 : 1, words);
    /* A progress line would get mixed up with the command's own output. */
    common->session.progress = NULL;
    common->session.search.reads_processes = true;
    perf_adjust_options(&common->session);
    const struct perf_option *output = perf_command_find(&command->perf, "output");
    common->output = output ? output->value : "perf.data";
    common->session.stitch = perf_command_remove(&command->perf, "--stitch");
    command->fills_cache = !perf_command_find(&command->perf, "no-buildid-cache") &&
                           !perf_command_find(&command->perf, "no-buildid");
    command->recorder = (struct recorder_options){
        .request = {&command->perf,
                    .wants_wall_time = perf_command_remove(&command->perf, "--wall")},
        .arguments = (const char **)argv + 1,
        .needs_standard_output = strcmp(common->output, "-") == 0,
        .messages = common->quiet ? NULL : stderr,
    };
    return request_check(&command->recorder.request, error) && may_set_aside(command, error);
}

static void fail_to_write(const char *path, struct error *error)
{
    fail(error, "%s: cannot write: %s; write elsewhere with -o", path, strerror(errno));
}

/* As perf does it. Returns the descriptor, or -1. */
static int create_recording(const char *path, struct error *error)
{
    if (strcmp(path, "-") == 0)
        return dup(STDOUT_FILENO);
    char *old = format_string("%s.old", path);
    struct stat status;
    int descriptor = -1;
    if (stat(path, &status) == 0 && status.st_size && (remove(old), rename(path, old)) != 0)
        fail(error, "%s: cannot keep it as %s: %s; move it away, or write elsewhere with -o", path,
             old, strerror(errno));
    else if ((descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)) < 0)
        fail_to_write(path, error);
    else if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode))
        fchmod(descriptor, 0600);
    free(old);
    return descriptor;
}

/* Ends this process as `status`, from waitpid(), says that another did. */
static enum exit_status pass_on(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    /* A core dump of ours would replace the command's. */
    prctl(PR_SET_DUMPABLE, 0);
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, WTERMSIG(status));
    (void)signal(WTERMSIG(status), SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    (void)raise(WTERMSIG(status));
    return EXIT_UNUSABLE;
}

static void note_file(void *context, const struct module *module, struct build_id id)
{
    struct record_command *command = context;
    if (module->kind == MODULE_FILE && id.size)
        array_push(&command->images, module->image);
    command->has_kernel_frames |= module->kind == MODULE_KERNEL;
}

/* The recording is of use without the cache, so a failure is only a warning. */
static void fill_cache(const struct record_command *command)
{
    struct error error;
    bool is_filled = !command->has_kernel_frames ||
                     cache_running_kernel(&command->common.session.search, &error);
    ARRAY_FOREACH(image, &command->images)
        is_filled = is_filled && cache_image(*image, &error);
    if (!is_filled && !command->common.quiet)
        report(&error);
}

/* Turns perf's stream into the file. The caller frees `summary` whatever the status. */
static enum read_status save(struct record_command *command, struct recorder *recorder,
                             struct summary *summary, struct error *error)
{
    const char *path = command->common.output;
    struct perf_output output = {create_recording(path, error), path, note_file, command, 0};
    if (output.descriptor < 0)
        return READ_FAILED;
    /* First, so that it sees perf maps from their first line on. */
    struct session *session = session_create(&command->common.session);
    recorder_release_command(recorder);
    enum read_status status =
        perf_write(session, path, recorder_stream(recorder), &output, summary, error);
    /* NFS reports a failed write only now. */
    if (close(output.descriptor) != 0 && status != READ_FAILED) {
        fail_to_write(path, error);
        status = READ_FAILED;
    }
    if (status != READ_FAILED && command->fills_cache)
        fill_cache(command);
    session_destroy(session);
    return status;
}

static void warn_of_waits_without_stacks(const struct record_command *command,
                                         const struct recorder *recorder)
{
    if (command->recorder.request.wants_wall_time && recorder_omits_kernel(recorder) &&
        !command->common.quiet)
        report(&(struct error){"this user may record how long threads wait, but not where; for "
                               "that, run it with sudo, or allow it with: sudo sysctl "
                               "kernel.perf_event_paranoid=1"});
}

/* Returns a status as from waitpid(). */
static int record(struct record_command *command)
{
    struct recorder_ending ending;
    struct recorder *recorder = recorder_start(&command->recorder, &ending);
    if (!recorder) {
        if (ending.has_failed)
            report(&ending.error);
        return ending.status;
    }
    warn_of_waits_without_stacks(command, recorder);
    struct summary summary = {0};
    struct error error;
    enum read_status status = save(command, recorder, &summary, &error);
    if (status != READ_WHOLE)
        report(&error);
    ending = recorder_finish(recorder);
    if (ending.has_failed)
        report(&ending.error);
    if (status != READ_FAILED && !command->common.quiet &&
        (summary.sample_records || !ending.has_failed))
        summary_write(&summary, stderr);
    summary_free(&summary);
    if (status == READ_WHOLE || (ending.has_failed && status == READ_DAMAGED))
        return ending.status;
    return W_EXITCODE(status == READ_DAMAGED ? EXIT_DAMAGED : EXIT_UNUSABLE, 0);
}

enum exit_status run_record(int argc, char **argv)
{
    struct record_command command = {0};
    struct error error;
    int status = W_EXITCODE(EXIT_UNUSABLE, 0);
    if (parse(&command, argc, argv, &error))
        status = record(&command);
    else
        usage_report(argv[0], &error);
    array_free(&command.images);
    common_options_free(&command.common);
    perf_command_free(&command.perf);
    return pass_on(status);
}
