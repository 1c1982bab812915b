#include "elf/alias.h"

#include "base/numbers.h"
#include "base/text.h"

/* glibc's prefixes for calls that stay inside the library. */
static bool is_internal(const char *name)
{
    return starts_with(name, "__GI_") || starts_with(name, "__EI_");
}

/* glibc's shorter names for remainder, lgamma and pthread_spin_unlock. */
static bool is_misleading(const char *name)
{
    return starts_with(name, "drem") || starts_with(name, "gamma") ||
           starts_with(name, "pthread_spin_init");
}

/* One "@" marks an old version; "@@" marks the current one. */
static bool is_obsolete(const struct alias *alias)
{
    const char *version = strchr(alias->name, '@');
    return alias->is_obsolete || (version && version[1] != '@');
}

bool alias_is_better(const struct alias *alias, const struct alias *other)
{
    size_t length = strcspn(alias->name, "@");
    size_t other_length = strcspn(other->name, "@");
    size_t underscores = strspn(alias->name, "_");
    size_t other_underscores = strspn(other->name, "_");
    /* Positive where `alias` wins; the first difference decides. */
    const int verdicts[] = {
        COMPARE(alias->is_typed, other->is_typed),
        COMPARE(alias->is_indirect, other->is_indirect),
        COMPARE(alias->is_exported, other->is_exported),
        COMPARE(is_obsolete(other), is_obsolete(alias)),
        COMPARE(is_internal(other->name), is_internal(alias->name)),
        /* The vdso's plain names would be taken for libc's functions, which call it. */
        COMPARE(starts_with(alias->name, "__vdso_"), starts_with(other->name, "__vdso_")),
        COMPARE(other_underscores, underscores), /* malloc, not __libc_malloc */
        COMPARE(other->is_weak, alias->is_weak), /* strchr, not index */
        COMPARE(is_misleading(other->name), is_misleading(alias->name)),
        /* open, not open64; but private names as perf shows them: __memmove_avx_unaligned_erms */
        alias->is_exported ? COMPARE(other_length, length) : COMPARE(length, other_length),
    };
    for (size_t i = 0; i < COUNT_OF(verdicts); i++) {
        if (verdicts[i])
            return verdicts[i] > 0;
    }
    return strcmp(alias->name, other->name) < 0;
}
