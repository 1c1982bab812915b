#include "compare/moves.h"

#include "base/numbers.h"
#include "profile/waiting.h"

#include <math.h>

enum {
    /* A stray sample or two on the other side does not make a call common to both. */
    ONE_SIDED_RATIO = 20,
};

/* Two amounts are the same cost if the smaller is this much of the larger. */
#define SAME_COST 0.85
/* A larger share probably contains the new work, so it cannot show how far other shares fell. */
#define LARGEST_WITNESS (2.0 / 3)

/* A function under a host. Amounts are by side. */
struct call {
    uint32_t host, name; /* names; the host of an outermost frame is 0 */
    double inclusive[SIDE_COUNT];
    double self[SIDE_COUNT]; /* as a guest; if `name` is the host, its own self cost */
    double gain, unpaid;     /* in self cost; negative for a loss */
};

struct call_table {
    ARRAY(struct call) calls;
    struct table indices; /* by host and name, plus one */
};

struct place {
    double inclusive[SIDE_COUNT];
    double moved;  /* of the growth in `inclusive` */
    uint32_t host; /* of its callees */
    bool is_guest;
};

struct finder {
    struct comparison *comparison;
    struct place *places; /* by node */
    struct call_table table;
    double dilution;
};

static double growth_of(const double amounts[SIDE_COUNT])
{
    return amounts[SIDE_NEW] - amounts[SIDE_BASE];
}

static bool are_same_cost(double a, double b)
{
    return fmin(fabs(a), fabs(b)) >= SAME_COST * fmax(fabs(a), fabs(b));
}

/* Valid until the next is added. */
static struct call *call_of(struct call_table *table, uint32_t host, uint32_t name)
{
    struct table_slot *slot = table_find_or_add(&table->indices, (uint64_t)host << 32 | name);
    if (!slot->number) {
        array_push(&table->calls, (struct call){.host = host, .name = name});
        slot->number = table->calls.count;
    }
    return &table->calls.items[slot->number - 1];
}

static void call_table_free(struct call_table *table)
{
    array_free(&table->calls);
    table_free(&table->indices);
}

/* Judges by the previous round's table, if there was one and the host is known. */
static bool is_guest(struct finder *finder, const struct place *place, uint32_t host, uint32_t name)
{
    /* Waiting is never the result of inlining or renaming. */
    if (is_time_label(finder->comparison->tree.names.items[name]))
        return false;
    const struct change *anywhere = &finder->comparison->functions[name].by[MEASURE_INCLUSIVE];
    double base = anywhere->base;
    double now = anywhere->now;
    if (host && finder->table.calls.count) {
        const struct call *call = call_of(&finder->table, host, name);
        base = fmax(call->inclusive[SIDE_BASE], place->inclusive[SIDE_BASE]);
        now = fmax(call->inclusive[SIDE_NEW], place->inclusive[SIDE_NEW]);
    }
    return host != name && fmin(base, now) * ONE_SIDED_RATIO <= fmax(base, now);
}

static void find_guests(struct finder *finder)
{
    const struct comparison *comparison = finder->comparison;
    struct call_table table = {0};
    for (size_t i = 1; i < comparison->tree.nodes.count; i++) {
        const struct call_node *node = &comparison->tree.nodes.items[i];
        struct place *place = &finder->places[i];
        if (!node_is_function(node))
            continue;
        uint32_t host = finder->places[node->parent].host;
        place->is_guest = is_guest(finder, place, host, node->name);
        place->host = place->is_guest ? host : node->name;
        struct call *owner = call_of(&table, place->host, node->name);
        for (enum side side = 0; side < SIDE_COUNT; side++)
            owner->self[side] += (double)comparison->self_weights[side][i] * NODE_WEIGHT_UNIT;
        struct call *call = call_of(&table, host, node->name);
        for (enum side side = 0; side < SIDE_COUNT; side++)
            call->inclusive[side] += place->inclusive[side];
    }
    call_table_free(&finder->table);
    finder->table = table;
}

static int order_ratios(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

/*
 * New work lowers every other share, and that is no loss. If the total really grew, this is the
 * factor by which the median function's share fell; at most, by as much as the total explains.
 */
static double find_dilution(const struct comparison *comparison)
{
    if (comparison->options.absolute || !comparison->has_total || !really_grew(&comparison->total))
        return 1;
    ARRAY(double) ratios = {0};
    for (size_t name = 0; name < comparison->tree.names.count; name++) {
        const struct change *by = comparison->functions[name].by;
        for (const struct change *change = by; change < by + MEASURE_COUNT; change++)
            if (is_large(comparison, change->base) && change->base < LARGEST_WITNESS &&
                change->now > 0)
                array_push(&ratios, change->now / change->base);
    }
    array_sort(&ratios, order_ratios);
    double median = ratios.count ? ratios.items[ratios.count / 2] : 0;
    array_free(&ratios);
    return fmin(fmax(median, 1 / comparison->total.now), 1);
}

/* `size` is signed as the gain of `to` is. A function's partner is that of its largest move. */
static void transfer(struct comparison *comparison, struct call *from, struct call *to, double size)
{
    for (int end = 0; size != 0 && end < 2; end++) {
        struct call *call = end ? from : to;
        struct function_change *function = &comparison->functions[call->name];
        if (fabs(size) > fabs(function->moved[MEASURE_SELF]))
            function->partner = (end ? to : from)->name;
        function->moved[MEASURE_SELF] += end ? -size : size;
        call->unpaid -= end ? -size : size;
    }
}

static double unpaid_against(struct call **calls, size_t count, double direction)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += calls[i]->unpaid * direction < 0 ? fabs(calls[i]->unpaid) : 0;
    return sum;
}

/* `calls` are one host's, the largest change first. */
static void settle(struct comparison *comparison, struct call **calls, size_t count)
{
    /* Renames: a gain and a loss of the same size. */
    for (size_t gainer = 0, loser = 0; gainer < count && loser < count;) {
        double gain = calls[gainer]->unpaid;
        double loss = -calls[loser]->unpaid;
        if (gain > 0 && loss > 0 && are_same_cost(gain, loss))
            transfer(comparison, calls[loser++], calls[gainer++], fmin(gain, loss));
        else if (gain <= 0 || (loss > 0 && gain > loss))
            gainer++;
        else
            loser++;
    }
    /* Inlining: one function against several. It is the host, unless another is a whole side. */
    struct call *one = NULL;
    double gains = unpaid_against(calls, count, -1);
    double losses = unpaid_against(calls, count, 1);
    for (size_t i = 0; i < count; i++)
        if ((calls[i]->name == calls[i]->host ||
             are_same_cost(calls[i]->unpaid, calls[i]->unpaid > 0 ? gains : losses)) &&
            (!one || fabs(calls[i]->unpaid) > fabs(one->unpaid)))
            one = calls[i];
    if (!one)
        return;
    double funds = one->unpaid;
    double fraction = fmin(fabs(funds) / (funds > 0 ? losses : gains), 1);
    for (size_t i = 0; i < count; i++)
        if (calls[i]->unpaid * funds < 0)
            transfer(comparison, one, calls[i], calls[i]->unpaid * fraction);
}

/*
 * A callee that is inlined at only some of a host's call sites is no guest. Its loss must stand
 * out, and be twice what growth of the host would take from its share; or the reverse.
 */
static void find_partial_inlining(struct comparison *comparison, struct call *call)
{
    const struct change *host = &comparison->functions[call->host].by[MEASURE_SELF];
    struct function_change *callee = &comparison->functions[call->name];
    double gain = growth_of(call->inclusive);
    double larger = fmax(call->inclusive[SIDE_BASE], call->inclusive[SIDE_NEW]);
    if (call->gain != 0 || gain * change_size(host) >= 0 ||
        !are_same_cost(gain, change_size(host)) || 2 * larger > 1 - fmin(host->base, host->now) ||
        fabs(gain) <= fmax(host->margin, callee->by[MEASURE_INCLUSIVE].margin))
        return;
    transfer(comparison, &(struct call){.name = call->host}, &(struct call){.name = call->name},
             gain);
    callee->moved[MEASURE_INCLUSIVE] += gain;
}

/*
 * Pairs the guests with the most inclusive cost on the two sides. That gives a partner to a
 * function without self cost, and shows where a placeholder stands for code that had names.
 */
static void pair_largest(struct comparison *comparison, struct call **calls, size_t count)
{
    const struct call *largest[SIDE_COUNT] = {NULL, NULL};
    double named[SIDE_COUNT] = {0};
    const char *const *names = comparison->tree.names.items;
    for (size_t i = 0; i < count; i++) {
        const double *amounts = calls[i]->inclusive;
        enum side side = growth_of(amounts) > 0 ? SIDE_NEW : SIDE_BASE;
        if (amounts[!side] * ONE_SIDED_RATIO > amounts[side] || calls[i]->name == calls[i]->host)
            continue;
        if (!profile_is_placeholder(names[calls[i]->name]))
            named[side] = fmax(named[side] + calls[i]->self[side], amounts[side]);
        if (!largest[side] || amounts[side] > largest[side]->inclusive[side])
            largest[side] = calls[i];
    }
    for (size_t i = 0; i < count; i++) {
        struct function_change *function = &comparison->functions[calls[i]->name];
        double gain = growth_of(calls[i]->inclusive);
        enum side other = gain > 0 ? SIDE_BASE : SIDE_NEW;
        if (profile_is_placeholder(names[calls[i]->name]))
            function->lost_names += copysign(fmin(fabs(gain), named[other]), gain);
        bool is_chief = fabs(gain) > fabs(change_size(&function->by[MEASURE_INCLUSIVE])) / 2 &&
                        !is_large(comparison, fabs(function->moved[MEASURE_SELF]));
        if ((is_chief || !function->partner) && calls[i]->name != calls[i]->host)
            function->partner = largest[other] && largest[other]->inclusive[other] > fabs(gain) / 2
                                    ? largest[other]->name
                                    : calls[i]->host;
    }
}

static int order_calls(const void *first, const void *second)
{
    const struct call *a = *(struct call *const *)first;
    const struct call *b = *(struct call *const *)second;
    int order = COMPARE(a->host, b->host);
    order = order ?: COMPARE(fabs(b->gain), fabs(a->gain));
    return order ?: COMPARE(a->name, b->name);
}

static void settle_hosts(struct finder *finder)
{
    ARRAY(struct call *) calls = {0};
    ARRAY_FOREACH(call, &finder->table.calls) {
        call->gain = call->unpaid = call->self[SIDE_NEW] - call->self[SIDE_BASE] * finder->dilution;
        array_push(&calls, call);
    }
    array_sort(&calls, order_calls);
    for (size_t first = 0, end = 0; first < calls.count; first = end) {
        while (end < calls.count && calls.items[end]->host == calls.items[first]->host)
            end++;
        settle(finder->comparison, calls.items + first, end - first);
        pair_largest(finder->comparison, calls.items + first, end - first);
    }
    ARRAY_FOREACH(call, &finder->table.calls)
        find_partial_inlining(finder->comparison, call);
    array_free(&calls);
}

/* What moved into a guest is its paid self cost, and the calls that it took over from its host. */
static void sum_inclusive_moves(struct finder *finder)
{
    struct comparison *comparison = finder->comparison;
    for (size_t i = comparison->tree.nodes.count; i-- > 1;) {
        const struct call_node *node = &comparison->tree.nodes.items[i];
        struct place *place = &finder->places[i];
        if (!node_is_function(node))
            continue;
        const struct call *call =
            call_of(&finder->table, finder->places[node->parent].host, node->name);
        double growth = growth_of(place->inclusive);
        double call_growth =
            call->inclusive[SIDE_NEW] - call->inclusive[SIDE_BASE] * finder->dilution;
        if (!place->is_guest)
            place->moved = growth - fmax(fmin(call_growth, fabs(growth)), -fabs(growth));
        else if (call->gain != 0)
            place->moved += (double)node_growth(comparison, i) * NODE_WEIGHT_UNIT *
                            (1 - call->unpaid / call->gain);
        if (place->is_guest && node->is_outermost)
            comparison->functions[node->name].moved[MEASURE_INCLUSIVE] += place->moved;
        finder->places[node->parent].moved += place->moved;
    }
}

/*
 * Other tools do not mark cut stacks: they just begin in the middle, perhaps under "[unknown]". So
 * cost that a function loses as an outermost frame and gains as a callee was hidden from callers.
 */
static void find_unmarked_cuts(const struct finder *finder)
{
    struct comparison *comparison = finder->comparison;
    const struct call_tree *tree = &comparison->tree;
    double *outermost = allocate(tree->names.count, sizeof *outermost);
    uint32_t unknown = 0;
    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        const struct call_node *parent = &tree->nodes.items[node->parent];
        if (node_is_function(node) && (parent->role == NODE_COMMAND || parent->name == unknown)) {
            outermost[node->name] += growth_of(finder->places[i].inclusive);
            unknown = strcmp(tree->names.items[node->name], "[unknown]") ? unknown : node->name;
        }
    }
    double revealed = 0;
    for (size_t name = 1; name < tree->names.count; name++) {
        double as_callee =
            change_size(&comparison->functions[name].by[MEASURE_INCLUSIVE]) - outermost[name];
        if (outermost[name] * as_callee < 0)
            revealed += copysign(fmin(fabs(outermost[name]), fabs(as_callee)), as_callee);
    }
    for (size_t name = 1; name < tree->names.count; name++)
        comparison->functions[name].revealed += name == unknown ? outermost[name] : revealed;
    if (is_large(comparison, fabs(revealed)))
        comparison->cut_percent[revealed > 0 ? SIDE_BASE : SIDE_NEW] += 100 * fabs(revealed);
    free(outermost);
}

static bool any_change_is_large(const struct comparison *comparison)
{
    for (size_t name = 0; name < comparison->tree.names.count; name++)
        for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
            if (is_large(comparison, fabs(change_size(&comparison->functions[name].by[measure]))))
                return true;
    return false;
}

void moves_find(struct comparison *comparison)
{
    if (!any_change_is_large(comparison))
        return;
    const struct call_tree *tree = &comparison->tree;
    struct finder finder = {.comparison = comparison,
                            .dilution = find_dilution(comparison),
                            .places = allocate(tree->nodes.count, sizeof *finder.places)};
    for (size_t i = tree->nodes.count; i-- > 1;) {
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            double *inclusive = &finder.places[i].inclusive[side];
            *inclusive += (double)comparison->self_weights[side][i] * NODE_WEIGHT_UNIT;
            finder.places[tree->nodes.items[i].parent].inclusive[side] += *inclusive;
        }
    }
    find_unmarked_cuts(&finder);
    /*
     * The first round finds functions that one side lacks, and the second calls that it lacks. The
     * third sees which of those the other side makes too, only from within a guest.
     */
    for (int round = 0; round < 3; round++)
        find_guests(&finder);
    settle_hosts(&finder);
    sum_inclusive_moves(&finder);
    call_table_free(&finder.table);
    free(finder.places);
}
