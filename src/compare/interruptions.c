#include "compare/interruptions.h"

#include "base/text.h"

/* Where the kernel is entered, as prefixes: some have a suffix for each vector or clone. */
static const char *const entries[] = {
    /* x86, since Linux 5.8 */
    "asm_sysvec_",
    "fred_sysvec_",
    "asm_common_interrupt",
    "asm_exc_page_fault",
    "exc_page_fault",
    /* x86, before */
    "apic_timer_interrupt",
    "reschedule_interrupt",
    "call_function_interrupt",
    "call_function_single_interrupt",
    "ret_from_intr",
    "retint_user",
    "do_IRQ",
    "async_page_fault",
    /* Arm */
    "el0t_64_irq",
    "el1h_64_irq",
    "el0_irq",
    "el1_irq",
    "el0_da",
    "el0_ia",
    "__irq_usr",
    "__irq_svc",
    "__dabt_usr",
    "__pabt_usr",
    /* All */
    "do_page_fault",
    /* Without symbols, a system call cannot be told from an interrupt. */
    "[kernel",
};

static bool is_entry(const struct call_tree *tree, size_t name)
{
    ARRAY_FOREACH(source, &tree->sources)
        if (source->name_uses[name] & USED_IN_USER_FILE)
            return false;
    const char *text = tree->names.items[name];
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (text[0] == entries[i][0] && starts_with(text, entries[i]))
            return true;
    return false;
}

bool *interruptions_find(const struct call_tree *tree)
{
    bool *entry_names = allocate(tree->names.count, sizeof *entry_names);
    for (size_t name = 1; name < tree->names.count; name++)
        entry_names[name] = is_entry(tree, name);
    bool *marks = NULL;
    for (size_t i = 1; i < tree->nodes.count;) {
        const struct call_node *node = &tree->nodes.items[i];
        if (!entry_names[node->name] || !node_is_function(node)) {
            i++;
            continue;
        }
        marks = marks ?: allocate(tree->nodes.count, sizeof *marks);
        for (; i < node->end; i++)
            marks[i] = true;
    }
    free(entry_names);
    return marks;
}
