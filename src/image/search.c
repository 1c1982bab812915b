#include "image/search.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

void search_note(struct search *search, const char *place, const char *reason)
{
    text_append_printable_string(&search->log, place);
    text_printf(&search->log, ": %s\n", reason);
}

/* Several paths often lead to one file: perf's cache holds hard links. */
static struct elf_file *find_held_file(struct image *image, const struct file_status *status)
{
    struct elf_file *held = NULL;
    pthread_mutex_lock(&image->lock);
    /* The binary and its debug files come first; thousands of .dwo files may follow. */
    for (size_t i = 0; i < image->files.count && i < ROLE_COUNT && !held; i++) {
        if (is_same_file(status, &image->files.items[i]->contents.status))
            held = image->files.items[i];
    }
    pthread_mutex_unlock(&image->lock);
    return held;
}

static bool consider(struct search *search, struct elf_file *file, const char *path)
{
    const char *objection = search->judge(search, file);
    if (objection)
        search_note(search, path, objection);
    else
        search->found = file;
    return !objection;
}

void search_try_contents(struct search *search, struct file_contents contents, const char *label)
{
    if (search->found) {
        file_contents_free(&contents);
        return;
    }
    const char *problem;
    uint64_t offset = search->role == ROLE_BINARY ? search->image->identity.file_offset : 0;
    struct elf_file *file = elf_file_mapped_at(contents, offset, label, &problem);
    if (!file) {
        search->met_unreadable = true;
        search_note(search, label, problem);
    } else if (consider(search, file, label)) {
        pthread_mutex_lock(&search->image->lock);
        array_push(&search->image->files, file);
        pthread_mutex_unlock(&search->image->lock);
    } else {
        elf_file_close(file);
    }
}

void search_try(struct search *search, const char *format, ...)
{
    if (search->found)
        return;
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);

    struct file_contents contents;
    int error_number = length < PATH_MAX ? file_status_of(path, &contents.status) : ENAMETOOLONG;
    struct elf_file *held = error_number ? NULL : find_held_file(search->image, &contents.status);
    if (held) {
        consider(search, held, path);
        return;
    }
    if (!error_number)
        error_number = file_contents_load(path, &contents);
    if (error_number)
        search_note(search, path, file_problem(error_number));
    else
        search_try_contents(search, contents, path);
}

struct elf_file *search_finish(struct search *search)
{
    struct image *image = search->image;
    const char *log = text_string(&search->log);
    /* A debug file that was found needs no explanation. */
    bool is_of_interest = !search->found || search->role == ROLE_BINARY;
    pthread_mutex_lock(&image->lock);
    char **kept = &image->logs[search->role];
    /* Of many searches for .dwo files keep one: the same one, in whatever order they ran. */
    if (is_of_interest && (!*kept || strcmp(log, *kept) < 0)) {
        free(*kept);
        *kept = copy_string(log);
    }
    pthread_mutex_unlock(&image->lock);
    array_free(&search->log);
    return search->found;
}
