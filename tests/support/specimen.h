/* Small ELF files built in the scratch folder, and images of them as a recording would give. */
#pragma once

#include "image/image.h"
#include "support/support.h"

/* Runs a shell command that must succeed, and returns its output. */
const char *shell(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Skips the test unless the program is installed. */
void require_tool(const char *name);

/*
 * A shared library with DWARF, whose function `exported` calls the static function `hidden`. Its
 * build id is twenty times the byte `build`; 0 gives it none. `flags` go to the compiler.
 */
void build_library(const char *name, uint8_t build, const char *flags);
void assemble_library(const char *name, const char *source, const char *flags);
/*
 * Assembly with Go's table of two functions, of 32 bytes each, at the label `text`. The table gives
 * the expression `text_start` as their address.
 */
void write_go_program(const char *name, const char *text_start);
struct build_id id_of_build(uint8_t build);
/* ".build-id/xx/REST" */
const char *id_path(uint8_t build);

/* What a recording that ends now would say of the file's code, without a build id. */
struct image_identity identity_of(const char *name);
/* A path in the scratch folder with a build id, whether or not a file is there. */
struct image_identity identity_with_id(const char *name, uint8_t build);

/* In a store of its own, which is closed with the test. The cache defaults to "cache". */
struct image *image_with(struct search_options options, struct image_identity identity);
struct image *image_of(const char *name);

/* From nm, which must list the symbol. */
uint64_t address_of(const char *name, const char *symbol);
/* "" if there is none. */
const char *name_at(struct image *image, uint64_t address);
bool log_mentions(struct image *image, const char *text);
