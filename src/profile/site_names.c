#include "profile/site_names.h"

void site_names_resolve(struct site_names *names)
{
    size_t count = names->waiting.count;
    if (count == 0)
        return;
    struct name_request *requests = allocate(count, sizeof *requests);
    for (size_t i = 0; i < count; i++) {
        const struct site *site = names->by_id.items[names->waiting.items[i]].site;
        requests[i].module = site->key.module;
        requests[i].offset = site_name_offset(site);
    }
    symbolizer_resolve(names->symbolizer, requests, count, names->threads);
    for (size_t i = 0; i < count; i++)
        names->by_id.items[names->waiting.items[i]].names = requests[i].names;
    names->waiting.count = 0;
    free(requests);
}

void site_names_free(struct site_names *names)
{
    array_free(&names->by_id);
    array_free(&names->waiting);
}

void append_site_name(struct text *text, const struct named_site *named)
{
    if (named->names.count) {
        text_append_string(text, named->names.frames[named->names.count - 1].function);
        return;
    }
    const char *file = basename(named->site->key.module->path);
    size_t length = strlen(file) - (ends_with(file, " (deleted)") ? strlen(" (deleted)") : 0);
    bool bracketed = file[0] == '[';
    text_append_string(text, bracketed ? "" : "[");
    text_append(text, file, length);
    text_append_string(text, bracketed ? "" : "]");
}
