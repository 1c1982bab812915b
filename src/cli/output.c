#include "cli/output.h"

#include "base/file_contents.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_LINKS = 40, /* the kernel's limit */
};

/* A signal handler can reach nothing but static data. Outputs are written one at a time. */
static const char *volatile unfinished_file;

static void remove_unfinished_file(void)
{
    if (unfinished_file)
        unlink(unfinished_file);
}

enum exit_status output_write(const char *path, enum exit_status (*write)(void *context, FILE *out),
                              void *context)
{
    struct output output;
    return output_open(&output, path) ? output_close(&output, write(context, output.file))
                                      : EXIT_UNUSABLE;
}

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

static struct file_status status_of_folder(const char *path)
{
    char *folder = format_string("%.*s.", folder_length(path), path);
    struct file_status status;
    file_status_of(folder, &status);
    free(folder);
    return status;
}

/* The number in a name such as /dev/fd/1, or -1. */
static int descriptor_named(const char *path)
{
    struct file_status given = status_of_folder(path);
    struct file_status own;
    file_status_of("/proc/self/fd", &own);
    char *end;
    long number = strtol(last_path_part(path), &end, 10);
    bool is_number = end > last_path_part(path) && !*end && number <= INT_MAX;
    return is_number && is_same_file(&given, &own) ? (int)number : -1;
}

/* Unlike realpath(), stops at a descriptor, and at a file that does not exist yet. */
static char *follow_links(const char *start)
{
    char *path = copy_string(start);
    for (int i = 0; i < MAX_LINKS && descriptor_named(path) < 0; i++) {
        char link[PATH_MAX];
        int length = (int)readlink(path, link, sizeof link);
        if (length <= 0)
            break;
        char *next =
            format_string("%.*s%.*s", link[0] == '/' ? 0 : folder_length(path), path, length, link);
        free(path);
        path = next;
    }
    return path;
}

bool output_buffer_unless_terminal(const struct output *output)
{
    /* Aligned writes of this size fill the page cache in large pieces, which is faster. */
    static char buffer[64 * 1024];
    return !isatty(fileno(output->file)) &&
           setvbuf(output->file, buffer, _IOFBF, sizeof buffer) == 0;
}

bool output_is_file(const char *path)
{
    if (!path || strcmp(path, "-") == 0)
        return false;
    char *target = follow_links(path);
    struct file_status status;
    int problem = file_status_of(path, &status);
    bool is_file = (!problem || problem == ENOENT) && descriptor_named(target) < 0;
    free(target);
    return is_file;
}

/* A file that is yet to be made is known by its folder and its name there. */
struct file_identity {
    struct file_status status;
    char *new_name; /* empty if the file exists */
};

static struct file_identity identify(const char *path)
{
    struct file_identity identity;
    bool exists =
        file_status_of(strcmp(path, "-") == 0 ? "/dev/stdout" : path, &identity.status) != ENOENT;
    char *target = follow_links(path);
    if (!exists)
        identity.status = status_of_folder(target);
    identity.new_name = copy_string(exists ? "" : last_path_part(target));
    free(target);
    return identity;
}

bool outputs_collide(const char *first, const char *second)
{
    if (!output_is_file(first) && !output_is_file(second))
        return false;
    struct file_identity a = identify(first);
    struct file_identity b = identify(second);
    bool collide = is_same_file(&a.status, &b.status) && strcmp(a.new_name, b.new_name) == 0;
    free(a.new_name);
    free(b.new_name);
    return collide;
}

/* A descriptor is shared, not opened anew, so that what others write through it stays in order. */
static FILE *open_stream(const char *path)
{
    char *target = follow_links(path);
    int descriptor = descriptor_named(target);
    free(target);
    return descriptor < 0 ? fopen(path, "ae") : fdopen(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "w");
}

static FILE *open_temporary(struct output *output)
{
    struct stat existing;
    bool exists = stat(output->target, &existing) == 0;
    if (exists && access(output->target, W_OK) != 0)
        return NULL;
    char *temporary =
        format_string("%.*sperf-unwind.XXXXXX", folder_length(output->target), output->target);
    int descriptor = mkostemp(temporary, O_CLOEXEC);
    if (descriptor < 0) {
        free(temporary);
        return exists ? tmpfile() : NULL;
    }
    unfinished_file = output->temporary = temporary;
    fchmod(descriptor, exists ? existing.st_mode & 0777 : default_permissions());
    return fdopen(descriptor, "w+");
}

static void forget_paths(struct output *output)
{
    remove_unfinished_file();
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
    output->target = output_is_file(path) ? follow_links(path) : NULL;
    output->file = output->target ? open_temporary(output) : open_stream(path);
    if (output->file)
        return true;
    report_write_failure(path);
    forget_paths(output);
    return false;
}

static bool copy_over(const char *target, FILE *finished)
{
    FILE *file = fseek(finished, 0, SEEK_SET) == 0 ? fopen(target, "we") : NULL;
    if (!file)
        return false;
    char block[BUFSIZ];
    while (!feof(finished) && !ferror(finished) && !ferror(file))
        fwrite(block, 1, fread(block, 1, sizeof block, finished), file);
    bool is_copied = !ferror(finished) && !ferror(file);
    return fclose(file) == 0 && is_copied;
}

/* A mount point, or a file in a folder that is not ours, can be written but not replaced. */
static bool deliver(const struct output *output)
{
    /* NFS reports a failed write only when a descriptor is closed. */
    if (close(dup(fileno(output->file))) != 0)
        return false;
    if (!output->temporary || rename(output->temporary, output->target) != 0)
        return copy_over(output->target, output->file);
    unfinished_file = NULL;
    return true;
}

enum exit_status output_close(struct output *output, enum exit_status status)
{
    bool written = fflush(output->file) == 0 && !ferror(output->file);
    bool is_withheld = output->target && status == EXIT_UNUSABLE;
    if (written && is_withheld && ftell(output->file) > 0) {
        struct error error;
        fail(&error,
             "%s: left as it was; for the results of the usable inputs, redirect standard output "
             "instead",
             output->name);
        report(&error);
    }
    if (written && output->target && !is_withheld)
        written = deliver(output);
    if (output->file != stdout)
        written = fclose(output->file) == 0 && written;
    if (!written)
        report_write_failure(output->name);
    output->delivered = written && !is_withheld;
    forget_paths(output);
    return written ? status : EXIT_UNUSABLE;
}

void output_guard_standard_streams(void)
{
    /*
     * /dev/null is opened in the opposite direction, so using it fails as the closed stream would.
     */
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

static void end_on_signal(int number)
{
    static const char shrunk[] = "perf-unwind: the recording or a program file shrank, or its disk "
                                 "failed, while it was being read; run again once nothing is "
                                 "writing to it\n";
    remove_unfinished_file();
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
    at_quick_exit(remove_unfinished_file);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, end_on_signal);
    signal(SIGBUS, end_on_signal);
    static const int requests_to_end[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(requests_to_end); i++)
        if (signal(requests_to_end[i], end_on_signal) == SIG_IGN)
            signal(requests_to_end[i], SIG_IGN);
}
