#include "process/jit_capture.h"

#include "base/arena.h"
#include "base/numbers.h"
#include "base/table.h"
#include "image/host.h"
#include "process/jit_memory.h"

#include <pthread.h>

/* All in bytes. */
enum {
    PAGE = 4096,
    /*
     * A function counts as unchanged while the code this close to its frame's address is unchanged.
     * Copies of neighbouring pages overlap by the same amount.
     */
    REACH = 32,
    COPY_SIZE = PAGE + 2 * REACH,
    GRAIN = 16,
    LARGEST_PATCH = 16, /* of a call, with the constant that an inline cache loads for it */
};

struct jit_page {
    struct jit_capture *capture;
    struct jit_page *earlier, *later;
    uint64_t address;
    int64_t first_read_at, last_read_at, last_tried_at;
    int64_t last_needed_at; /* the time of the newest frame in it */
    uint8_t *copy;          /* from REACH before the page; 0 where nothing could be read */
    struct region code;     /* the rest of it */
    bool is_lent;           /* so the copy must stay as it is */
    bool is_met[COPY_SIZE / GRAIN];
};

struct jit_capture {
    pthread_mutex_t lock;
    struct jit_memory memory;
    struct table pages; /* the latest, by address */
    struct arena arena;
};

struct jit_capture *jit_capture_create(int32_t pid)
{
    struct jit_capture *capture = allocate(1, sizeof *capture);
    capture->memory.pid = pid;
    pthread_mutex_init(&capture->lock, NULL);
    return capture;
}

void jit_capture_destroy(struct jit_capture *capture)
{
    if (!capture)
        return;
    pthread_mutex_destroy(&capture->lock);
    jit_memory_free(&capture->memory);
    table_free(&capture->pages);
    arena_free(&capture->arena);
    free(capture);
}

/* A JIT goes on filling a page, and keeps data in it. Neither touches the frames met so far. */
static bool keeps_what_was_met(const struct jit_page *page, const uint8_t *copy)
{
    for (size_t at = 0; at < COPY_SIZE; at += GRAIN) {
        if (page->is_met[at / GRAIN] && memcmp(page->copy + at, copy + at, GRAIN) != 0)
            return false;
    }
    return true;
}

/* Returns the latest state of the page at `address`, which was `page`. Either may be NULL. */
static struct jit_page *read_page(struct jit_capture *capture, struct jit_page *page,
                                  uint64_t address, int64_t time)
{
    uint8_t copy[COPY_SIZE] = {0};
    int64_t now = host_time();
    struct region code = jit_memory_read(&capture->memory, address, time,
                                         (struct jit_range){address - REACH, COPY_SIZE}, copy);
    /* A neighbour may be unreadable, as the mapping of an empty jitdump is. */
    if (!code.size)
        code = jit_memory_read(&capture->memory, address, time, (struct jit_range){address, PAGE},
                               copy + REACH);
    if (page)
        page->last_tried_at = now;
    if (!code.size)
        return page;
    if (!page || !keeps_what_was_met(page, copy)) {
        struct jit_page next = {.capture = capture, .earlier = page, .address = address};
        next.first_read_at = next.last_tried_at = now;
        page = arena_copy(&capture->arena, &next, sizeof next);
        if (page->earlier)
            page->earlier->later = page;
        table_find_or_add(&capture->pages, address)->pointer = page;
    }
    if (!page->copy || (page->is_lent && memcmp(page->copy, copy, COPY_SIZE) != 0)) {
        page->copy = arena_copy(&capture->arena, copy, COPY_SIZE);
        page->is_lent = false;
    } else if (!page->is_lent) {
        memcpy(page->copy, copy, COPY_SIZE);
    }
    page->code = (struct region){page->copy + (code.data - copy), code.size, code.address};
    page->last_read_at = now;
    return page;
}

/* As it was first read after `time`; failing that, as it was last read. May be NULL. */
static struct jit_page *page_at(struct jit_capture *capture, uint64_t address, int64_t time)
{
    address -= address % PAGE;
    struct jit_page *page = table_get(&capture->pages, address);
    if (address && !capture->memory.is_gone && (!page || page->last_tried_at < time))
        page = read_page(capture, page, address, time);
    while (page && page->earlier && page->earlier->last_read_at >= time)
        page = page->earlier;
    return page;
}

static void note_frame(struct jit_page *page, uint64_t address, int64_t time)
{
    size_t from = address % PAGE;
    for (size_t grain = from / GRAIN; grain * GRAIN < from + 2 * (size_t)REACH; grain++)
        page->is_met[grain] = true;
    page->last_needed_at = MAX(page->last_needed_at, time);
}

static bool differs_by_more_than_a_patch(const struct jit_page *page, const struct jit_page *other,
                                         uint64_t address)
{
    size_t changes = 0;
    for (size_t at = address % PAGE; at < address % PAGE + 2 * (size_t)REACH; at++)
        changes += page->copy[at] != other->copy[at];
    return changes > LARGEST_PATCH;
}

static bool is_usable(const struct jit_page *page, uint64_t address, int64_t time)
{
    const uint8_t *near = page->copy + address % PAGE;
    bool is_blank = memcmp(near, near + 1, 2 * REACH - 1) == 0;
    const struct jit_page *before = time < page->first_read_at ? page->earlier : NULL;
    return !is_blank && !(before && before->is_met[(address % PAGE + REACH) / GRAIN] &&
                          differs_by_more_than_a_patch(page, before, address));
}

struct jit_page *jit_capture_page(struct jit_capture *capture, uint64_t address, int64_t time)
{
    pthread_mutex_lock(&capture->lock);
    struct jit_page *page = page_at(capture, address, time);
    if (page && !is_usable(page, address, time))
        page = NULL;
    if (page)
        note_frame(page, address, time);
    pthread_mutex_unlock(&capture->lock);
    return page;
}

/* For the part of `code` that lies in the page. */
static bool page_holds(struct jit_page *page, struct region code)
{
    uint64_t start = MAX(code.address, page->address);
    size_t size = (size_t)(MIN(code.address + code.size, page->address + PAGE) - start);
    size_t offset = REACH + start % PAGE;
    return memcmp(page->copy + offset, code.data + (start - code.address), size) == 0;
}

bool jit_capture_confirms(struct jit_capture *capture, struct region code, int64_t time)
{
    pthread_mutex_lock(&capture->lock);
    bool holds = code.size != 0;
    for (uint64_t at = code.address; holds && at - code.address < code.size;
         at += PAGE - at % PAGE) {
        struct jit_page *page = page_at(capture, at, time);
        holds = page && page->last_read_at >= time && page_holds(page, code);
    }
    pthread_mutex_unlock(&capture->lock);
    return holds;
}

struct region jit_page_code_at(struct jit_page *page, uint64_t address)
{
    struct jit_capture *capture = page->capture;
    pthread_mutex_lock(&capture->lock);
    if (address - page->address >= PAGE)
        page = page_at(capture, address, page->last_needed_at);
    struct region code = {0};
    if (page) {
        page->is_lent = true;
        code = page->code;
    }
    pthread_mutex_unlock(&capture->lock);
    return code;
}

void jit_capture_refresh(struct jit_capture *capture)
{
    pthread_mutex_lock(&capture->lock);
    /* No page is added, so the table stays as it is. */
    TABLE_FOREACH(slot, &capture->pages) {
        struct jit_page *page = slot->pointer;
        if (page->last_needed_at || page->earlier)
            read_page(capture, page, page->address, page->last_read_at);
    }
    pthread_mutex_unlock(&capture->lock);
}

bool jit_page_was_replaced_at(const struct jit_page *page, uint64_t address)
{
    pthread_mutex_lock(&page->capture->lock);
    const struct jit_page *latest = page;
    while (latest->later)
        latest = latest->later;
    bool was_replaced =
        address - page->address < PAGE && differs_by_more_than_a_patch(page, latest, address);
    pthread_mutex_unlock(&page->capture->lock);
    return was_replaced;
}
