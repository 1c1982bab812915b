#include "process/jit_mapped_dump.h"

#include "base/numbers.h"
#include "base/once.h"

/* A stretch of the file. Parts never change, so a question needs no lock. */
struct part {
    struct jit_dump *dump;
    size_t from, until;
    const struct part *earlier; /* more than twice as long, so that there are few */
};

struct mapped_dump {
    char *path;
    struct jit_dump_clock clock;
    const struct jit_places *places;
    const struct jit_process *process;

    struct once first_reading;
    char *found_at; /* NULL if it is missing */
    _Atomic(const struct part *) latest;
    _Atomic uint64_t read_up_to; /* what was written by this time has been read */

    pthread_mutex_t lock; /* guards what follows */
    size_t size_read;
    ARRAY(struct part *) parts; /* replaced ones too, since their loads stay in use */
    char *problem;
};

struct mapped_dump *mapped_dump_create(const char *path, const struct jit_dump_clock *clock,
                                       const struct jit_places *places,
                                       const struct jit_process *process)
{
    struct mapped_dump *mapped = allocate(1, sizeof *mapped);
    mapped->path = copy_string(path);
    mapped->clock = *clock;
    mapped->places = places;
    mapped->process = process;
    pthread_mutex_init(&mapped->lock, NULL);
    return mapped;
}

void mapped_dump_destroy(struct mapped_dump *mapped)
{
    ARRAY_FOREACH(part, &mapped->parts) {
        jit_dump_destroy((*part)->dump);
        free(*part);
    }
    array_free(&mapped->parts);
    pthread_mutex_destroy(&mapped->lock);
    free(mapped->problem);
    free(mapped->found_at);
    free(mapped->path);
    free(mapped);
}

const char *mapped_dump_path(const struct mapped_dump *mapped)
{
    return mapped->path;
}

/* `dump` is NULL if the file is none. */
static char *describe_problem(const struct mapped_dump *mapped, const struct jit_dump *dump)
{
    size_t offset = 0;
    if (dump && !jit_dump_ends_early(dump, &offset))
        return NULL;
    if (!mapped->found_at)
        return format_string("the jitdump %s was not found; copy it, from its container if need "
                             "be, to DIR and give --symfs DIR",
                             mapped->path);
    if (mapped->places->is_live && !mapped->places->search->reads_processes)
        return format_string("the jitdump %s was incomplete when it was needed; record to a file "
                             "instead of a pipe",
                             mapped->path);
    if (!dump)
        return format_string("the jitdump %s is empty or unreadable; let the program exit "
                             "normally, or have it write a perf map too",
                             mapped->path);
    return format_string("the jitdump %s ends early at byte %zu, so later samples may lack "
                         "names; let the program exit normally, or have it write a perf map too",
                         mapped->path, offset);
}

/* Takes `contents` over, and reads what is new in it together with any parts that are short. */
static void add_part(struct mapped_dump *mapped, struct file_contents contents)
{
    mapped->size_read = contents.bytes.size;
    struct part part = {.earlier = mapped->latest};
    part.from = part.earlier ? part.earlier->until : 0;
    while (part.earlier &&
           (part.earlier->until - part.earlier->from) / 2 <= contents.bytes.size - part.from) {
        part.from = part.earlier->from;
        part.earlier = part.earlier->earlier;
    }
    if (part.earlier) {
        part.dump = jit_dump_continue(part.earlier->dump, contents.bytes, part.from);
        file_contents_free(&contents);
    } else {
        part.dump = jit_dump_create(contents, &mapped->clock, mapped->process);
    }
    /* `record` names its frames at the end, so only the last state counts. */
    if (!mapped->problem || mapped->places->search->reads_processes) {
        free(mapped->problem);
        mapped->problem = describe_problem(mapped, part.dump);
    }
    if (!part.dump)
        return;
    part.until = MAX(part.from, jit_dump_end_of_loads(part.dump));
    struct part *kept = allocate(1, sizeof *kept);
    *kept = part;
    array_push(&mapped->parts, kept);
    mapped->latest = kept;
}

static void read_first(struct mapped_dump *mapped)
{
    struct file_contents contents = {0};
    mapped->found_at = jit_find_dump(mapped->places, mapped->path);
    if (mapped->found_at)
        file_contents_load(mapped->found_at, &contents);
    add_part(mapped, contents);
    mapped->read_up_to = mapped->found_at && mapped->places->is_live ? 0 : UINT64_MAX;
}

static void read_on(struct mapped_dump *mapped, uint64_t time)
{
    pthread_mutex_lock(&mapped->lock);
    struct file_contents contents;
    if (time > mapped->read_up_to) {
        if (jit_load_if_longer(mapped->found_at, mapped->size_read, &contents))
            add_part(mapped, contents);
        mapped->read_up_to = time;
    }
    pthread_mutex_unlock(&mapped->lock);
}

void mapped_dump_read_to_end(struct mapped_dump *mapped)
{
    if (mapped->found_at)
        read_on(mapped, UINT64_MAX);
}

const char *mapped_dump_problem(struct mapped_dump *mapped)
{
    if (mapped->places->search->reads_processes)
        mapped_dump_read_to_end(mapped);
    return mapped->problem;
}

static bool is_better(struct jit_answer answer, struct jit_answer other)
{
    if (!answer.code || !other.code)
        return answer.code != NULL;
    return answer.is_own == other.is_own ? answer.loaded_at > other.loaded_at : answer.is_own;
}

static struct jit_answer ask_parts(const struct part *part, const struct jit_query *query)
{
    struct jit_answer best = {0};
    for (; part; part = part->earlier) {
        struct jit_answer answer = jit_dump_find(part->dump, query);
        best = is_better(answer, best) ? answer : best;
    }
    return best;
}

void mapped_dump_ask(struct mapped_dump *mapped, const struct jit_query *query,
                     struct jit_answer *best)
{
    /* Whether the reader has come to a later dump yet depends on timing. */
    if (query->time < mapped->clock.mapped_at)
        return;
    if (once_begin(&mapped->first_reading)) {
        read_first(mapped);
        once_end(&mapped->first_reading);
    }
    if (query->time > mapped->read_up_to)
        read_on(mapped, query->time);
    const struct part *latest = mapped->latest;
    struct jit_answer answer = ask_parts(latest, query);
    answer.lost_from = answer.code ? jit_dump_lost_from(latest->dump) : 0;
    if (is_better(answer, *best))
        *best = answer;
}
