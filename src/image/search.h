/* One search for one of a build's files: tries paths until a judge accepts one, and keeps a log. */
#pragma once

#include "base/text.h"
#include "image/image_private.h"

#define OTHER_BUILD_ID "another build (its build id differs)"

struct search {
    struct image *image;
    enum role role;
    /* Returns NULL to accept the file, else why not; that text need last only until the next call.
     */
    const char *(*judge)(struct search *search, struct elf_file *file);
    void *context; /* the judge's */

    struct elf_file *found;
    bool met_unreadable; /* a path held something, but not an ELF file */
    struct text log;
};

/* These two do nothing once a file is found. */
void search_try(struct search *search, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* For bytes from elsewhere, which the search takes over. */
void search_try_contents(struct search *search, struct file_contents contents, const char *label);

/* Logs why a place gave nothing. */
void search_note(struct search *search, const char *place, const char *reason);

/* Hands the log and the file that was found, if any, to the image, and returns that file. */
struct elf_file *search_finish(struct search *search);
