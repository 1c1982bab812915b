#include "symbols/site_names.h"

void site_names_resolve(struct site_names *names)
{
    size_t first = names->by_id.count;
    size_t count = site_store_count(names->sites) - first;
    if (!count)
        return;
    const struct site **sites = allocate(count, sizeof *sites);
    site_store_list(names->sites, first, count, sites);
    struct name_request *requests = allocate(count, sizeof *requests);
    for (size_t i = 0; i < count; i++) {
        requests[i].module = sites[i]->key.module;
        requests[i].offset = site_name_offset(sites[i]);
    }
    symbolizer_resolve(names->symbolizer, requests, count, names->threads);
    array_reserve(&names->by_id, count);
    for (size_t i = 0; i < count; i++) {
        names->by_id.items[names->by_id.count++] =
            (struct named_site){sites[i], requests[i].module, requests[i].names};
        names->has_ambiguous |= requests[i].names.is_ambiguous;
    }
    free(requests);
    free(sites);
}

struct named_site site_names_of(const struct site_names *names, const struct site *site)
{
    if (site->id < names->by_id.count)
        return *site_names_get(names, site->id);
    struct name_request request = {.module = site->key.module, .offset = site_name_offset(site)};
    symbolizer_resolve(names->symbolizer, &request, 1, 1);
    return (struct named_site){site, request.module, request.names};
}

void site_names_free(struct site_names *names)
{
    array_free(&names->by_id);
}

void append_site_name(struct text *text, const struct named_site *named)
{
    if (named->names.count) {
        text_append_string(text, named->names.frames[named->names.count - 1].function);
        return;
    }
    const char *file = last_path_part(named->site->key.module->path);
    size_t length = length_without_suffix(file, DELETED_SUFFIX);
    bool bracketed = file[0] == '[';
    text_append_string(text, bracketed ? "" : "[");
    text_append(text, file, length);
    text_append_string(text, bracketed ? "" : "]");
}
