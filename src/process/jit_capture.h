/*
 * Copies of the code that a running process has made, taken page by page as walks come to it.
 * Samples arrive late, so a page is read again whenever a sample is newer than its copy, and the
 * last copy serves once the process has gone. Times are on the monotonic clock. Thread-safe.
 */
#pragma once

#include "base/bytes.h"

struct jit_capture;
/* One page, for as long as the code that samples met in it stays the same. */
struct jit_page;

struct jit_capture *jit_capture_create(int32_t pid);
/* Ends the life of its pages, and of their bytes. */
void jit_capture_destroy(struct jit_capture *capture);

/* The page of a frame at `time`. NULL if it was not read, or that code may have been replaced. */
struct jit_page *jit_capture_page(struct jit_capture *capture, uint64_t address, int64_t time);

/* Whether the process had just this code at `time`, as far as readings since then show. */
bool jit_capture_confirms(struct jit_capture *capture, struct region code, int64_t time);

/* The code around any address, as of about the time of `page`; absent if it cannot be read. */
struct region jit_page_code_at(struct jit_page *page, uint64_t address);

/* Reads every page again in which a frame was met, whether or not a sample needs it. */
void jit_capture_refresh(struct jit_capture *capture);

/* Whether other code has since been seen where a frame met this page. */
bool jit_page_was_replaced_at(const struct jit_page *page, uint64_t address);
