/* Times are in microseconds. A stack is one of the functions of subject.S, under _start. */
#include "cli/scene.h"
#include "perfdata/format.h"
#include "support/traced.h"

enum {
    MICROSECOND = 1000,
    PERIOD = 100,
    CLOCK = 0,
    SWITCH = 1,
    /* Bits of the attr. */
    INHERITS = 1 << 1,
    EXCLUDES_KERNEL = 1 << 5,
    RECORDS_SWITCHES = 1 << 26,
    EVERYONE = -1,
};

#define WALL "-q --event wall"

static struct builder scene;

static void watch(int32_t tid)
{
    builder_begin(&scene, TYPE_THREAD_MAP, 0);
    builder_put(&scene, 1, 8);
    builder_put(&scene, (uint64_t)(int64_t)tid, 8);
    builder_put_string(&scene, "fifteen letters");
    builder_end(&scene);
}

static void list_thread(int32_t tid, const char *name)
{
    builder_comm(&scene, 0, (struct comm_record){SCENE_PID, tid, name, false});
}

/* Thread 7 is there when the recording starts, at time 0. */
static void begin(uint64_t flags, int32_t watched)
{
    scene = scene_begin();
    scene.events.items[CLOCK].flags = flags;
    scene.events.items[SWITCH].name = "context-switches";
    scene.events.items[SWITCH].config = PERF_COUNT_SW_CONTEXT_SWITCHES;
    watch(watched);
    list_thread(SCENE_PID, "app");
}

/* scene_begin() writes its first record at 1 ns. */
static uint64_t at(uint64_t time)
{
    return 1 + time * MICROSECOND;
}

static struct built_sample sample_in(uint64_t pc, uint32_t event, int32_t tid, uint64_t time)
{
    static const uint64_t stack[] = {IN_START, 0};
    bool is_first = pc == IN_START;
    return (struct built_sample){
        .time = at(time),
        .pid = SCENE_PID,
        .tid = tid,
        .event = event,
        .ip = pc,
        .period = event == CLOCK ? PERIOD * MICROSECOND : 1,
        .abi = SAMPLE_ABI_64,
        .registers = {[BUILT_X86_IP] = pc, [BUILT_X86_SP] = 0x7ffc00001000},
        .stack = {(const uint8_t *)(stack + is_first), 8},
    };
}

static void tick(int32_t tid, uint64_t time, uint64_t pc)
{
    builder_sample(&scene, sample_in(pc, CLOCK, tid, time));
}

static void put_switch(int32_t tid, uint64_t time, uint16_t misc, bool is_cpu_wide)
{
    builder_begin(&scene, is_cpu_wide ? PERF_RECORD_SWITCH_CPU_WIDE : PERF_RECORD_SWITCH, misc);
    if (is_cpu_wide)
        builder_put(&scene, 0, 8);
    size_t pid_at = scene.bytes.count;
    builder_put_trailer(&scene, tid, at(time));
    memcpy(scene.bytes.items + pid_at, &(int32_t){SCENE_PID}, 4);
    builder_end(&scene);
}

/* With a `pc` of 0, it leaves no sample. Even tids get the CPU-wide kind of record. */
static void leave(int32_t tid, uint64_t time, uint64_t pc, bool is_preempted)
{
    if (pc)
        builder_sample(&scene, sample_in(pc, SWITCH, tid, time));
    put_switch(tid, time,
               PERF_RECORD_MISC_SWITCH_OUT |
                   (is_preempted ? PERF_RECORD_MISC_SWITCH_OUT_PREEMPT : 0),
               tid % 2 == 0);
}

static void arrive(int32_t tid, uint64_t time)
{
    put_switch(tid, time, 0, tid % 2 == 0);
}

static void start_thread(int32_t tid, uint64_t time)
{
    builder_fork(&scene, at(time),
                 (struct task_record){SCENE_PID, tid, SCENE_PID, SCENE_PID, false});
}

static void exit_thread(int32_t tid, uint64_t time)
{
    builder_exit(&scene, at(time),
                 (struct task_record){SCENE_PID, tid, SCENE_PID, SCENE_PID, false});
}

static void lose_records(uint64_t time)
{
    builder_begin(&scene, PERF_RECORD_LOST, 0);
    builder_put(&scene, 1, 8);
    builder_put(&scene, 3, 8);
    builder_put_trailer(&scene, SCENE_PID, at(time));
    builder_end(&scene);
}

static void write_a_sleep_and_a_preemption(void)
{
    begin(RECORDS_SWITCHES, SCENE_PID);
    tick(7, 100, IN_START);
    leave(7, 130, IN_LEAF, false);
    arrive(7, 5130);
    tick(7, 5210, IN_START);
    leave(7, 5220, IN_START, true);
    arrive(7, 5620);
    exit_thread(7, 5640);
    scene_end(&scene);
}

Test(timeline, a_wait_goes_to_the_stack_that_left_and_all_adds_up_to_the_lifetime)
{
    write_a_sleep_and_a_preemption();
    assert_prints(WALL, "app;[no-sample];[running] 30000\n"
                        "app;_start 210000\n"
                        "app;_start;[preempted] 400000\n"
                        "app;_start;leaf;[blocked] 5000000\n");
    assert_prints("-q --event off-cpu", "app;_start;[preempted] 400000\n"
                                        "app;_start;leaf;[blocked] 5000000\n");
}

Test(timeline, every_format_has_the_same_time)
{
    write_a_sleep_and_a_preemption();
    const char *folded = expect_status(0, WALL).out;
    assert_prints(WALL " --stitch", folded);
    assert_prints(WALL " --format script | awk -f " SOURCE_ROOT
                       "/tests/cli/collapse.awk | LC_ALL=C sort",
                  folded);
    assert_contains(expect_status(0, WALL " --format script").out,
                    " 0.005130:    5000000 wall: \n");
    expect_status(0, "--format perf -o small");
    assert_prints(WALL " small", folded);
    expect_status(0, WALL " --format pprof -o saved");
    assert_prints(WALL " saved", folded);
}

Test(timeline, intervals_are_clipped_to_ranges_even_if_these_overlap)
{
    write_a_sleep_and_a_preemption();
    assert_prints(WALL " --time 0.001,0.003", "app;_start;leaf;[blocked] 2000000\n");
    assert_prints(WALL " --time '0.002,0.004 0.001,0.003 0.0053,0.0054'",
                  "app;_start;[preempted] 100000\napp;_start;leaf;[blocked] 3000000\n");
    assert_prints(WALL " --time 25%-50%", "app;_start;leaf;[blocked] 1280000\n");
}

Test(timeline, the_summary_offers_the_events_and_says_how_much_has_no_sample)
{
    write_a_sleep_and_a_preemption();
    assert_contains(expect_status(0, "").err, "with --event wall or --event off-cpu\n");
    assert_contains(expect_status(0, "--event wall").err,
                    "perf.data: 4 samples of wall, 100.0% complete\n"
                    "  0.006 s over all threads, of which 0.5% is under [no-sample]\n");
    const char *json = expect_status(0, "stats --json --event wall").out;
    assert_contains(json, "\"allows_wall\": true");
    assert_contains(json, "\"unsampled_weight\": 30000");
}

Test(timeline, a_recording_that_cannot_show_waits_is_refused_with_the_command_that_can)
{
    begin(0, SCENE_PID);
    scene.command_line = "perf|record|-F|99|-g|./app";
    scene.events.items[SWITCH].config = PERF_COUNT_SW_PAGE_FAULTS;
    tick(7, 100, IN_START);
    scene_end(&scene);
    assert_lacks(expect_status(0, "").err, "off-cpu");
    assert_contains(expect_status(2, WALL).err,
                    "record again with: perf record -F 99 -g -e cpu-clock -e "
                    "context-switches/period=1/ --switch-events -- ./app\n");

    begin(RECORDS_SWITCHES, EVERYONE);
    scene.command_line = "perf|record|-C|0|--switch-events";
    scene.cpu_count = 2;
    tick(7, 100, IN_START);
    scene_end(&scene);
    const char *message = expect_status(2, WALL).err;
    assert_contains(message, "does not cover every CPU");
    assert_contains(message, "perf record -a ");
}

Test(timeline, time_without_a_sample_at_its_start_is_given_to_no_stack)
{
    begin(RECORDS_SWITCHES | INHERITS, EVERYONE);
    list_thread(8, "woken");
    list_thread(9, "asleep");
    start_thread(10, 10);
    arrive(10, 30);
    exit_thread(10, 35);
    leave(7, 40, 0, false);
    arrive(8, 500);
    exit_thread(8, 507);
    arrive(7, 1040);
    scene_end(&scene);
    assert_prints(WALL, "app;[no-sample];[blocked] 1000000\n"
                        "app;[no-sample];[preempted] 20000\n"
                        "app;[no-sample];[running] 45000\n"
                        "asleep;[no-sample];[off-cpu] 1040000\n"
                        "woken;[no-sample];[off-cpu] 500000\n"
                        "woken;[no-sample];[running] 7000\n");
}

Test(timeline, threads_that_perf_did_not_watch_the_idle_task_and_the_dead_do_not_wait)
{
    begin(RECORDS_SWITCHES, SCENE_PID);
    list_thread(9, "unwatched");
    start_thread(10, 10);
    leave(0, 20, IN_START, true);
    tick(0, 25, IN_START);
    tick(7, 100, IN_START);
    exit_thread(7, 100);
    leave(7, 110, 0, false);
    arrive(0, 9000);
    scene_end(&scene);
    assert_prints(WALL, "app;_start 100000\n");
}

Test(timeline, a_wait_in_which_records_were_lost_may_have_been_several)
{
    begin(RECORDS_SWITCHES, SCENE_PID);
    leave(7, 0, IN_LEAF, false);
    lose_records(500);
    arrive(7, 1000);
    leave(7, 1000, IN_LEAF, false);
    arrive(7, 1200);
    arrive(7, 1230);
    scene_end(&scene);
    assert_prints(WALL,
                  "app;[no-sample];[lost-records] 1030000\napp;_start;leaf;[blocked] 200000\n");
}

Test(timeline, losses_among_switches_call_for_smaller_dumps_and_not_for_a_lower_rate)
{
    begin(RECORDS_SWITCHES, SCENE_PID);
    scene.command_line = "perf|record|--call-graph|dwarf|./app";
    scene.events.items[SWITCH].stack_size = 8192;
    leave(7, 10, IN_LEAF, false);
    arrive(7, 20);
    lose_records(30);
    scene_end(&scene);
    const char *summary = expect_status(0, "--event wall").err;
    assert_contains(summary, "Each switch costs a stack dump");
    assert_contains(summary, "--call-graph dwarf,2048 ");
}

Test(timeline, cycles_get_their_time_from_the_switch_records)
{
    begin(RECORDS_SWITCHES, SCENE_PID);
    scene.events.items[CLOCK].name = "cycles";
    scene.events.items[CLOCK].type = PERF_TYPE_HARDWARE;
    tick(7, 300, IN_START);
    leave(7, 350, IN_START, false);
    arrive(7, 1350);
    tick(7, 2000, IN_LEAF);
    scene_end(&scene);
    assert_prints(WALL,
                  "app;_start 300000\napp;_start;[blocked] 1000000\napp;_start;leaf 700000\n");
}

Test(timeline, a_clock_that_misses_the_kernel_does_not_claim_its_time)
{
    begin(RECORDS_SWITCHES | EXCLUDES_KERNEL, SCENE_PID);
    scene.events.items[SWITCH].config = PERF_COUNT_SW_PAGE_FAULTS;
    tick(7, 100, IN_START);
    tick(7, 3100, IN_LEAF);
    scene_end(&scene);
    assert_prints(WALL, "app;[no-sample];[running] 2900000\n"
                        "app;_start 100000\napp;_start;leaf 100000\n");
    assert_contains(expect_status(0, "--event wall").err, "-e context-switches/period=1/");
}

Test(timeline, perfs_own_off_cpu_event_is_the_same_event)
{
    begin(0, SCENE_PID);
    scene.events.items[SWITCH].name = "offcpu-time";
    scene.events.items[SWITCH].config = PERF_COUNT_SW_BPF_OUTPUT;
    tick(7, 100, IN_START);
    struct built_sample wait = sample_in(IN_LEAF, SWITCH, 7, 900);
    wait.period = 777;
    builder_sample(&scene, wait);
    scene_end(&scene);
    assert_prints("-q --event off-cpu", "app;_start;leaf;[blocked] 777\n");
    assert_prints(WALL, "app;_start 100000\napp;_start;leaf;[blocked] 777\n");
}

/* The ids in the fields are those of the samples plus `shift`, as in a pid namespace. */
static void write_tracepoints(int32_t watched, uint64_t shift, bool misses_idle)
{
    enum {
        TRACEPOINT = 2,
        SLEEPS = 1,
        IS_PREEMPTED = 0x100
    };
    static const struct {
        uint64_t time, previous, next, state;
    } switches[] = {{5, 7, 0, SLEEPS},          {10, 8, 0, SLEEPS},   {1000, 0, 7, 0},
                    {1050, 7, 8, IS_PREEMPTED}, {1060, 8, 7, SLEEPS}, {1100, 7, 0, SLEEPS}};
    begin(0, watched);
    scene.events.items[SWITCH].config = PERF_COUNT_SW_PAGE_FAULTS;
    list_thread(8, "other");
    traced_events(&scene,
                  &(struct traced_format){"sched", "sched_switch",
                                          FIELD("pid_t prev_pid", 8, 4, 1)
                                              FIELD("pid_t next_pid", 16, 4, 1)
                                                  FIELD("long prev_state", 24, 8, 1),
                                          "\"\""},
                  1);
    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        uint64_t previous = switches[i].previous;
        uint64_t next = switches[i].next;
        if (misses_idle && !previous)
            continue;
        traced_sample(&scene, sample_in(IN_LEAF, TRACEPOINT, (int32_t)previous, switches[i].time),
                      (uint64_t[4]){previous ? previous + shift : 0, next ? next + shift : 0,
                                    switches[i].state});
    }
    scene_end(&scene);
}

Test(timeline, the_tracepoint_alone_serves_only_if_it_saw_every_thread)
{
    for (uint64_t shift = 0; shift <= 1000; shift += 1000) {
        write_tracepoints(EVERYONE, shift, false);
        assert_prints("-q --event off-cpu --tid 7",
                      "app;leaf;[blocked] 995000\napp;leaf;[preempted] 10000\n");
    }
    write_tracepoints(SCENE_PID, 0, false);
    assert_contains(expect_status(2, "--event off-cpu").err, "--switch-events");
}

Test(timeline, an_arrival_that_the_tracepoint_missed_costs_only_the_time_in_doubt)
{
    write_tracepoints(EVERYONE, 0, true);
    assert_prints(WALL " --tid 7", "app;[no-sample];[lost-records] 1040000\n"
                                   "app;[no-sample];[running] 45000\n"
                                   "app;leaf;[blocked] 5000\napp;leaf;[preempted] 10000\n");
}

Test(timeline, waits_that_span_batches_keep_their_stacks_in_every_container_and_for_any_jobs)
{
    enum {
        THREADS = 600,
        FIRST = 100,
        ROUNDS = 4
    };
    begin(RECORDS_SWITCHES | INHERITS, SCENE_PID);
    uint64_t seed = 1;
    uint64_t time = 0;
    uint64_t left_at[THREADS];
    uint64_t waited = 0;
    for (int round = 0; round <= ROUNDS; round++) {
        for (int32_t i = 0; i < THREADS; i++) {
            time += next_random(&seed) % 50;
            if (round == 0)
                start_thread(FIRST + i, time);
            arrive(FIRST + i, time);
            waited += round ? time - left_at[i] : 0;
            left_at[i] = time;
            if (round < ROUNDS)
                leave(FIRST + i, time, IN_LEAF, false);
            else
                exit_thread(FIRST + i, time);
            builder_end_round(&scene);
        }
    }
    exit_thread(7, time);
    char *expected = format_string("app;_start;leaf;[blocked] %ju000\n", (uintmax_t)waited);
    for (enum container container = 0; container <= CONTAINER_COMPRESSED_PIPE; container++) {
        builder_write(&scene, "perf.data", container);
        assert_prints("-q -j1 --event off-cpu", expected);
        assert_prints("-q -j5 --event off-cpu", expected);
    }
    free(expected);
    builder_free(&scene);
}

/* A fifth of a second of work, with one wait in `leaf`. */
static void write_run(const char *name, uint64_t wait, bool is_preempted)
{
    begin(RECORDS_SWITCHES, SCENE_PID);
    uint64_t time = 0;
    while (time < 200000)
        tick(7, time += PERIOD, IN_START);
    leave(7, time, IN_LEAF, is_preempted);
    arrive(7, time + wait);
    builder_write(&scene, name, CONTAINER_FILE);
    builder_free(&scene);
}

Test(timeline, one_added_sleep_fails_a_check_and_a_busy_machine_does_not)
{
    write_run("base", 100, false);
    write_run("sleeps", 40000, false);
    write_run("crowded", 400000, true);
    assert_contains(
        expect_status(1, "check --event wall --max-unnamed 0 --baseline base sleeps").out,
        "leaf grew from 0.05% to 16.67%");
    expect_status(0, "check --event wall --max-unnamed 0 --baseline base crowded");
    expect_status(0, "check --baseline base sleeps");
    expect_status(0, WALL " -o base.folded base");
    expect_status(0, "check --max-unnamed 0 base.folded");
    expect_status(1, "check --event wall --baseline base.folded sleeps");
}
