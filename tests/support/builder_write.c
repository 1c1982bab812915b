/* The builder's containers. */
#include "support/builder.h"

#include "perfdata/format.h"
#include "support/encoder.h"
#include "support/support.h"

#include <criterion/criterion.h>
#include <sys/stat.h>
#include <zstd.h>

#define MAGIC 0x32454c4946524550U

enum {
    FILE_HEADER_SIZE = 104,
    SAMPLE_ID_ALL = 1 << 18,
    /* Odd, so that records straddle the compressed ones and those are unaligned. */
    COMPRESSED_PIECE = 20011,
    ALL_CPUS = -1,
};

static const enum feature features[] = {
    FEATURE_BUILD_ID,  FEATURE_HOSTNAME,     FEATURE_OS_RELEASE,         FEATURE_ARCH,
    FEATURE_CPU_COUNT, FEATURE_COMMAND_LINE, FEATURE_EVENT_DESCRIPTIONS, FEATURE_DIRECTORY,
};

struct writer {
    const struct builder *builder;
    struct encoder out;
    uint32_t attr_size;
    uint32_t compressed_type; /* 0 for none */
    bool is_directory;
};

static void put_flags(struct encoder out, uint64_t flags)
{
    bool big_endian = out.swapped != HOST_IS_BIG_ENDIAN;
    for (unsigned byte = 0; byte < 8; byte++) {
        uint64_t bits = 0;
        for (unsigned bit = 0; bit < 8; bit++)
            bits |= (flags >> (8 * byte + bit) & 1) << (big_endian ? 7 - bit : bit);
        encode(out, bits, 1);
    }
}

static void put_attr(const struct writer *writer, const struct built_event *event)
{
    struct encoder out = writer->out;
    size_t end = out.bytes->count + writer->attr_size;
    encode(out, event->type, 4);
    encode(out, writer->attr_size, 4);
    encode(out, event->config, 8);
    encode(out, event->period, 8);
    encode(out, event->fields, 8);
    encode(out, event->read_format, 8);
    put_flags(out, event->flags | SAMPLE_ID_ALL);
    encode_zeroes(out, 24);
    encode(out, event->branch_type, 8);
    encode(out, event->fields & PERF_SAMPLE_REGS_USER ? event->register_mask : 0, 8);
    encode(out, event->stack_size, 4);
    array_resize(out.bytes, end);
}

static void put_sized_string(struct encoder out, const char *string)
{
    string = string ? string : "";
    encode(out, (strlen(string) / 8 + 1) * 8, 4);
    encode_string(out, string);
}

static void put_event_descriptions(const struct writer *writer)
{
    const struct builder *builder = writer->builder;
    encode(writer->out, builder->events.count, 4);
    encode(writer->out, writer->attr_size, 4);
    for (size_t i = 0; i < builder->events.count; i++) {
        put_attr(writer, &builder->events.items[i]);
        encode(writer->out, 1, 4);
        put_sized_string(writer->out, builder->events.items[i].name);
        encode(writer->out, i + 1, 8);
    }
}

static void put_cpu_count(const struct writer *writer)
{
    for (int copy = 0; copy < 2 && writer->builder->cpu_count; copy++) /* present, and online */
        encode(writer->out, writer->builder->cpu_count, 4);
}

static void put_command_line(const struct writer *writer)
{
    if (!writer->builder->command_line)
        return;
    char *words = copy_string(writer->builder->command_line);
    size_t count_at = writer->out.bytes->count;
    encode(writer->out, 0, 4);
    uint32_t count = 0;
    for (char *rest = words; rest; count++)
        put_sized_string(writer->out, strsep(&rest, "|"));
    encode_at(writer->out, count_at, count, 4);
    free(words);
}

static void put_feature(const struct writer *writer, enum feature feature)
{
    const struct builder *builder = writer->builder;
    if (feature == FEATURE_BUILD_ID)
        text_append(writer->out.bytes, builder->build_ids.items, builder->build_ids.count);
    else if (feature == FEATURE_HOSTNAME)
        put_sized_string(writer->out, "host");
    else if (feature == FEATURE_OS_RELEASE)
        put_sized_string(writer->out, builder->kernel_release);
    else if (feature == FEATURE_ARCH)
        put_sized_string(writer->out, builder->architecture ? builder->architecture : "x86_64");
    else if (feature == FEATURE_CPU_COUNT)
        put_cpu_count(writer);
    else if (feature == FEATURE_COMMAND_LINE)
        put_command_line(writer);
    else if (feature == FEATURE_EVENT_DESCRIPTIONS)
        put_event_descriptions(writer);
    else
        encode(writer->out, writer->is_directory, 8);
}

/* Empties `pending` into records that continue the stream. */
static void put_compressed(const struct writer *writer, ZSTD_CStream *stream, struct text *pending)
{
    for (size_t done = 0; done < pending->count; done += COMPRESSED_PIECE) {
        char packed[RECORD_SIZE_MAX];
        ZSTD_inBuffer in = {pending->items + done, MIN(COMPRESSED_PIECE, pending->count - done), 0};
        ZSTD_outBuffer piece = {packed, sizeof packed, 0};
        cr_assert_eq(ZSTD_compressStream2(stream, &piece, &in, ZSTD_e_flush), 0);
        bool is_padded = writer->compressed_type == TYPE_COMPRESSED2;
        size_t start = encode_record_start(writer->out, writer->compressed_type, 0);
        if (is_padded)
            encode(writer->out, piece.pos, 8);
        text_append(writer->out.bytes, packed, piece.pos);
        encode_zeroes(writer->out, is_padded ? -piece.pos % 8 : 0);
        encode_record_end(writer->out, start);
    }
    pending->count = 0;
}

static void put_records(const struct writer *writer, int64_t cpu)
{
    const struct builder *builder = writer->builder;
    ZSTD_CStream *stream = ZSTD_createCStream();
    struct text pending = {0};
    ARRAY_FOREACH(record, &builder->records) {
        const char *data = builder->bytes.items + record->offset;
        uint32_t type = raw_record_at((const uint8_t *)data, builder->swapped).type;
        if (cpu != ALL_CPUS && (cpu != record->cpu || type == TYPE_FINISHED_ROUND))
            continue;
        bool is_compressed = writer->compressed_type && (type < TYPE_ATTR || type > UINT16_MAX);
        if (!is_compressed)
            put_compressed(writer, stream, &pending);
        text_append(is_compressed ? &pending : writer->out.bytes, data, record->size);
    }
    put_compressed(writer, stream, &pending);
    array_free(&pending);
    ZSTD_freeCStream(stream);
}

static void put_pipe(const struct writer *writer)
{
    struct encoder out = writer->out;
    encode(out, MAGIC, 8);
    encode(out, PIPE_HEADER_SIZE, 8);
    for (size_t i = 0; i < writer->builder->events.count; i++) {
        size_t start = encode_record_start(out, TYPE_ATTR, 0);
        put_attr(writer, &writer->builder->events.items[i]);
        encode(out, i + 1, 8);
        encode_record_end(out, start);
    }
    put_feature(writer, FEATURE_BUILD_ID); /* its entries are records as they are */
    for (size_t i = 1; i < COUNT_OF(features); i++) {
        size_t start = encode_record_start(out, TYPE_FEATURE, 0);
        encode(out, features[i], 8);
        put_feature(writer, features[i]);
        encode_record_end(out, start);
    }
    put_records(writer, ALL_CPUS);
}

/* Points the section at `at` to the bytes from `start` to the present end. */
static void set_section(struct encoder out, size_t at, size_t start)
{
    encode_at(out, at, start, 8);
    encode_at(out, at + 8, out.bytes->count - start, 8);
}

static void put_file(const struct writer *writer, bool is_killed)
{
    struct encoder out = writer->out;
    size_t event_count = writer->builder->events.count;
    encode(out, MAGIC, 8);
    encode(out, FILE_HEADER_SIZE, 8);
    encode(out, writer->attr_size + 16, 8);
    array_resize(out.bytes, FILE_HEADER_SIZE);
    uint64_t bits = 0;
    for (size_t i = 0; i < COUNT_OF(features); i++)
        bits |= 1U << features[i];
    encode_at(out, 72, bits, 8);
    for (size_t i = 0; i < event_count; i++)
        encode(out, i + 1, 8);
    size_t start = out.bytes->count;
    for (size_t i = 0; i < event_count; i++) {
        put_attr(writer, &writer->builder->events.items[i]);
        encode(out, FILE_HEADER_SIZE + 8 * i, 8);
        encode(out, 8, 8);
    }
    set_section(out, 24, start);

    start = out.bytes->count;
    set_section(out, 40, start);
    if (writer->is_directory) {
        encode_record_end(out, encode_record_start(out, 82 /* FINISHED_INIT */, 0));
    } else {
        put_records(writer, ALL_CPUS);
    }
    if (is_killed)
        return;
    set_section(out, 40, start);
    size_t table = out.bytes->count;
    encode_zeroes(out, 16 * COUNT_OF(features));
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        start = out.bytes->count;
        put_feature(writer, features[i]);
        set_section(out, table + 16 * i, start);
    }
}

/* Writes out and empties the bytes, and frees `name`. */
static const char *save(struct text *bytes, char *name)
{
    const char *path = write_scratch_file(name, bytes->items, bytes->count);
    bytes->count = 0;
    free(name);
    return path;
}

static const char *save_directory(const struct writer *writer, const char *name)
{
    mkdir(scratch_path(name), 0700);
    save(writer->out.bytes, format_string("%s/data", name));
    uint32_t last_cpu = 0;
    ARRAY_FOREACH(record, &writer->builder->records)
        last_cpu = MAX(last_cpu, record->cpu);
    for (uint32_t cpu = 0; cpu <= last_cpu; cpu++) {
        put_records(writer, cpu);
        save(writer->out.bytes, format_string("%s/data.%u", name, cpu));
    }
    return scratch_path(name);
}

const char *builder_write(struct builder *builder, const char *name, enum container container)
{
    if (builder->events.count == 0)
        builder_end_round(builder);
    static const uint32_t compressed_types[CONTAINER_COUNT] = {
        [CONTAINER_COMPRESSED] = TYPE_COMPRESSED,
        [CONTAINER_COMPRESSED_PIPE] = TYPE_COMPRESSED2,
        [CONTAINER_COMPRESSED_DIRECTORY] = TYPE_COMPRESSED,
    };
    struct text bytes = {0};
    struct writer writer = {
        .builder = builder,
        .out = {&bytes, builder->swapped},
        .attr_size = builder->attr_size ? builder->attr_size : 128,
        .compressed_type = compressed_types[container],
        .is_directory =
            container == CONTAINER_DIRECTORY || container == CONTAINER_COMPRESSED_DIRECTORY,
    };
    if (container == CONTAINER_PIPE || container == CONTAINER_COMPRESSED_PIPE)
        put_pipe(&writer);
    else
        put_file(&writer, container == CONTAINER_KILLED);
    const char *path =
        writer.is_directory ? save_directory(&writer, name) : save(&bytes, copy_string(name));
    array_free(&bytes);
    return path;
}
