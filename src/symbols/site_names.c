#include "symbols/site_names.h"

void site_names_resolve(struct site_names *names)
{
    size_t first = names->by_id.count;
    ARRAY(struct name_request) requests = {0};
    for (const struct site *site; (site = site_store_get(names->sites, names->by_id.count));) {
        array_push(&names->by_id, (struct named_site){.site = site});
        array_push(&requests, (struct name_request){.module = site->key.module,
                                                    .offset = site_name_offset(site)});
    }
    if (requests.count)
        symbolizer_resolve(names->symbolizer, requests.items, requests.count, names->threads);
    for (size_t i = 0; i < requests.count; i++) {
        names->by_id.items[first + i].names = requests.items[i].names;
        names->has_ambiguous |= requests.items[i].names.is_ambiguous;
    }
    array_free(&requests);
}

struct named_site site_names_of(const struct site_names *names, const struct site *site)
{
    if (site->id < names->by_id.count)
        return *site_names_get(names, site->id);
    struct name_request request = {.module = site->key.module, .offset = site_name_offset(site)};
    symbolizer_resolve(names->symbolizer, &request, 1, 1);
    return (struct named_site){site, request.names};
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
