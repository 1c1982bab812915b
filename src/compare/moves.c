#include "compare/moves.h"

#include "base/numbers.h"
#include "profile/waiting.h"

#include <float.h>
#include <math.h>

enum {
    /* A stray sample or two on the other side does not make a call common to both. */
    ONE_SIDED_RATIO = 20,
    LOOK_AHEAD = 16, /* sites whose places are on their way from memory */
};

/* Two amounts are the same cost if the smaller is this much of the larger. */
#define SAME_COST 0.85

/* A function under a host. Amounts are by side. */
struct call {
    uint32_t host, name; /* names; the host of an outermost frame is 0 */
    double inclusive[SIDE_COUNT];
    double self[SIDE_COUNT]; /* as a guest; if `name` is the host, its own self cost */
    double gain, unpaid;     /* in self cost; negative for a loss */
};

/* A node that makes a call. Node 0 stands for a host's own call, which it has even if none does. */
struct calling_place {
    uint32_t host, name, node;
};

struct place {
    double inclusive[SIDE_COUNT];
    double moved;  /* of the growth in `inclusive` */
    uint32_t host; /* of its callees: its own name, unless it is a guest */
    uint32_t call; /* the index of its own, under its caller's host */
};

struct finder {
    struct comparison *comparison;
    struct place *places; /* by node */
    /*
     * By host and name. There can be nearly as many as nodes, and a hash table of that size would
     * miss the CPU's cache at every step, so they are found by sorting.
     */
    ARRAY(struct call) calls;
    ARRAY(uint32_t) call_names; /* the same names, packed for searching */
    uint32_t *host_starts;      /* by name, and one more: where its calls begin */
    uint32_t *own_calls;        /* by host, the index of the call that has its name */
    ARRAY(struct calling_place) sites, spare_sites;
};

static double growth_of(const double amounts[SIDE_COUNT])
{
    return amounts[SIDE_NEW] - amounts[SIDE_BASE];
}

static bool is_one_sided(double base, double now)
{
    return fmin(base, now) * ONE_SIDED_RATIO <= fmax(base, now);
}

/* NULL if there is none. */
static const struct call *find_call(const struct finder *finder, uint32_t host, uint32_t name)
{
    const uint32_t *names = finder->call_names.items;
    size_t first = finder->host_starts[host];
    size_t count = finder->host_starts[host + 1] - first;
    for (; count > 1; count -= count / 2)
        first += names[first + count / 2] <= name ? count / 2 : 0;
    return count && names[first] == name ? &finder->calls.items[first] : NULL;
}

/* Judges by the previous round's calls, if there was one and the host is known. */
static bool is_guest(const struct finder *finder, const struct place *place, uint32_t host,
                     uint32_t name)
{
    /* Waiting is never the result of inlining or renaming. */
    if (is_time_label(finder->comparison->tree.names.items[name]))
        return false;
    if (!host || !finder->calls.count) {
        const struct change *anywhere = &finder->comparison->functions[name].by[MEASURE_INCLUSIVE];
        return is_one_sided(anywhere->base, anywhere->now);
    }
    const struct call *call = find_call(finder, host, name);
    const double *all = call ? call->inclusive : place->inclusive;
    return is_one_sided(fmax(all[SIDE_BASE], place->inclusive[SIDE_BASE]),
                        fmax(all[SIDE_NEW], place->inclusive[SIDE_NEW]));
}

/* Sets the hosts, and lists the sites. */
static void find_guests(struct finder *finder)
{
    const struct call_tree *tree = &finder->comparison->tree;
    bool *is_host = allocate(tree->names.count, sizeof *is_host);
    finder->sites.count = 0;
    for (uint32_t i = 1; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        struct place *place = &finder->places[i];
        if (!node_is_function(node))
            continue;
        uint32_t host = finder->places[node->parent].host;
        place->host = is_guest(finder, place, host, node->name) ? host : node->name;
        is_host[node->name] |= place->host == node->name;
        array_push(&finder->sites, (struct calling_place){host, node->name, i});
    }
    for (uint32_t name = 0; name < tree->names.count; name++)
        if (is_host[name])
            array_push(&finder->sites, (struct calling_place){name, name, 0});
    free(is_host);
}

/* A stable counting sort. */
static void sort_sites(const struct finder *finder, const struct calling_place *from,
                       struct calling_place *to, bool by_host)
{
    size_t names = finder->comparison->tree.names.count;
    uint32_t *starts = allocate(names + 1, sizeof *starts);
    for (size_t i = 0; i < finder->sites.count; i++)
        starts[(by_host ? from[i].host : from[i].name) + 1]++;
    for (size_t name = 1; name < names; name++)
        starts[name] += starts[name - 1];
    for (size_t i = 0; i < finder->sites.count; i++)
        to[starts[by_host ? from[i].host : from[i].name]++] = from[i];
    free(starts);
}

/* Replaces the previous round's calls. */
static void sum_calls(struct finder *finder)
{
    array_reserve(&finder->spare_sites, finder->sites.count);
    sort_sites(finder, finder->sites.items, finder->spare_sites.items, false);
    sort_sites(finder, finder->spare_sites.items, finder->sites.items, true);
    finder->calls.count = finder->call_names.count = 0;
    const struct calling_place *site = finder->sites.items;
    const struct calling_place *end = site + finder->sites.count;
    for (uint32_t host = 0; host < finder->comparison->tree.names.count; host++) {
        for (struct call *call = NULL; site < end && site->host == host; site++) {
            if (end - site > LOOK_AHEAD)
                __builtin_prefetch(&finder->places[site[LOOK_AHEAD].node]);
            if (!call || call->name != site->name) {
                array_push(&finder->calls, (struct call){.host = host, .name = site->name});
                array_push(&finder->call_names, site->name);
            }
            call = array_last(&finder->calls);
            struct place *place = &finder->places[site->node];
            *(site->node ? &place->call : &finder->own_calls[host]) =
                (uint32_t)finder->calls.count - 1;
            for (enum side side = 0; site->node && side < SIDE_COUNT; side++)
                call->inclusive[side] += place->inclusive[side];
        }
        finder->host_starts[host + 1] = (uint32_t)finder->calls.count;
    }
}

/* The index of the call that bears the self cost of a function's node. */
static uint32_t owner_of(const struct finder *finder, size_t node)
{
    const struct place *place = &finder->places[node];
    uint32_t name = finder->comparison->tree.nodes.items[node].name;
    return place->host == name ? finder->own_calls[name] : place->call;
}

static void sum_self_costs(struct finder *finder)
{
    const struct comparison *comparison = finder->comparison;
    for (size_t i = 1; i < comparison->tree.nodes.count; i++)
        for (enum side side = 0; side < SIDE_COUNT; side++)
            if (comparison->self_weights[side][i] &&
                node_is_function(&comparison->tree.nodes.items[i]))
                finder->calls.items[owner_of(finder, i)].self[side] +=
                    (double)comparison->self_weights[side][i] * NODE_WEIGHT_UNIT;
}

/*
 * New work lowers every other share, and that is no loss. If the total really grew, this is the
 * factor by which the share of all but `shares` fell; at most, by as much as the total explains.
 */
static double dilution(const struct comparison *comparison, const double shares[SIDE_COUNT])
{
    if (comparison->options.absolute || !comparison->has_total || !really_grew(&comparison->total))
        return 1;
    double rest = (1 - shares[SIDE_NEW]) / (1 - shares[SIDE_BASE] + FLT_EPSILON);
    return fmin(fmax(rest, 1 / comparison->total.now), 1);
}

/* Moves as much as one gained and the other lost. A function's partner is its largest move's. */
static void transfer(struct comparison *comparison, struct call *a, struct call *b)
{
    double size = a->unpaid * b->unpaid < 0 ? fmin(fabs(a->unpaid), fabs(b->unpaid)) : 0;
    for (int end = 0; size > 0 && end < 2; end++) {
        struct call *call = end ? a : b;
        struct function_change *function = &comparison->functions[call->name];
        if (size > fabs(function->moved[MEASURE_SELF]))
            function->partner = (end ? b : a)->name;
        function->moved[MEASURE_SELF] += copysign(size, call->unpaid);
        call->unpaid -= copysign(size, call->unpaid);
    }
}

/* `calls` are one host's, the largest change first. */
static void settle(struct comparison *comparison, struct call **calls, size_t count)
{
    /* Renames: a gain and a loss of the same size. */
    for (size_t gainer = 0, loser = 0; gainer < count && loser < count;) {
        double gain = calls[gainer]->unpaid;
        double loss = -calls[loser]->unpaid;
        if (fmin(gain, loss) > SAME_COST * fmax(gain, loss))
            transfer(comparison, calls[loser++], calls[gainer++]);
        else if (gain <= 0 || (loss > 0 && gain > loss))
            gainer++;
        else
            loser++;
    }
    /* Inlining: the host, or a guest that is all of its side, against the others. */
    double sides[2] = {0}; /* losses, gains */
    for (size_t i = 0; i < count; i++)
        sides[calls[i]->unpaid > 0] += fabs(calls[i]->unpaid);
    for (struct call **one = calls; one < calls + count; one++)
        if ((*one)->name == (*one)->host ||
            fabs((*one)->unpaid) > SAME_COST * sides[(*one)->unpaid > 0])
            for (size_t i = 0; i < count; i++)
                transfer(comparison, *one, calls[i]);
}

/*
 * A callee that is inlined at only some of a host's call sites is no guest. Its loss must stand
 * out, and be twice what growth of the host would take from its share; or the reverse.
 */
static bool is_partly_inlined(const struct comparison *comparison, const struct call *call)
{
    const struct change *host = &comparison->functions[call->host].by[MEASURE_SELF];
    const struct change *callee = &comparison->functions[call->name].by[MEASURE_INCLUSIVE];
    double gain = growth_of(call->inclusive);
    double loss = -change_size(host);
    double larger = fmax(call->inclusive[SIDE_BASE], call->inclusive[SIDE_NEW]);
    return call->gain == 0 && gain * loss > 0 && fmin(gain / loss, loss / gain) >= SAME_COST &&
           2 * larger <= 1 - fmin(host->base, host->now) &&
           fabs(gain) > fmax(host->margin, callee->margin);
}

static void move_whole_call(struct comparison *comparison, const struct call *call)
{
    double gain = growth_of(call->inclusive);
    transfer(comparison, &(struct call){.name = call->host, .unpaid = -gain},
             &(struct call){.name = call->name, .unpaid = gain});
    comparison->functions[call->name].moved[MEASURE_INCLUSIVE] += gain;
}

/*
 * A guest without self cost stands in for the other side's largest guest, or else for its host. A
 * placeholder that stands in for named guests shows that its side lost their names.
 */
static void find_stand_ins(struct comparison *comparison, struct call **calls, size_t count)
{
    const struct call *largest[SIDE_COUNT] = {NULL, NULL};
    double named[SIDE_COUNT] = {0};
    const char *const *names = comparison->tree.names.items;
    for (size_t i = 0; i < count; i++) {
        const double *amounts = calls[i]->inclusive;
        enum side side = growth_of(amounts) > 0 ? SIDE_NEW : SIDE_BASE;
        if (!is_one_sided(amounts[SIDE_BASE], amounts[SIDE_NEW]) ||
            calls[i]->name == calls[i]->host)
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
    return COMPARE(fabs(b->gain), fabs(a->gain)) ?: COMPARE(a->name, b->name);
}

static void settle_hosts(struct finder *finder)
{
    ARRAY(struct call *) calls = {0};
    for (uint32_t host = 0; host < finder->comparison->tree.names.count; host++) {
        calls.count = 0;
        for (size_t i = finder->host_starts[host]; i < finder->host_starts[host + 1]; i++)
            array_push(&calls, &finder->calls.items[i]);
        double shares[SIDE_COUNT] = {0}; /* its self cost and that of its guests */
        ARRAY_FOREACH(call, &calls)
            for (enum side side = 0; side < SIDE_COUNT; side++)
                shares[side] += (*call)->self[side];
        double diluted = dilution(finder->comparison, shares);
        ARRAY_FOREACH(call, &calls)
            (*call)->gain = (*call)->unpaid =
                (*call)->self[SIDE_NEW] - (*call)->self[SIDE_BASE] * diluted;
        array_sort(&calls, order_calls);
        settle(finder->comparison, calls.items, calls.count);
        find_stand_ins(finder->comparison, calls.items, calls.count);
    }
    array_free(&calls);
}

/* Of two equal moves the first names the partner, so they are made in the order of the tree. */
static void settle_partial_inlining(struct finder *finder)
{
    struct comparison *comparison = finder->comparison;
    bool *is_due = allocate(finder->calls.count, sizeof *is_due);
    for (size_t i = 0; i < finder->calls.count; i++)
        is_due[i] = is_partly_inlined(comparison, &finder->calls.items[i]);
    for (size_t i = 1; i < comparison->tree.nodes.count; i++) {
        if (!node_is_function(&comparison->tree.nodes.items[i]))
            continue;
        const uint32_t calls[] = {owner_of(finder, i), finder->places[i].call};
        for (size_t k = 0; k < COUNT_OF(calls); k++) {
            if (is_due[calls[k]])
                move_whole_call(comparison, &finder->calls.items[calls[k]]);
            is_due[calls[k]] = false;
        }
    }
    free(is_due);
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
        const struct call *call = &finder->calls.items[place->call];
        double growth = growth_of(place->inclusive);
        double call_growth = call->inclusive[SIDE_NEW] -
                             call->inclusive[SIDE_BASE] * dilution(comparison, call->inclusive);
        if (place->host == node->name)
            place->moved = growth - fmax(fmin(call_growth, fabs(growth)), -fabs(growth));
        else if (call->gain != 0)
            place->moved += (double)node_growth(comparison, i) * NODE_WEIGHT_UNIT *
                            (1 - call->unpaid / call->gain);
        if (place->host != node->name && node->is_outermost)
            comparison->functions[node->name].moved[MEASURE_INCLUSIVE] += place->moved;
        finder->places[node->parent].moved += place->moved;
    }
}

void moves_find(struct comparison *comparison)
{
    const struct call_tree *tree = &comparison->tree;
    struct finder finder = {
        .comparison = comparison,
        .places = allocate(tree->nodes.count, sizeof *finder.places),
        .host_starts = allocate(tree->names.count + 1, sizeof *finder.host_starts),
        .own_calls = allocate(tree->names.count, sizeof *finder.own_calls),
    };
    array_reserve(&finder.sites, tree->nodes.count + tree->names.count);
    for (size_t i = tree->nodes.count; i-- > 1;) {
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            double *inclusive = &finder.places[i].inclusive[side];
            *inclusive += (double)comparison->self_weights[side][i] * NODE_WEIGHT_UNIT;
            finder.places[tree->nodes.items[i].parent].inclusive[side] += *inclusive;
        }
    }
    /*
     * The first round finds functions that one side lacks, and the second calls that it lacks. The
     * third sees which of those the other side makes too, only from within a guest.
     */
    for (int round = 0; round < 3; round++) {
        find_guests(&finder);
        sum_calls(&finder);
    }
    array_free(&finder.call_names);
    array_free(&finder.sites);
    array_free(&finder.spare_sites);
    sum_self_costs(&finder);
    settle_hosts(&finder);
    settle_partial_inlining(&finder);
    sum_inclusive_moves(&finder);
    array_free(&finder.calls);
    free(finder.own_calls);
    free(finder.host_starts);
    free(finder.places);
}
