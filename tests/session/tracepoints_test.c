#include "cli/scene.h"
#include "support/traced.h"

#define IO_FIELDS                                                                                  \
    FIELD("unsigned long count", 8, 8, 0)                                                          \
    FIELD("long ret", 16, 8, 1) FIELD("char note[8]", 24, 8, 0)

static void add_call(struct builder *builder, uint32_t event, uint64_t count, int64_t result)
{
    struct built_sample sample = {builder->records.count, 7, 7, event, .ip = 0x1000};
    traced_sample(builder, sample, (uint64_t[4]){count, (uint64_t)result, 0x0a0a0a0a0a0a0a0a});
}

static void write_one_call(const char *print, uint64_t count, bool swapped,
                           enum container container)
{
    struct builder builder = {.swapped = swapped};
    traced_events(&builder, &(struct traced_format){"io", "write", IO_FIELDS, print}, 1);
    add_call(&builder, 0, count, -11);
    builder_write(&builder, "perf.data", container);
    builder_free(&builder);
}

Test(tracepoints, script_prints_fields_by_their_format_from_any_container)
{
    for (enum container container = 0; container <= CONTAINER_COMPRESSED_PIPE; container++) {
        write_one_call("\"count=0x%lx ret=%ld %s\", REC->count, REC->ret, "
                       "__print_symbolic(REC->count, { 255, \"full\" })",
                       255, container % 2, container);
        assert_contains(expect_status(0, "--format script").out,
                        " io:write: count=0xff ret=-11 full\n");
        assert_contains(expect_status(0, "--format script --stitch - <perf.data").out,
                        " io:write: count=0xff ret=-11 full\n");
    }
}

Test(tracepoints, text_in_a_field_stays_on_its_line)
{
    write_one_call("\"%s.\", REC->note", 1, false, CONTAINER_FILE);
    assert_contains(expect_status(0, "--format script").out, " io:write: \\x0a\\x0a\\x0a");
}

Test(tracepoints, a_format_that_is_unsafe_to_evaluate_gives_the_plain_fields)
{
    write_one_call("\"%ld\", REC->ret / REC->count", 0, false, CONTAINER_FILE);
    assert_contains(expect_status(0, "--format script").out, " io:write: count=0");
    const char *const far_reads[] = {"\"%s\", __print_hex(REC->note, REC->count)",
                                     "\"%d\", REC->note[REC->count]", "\"%d\", nonsense(",
                                     "\"%s\", __print_symbolic(REC->count, { 1 % 0, \"x\" })"};
    for (size_t i = 0; i < COUNT_OF(far_reads); i++) {
        write_one_call(far_reads[i], 2000000000, false, CONTAINER_FILE);
        assert_contains(expect_status(0, "--format script").out, " io:write: count=0x77359400 ");
    }
}
