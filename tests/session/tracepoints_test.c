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

static void write_calls(void)
{
    const struct traced_format formats[] = {{"io", "write", IO_FIELDS, "\"\""},
                                            {"io", "read", IO_FIELDS, "\"\""},
                                            {"vm", "fault", FIELD("int order", 8, 4, 1), "\"\""}};
    struct builder builder = {0};
    builder_event(&builder, (struct built_event){"cpu-clock", PERF_TYPE_SOFTWARE,
                                                 .fields = BUILT_CHAIN_FIELDS});
    traced_events(&builder, formats, COUNT_OF(formats));
    builder_comm(&builder, 1, (struct comm_record){7, 7, "app", false});
    add_call(&builder, 1, UINT64_C(5) << 32, 40);
    add_call(&builder, 1, 16, -11);
    add_call(&builder, 2, 7, 2);
    add_call(&builder, 3, 0, 0);
    builder_write(&builder, "perf.data", CONTAINER_FILE);
    builder_free(&builder);
}

Test(tracepoints, a_field_is_the_weight_and_a_negative_one_weighs_nothing)
{
    write_calls();
    assert_prints("-q --weight field:count", "app;[unknown] 21474836496\n");
    assert_prints("-q --weight field:ret", "app;[unknown] 40\n");
    assert_prints("-q --weight field:ret --event 'io:*'",
                  "app;io:read;[unknown] 2\napp;io:write;[unknown] 40\n");
}

Test(tracepoints, an_unknown_field_lists_those_that_are_numbers)
{
    write_calls();
    assert_contains(expect_status(2, "--weight field:note").err,
                    "perf.data: io:write has no numeric field called 'note'; its numeric fields "
                    "are: count, ret\n");
    assert_contains(
        expect_status(2, "--weight field:count --event write,fault").err,
        "vm:fault has no numeric field called 'count'; its numeric fields are: order\n");
    assert_contains(expect_status(2, "--weight field:count --event cpu-clock").err,
                    "cpu-clock has no fields");
}

Test(tracepoints, a_profile_weighed_by_a_field_is_not_added_to_one_of_counts)
{
    write_calls();
    expect_status(0, "--weight field:ret --format pprof -o bytes");
    assert_prints("-q --weight field:ret --event io:write bytes perf.data", "app;[unknown] 80\n");
    assert_contains(expect_status(2, "--event io:write bytes perf.data").err,
                    "cannot be added to io:write/field=ret/");
}

Test(tracepoints, lists_and_patterns_add_like_events_under_their_names)
{
    write_calls();
    const char *both = "app;io:read;[unknown] 1\napp;io:write;[unknown] 2\n";
    assert_prints("-q --event 'io:*'", both);
    assert_prints("-q --event io:write,read", both);
    assert_prints("-q --event 'w*' --event io:read", both);
    assert_prints("-q --event 'vm:*'", "app;vm:fault;[unknown] 1\n");
    assert_contains(expect_status(2, "--event 'io:*,net:*'").err, "has no event 'net:*'");
    assert_contains(expect_status(2, "--event '*'").err,
                    "cpu-clock and io:write count in different units");
    assert_contains(expect_status(2, "--event read,wall").err, "cannot be part of a list");
    assert_lacks(expect_status(0, "--event cpu-clock,fault --format script").out, "io:");
}
