/* The names of sites, each looked up once. Names are resolved together, for all the sites that are
 * new. */
#pragma once

#include "base/text.h"
#include "symbols/symbolizer.h"
#include "unwind/site_store.h"

struct named_site {
    const struct site *site;
    const struct module *module; /* the site's, kept at hand */
    struct address_names names;
};

/* All zeroes, with the first three members set, is empty. One thread at a time may use it. */
struct site_names {
    struct site_store *sites;
    struct symbolizer *symbolizer;
    unsigned threads;
    ARRAY(struct named_site) by_id;
    bool has_ambiguous;
};

void site_names_resolve(struct site_names *names);
void site_names_free(struct site_names *names);

static inline const struct named_site *site_names_get(const struct site_names *names, uint32_t id)
{
    return &names->by_id.items[id];
}

/* For a site that may not have been resolved. It is then looked up alone, and not kept. */
struct named_site site_names_of(const struct site_names *names, const struct site *site);

/* The real function's name, or "[libfoo.so]" for a site without one. It is not made printable. */
void append_site_name(struct text *text, const struct named_site *named);
