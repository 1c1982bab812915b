#include "compare/interruptions.h"

#include "base/text.h"
#include "profile/waiting.h"

static bool is_entry(const struct call_tree *tree, size_t name)
{
    /* Prefixes, since some have a suffix for each vector or clone. */
    static const char *const entries[] = {"asm_sysvec_",
                                          "fred_sysvec_",
                                          "asm_common_interrupt",
                                          "apic_timer_interrupt",
                                          "reschedule_interrupt",
                                          "call_function_interrupt",
                                          "call_function_single_interrupt",
                                          "ret_from_intr",
                                          "retint_user",
                                          "do_IRQ",
                                          "el0t_64_irq",
                                          "el1h_64_irq",
                                          "el0_irq",
                                          "el1_irq",
                                          "__irq_usr",
                                          "__irq_svc",
                                          "get_page_from_freelist"};
    const char *text = tree->names.items[name];
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (text[0] == entries[i][0] && starts_with(text, entries[i]))
            return !(tree->name_uses[name] & USED_IN_USER_FILE);
    return false;
}

static bool is_preemption(const struct call_tree *tree, uint32_t node)
{
    return strcmp(tree->names.items[tree->nodes.items[node].name],
                  time_label_name(LABEL_PREEMPTED)) == 0;
}

static bool is_mostly_marked(const struct call_tree *tree, const struct measured_run *runs,
                             size_t source, const bool *marks)
{
    const uint32_t *node = tree->sources.items[source].stack_nodes;
    double weight = 0;
    ARRAY_FOREACH(stack, &runs[source].profile->stacks) {
        if (marks[*node] && !is_preemption(tree, *node))
            weight += (double)stack_weight(stack, runs[source].by_samples);
        node++;
    }
    return weight > (double)runs[source].weight / 2;
}

bool *interruptions_find(const struct call_tree *tree, const struct measured_run *runs)
{
    bool *marks = allocate(tree->nodes.count, sizeof *marks);
    bool *entries = allocate(tree->names.count, sizeof *entries);
    for (size_t name = 0; name < tree->names.count; name++)
        entries[name] = is_entry(tree, name);
    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        marks[i] = marks[node->parent] || (node_is_function(node) && entries[node->name]);
    }
    free(entries);
    for (size_t i = 0; i < tree->sources.count; i++)
        if (is_mostly_marked(tree, runs, i, marks))
            memset(marks, 0, tree->nodes.count * sizeof *marks);
    for (uint32_t i = 1; i < tree->nodes.count; i++)
        marks[i] |= is_preemption(tree, i);
    return marks;
}
