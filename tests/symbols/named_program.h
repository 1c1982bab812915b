/* Builds programs in the scratch folder and names their addresses. */
#pragma once

#include "elf/elf_file.h"
#include "support/support.h"
#include "symbols/symbolizer.h"

struct named_program {
    struct search_options search;
    struct origin origin;
    struct image_store *store;
    struct symbolizer *symbolizer;
    struct module module;
};

/* Runs a shell command, in which $PROGRAMS is the folder of the sources, and expects success. */
const char *build_program(const char *command);

/* Skips the test unless all the programs in the space-separated list are installed. */
void require_tools(const char *tools);

struct named_program *named_program_open(const char *name, struct naming_options options);
void named_program_close(struct named_program *program);

/* Appends "function:line;function:line", innermost first; lines are left out when unknown. */
void append_frames(struct text *text, struct address_names names);

/* The frames at an address, as above. The caller frees them. */
char *frames_at(struct named_program *program, uint64_t address);

/* The frames of each byte of .text, one to a line. `batch` addresses are asked for at a time. */
char *frames_of_all_code(struct named_program *program, unsigned threads, size_t batch);

/* The same for a program that is opened for this alone. */
char *all_frames_of(const char *name, struct naming_options options);
