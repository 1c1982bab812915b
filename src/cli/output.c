#include "cli/output.h"

#include "base/text.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* A signal handler can reach nothing but static data. Outputs are written one at a time. */
static const char *volatile unfinished_file;

void report(const struct error *error)
{
    struct text printable = {0};
    text_append_printable_string(&printable, error->message);
    fprintf(stderr, "perf-unwind: %s\n", text_string(&printable));
    array_free(&printable);
}

static bool report_write_failure(const char *name)
{
    struct error error;
    fail(&error, "%s: cannot write: %s; %s", name, strerror(errno),
         errno == ENOSPC || errno == EDQUOT ? "free some space, or write elsewhere with -o"
                                            : "write elsewhere with -o");
    report(&error);
    return false;
}

static mode_t default_permissions(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static bool open_temporary(struct output *output, const char *path, const struct stat *existing)
{
    output->target = existing ? realpath(path, NULL) : copy_string(path);
    if (!output->target || (existing && access(path, W_OK) != 0))
        return false;
    output->temporary = format_string("%s.XXXXXX", output->target);
    int descriptor = mkstemp(output->temporary);
    if (descriptor < 0)
        return false;
    unfinished_file = output->temporary;
    fchmod(descriptor, existing ? existing->st_mode & 0777 : default_permissions());
    output->file = fdopen(descriptor, "w");
    if (!output->file)
        out_of_memory();
    return true;
}

static void forget_paths(struct output *output)
{
    unfinished_file = NULL;
    free(output->target);
    free(output->temporary);
}

bool output_open(struct output *output, const char *path)
{
    *output = (struct output){.file = stdout, .name = "standard output"};
    if (!path || strcmp(path, "-") == 0)
        return true;
    output->name = path;
    struct stat existing;
    bool exists = stat(path, &existing) == 0;
    if ((exists && !S_ISREG(existing.st_mode)) || starts_with(path, "/dev/std")) {
        output->file = fopen(path, "a");
        return output->file || report_write_failure(path);
    }
    if (open_temporary(output, path, exists ? &existing : NULL))
        return true;
    report_write_failure(path);
    forget_paths(output);
    return false;
}

enum exit_status output_close(struct output *output, enum exit_status status)
{
    bool written = fflush(output->file) == 0 && !ferror(output->file);
    if (written && output->temporary && status == EXIT_UNUSABLE && ftell(output->file) > 0) {
        struct error error;
        fail(&error,
             "%s: left as it was; for the results of the usable inputs, redirect standard output "
             "instead",
             output->name);
        report(&error);
    }
    if (output->file != stdout)
        written = fclose(output->file) == 0 && written;
    if (written && output->temporary && status != EXIT_UNUSABLE)
        written = rename(output->temporary, output->target) == 0;
    if (!written) {
        report_write_failure(output->name);
        status = EXIT_UNUSABLE;
    }
    output->delivered = written && (!output->temporary || status != EXIT_UNUSABLE);
    if (output->temporary && !output->delivered)
        unlink(output->temporary);
    forget_paths(output);
    return status;
}

static void end_on_signal(int number)
{
    static const char shrunk[] = "perf-unwind: the recording or a program file shrank, or its disk "
                                 "failed, while it was being read; run again once nothing is "
                                 "writing to it\n";
    if (unfinished_file)
        unlink(unfinished_file);
    if (number == SIGBUS) {
        (void)!write(STDERR_FILENO, shrunk, sizeof shrunk - 1);
        _exit(EXIT_UNUSABLE);
    }
    signal(number, SIG_DFL);
    raise(number);
}

static void pass_over_signal(int number)
{
    signal(number, end_on_signal);
}

void output_outlive_one_interrupt(void)
{
    if (signal(SIGINT, pass_over_signal) == SIG_IGN)
        signal(SIGINT, SIG_IGN);
}

void output_handle_signals(void)
{
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, end_on_signal);
    signal(SIGBUS, end_on_signal);
    static const int requests_to_end[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(requests_to_end); i++)
        if (signal(requests_to_end[i], end_on_signal) == SIG_IGN)
            signal(requests_to_end[i], SIG_IGN);
}
