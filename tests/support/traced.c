#include "support/traced.h"

#include "perfdata/format.h"
#include "support/encoder.h"

#include <stdio.h>

#define COMMON_FIELDS FIELD("unsigned short common_type", 0, 2, 0) FIELD("int common_pid", 4, 4, 1)

static void put_name(struct encoder out, const char *name)
{
    text_append(out.bytes, name, strlen(name) + 1);
}

static void put_system(struct encoder out, const struct traced_format *format, size_t id)
{
    char *text = format_string("name: %s\nID: %zu\nformat:\n" COMMON_FIELDS "\n%s\nprint fmt: %s\n",
                               format->name, id, format->fields, format->print);
    put_name(out, format->system);
    encode(out, 1, 4);
    encode(out, strlen(text), 8);
    text_append_string(out.bytes, text);
    free(text);
}

void traced_events(struct builder *builder, const struct traced_format *formats, size_t count)
{
    static char names[8][64];
    struct text data = {0};
    struct encoder out = {&data, builder->swapped};
    put_name(out, "\x17\x08\x44tracing0.6");
    encode(out, builder->swapped != HOST_IS_BIG_ENDIAN, 1);
    encode(out, 8, 1);
    encode(out, 4096, 4);
    put_name(out, "header_page");
    encode(out, 0, 8);
    put_name(out, "header_event");
    encode(out, 0, 8);
    encode(out, 0, 4);
    encode(out, count, 4);
    for (size_t i = 0; i < count; i++) {
        put_system(out, &formats[i], builder->events.count);
        snprintf(names[i], sizeof names[i], "%s:%s", formats[i].system, formats[i].name);
        builder_event(builder,
                      (struct built_event){names[i], PERF_TYPE_TRACEPOINT, builder->events.count, 1,
                                           .fields = TRACED_FIELDS});
    }
    encode_zeroes(out, 16 + -data.count % 8);
    builder_begin(builder, TYPE_TRACING_DATA, 0);
    builder_put(builder, data.count, 4);
    builder_put(builder, 0, 4);
    builder_end(builder);
    builder_append(builder, data.items, data.count);
    array_free(&data);
}

void traced_sample(struct builder *builder, struct built_sample sample, const uint64_t values[4])
{
    struct text raw = {0};
    struct encoder out = {&raw, builder->swapped};
    encode(out, sample.event, 2);
    encode_zeroes(out, 6);
    for (size_t i = 0; i < 4; i++)
        encode(out, values[i], 8);
    encode_zeroes(out, 4);
    sample.raw = (struct bytes){(const uint8_t *)raw.items, raw.count};
    builder_sample(builder, sample);
    array_free(&raw);
}
