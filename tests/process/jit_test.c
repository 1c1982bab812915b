#include "base/file_contents.h"
#include "image/host.h"
#include "process/jit.h"
#include "process/jit_foreign_maps.h"
#include "process/jit_ranges.h"
#include "process/module_store.h"
#include "support/jitdump.h"
#include "support/support.h"

#include "base/numbers.h"

#include <criterion/criterion.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

static struct search_options options;
static struct origin test_origin = {.recorded_at = 1};
static struct jit_process *jit, *child;
static struct foreign_maps *foreign_maps;
static uint64_t writer; /* the pid in the loads to come */
static struct text dump;
static struct encoder out = {&dump, false};

static void set_up(void)
{
    foreign_maps = foreign_maps_create();
}

static void tear_down(void)
{
    jit_process_destroy(child);
    jit_process_destroy(jit);
    foreign_maps_destroy(foreign_maps);
    array_free(&dump);
}

TestSuite(jit, .init = set_up, .fini = tear_down);

static void start_process(void)
{
    options.symfs = scratch_folder();
    jit_process_destroy(jit);
    jit = jit_process_create(&options, &test_origin,
                             (struct jit_start){.pid = 42, .foreign_maps = foreign_maps});
}

static void fork_child(uint64_t time)
{
    child = jit_process_create(&options, &test_origin,
                               (struct jit_start){.pid = 43, .time = time, .parent = jit});
}

static void use_map(const char *text)
{
    run_command("mkdir -p tmp");
    write_scratch_file("tmp/perf-42.map", text, strlen(text));
    start_process();
}

static struct jit_claim claim_in(struct jit_process *process, uint64_t address)
{
    return jit_claim_at(&(struct module){.kind = MODULE_ANONYMOUS, .jit = process}, address);
}

static struct jit_claim claim_at(uint64_t address)
{
    return claim_in(jit, address);
}

static const char *mapped_name(uint64_t address)
{
    struct jit_claim claim = claim_at(address);
    return claim.name ?: claim.is_ambiguous ? "?" : "";
}

Test(jit, an_address_that_several_functions_claim_has_none_of_their_names)
{
    use_map("1000 100 old\n1040 10 JS:*new a.js:1\n1000 8 newest\n1080 100 old");
    cr_expect_str_eq(mapped_name(0x1007), "?");
    cr_expect_str_eq(mapped_name(0x1008), "old");
    cr_expect_str_eq(mapped_name(0x104f), "?");
    cr_expect_str_eq(mapped_name(0x10ff), "old");
    cr_expect_str_eq(mapped_name(0x1180), "");
}

Test(jit, an_extent_is_known_where_all_claims_agree_on_it)
{
    use_map("1000 20 f\n1000 20 g\n2000 20 f\n2010 20 f\n3000 20 f\n3000 30 g\n3000 20 f");
    cr_expect(claim_at(0x101f).extent.start == 0x1000 && claim_at(0x101f).extent.size == 0x20);
    cr_expect_eq(claim_at(0x200f).extent.start, 0x2000);
    cr_expect_eq(claim_at(0x2010).extent.size, 0);
    cr_expect_eq(claim_at(0x3000).extent.size, 0);
    cr_expect_eq(claim_at(0x3020).extent.size, 0x30);
}

Test(jit, a_map_may_have_passed_through_hands)
{
    use_map("\xef\xbb\xbf"
            "0x00000000000010A0 0x10 void A.b(int, long)\r\n\r\n"
            "# a note\nSTART SIZE name\n2000 10\n  3000\t10\tlast  \r\n");
    cr_expect_str_eq(mapped_name(0x10a0), "void A.b(int, long)");
    cr_expect_str_eq(mapped_name(0x2000), "");
    cr_expect_str_eq(mapped_name(0x3000), "last");
}

/* Of a recording that was made just now; gives the time on its clock. */
static struct origin present_origin(uint64_t *time)
{
    static struct utsname host;
    cr_assert_eq(uname(&host), 0);
    struct timespec now;
    cr_assert_eq(clock_gettime(CLOCK_MONOTONIC, &now), 0);
    *time = (uint64_t)now.tv_sec * 1000000000;
    return (struct origin){.hostname = host.nodename,
                           .kernel_release = host.release,
                           .recorded_at = host_booted_at() + (int64_t)*time + 1};
}

Test(jit, a_map_older_than_the_process_is_anothers)
{
    uint64_t started;
    struct origin origin = present_origin(&started);
    const char *dates[] = {"now", "1 hour", "1 year ago"};
    const char *names[] = {"f", "f", ""};
    for (size_t i = 0; i < COUNT_OF(dates); i++) {
        run_command("map=/tmp/perf-%d.map; echo 10 10 f >$map; touch -d '%s' $map", getpid(),
                    dates[i]);
        jit_process_destroy(jit);
        jit = jit_process_create(&options, &origin,
                                 (struct jit_start){.pid = getpid(), .time = started});
        cr_expect_str_eq(mapped_name(0x10), names[i], "%s", dates[i]);
    }
    run_command("rm /tmp/perf-%d.map", getpid());
}

Test(jit, a_pipe_on_the_real_time_clock_keeps_a_fresh_map)
{
    struct utsname host;
    cr_assert_eq(uname(&host), 0);
    uint64_t now = (uint64_t)host_date();
    /* Before 5.9, perf did not say how its clock relates to dates. */
    const struct {
        uint64_t reference;
        const char *date, *name;
    } cases[] = {{now, "now", "f"}, {now, "1 hour ago", ""}, {0, "now", "f"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct origin origin = {.hostname = host.nodename,
                                .kernel_release = host.release,
                                .clock_date = cases[i].reference,
                                .clock_time = cases[i].reference};
        run_command("map=/tmp/perf-%d.map; echo 10 10 f >$map; touch -d '%s' $map", getpid(),
                    cases[i].date);
        jit_process_destroy(jit);
        jit =
            jit_process_create(&options, &origin, (struct jit_start){.pid = getpid(), .time = now});
        cr_expect_str_eq(mapped_name(0x10), cases[i].name, "case %zu", i);
    }
    run_command("rm /tmp/perf-%d.map", getpid());
}

Test(jit, the_last_line_holds_in_a_map_that_was_finished_before_the_first_sample)
{
    use_map("10 10 old\n10 10 new");
    uint64_t now;
    struct origin origin = present_origin(&now);
    origin.recorded_at += 3000 * NANOSECONDS_PER_SECOND;
    for (uint64_t delay = 0; delay <= 3000; delay += 3000) {
        jit_process_destroy(jit);
        jit = jit_process_create(
            &options, &origin,
            (struct jit_start){42, .first_sample_time = now + delay * NANOSECONDS_PER_SECOND});
        cr_expect_str_eq(mapped_name(0x10), delay ? "new" : "?");
    }
}

Test(jit, a_childs_map_comes_before_its_parents)
{
    use_map("1000 10 inherited\n2000 10 parents");
    run_command("echo 2000 10 childs >tmp/perf-43.map");
    fork_child(1);
    cr_expect_str_eq(claim_in(child, 0x1000).name, "inherited");
    cr_expect_str_eq(claim_in(child, 0x2000).name, "childs");
    cr_expect_str_eq(mapped_name(0x2000), "parents");
}

Test(jit, a_map_under_a_containers_pid_is_known_by_its_addresses)
{
    const uint64_t region = 0x7f1200000000;
    run_command("mkdir tmp; cd tmp; printf '400000 10 ours\\n7f1200000000 20 f' >perf-1.map;"
                "echo 7f1200000010 10 forked >perf-9.map;"
                "printf '400000 10 theirs\\n7f9900000000 10 g' >perf-2.map");
    start_process();
    cr_expect_str_eq(mapped_name(region), "", "without evidence");
    start_process();
    jit_process_add_region(jit, (struct jit_range){region, 0x1000});
    cr_expect_str_eq(mapped_name(region), "f");
    cr_expect_str_eq(mapped_name(0x400000), "ours");
    cr_expect_str_eq(mapped_name(region + 0x10), "?");

    use_map("10 10 own");
    jit_process_add_region(jit, (struct jit_range){region, 0x1000});
    cr_expect_str_eq(mapped_name(region), "", "a process with a map of its own takes no other");
}

Test(jit, ranges_agree_with_a_linear_search)
{
    enum {
        COUNT = 500,
    };
    struct jit_range ranges[COUNT];
    uint64_t seed = 3;
    for (size_t i = 0; i < COUNT; i++)
        ranges[i] = (struct jit_range){next_random(&seed) % 100000,
                                       next_random(&seed) >> (i % 50 ? 54 + i % 10 : i % 64)};
    struct jit_ranges index = jit_ranges_index(ranges, COUNT);
    size_t wrong = 0;
    for (size_t round = 0; round < 20000; round++) {
        uint64_t address = next_random(&seed) % 110000;
        uint32_t limit = (uint32_t)(next_random(&seed) % (COUNT + 1));
        uint32_t expected = limit;
        while (expected-- && (address < ranges[expected].start ||
                              address - ranges[expected].start >= ranges[expected].size))
            continue;
        uint32_t found;
        wrong += (jit_ranges_find(&index, address, limit, &found) ? found : UINT32_MAX) != expected;
    }
    cr_expect_eq(wrong, 0);
    jit_ranges_free(&index);
}

static void write_load(uint64_t time, uint64_t address, const char *name, const char *code)
{
    jitdump_load(out, writer, time, address, name, code);
}

static void use_dump(uint64_t mapped_at, struct recording_info recording)
{
    write_scratch_file("jit-42.dump", dump.items, dump.count);
    start_process();
    jit_process_add_dump(jit, "/jit-42.dump", mapped_at, &recording);
}

static void add_dump(struct jit_process *process, const char *path)
{
    write_scratch_file(path + 1, dump.items, dump.count);
    jit_process_add_dump(process, path, 1, &(struct recording_info){.clock_is_monotonic = true});
}

static const char *name_in(struct jit_process *process, uint64_t address, uint64_t time)
{
    const struct jit_code *code = jit_code_at(process, address, time);
    return code ? code->name : "";
}

static const char *code_name(uint64_t address, uint64_t time)
{
    return name_in(jit, address, time);
}

static uint32_t line_at(uint64_t address)
{
    const struct jit_code *code = jit_code_at(jit, address, 10);
    const char *file;
    uint32_t line;
    return jit_code_line(code, address - code->address, &file, &line) ? line : 0;
}

Test(jit, only_a_dumps_own_name_announces_it)
{
    cr_expect(jit_is_dump_path("/a b/jit-12.dump"));
    cr_expect_not(jit_is_dump_path("/jit-12.dump/lib.so"));
    cr_expect_not(jit_is_dump_path("/jit-core.dump"));
}

Test(jit, code_is_replaced_and_moved_by_time)
{
    for (int swapped = 0; swapped < 2; swapped++) {
        out.swapped = swapped;
        jitdump_header(out, 1, 0);
        write_load(20, 0x1002, "second", "22222");
        write_load(10, 0x1000, "first", "11111");
        jitdump_move(out, 30, 0x1002, 0x2000);
        use_dump(5, (struct recording_info){.clock_is_monotonic = true});
        cr_expect_str_eq(code_name(0x1003, 9), "");
        cr_expect_str_eq(code_name(0x1003, 19), "first");
        cr_expect_str_eq(code_name(0x1003, 20), "second");
        cr_expect_str_eq(code_name(0x1003, 30), "");
        cr_expect_str_eq(code_name(0x2004, 29), "");
        cr_expect_str_eq(code_name(0x2004, 30), "second");
        cr_expect_str_eq(code_name(0x2005, 30), "");
        cr_expect_arr_eq(jit_code_at(jit, 0x2000, 30)->instructions.data, "22222", 5);
    }
}

Test(jit, lines_and_unwind_data_belong_to_the_next_load)
{
    jitdump_header(out, 1, 0);
    size_t start = jitdump_start(out, JITDUMP_LINES, 10, (uint64_t[]){0x1000, 2}, 2);
    jitdump_line(out, 0x1001, 7, "a.js");
    jitdump_line(out, 0x1003, 9, "\xff");
    jitdump_end(out, start);
    start = jitdump_start(out, JITDUMP_UNWINDING, 10, (uint64_t[]){11, 6, 0}, 3);
    encode_string(out, "frameheader");
    jitdump_end(out, start);
    write_load(10, 0x1000, "described", "11111");
    write_load(10, 0x3000, "bare", "22222");
    jitdump_move(out, 20, 0x1000, 0x2000);
    use_dump(0, (struct recording_info){0});

    const struct jit_code *code = jit_code_at(jit, 0x2000, 20);
    cr_assert(code && code->eh_frame.size == 5 && code->eh_frame.address == 8);
    cr_expect_arr_eq(code->eh_frame.data, "frame", 5);
    const char *file;
    uint32_t line;
    cr_expect_not(jit_code_line(code, 0, &file, &line));
    cr_expect(jit_code_line(code, 2, &file, &line) && line == 7);
    cr_expect(jit_code_line(code, 4, &file, &line) && line == 9 && strcmp(file, "a.js") == 0);
    code = jit_code_at(jit, 0x3000, 20);
    cr_expect(!code->eh_frame.size && !jit_code_line(code, 4, &file, &line));
}

Test(jit, v8s_lines_are_shifted_back_and_dropped_when_garbled)
{
    jitdump_header(out, 1, 0);
    encode_at(out, 16, 0xdeadbeef, 4);
    for (uint64_t address = 0x1000; address <= 0x2000; address += 0x1000) {
        size_t start = jitdump_start(out, JITDUMP_LINES, 10, (uint64_t[]){address, 1}, 2);
        jitdump_line(out, address + 0x40, 7, "a.js");
        encode_zeroes(out, address == 0x1000 ? 3 : 20);
        jitdump_end(out, start);
        write_load(10, address, "f", "11111");
    }
    use_dump(0, (struct recording_info){0});
    const char *file;
    uint32_t line;
    cr_expect(jit_code_line(jit_code_at(jit, 0x1000, 10), 0, &file, &line) && line == 7);
    cr_expect_not(jit_code_line(jit_code_at(jit, 0x2000, 10), 0, &file, &line));
}

Test(jit, other_clocks_are_converted)
{
    jitdump_header(out, 5000, 0);
    write_load(5010, 0x1000, "first", "1");
    write_load(5020, 0x1000, "second", "2");
    use_dump(100, (struct recording_info){0});
    cr_expect_str_eq(code_name(0x1000, 119), "first");
    cr_expect_str_eq(code_name(0x1000, 120), "second");

    encode_at(out, 32, 1, 8);
    use_dump(100, (struct recording_info){.time_conversion = {.shift = 1, 3, 7}});
    cr_expect_str_eq(code_name(0x1000, 7536), "first");
    cr_expect_str_eq(code_name(0x1000, 7537), "second");
}

Test(jit, a_dump_that_is_cut_keeps_its_whole_records)
{
    jitdump_header(out, 1, 0);
    write_load(10, 0x1000, "first", "1");
    size_t first_end = dump.count;
    write_load(10, 0x2000, "second", "2");
    while (dump.count--) {
        use_dump(0, (struct recording_info){0});
        jit_process_set_runtimes(jit, runtime_of_file("python3.13"));
        cr_assert_str_eq(code_name(0x1000, 10), dump.count >= first_end ? "first" : "");
        cr_assert_str_eq(code_name(0x2000, 10), "");
    }
}

Test(jit, a_dump_that_is_missing_empty_or_torn_is_reported)
{
    jitdump_header(out, 1, 0);
    write_load(10, 0x1000, "first", "1");
    const size_t sizes[] = {dump.count, dump.count - 1, 0};
    const char *problems[] = {NULL, "/jit-42.dump ends early at byte 40", "is empty"};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        dump.count = sizes[i];
        use_dump(0, (struct recording_info){0});
        code_name(0x1000, 10);
        const char *problem = jit_process_problem(jit);
        cr_expect(problems[i] ? contains(problem, problems[i]) : !problem, "%zu", i);
    }
    start_process();
    jit_process_add_dump(jit, "/gone/jit-4194305.dump", 0, &(struct recording_info){0});
    code_name(0x1000, 10);
    assert_contains(jit_process_problem(jit), "/gone/jit-4194305.dump was not found");
}

Test(jit, the_latest_load_of_several_dumps_holds)
{
    start_process();
    jitdump_header(out, 1, 0);
    write_load(10, 0x1000, "first", "1");
    write_load(30, 0x1000, "third", "3");
    add_dump(jit, "/jit-1.dump");
    jitdump_header(out, 1, 0);
    write_load(20, 0x1000, "second", "2");
    add_dump(jit, "/jit-2.dump");
    cr_expect_str_eq(code_name(0x1000, 19), "first");
    cr_expect_str_eq(code_name(0x1000, 29), "second");
    cr_expect_str_eq(code_name(0x1000, 30), "third");
}

Test(jit, a_child_has_its_own_code_and_what_its_parent_had_at_the_fork)
{
    start_process();
    jitdump_header(out, 1, 0);
    write_load(10, 0x1000, "inherited", "1");
    write_load(10, 0x2000, "moves", "1");
    write_load(30, 0x1000, "replaced", "2");
    jitdump_move(out, 30, 0x2000, 0x5000);
    write_load(30, 0x3000, "parents", "3");
    write_load(30, 0x4000, "shared", "4");
    add_dump(jit, "/jit-42.dump");
    fork_child(20);
    jitdump_header(out, 1, 0);
    write_load(25, 0x3000, "childs", "5");
    add_dump(child, "/jit-43.dump");
    cr_expect_str_eq(name_in(child, 0x1000, 40), "inherited");
    cr_expect_str_eq(name_in(child, 0x2000, 40), "moves");
    cr_expect_str_eq(name_in(child, 0x3000, 40), "childs");
    cr_expect_str_eq(name_in(child, 0x4000, 40), "shared");
    cr_expect_str_eq(code_name(0x3000, 40), "parents");
}

Test(jit, relatives_that_write_one_dump_are_told_apart_by_pid)
{
    start_process();
    jitdump_header(out, 1, 0);
    const char *names[] = {"parents", "childs", "siblings"};
    for (writer = 42; writer <= 44; writer++)
        write_load(writer, 0x1000, names[writer - 42], "1");
    add_dump(jit, "/jit-42.dump");
    fork_child(20);
    cr_expect_str_eq(code_name(0x1000, 50), "parents");
    cr_expect_str_eq(name_in(child, 0x1000, 50), "childs");
}

Test(jit, a_load_of_zeros_is_code_without_bytes_that_keeps_its_name_and_extent)
{
    jitdump_header(out, 1, 0);
    write_load(10, 0x1000, "blank", "1234");
    encode_at(out, dump.count - 4, 0, 4);
    use_dump(0, (struct recording_info){0});
    struct module_store *modules = module_store_create(&options);
    const struct module *load = module_for_jit_code(
        modules, &(struct module){.kind = MODULE_ANONYMOUS, .path = "", .jit = jit},
        jit_code_at(jit, 0x1000, 10), NULL);
    cr_expect_eq(load->kind, MODULE_ANONYMOUS);
    struct jit_claim claim = jit_claim_at(load, 0x1003);
    cr_expect_str_eq(claim.name, "blank");
    cr_expect(claim.extent.start == 0x1000 && claim.extent.size == 4);
    module_store_destroy(modules);
}

Test(jit, lines_may_all_be_shifted_and_all_come_before_the_loads)
{
    for (uint64_t shift = 0; shift <= 64; shift += 64) {
        jitdump_header(out, 1, 0);
        for (uint32_t page = 1; page <= 2; page++) {
            uint64_t address = (uint64_t)page << 12;
            size_t start = jitdump_start(out, JITDUMP_LINES, 10, (uint64_t[]){address, 2}, 2);
            jitdump_line(out, address + shift, 10 * page, "a.c");
            jitdump_line(out, address + shift + 2, 10 * page + 1, "a.c");
            jitdump_end(out, start);
        }
        write_load(10, 0x1000, "f", "111");
        write_load(10, 0x2000, "g", "222");
        use_dump(0, (struct recording_info){0});
        cr_expect_eq(line_at(0x1001), 10);
        cr_expect_eq(line_at(0x1002), 11);
        cr_expect_eq(line_at(0x2000), 20);
    }
}

Test(jit, unwind_data_that_says_where_it_lies_serves_all_the_loads_after_it)
{
    jitdump_header(out, 1, 0);
    size_t start = jitdump_start(out, JITDUMP_UNWINDING, 10, (uint64_t[]){17, 12, 0}, 3);
    encode(out, 0xffff0c01, 4);
    encode(out, 0x9000, 8);
    text_append_string(&dump, "frame");
    jitdump_end(out, start);
    write_load(10, 0x1000, "f", "1");
    write_load(10, 0x2000, "g", "2");
    use_dump(0, (struct recording_info){0});
    for (uint64_t address = 0x1000; address <= 0x2000; address += 0x1000) {
        struct region frames = jit_code_at(jit, address, 10)->eh_frame;
        cr_assert(frames.size == 5 && frames.address == 0x9000 - address);
        cr_expect_arr_eq(frames.data, "frame", 5);
    }
}

Test(jit, under_a_live_pipe_a_dump_is_read_on_as_it_grows)
{
    test_origin.recorded_at = 0;
    use_dump(0, (struct recording_info){0});
    jit_process_set_runtimes(jit, runtime_of_file("python3.13"));
    cr_expect_str_eq(code_name(0x1000, 1), "");
    assert_contains(jit_process_problem(jit), "record to a file");
    jitdump_header(out, 1, 0);
    for (uint64_t time = 10; time < 200; time += 2) {
        char *name = format_string("f%d", (int)time);
        write_load(time, time << 16, name, "1");
        write_load(time, 0x1000, name, "1");
        write_scratch_file("jit-42.dump", dump.items, dump.count - 1);
        cr_assert_str_eq(code_name(time << 16, time), name);
        write_scratch_file("jit-42.dump", dump.items, dump.count);
        cr_assert_str_eq(code_name(0x1000, time + 1), name);
        cr_assert_str_eq(code_name(0x1000, 10), "f10");
        free(name);
    }
}

Test(jit, under_a_live_pipe_a_map_may_come_late_and_grow, .timeout = 30)
{
    test_origin.recorded_at = 0;
    start_process();
    for (unsigned address = 1; address <= 2; address++) {
        cr_expect_str_eq(mapped_name(address), "");
        run_command("echo %u 1 f >>perf-42.map", address);
        /* It pauses between readings. */
        while (!mapped_name(address)[0])
            usleep(1000);
        cr_expect_str_eq(mapped_name(1), "f");
    }
}

Test(jit, past_the_end_of_a_torn_dump_only_code_that_is_never_replaced_has_a_name)
{
    jitdump_header(out, 1, 0);
    write_load(10, 0x1000, "first", "1");
    write_load(20, 0x1000, "second", "2");
    write_load(30, 0x2000, "third", "3");
    write_load(40, 0x2000, "lost", "4");
    dump.count--;
    use_dump(0, (struct recording_info){0});
    cr_expect_str_eq(code_name(0x1000, 29), "second");
    cr_expect_str_eq(code_name(0x1000, 50), "");
    cr_expect_str_eq(code_name(0x2000, 50), "");
    jit_process_set_runtimes(jit, runtime_of_file("python3.13"));
    cr_expect_str_eq(code_name(0x2000, 50), "third");
}
