/* The names of sites, each looked up once. Ask for many, resolve them together, then read them. */
#pragma once

#include "base/text.h"
#include "symbols/symbolizer.h"
#include "unwind/frame.h"

struct named_site {
    const struct site *site; /* NULL until it is asked for */
    struct address_names names;
};

/* All zeroes, with the first two members set, is empty. One thread at a time may use it. */
struct site_names {
    struct symbolizer *symbolizer;
    unsigned threads;
    ARRAY(struct named_site) by_id;
    ARRAY(uint32_t) waiting;
};

static inline void site_names_ask(struct site_names *names, const struct site *site)
{
    if (site->id >= names->by_id.count)
        array_resize(&names->by_id, (size_t)site->id + 1);
    if (!names->by_id.items[site->id].site) {
        names->by_id.items[site->id].site = site;
        array_push(&names->waiting, site->id);
    }
}

void site_names_resolve(struct site_names *names);
void site_names_free(struct site_names *names);

static inline const struct named_site *site_names_get(const struct site_names *names, uint32_t id)
{
    return &names->by_id.items[id];
}

/* The real function's name, or "[libfoo.so]" for a site without one. It is not made printable. */
void append_site_name(struct text *text, const struct named_site *named);
