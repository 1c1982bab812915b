#include "perfdata/tracepoints.h"

#include "base/cursor.h"
#include "base/numbers.h"
#include "perfdata/print_format.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <traceevent/event-parse.h>
#include <unistd.h>

#define MAGIC "\x17\x08\x44tracing"
#define PRINT_FORMAT "print fmt:"

enum {
    TRACING_DATA_MAX = 256 << 20,
    LONGEST_PARSE_SECONDS = 20,
};

struct tracepoint {
    struct tracepoints *all;
    uint64_t id;
    bool was_looked_up;
    struct tep_event *format; /* NULL if the recording lacks it */
};

/* libtraceevent keeps the state of its parser in globals. */
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

void tracepoints_add_data(struct tracepoints *tracepoints, const void *data, size_t size)
{
    pthread_mutex_lock(&library_lock);
    if (size <= TRACING_DATA_MAX - tracepoints->tracing_data.count)
        text_append(&tracepoints->tracing_data, data, size);
    pthread_mutex_unlock(&library_lock);
}

struct tracepoint *tracepoints_add(struct tracepoints *tracepoints, uint64_t id)
{
    struct tracepoint added = {.all = tracepoints, .id = id};
    return arena_copy(&tracepoints->arena, &added, sizeof added);
}

static void parse_system(struct tep_handle *parser, struct cursor *data, const char *system,
                         bool only_fields)
{
    for (uint32_t left = cursor_u32(data); left && !data->failed; left--) {
        struct cursor format = cursor_split(data, cursor_u64(data));
        if (!format.left)
            continue;
        const uint8_t *end =
            only_fields ? memmem(format.next, format.left, PRINT_FORMAT, strlen(PRINT_FORMAT))
                        : NULL;
        tep_parse_event(parser, (const char *)format.next,
                        end ? (size_t)(end - format.next) : format.left, system);
    }
}

/* Strings in the kernel, to which fields may point. */
static void parse_strings(struct tep_handle *parser, struct cursor strings)
{
    struct text text = {0};
    if (strings.left) {
        text_append(&text, strings.next, strings.left);
        tep_parse_printk_formats(parser, text_string(&text));
    }
    array_free(&text);
}

static void parse_tracing_data(struct tracepoints *tracepoints, bool only_fields)
{
    struct tep_handle *parser = tracepoints->parser;
    struct cursor data =
        cursor_over(tracepoints->tracing_data.items, tracepoints->tracing_data.count, false);
    const uint8_t *magic = cursor_take(&data, strlen(MAGIC));
    if (!magic || memcmp(magic, MAGIC, strlen(MAGIC)) != 0)
        return;
    cursor_string(&data); /* version */
    bool is_big_endian = cursor_u8(&data);
    tracepoints->swapped = data.swapped = is_big_endian != HOST_IS_BIG_ENDIAN;
    tep_set_file_bigendian(parser, is_big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    tep_set_long_size(parser, cursor_u8(&data) == 4 ? 4 : 8);
    cursor_take(&data, 4); /* page size */
    for (int header = 0; header < 2; header++) {
        cursor_string(&data);
        cursor_take(&data, cursor_u64(&data));
    }
    parse_system(parser, &data, "ftrace", only_fields);
    for (uint32_t left = cursor_u32(&data); left && !data.failed; left--) {
        const char *system = cursor_string(&data);
        parse_system(parser, &data, system, only_fields);
    }
    cursor_take(&data, cursor_u32(&data)); /* kallsyms */
    parse_strings(parser, cursor_split(&data, cursor_u32(&data)));
}

/* Some damaged formats crash the library's parser, so a child process tries them first. */
static bool survives_parsing(struct tracepoints *tracepoints, bool only_fields)
{
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        close(STDERR_FILENO);
        alarm(LONGEST_PARSE_SECONDS);
        parse_tracing_data(tracepoints, only_fields);
        syscall(SYS_exit_group, 0); /* a sanitizer's _exit() would report the parent's threads */
    }
    int status = 0;
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return status == 0;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the library sets the type */
static char *name_function(void *context, unsigned long long *address, char **module)
{
    const struct kernel_namer *namer = ((const struct tracepoints *)context)->namer;
    uint64_t start = *address;
    const char *name = namer->name(namer->context, &start);
    *address = start;
    *module = NULL;
    return (char *)name;
}

/* The caller holds the lock. */
static struct tep_event *format_of(struct tracepoint *tracepoint)
{
    struct tracepoints *all = tracepoint->all;
    if (!all->parser) {
        tep_set_loglevel(TEP_LOG_NONE);
        all->parser = tep_alloc();
        if (!all->parser || tep_set_function_resolver(all->parser, name_function, all) != 0)
            out_of_memory();
        if (survives_parsing(all, false))
            parse_tracing_data(all, false);
        else if (survives_parsing(all, true))
            parse_tracing_data(all, true);
    }
    if (!tracepoint->was_looked_up && tracepoint->id <= INT_MAX &&
        tep_get_events_count(all->parser))
        tracepoint->format = tep_find_event(all->parser, (int)tracepoint->id);
    tracepoint->was_looked_up = true;
    return tracepoint->format;
}

bool tracepoint_find_field(struct tracepoint *tracepoint, const char *name,
                           struct tracepoint_field *field)
{
    pthread_mutex_lock(&library_lock);
    struct tep_event *format = format_of(tracepoint);
    const struct tep_format_field *found = format ? tep_find_field(format, name) : NULL;
    bool is_number = found && field_is_number(found);
    if (is_number)
        *field =
            (struct tracepoint_field){(uint32_t)found->offset, (uint8_t)found->size,
                                      found->flags & TEP_FIELD_IS_SIGNED, tracepoint->all->swapped};
    pthread_mutex_unlock(&library_lock);
    return is_number;
}

bool tracepoint_list_fields(struct tracepoint *tracepoint, struct text *text)
{
    pthread_mutex_lock(&library_lock);
    const struct tep_event *format = format_of(tracepoint);
    size_t start = text->count;
    for (const struct tep_format_field *field = format ? format->format.fields : NULL; field;
         field = field->next) {
        if (!field_is_number(field))
            continue;
        text_append_string(text, text->count > start ? ", " : "");
        text_append_printable_string(text, field->name);
    }
    pthread_mutex_unlock(&library_lock);
    return format != NULL;
}

void tracepoint_print(struct tracepoint *tracepoint, struct bytes fields,
                      const struct kernel_namer *namer, struct text *text)
{
    struct tracepoints *all = tracepoint->all;
    pthread_mutex_lock(&library_lock);
    struct tep_event *format = format_of(tracepoint);
    if (format && fields.size) {
        all->padded_fields = all->padded_fields ?: allocate(1, PADDED_FIELDS_SIZE);
        all->namer = namer;
        memcpy(all->padded_fields, fields.data, fields.size);
        print_format_apply(format, all->padded_fields, fields.size, text);
        memset(all->padded_fields, 0, fields.size);
    }
    pthread_mutex_unlock(&library_lock);
}

uint64_t tracepoint_field_value(struct tracepoint_field field, struct bytes fields)
{
    struct cursor cursor = cursor_over(fields.data, fields.size, field.swapped);
    cursor_take(&cursor, field.offset);
    return field.is_signed && field.size ? (uint64_t)cursor_signed(&cursor, field.size)
                                         : cursor_unsigned(&cursor, field.size);
}

void tracepoints_free(struct tracepoints *tracepoints)
{
    if (tracepoints->parser)
        tep_free(tracepoints->parser);
    free(tracepoints->padded_fields);
    array_free(&tracepoints->tracing_data);
    arena_free(&tracepoints->arena);
}
