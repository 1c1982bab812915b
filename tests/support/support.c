#include "support/support.h"

#include "base/arena.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* Criterion gives each test a process of its own. */
static struct arena kept;
static char folder[] = "/tmp/perf-unwind-test-XXXXXX";
static bool folder_exists;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_folder(void)
{
    if (!folder_exists) {
        cr_assert(mkdtemp(folder));
        folder_exists = true;
        atexit(remove_folder);
    }
    return folder;
}

const char *scratch_path(const char *name)
{
    char *path = format_string("%s/%s", scratch_folder(), name);
    const char *copy = arena_copy_string(&kept, path);
    free(path);
    return copy;
}

const char *write_scratch_file(const char *name, const void *data, size_t size)
{
    const char *path = scratch_path(name);
    FILE *file = fopen(path, "wb");
    cr_assert(file && fwrite(data, 1, size, file) == size && fclose(file) == 0, "%s", path);
    return path;
}

const char *read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    cr_assert(file, "cannot open %s", path);
    struct text contents = {0};
    char block[65536];
    for (size_t count; (count = fread(block, 1, sizeof block, file)) > 0;)
        text_append(&contents, block, count);
    fclose(file);
    if (size)
        *size = contents.count;
    const char *copy = arena_copy(&kept, contents.items, contents.count);
    array_free(&contents);
    return copy;
}

struct command_result run_command(const char *format, ...)
{
    struct text command = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&command, format, arguments);
    va_end(arguments);
    char *script =
        format_string("cd %s && (%s\n) >.out 2>.err", scratch_folder(), text_string(&command));
    int status = system(script);
    free(script);
    array_free(&command);
    return (struct command_result){
        .status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
        .out = read_file(scratch_path(".out"), NULL),
        .err = read_file(scratch_path(".err"), NULL),
    };
}

const char *without_privileges(void)
{
    return geteuid() == 0 ? "setpriv --bounding-set=-dac_override,-dac_read_search " : "";
}

uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    uint64_t mixed = (*state ^ (*state >> 32)) * 0x9e3779b97f4a7c15U;
    return mixed ^ (mixed >> 29);
}
