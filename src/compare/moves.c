#include "compare/moves.h"

#include "base/numbers.h"

#include <math.h>

/*
 * A detour is a run of calls in a stack that the other side does not have. Its host is the function
 * that makes the first of them. The host's loss of self cost, and of the other side's detours, pays
 * for its detours: as far as that goes, the cost in them has only moved.
 */

enum {
    NO_CALL = 0,
    ONE_SIDED_RATIO = 20,
};

/* Beyond this share, a caller and callee are too much of the program to tell a move from growth. */
#define LARGEST_PAIR (2.0 / 3)
#define NEARLY_EVERYTHING 0.9
#define MUCH_DEARER 2

struct call {
    uint32_t caller, callee; /* names; the caller of an outermost frame is 0 */
    uint64_t weights[SIDE_COUNT];
};

/* Amounts by name, on one side. */
struct account {
    double unjoined;        /* the detours that it hosts, less what returns to its own calls */
    double self_in_detours; /* its own, in those of any host */
    double absorbed;        /* self cost that its detours have here, and lose on the other side */
    double moved[MEASURE_COUNT];
    double partner_amount;
    uint32_t partner;
};

/* By node, on one side. */
struct step {
    uint32_t host; /* a node; 0 outside detours */
    /* The same, but it lasts through common calls, until the host's own calls are met again. */
    uint32_t anchor;
    float paid;   /* the fraction of the cost here that has only moved */
    float joined; /* the amount under it that returns to a call that the host made directly */
};

struct finder {
    struct comparison *comparison;
    const struct call_node *nodes;
    size_t node_count;
    uint64_t *inclusive[SIDE_COUNT]; /* by node */
    ARRAY(struct call) calls;
    struct table call_indices;
    uint32_t *node_calls;
    struct step *steps[SIDE_COUNT];
    struct account *accounts[SIDE_COUNT];
};

static double amount(uint64_t weight)
{
    return (double)weight * NODE_WEIGHT_UNIT;
}

static enum side other(enum side side)
{
    return side == SIDE_BASE ? SIDE_NEW : SIDE_BASE;
}

static uint32_t caller_name(const struct call_node *node)
{
    return node_is_function(node) ? node->name : 0;
}

static uint64_t call_key(uint32_t caller, uint32_t callee)
{
    return (uint64_t)caller << 32 | callee;
}

static void list_calls(struct finder *finder)
{
    array_resize(&finder->calls, NO_CALL + 1);
    for (size_t i = 1; i < finder->node_count; i++) {
        const struct call_node *node = &finder->nodes[i];
        const struct call_node *parent = &finder->nodes[node->parent];
        if (!node_is_function(node) || parent->role == NODE_MARKER)
            continue;
        struct table_slot *slot =
            table_find_or_add(&finder->call_indices, call_key(caller_name(parent), node->name));
        if (!slot->number) {
            slot->number = finder->calls.count;
            array_push(&finder->calls, (struct call){caller_name(parent), node->name, {0}});
        }
        finder->node_calls[i] = (uint32_t)slot->number;
        for (enum side side = 0; side < SIDE_COUNT; side++)
            finder->calls.items[slot->number].weights[side] += finder->inclusive[side][i];
    }
}

/* A stray sample or two on the other side does not make a call common to both. */
static bool is_one_sided(const struct call *call, enum side side)
{
    return call->weights[other(side)] <= call->weights[side] / ONE_SIDED_RATIO;
}

/* Whether, on `side`, the host itself calls the function at `node`. */
static bool calls_directly(const struct finder *finder, enum side side, uint32_t host, size_t node)
{
    uint64_t key = call_key(caller_name(&finder->nodes[host]), finder->nodes[node].name);
    const struct table_slot *slot = table_find(&finder->call_indices, key);
    return slot && finder->calls.items[slot->number].weights[side] >
                       finder->inclusive[other(side)][node] / ONE_SIDED_RATIO;
}

static void offer_partner(struct account *account, uint32_t partner, double size)
{
    if (size > account->partner_amount) {
        account->partner = partner;
        account->partner_amount = size;
    }
}

static void trace_detours(struct finder *finder, enum side side)
{
    struct step *steps = finder->steps[side];
    for (size_t i = 1; i < finder->node_count; i++) {
        uint32_t parent = finder->nodes[i].parent;
        uint32_t host = steps[parent].host;
        if (!finder->inclusive[side][i] || finder->node_calls[i] == NO_CALL)
            continue;
        if (host && calls_directly(finder, other(side), host, i))
            steps[parent].joined += (float)amount(finder->inclusive[side][i]);
        else if (is_one_sided(&finder->calls.items[finder->node_calls[i]], side))
            steps[i].host = host ?: parent;
        uint32_t anchor = steps[parent].anchor;
        if (!anchor || !calls_directly(finder, other(side), anchor, i))
            steps[i].anchor = anchor ?: steps[i].host;
    }
    for (size_t i = finder->node_count; i-- > 1;) {
        uint32_t parent = finder->nodes[i].parent;
        if (steps[i].host || steps[i].anchor)
            finder->accounts[side][finder->nodes[i].name].self_in_detours +=
                amount(finder->comparison->self_weights[side][i]);
        if (steps[i].host == parent && parent) {
            struct account *host = &finder->accounts[side][caller_name(&finder->nodes[parent])];
            double size = amount(finder->inclusive[side][i]);
            host->unjoined += fmax(size - steps[i].joined, 0);
            offer_partner(host, finder->nodes[i].name, size);
        } else if (steps[i].host) {
            steps[parent].joined += steps[i].joined;
        }
    }
}

/* How much more self cost a function has on `side` than on the other. */
static double self_surplus(const struct finder *finder, enum side side, uint32_t name)
{
    double growth = change_size(&finder->comparison->functions[name].by[MEASURE_SELF]);
    return side == SIDE_NEW ? growth : -growth;
}

/*
 * New work in a host lowers the host's self share along with every other, and that loss pays for
 * nothing. Returns the factor by which shares fell, if the total and the shares of the rest of the
 * program both show it; otherwise 1.
 */
static double dilution(const struct finder *finder, enum side side, uint32_t host)
{
    const struct comparison *comparison = finder->comparison;
    const struct change *total = &comparison->total;
    if (side != SIDE_NEW || comparison->options.absolute || !comparison->has_total ||
        total->finding != FINDING_REAL || change_size(total) < 0)
        return 1;
    const struct change *self = &comparison->functions[host].by[MEASURE_SELF];
    double rest_before = 1 - self->base - finder->accounts[SIDE_BASE][host].unjoined;
    double rest_now = 1 - self->now - finder->accounts[SIDE_NEW][host].unjoined;
    if (rest_before < 1 - NEARLY_EVERYTHING ||
        rest_now * (1 + change_size(total) / 2) > rest_before)
        return 1;
    return fmax(rest_now / rest_before, 1 / total->now);
}

static float paid_fraction(const struct finder *finder, enum side side, uint32_t host)
{
    const struct comparison *comparison = finder->comparison;
    double diluted =
        (1 - dilution(finder, side, host)) * comparison->functions[host].by[MEASURE_SELF].base;
    double funds = fmax(-self_surplus(finder, side, host) - diluted, 0) +
                   finder->accounts[other(side)][host].unjoined;
    double owed = finder->accounts[side][host].unjoined;
    /* Shares cannot show how much dearer something has become if it is nearly everything. */
    if (side == SIDE_NEW && owed > NEARLY_EVERYTHING && !comparison->options.absolute &&
        comparison->has_total && comparison->total.now > MUCH_DEARER)
        funds /= comparison->total.now;
    return funds >= owed ? 1 : (float)(funds / owed);
}

/* The host, if it paid with self cost; otherwise the function that the other side calls instead. */
static uint32_t payer(const struct finder *finder, enum side side, uint32_t host)
{
    const struct account *account = &finder->accounts[other(side)][host];
    return account->unjoined > -self_surplus(finder, side, host) ? account->partner : host;
}

/* What the function at `node` loses on the other side may have become its host's self cost. */
static void absorb(struct finder *finder, enum side side, size_t node, double self)
{
    struct account *accounts = finder->accounts[side];
    uint32_t name = finder->nodes[node].name;
    double lost = fmax(self_surplus(finder, side, name), 0);
    double part = self * fmin(lost / accounts[name].self_in_detours, 1);
    uint32_t host = caller_name(&finder->nodes[finder->steps[side][node].host]);
    uint32_t anchor = caller_name(&finder->nodes[finder->steps[side][node].anchor]);
    if (dilution(finder, side, host) < 1)
        part *= finder->steps[side][node].paid;
    accounts[host].absorbed += part;
    accounts[anchor].absorbed += anchor != host ? part : 0;
}

static void pay_for_detours(struct finder *finder, enum side side)
{
    struct step *steps = finder->steps[side];
    for (size_t i = 1; i < finder->node_count; i++) {
        const struct call_node *node = &finder->nodes[i];
        uint32_t left_host = steps[node->parent].host;
        if (!finder->inclusive[side][i])
            continue;
        uint32_t host = caller_name(&finder->nodes[steps[i].host]);
        if (steps[i].host)
            steps[i].paid = fmaxf(steps[node->parent].paid, paid_fraction(finder, side, host));
        else if (left_host && calls_directly(finder, other(side), left_host, i))
            steps[i].paid = steps[left_host].paid;
        else
            steps[i].paid = steps[node->parent].paid;

        struct account *account = &finder->accounts[side][node->name];
        double size = amount(finder->inclusive[side][i]);
        double moved = steps[i].joined + (size - steps[i].joined) * steps[i].paid;
        double self = amount(finder->comparison->self_weights[side][i]);
        account->moved[MEASURE_SELF] += self * steps[i].paid;
        if (node->is_outermost)
            account->moved[MEASURE_INCLUSIVE] += moved;
        if (steps[i].host)
            offer_partner(account, payer(finder, side, host), moved);
        if (self > 0 && (steps[i].host || steps[i].anchor))
            absorb(finder, side, i, self);
    }
}

/*
 * A callee that is inlined at only some of its call sites stays visible: the call loses what its
 * caller gains, or the reverse. Shares always make room for each other, so it must lose much more
 * than its part of that.
 */
static void find_partial_moves(struct finder *finder, enum side side)
{
    const struct comparison *comparison = finder->comparison;
    ARRAY_FOREACH(call, &finder->calls) {
        const struct change *caller = &comparison->functions[call->caller].by[MEASURE_SELF];
        if (is_one_sided(call, SIDE_BASE) || is_one_sided(call, SIDE_NEW) ||
            call->caller == call->callee)
            continue;
        double call_gain = amount(call->weights[side]) - amount(call->weights[other(side)]);
        double self_loss = -self_surplus(finder, side, call->caller);
        double moved = fmin(call_gain, self_loss);
        double pair = caller->base + amount(call->weights[SIDE_BASE]);
        double room = comparison->options.absolute ? 0 : pair;
        if (moved <= 0 || moved < fmax(call_gain, self_loss) * (1 + room) / 2 ||
            room > LARGEST_PAIR)
            continue;
        struct account *callee = &finder->accounts[side][call->callee];
        callee->moved[MEASURE_SELF] += moved;
        callee->moved[MEASURE_INCLUSIVE] += moved;
        offer_partner(callee, call->caller, moved);
        finder->accounts[other(side)][call->caller].moved[MEASURE_SELF] += moved;
        offer_partner(&finder->accounts[other(side)][call->caller], call->callee, moved);
    }
}

static bool is_unknown(const struct comparison *comparison, uint32_t name)
{
    return strcmp(comparison->tree.names.items[name], "[unknown]") == 0;
}

/*
 * Other tools do not mark cut stacks: they just begin in the middle, perhaps under "[unknown]". So
 * cost that a function loses as an outermost frame and gains as a callee was hidden from callers.
 */
static void find_unmarked_cuts(const struct finder *finder)
{
    struct comparison *comparison = finder->comparison;
    size_t names = comparison->tree.names.count;
    struct growth {
        double as_outermost, as_callee;
    } *growths = allocate(names, sizeof *growths);
    ARRAY_FOREACH(call, &finder->calls) {
        struct growth *growth = &growths[call->callee];
        bool is_outermost = !call->caller || is_unknown(comparison, call->caller);
        *(is_outermost ? &growth->as_outermost : &growth->as_callee) +=
            amount(call->weights[SIDE_NEW]) - amount(call->weights[SIDE_BASE]);
    }
    double revealed = 0;
    for (const struct growth *growth = growths; growth < growths + names; growth++)
        if (growth->as_outermost * growth->as_callee < 0)
            revealed += copysign(fmin(fabs(growth->as_outermost), fabs(growth->as_callee)),
                                 growth->as_callee);
    for (uint32_t name = 0; name < names; name++)
        comparison->functions[name].revealed +=
            is_unknown(comparison, name) ? growths[name].as_outermost : revealed;
    free(growths);
    if (fabs(revealed) > comparison->min_change)
        comparison->cut_shares[revealed > 0 ? SIDE_BASE : SIDE_NEW] += fabs(revealed);
}

static void settle(struct finder *finder, uint32_t name)
{
    struct function_change *function = &finder->comparison->functions[name];
    const struct account *before = &finder->accounts[SIDE_BASE][name];
    const struct account *now = &finder->accounts[SIDE_NEW][name];
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        struct change *change = &function->by[measure];
        double direction = change_size(change) > 0 ? 1 : -1;
        /* Rare calls are missing from either side by chance; the two sides cancel out. */
        double moved = fmax(direction * (now->moved[measure] - before->moved[measure]), 0);
        if (measure == MEASURE_SELF)
            moved += (direction > 0 ? before : now)->absorbed;
        change->moved = direction * fmin(moved, fabs(change_size(change)));
    }
    function->partner = (now->partner_amount > before->partner_amount ? now : before)->partner;
}

static bool any_change_is_large(const struct comparison *comparison)
{
    for (size_t name = 0; name < comparison->tree.names.count; name++)
        for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
            if (fabs(change_size(&comparison->functions[name].by[measure])) >
                comparison->min_change / 2)
                return true;
    return false;
}

void moves_find(struct comparison *comparison)
{
    if (!any_change_is_large(comparison))
        return;
    const struct call_tree *tree = &comparison->tree;
    size_t count = tree->nodes.count;
    struct finder finder = {.comparison = comparison, .nodes = tree->nodes.items};
    finder.node_count = count;
    finder.node_calls = allocate(count, sizeof *finder.node_calls);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        finder.inclusive[side] = allocate(count, sizeof(uint64_t));
        memcpy(finder.inclusive[side], comparison->self_weights[side], count * sizeof(uint64_t));
        call_tree_accumulate(tree, finder.inclusive[side]);
        finder.steps[side] = allocate(count, sizeof(struct step));
        finder.accounts[side] = allocate(tree->names.count, sizeof(struct account));
    }
    list_calls(&finder);
    find_unmarked_cuts(&finder);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        trace_detours(&finder, side);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        pay_for_detours(&finder, side);
        find_partial_moves(&finder, side);
    }
    for (uint32_t name = 1; name < tree->names.count; name++)
        settle(&finder, name);

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        free(finder.inclusive[side]);
        free(finder.steps[side]);
        free(finder.accounts[side]);
    }
    free(finder.node_calls);
    array_free(&finder.calls);
    table_free(&finder.call_indices);
}
