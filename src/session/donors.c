#include "session/donors.h"

#include "base/numbers.h"

/* The largest accepted chance that a borrowed caller is wrong, summed over the borrowed frames. */
static const double most_risk = 0.01;

enum {
    /*
     * How many stacks may borrow from a place that was sighted once. Each sighting after a gap
     * doubles it.
     */
    FIRST_LOANS = 8,
    MOST_DOUBLINGS = 40,
    /*
     * Another call may borrow a place's only caller once that caller was seen again after this many
     * returns.
     */
    LEAST_RETURNS = 4,
};

/* All that is lent of a frame. */
struct caller {
    struct site *site;
    uint64_t pc, cfa;
};

/* Successive sightings of one caller at a place, with no gap that hints at a return. */
struct sightings {
    struct sightings *next;
    struct caller caller;
    struct place *caller_place; /* NULL if the chain cannot go on from the caller */
    bool caller_is_outermost;
    uint32_t first, last; /* positions */
};

struct gap_record {
    uint32_t gaps, changes;
};

struct place {
    const void *code; /* the module, or the site if its function is not known */
    uint64_t function, cfa;
    uint32_t thread;
    uint32_t saved_words; /* at the last sighting */
    uint32_t returned_at; /* the first position since the last sighting to show a return, or 0 */
    bool has_several_callers;
    uint64_t calls; /* separate times that it was seen to be live */
    uint64_t sightings, loans;
    struct gap_record unbroken, broken;
    struct sightings *current; /* the last to start before the latest loan; else the first */
    struct sightings *latest;
};

struct donor_thread {
    uint32_t position;
    ARRAY(struct place *) live; /* not yet seen to return; outermost first */
};

void note_saved_words(struct frame *frames, size_t count, struct region window)
{
    for (struct frame *frame = frames; frame + 1 < frames + count; frame++) {
        /* An interrupted function may not have saved them yet. */
        if (!frame->site->key.is_return)
            continue;
        uint64_t hash = 0;
        const struct rule *rule = frame->rule->registers;
        for (register_set left = frame->rule->specified; left; left &= left - 1, rule++) {
            struct bytes word = region_from(window, frame->cfa + (uint64_t)rule->offset);
            if (rule->kind == RULE_AT_CFA && word.size >= 4)
                hash = hash << 1 ^ load_little_endian(word.data, 4);
        }
        frame->saved_words = (uint32_t)table_spread(hash) | 1;
    }
}

static const void *code_of(const struct frame *frame)
{
    const struct site *site = frame->site;
    return site->function_start ? (const void *)site->key.module : site;
}

static bool is_at(const struct place *place, const struct frame *frame)
{
    return place->cfa == frame->cfa && place->function == frame->site->function_start &&
           place->code == code_of(frame);
}

static void *new_record(struct donors *donors, size_t size)
{
    donors->records++;
    return arena_allocate(&donors->arena, size);
}

static struct place *place_of(struct donors *donors, uint32_t thread, const struct frame *frame)
{
    uint64_t key = frame->cfa + (frame->site->function_start << 20) + ((uint64_t)thread << 48);
    TABLE_FOREACH_MATCH(slot, &donors->places, key) {
        struct place *place = slot->pointer;
        if (place->thread == thread && is_at(place, frame))
            return place;
    }
    struct place *place = new_record(donors, sizeof *place);
    *place = (struct place){.code = code_of(frame),
                            .function = frame->site->function_start,
                            .cfa = frame->cfa,
                            .thread = thread};
    table_add(&donors->places, key)->pointer = place;
    return place;
}

static bool same_caller(const struct caller *a, const struct caller *b)
{
    return a->site == b->site && a->cfa == b->cfa;
}

/* `sighting` is a run of one. */
static void add_sighting(struct donors *donors, struct place *place, uint32_t saved_words,
                         const struct sightings *sighting)
{
    struct sightings *latest = place->latest;
    bool other_words = saved_words && place->saved_words && saved_words != place->saved_words;
    bool broken = place->returned_at || other_words;
    /*
     * A sample with a new caller marks the old call as returned. Counting that as a warning sign
     * would make `unbroken` gaps look safe, so a change counts as foretold only by other evidence.
     */
    bool foretold = (place->returned_at && place->returned_at < sighting->first) || other_words;
    place->returned_at = 0;
    place->saved_words = saved_words || broken ? saved_words : place->saved_words;
    place->sightings++;
    if (latest) {
        bool changed = !same_caller(&latest->caller, &sighting->caller);
        bool after_gap = sighting->first > latest->last + 1;
        struct gap_record *record =
            (changed ? foretold : broken) ? &place->broken : &place->unbroken;
        record->gaps += after_gap;
        record->changes += after_gap && changed;
        place->has_several_callers |= changed;
        if (!changed && !(after_gap && broken)) {
            latest->last = sighting->last;
            return;
        }
    }
    place->latest = new_record(donors, sizeof *sighting);
    *place->latest = *sighting;
    *(latest ? &latest->next : &place->current) = place->latest;
}

/* The frames, from the leaf on, that lie on one stack at known addresses. */
static size_t placed_frames(const struct frame *frames, size_t count)
{
    size_t placed = 0;
    while (placed < count && frames[placed].cfa > (placed ? frames[placed - 1].cfa : 0))
        placed++;
    return placed;
}

static struct donor_thread *thread_of(struct donors *donors, uint32_t number)
{
    if (number >= donors->threads.count)
        array_resize(&donors->threads, (size_t)number + 1);
    if (!donors->threads.items[number])
        donors->threads.items[number] = new_record(donors, sizeof(struct donor_thread));
    return donors->threads.items[number];
}

static void add_live_place(struct donors *donors, uint32_t number, const struct frame *frame,
                           size_t index)
{
    struct donor_thread *thread = donors->threads.items[number];
    array_push(&thread->live, NULL);
    struct place **at = thread->live.items + index;
    if (index + 1 < thread->live.count)
        memmove(at + 1, at, (thread->live.count - 1 - index) * sizeof *at);
    *at = place_of(donors, number, frame);
    (*at)->calls++;
}

/*
 * Makes the sample's frames the innermost live ones. Those above its reach stay as they were, and
 * those within it that it does not have must have returned.
 */
static void update_live_places(struct donors *donors, uint32_t number, const struct frame *frames,
                               size_t placed, uint64_t reach)
{
    struct donor_thread *thread = donors->threads.items[number];
    size_t kept = thread->live.count;
    while (kept > 0 && thread->live.items[kept - 1]->cfa <= reach)
        kept--;
    for (; placed > 0 && kept < thread->live.count; placed--, kept++) {
        const struct place *live = thread->live.items[kept];
        /* Frames above one whose caller was never seen fill a blank, and show no return. */
        if (!live->latest && frames[placed - 1].cfa > live->cfa)
            add_live_place(donors, number, &frames[placed - 1], kept);
        else if (!is_at(live, &frames[placed - 1]))
            break;
    }
    for (; thread->live.count > kept; thread->live.count--) {
        struct place *place = *array_last(&thread->live);
        place->returned_at = place->returned_at ? place->returned_at : thread->position;
    }
    while (placed > 0)
        add_live_place(donors, number, &frames[--placed], thread->live.count);
}

uint32_t donors_observe(struct donors *donors, uint32_t thread, const struct frame *frames,
                        size_t count, bool is_complete)
{
    struct donor_thread *seen = thread_of(donors, thread);
    uint32_t position = ++seen->position;
    size_t placed = placed_frames(frames, count);
    if (placed == 0)
        return position;
    update_live_places(donors, thread, frames, placed,
                       is_complete ? UINT64_MAX : frames[placed - 1].cfa);
    struct place **places = array_last(&seen->live); /* frame i is at places[-i] */
    for (size_t i = 0; i < placed && i + 1 < count; i++) {
        /* A signal interrupts anywhere, so its frame's caller says nothing of the next one's. */
        if (frames[i].rule->signal_frame)
            continue;
        struct sightings sighting = {
            .caller = {frames[i + 1].site, frames[i + 1].pc, frames[i + 1].cfa},
            .caller_place = i + 1 < placed ? *(places - i - 1) : NULL,
            .caller_is_outermost = is_complete && i + 2 == count,
            .first = position,
            .last = position,
        };
        add_sighting(donors, *(places - i), frames[i].saved_words, &sighting);
    }
    return position;
}

static bool may_lend_only_caller(struct place *place, uint32_t position)
{
    bool within_run = place->current->first < position && position < place->current->last;
    if (place->calls > 1 && !within_run && place->broken.gaps < LEAST_RETURNS)
        return false;
    uint32_t visits = MIN(place->unbroken.gaps + place->broken.gaps, MOST_DOUBLINGS);
    return place->loans++ < place->sightings + ((uint64_t)FIRST_LOANS << visits);
}

/* The run whose caller a sample at `position` may borrow, or NULL. */
static const struct sightings *choose_run(struct place *place, uint32_t position, double *risk)
{
    if (!place->current)
        return NULL;
    while (place->current->next && place->current->next->first < position)
        place->current = place->current->next;
    const struct sightings *before = place->current;
    if (!place->has_several_callers)
        return may_lend_only_caller(place, position) ? before : NULL;
    const struct sightings *after = before->last > position ? before : before->next;
    if (before->first > position || !after || !same_caller(&before->caller, &after->caller))
        return NULL;
    /* Half a change is added, so that a few gaps without a change are not taken as proof. */
    struct gap_record record = before == after ? place->unbroken : place->broken;
    *risk += (record.changes + 0.5) / (record.gaps + 1.0);
    return *risk <= most_risk ? before : NULL;
}

bool donors_lend(struct donors *donors, uint32_t thread, uint32_t position, struct frames *frames)
{
    size_t own_count = frames->count;
    double risk = 0;
    /* Each caller's place has a higher address, so the loop ends. */
    for (struct place *place = place_of(donors, thread, array_last(frames)); place;) {
        const struct sightings *run = choose_run(place, position, &risk);
        if (!run)
            break;
        array_push(
            frames,
            (struct frame){.site = run->caller.site, .pc = run->caller.pc, .cfa = run->caller.cfa});
        if (run->caller_is_outermost)
            return true;
        place = run->caller_place;
    }
    frames->count = own_count;
    return false;
}

void donors_forget(struct donors *donors)
{
    ARRAY_FOREACH(thread, &donors->threads)
        if (*thread)
            array_free(&(*thread)->live);
    donors->threads.count = 0;
    table_clear(&donors->places);
    arena_clear(&donors->arena);
    donors->records = 0;
}

void donors_free(struct donors *donors)
{
    donors_forget(donors);
    array_free(&donors->threads);
    table_free(&donors->places);
    arena_free(&donors->arena);
}
