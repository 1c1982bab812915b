/* Reading JIT code and timing its map while the process runs. The test is that process. */
#include "image/host.h"
#include "process/jit.h"
#include "process/jit_capture.h"
#include "process/jit_map_watch.h"
#include "support/support.h"

#include <criterion/criterion.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PAGE = 65536, /* on any CPU */
    FUNCTION_SIZE = 128,
};

static uint8_t *memory; /* a page of code, then one of data */
static uint64_t address;
static struct jit_capture *capture;

static void write_function(size_t offset, uint64_t seed)
{
    for (size_t i = 0; i < FUNCTION_SIZE; i++)
        memory[offset + i] = (uint8_t)next_random(&seed);
}

static void set_up(void)
{
    memory =
        mmap(NULL, 2 * (size_t)PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert_eq(mprotect(memory, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC), 0);
    address = (uintptr_t)memory + FUNCTION_SIZE / 2;
    write_function(0, 1);
    capture = jit_capture_create(getpid());
}

static void tear_down(void)
{
    jit_capture_destroy(capture);
}

TestSuite(jit_capture, .init = set_up, .fini = tear_down);

static struct jit_page *page_now(uint64_t at)
{
    return jit_capture_page(capture, at, host_time());
}

static bool shows_memory(struct jit_page *page, uint64_t at)
{
    struct bytes code = region_from(jit_page_code_at(page, at), at);
    return code.size >= 16 && memcmp(code.data, memory + (at - (uintptr_t)memory), 16) == 0;
}

Test(jit_capture, code_is_read_across_pages_but_data_is_not)
{
    write_function(4096 - FUNCTION_SIZE / 2, 2);
    write_function(PAGE, 3);
    struct jit_page *page = page_now(address);
    cr_assert_not_null(page);
    cr_expect(shows_memory(page, (uintptr_t)memory + 4095));
    cr_expect(shows_memory(page, (uintptr_t)memory + 4096));
    cr_expect_null(page_now(address + PAGE));
    cr_expect_eq(jit_page_code_at(page, address + PAGE).size, 0);
    struct region last = jit_page_code_at(page, (uintptr_t)memory + PAGE - 1);
    cr_expect_eq(last.address + last.size, (uintptr_t)memory + PAGE);
}

Test(jit_capture, a_page_stays_the_same_while_code_is_added_to_it)
{
    struct jit_page *page = page_now(address);
    cr_expect_null(page_now(address + 1024), "nothing is there yet");
    write_function(1024, 2);
    cr_expect_eq(page_now(address + 1024), page);
    cr_expect(shows_memory(page, address + 1024));
}

Test(jit_capture, a_sample_between_two_functions_gets_neither)
{
    int64_t before = host_time();
    struct jit_page *first = page_now(address);
    int64_t between = host_time();
    write_function(0, 2);
    cr_expect_null(page_now(address));
    struct jit_page *second = page_now(address);
    cr_assert(first && second && first != second);
    cr_expect_eq(jit_capture_page(capture, address, before), first);
    cr_expect_null(jit_capture_page(capture, address, between));
    cr_expect(jit_page_was_replaced_at(first, address));
    cr_expect_not(jit_page_was_replaced_at(second, address));
}

Test(jit_capture, a_patched_call_does_not_replace_its_function)
{
    struct jit_page *first = page_now(address);
    int64_t between = host_time();
    memset(memory + FUNCTION_SIZE / 2, 0xff, 4);
    cr_expect(shows_memory(jit_capture_page(capture, address, between), address));
    cr_expect_not(jit_page_was_replaced_at(first, address));
}

Test(jit_capture, the_last_copy_serves_after_the_exit_but_confirms_nothing)
{
    pid_t child = fork();
    if (!child)
        pause();
    jit_capture_destroy(capture);
    capture = jit_capture_create(child);
    struct region code = {memory, FUNCTION_SIZE, (uintptr_t)memory};
    struct jit_page *page = page_now(address);
    bool was_confirmed = jit_capture_confirms(capture, code, host_time());
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    cr_expect(page && was_confirmed);
    cr_expect_eq(page_now(address), page);
    cr_expect_not(jit_capture_confirms(capture, code, host_time()));
}

Test(jit_capture, a_process_that_began_after_the_sample_is_not_read)
{
    cr_expect_null(jit_capture_page(capture, address, 1));
    cr_expect_null(page_now(address));
}

static const char *name_at(struct jit_process *jit, uint64_t at, int64_t time)
{
    const struct jit_code *code = jit_code_at(jit, at, (uint64_t)time);
    return code ? code->name ?: "?" : "";
}

/* Returns once the watch has seen it, and has then found nothing more. */
static int64_t append_to_map(struct map_watch *watch, const char *text)
{
    const char *path = scratch_path("perf-42.map");
    FILE *map = fopen(path, "ae");
    cr_assert(map && fputs(text, map) >= 0 && fclose(map) == 0);
    map_watch_look(watch, path);
    int64_t time = host_time();
    map_watch_look(watch, path);
    return time;
}

static struct jit_process *process_with_map(struct map_watch *watch, struct search_options *options)
{
    static const struct origin live = {0};
    *options = (struct search_options){.symfs = scratch_folder(), .reads_processes = true};
    return jit_process_create(
        options, &live, (struct jit_start){.pid = 42, .clock_is_monotonic = true, .watch = watch});
}

Test(jit_capture, a_reused_address_is_named_by_when_each_line_appeared)
{
    struct map_watch *watch = map_watch_create(scratch_folder());
    struct search_options options;
    struct jit_process *jit = process_with_map(watch, &options);
    int64_t times[40];
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        char *line = format_string("1000 10 f%zu\n", i);
        times[i] = append_to_map(watch, line);
        free(line);
        if (i % 3 == 0)
            name_at(jit, 0x1000, times[i]);
    }
    for (size_t i = 0; i < COUNT_OF(times); i++)
        cr_expect_eq(strtoul(name_at(jit, 0x1008, times[i]) + 1, NULL, 10), i);
    cr_expect_str_eq(name_at(jit, 0x1010, host_time()), "");

    struct map_growth growth;
    int map = map_watch_look(watch, scratch_path("perf-42.map"));
    cr_assert(map_watch_growth(watch, map, 5, &growth));
    cr_expect_str_eq(name_at(jit, 0x1000, growth.by - 1), "?");
    jit_process_destroy(jit);
    map_watch_destroy(watch);
}

Test(jit_capture, lines_that_may_have_waited_in_a_buffer_settle_nothing)
{
    struct map_watch *watch = map_watch_create(scratch_folder());
    struct search_options options;
    struct jit_process *jit = process_with_map(watch, &options);
    int64_t between = append_to_map(watch, "1000 10 old\n2000 10 hal");
    cr_expect_str_eq(name_at(jit, 0x1000, between), "");
    int64_t after = append_to_map(watch, "f\n1000 10 new\n");
    cr_expect_str_eq(name_at(jit, 0x2000, after), "half");
    cr_expect_str_eq(name_at(jit, 0x1000, between), "?");
    jit_process_destroy(jit);
    map_watch_destroy(watch);
}

Test(jit_capture, code_that_was_replaced_unsampled_is_noticed_when_java_makes_its_map,
     .timeout = 30)
{
    static const struct origin live = {0};
    struct search_options options = {.symfs = scratch_folder(), .reads_processes = true};
    struct map_watch *watch = map_watch_create(scratch_folder());
    struct jit_process *jit = jit_process_create(
        &options, &live,
        (struct jit_start){.pid = getpid(), .clock_is_monotonic = true, .watch = watch});
    jit_process_set_runtimes(jit, 1U << RUNTIME_HOTSPOT);
    write_function(1024, 2);
    struct jit_page *page = jit_page_at(jit, address, (uint64_t)host_time(), false);
    cr_assert_eq(jit_page_at(jit, address + 1024, (uint64_t)host_time(), false), page);
    write_function(0, 3);
    cr_expect_not(jit_page_was_replaced_at(page, address));

    char *name = format_string("perf-%d.map", getpid());
    write_scratch_file(name, "1 1 f\n", 6);
    while (!jit_page_was_replaced_at(page, address))
        usleep(1000);
    cr_expect_not(jit_page_was_replaced_at(page, address + 1024));
    free(name);
    jit_process_destroy(jit);
    map_watch_destroy(watch);
}

Test(jit_capture, a_new_map_is_watched_before_anyone_asks, .timeout = 30)
{
    struct map_watch *watch = map_watch_create(scratch_folder());
    write_scratch_file("perf-42.map", "1 1 f\n", 6);
    struct map_growth growth = {0};
    /* inotify counts from 1, and the folder came first. */
    for (size_t i = 0; growth.size != 6; usleep(1000))
        i += map_watch_growth(watch, 2, i, &growth);
    cr_expect_leq(growth.after, growth.by);
    map_watch_destroy(watch);
}
