#include "formats/pprof.h"

#include "support/profiles.h"

static const struct filter no_filter;
static const struct read_options reading = {.filter = &no_filter, .inlines = true};

static string_id add(struct profile *profile, const char *text)
{
    return profile_add_string(profile, text, strlen(text));
}

/* Uses every field of a profile. */
static void write_example(const char *name, const char *event)
{
    struct profile profile;
    profile_init(&profile);
    profile.event = add(&profile, event);
    profile.weight_is_nanoseconds = true;
    profile.lost_samples = 3;
    profile.duration = 2000000000;
    uint32_t app = profile_add_module(
        &profile, (struct profile_module){add(&profile, "/bin/app"), add(&profile, "c0ffee"), 0});
    uint32_t kernel = profile_add_module(
        &profile, (struct profile_module){add(&profile, "[kernel.kallsyms]"), 0, CODE_KERNEL});
    struct profile_frame frames[] = {
        {add(&profile, "[kernel.kallsyms]"), 0, 0},
        {add(&profile, "std::max<int>"), add(&profile, "max.h"), 9},
        {add(&profile, "parse"), add(&profile, "parse.cc"), 41},
        {add(&profile, "main"), 0, 0},
    };
    uint32_t chain[] = {
        profile_add_location(&profile,
                             &(struct profile_location){0x10, kernel, LOCATION_UNNAMED, 1}, frames),
        profile_add_location(&profile, &(struct profile_location){0x20, app, 0, 2}, frames + 1),
        profile_add_location(&profile, &(struct profile_location){0x30, app, LOCATION_BORROWED, 1},
                             frames + 3),
    };
    uint32_t thread =
        profile_add_thread(&profile, (struct profile_thread){add(&profile, "app"), 7, 8, -1});
    uint32_t whole = 0;
    for (size_t i = COUNT_OF(chain); i-- > 0;)
        whole = profile_add_call(&profile, whole, chain[i]);
    uint32_t cut = profile_add_call(&profile, 0, chain[1]);
    profile_add_stack(&profile, (struct profile_stack){whole, thread, OUTCOME_STITCHED, 2, 500});
    profile_add_stack(&profile, (struct profile_stack){cut, thread, OUTCOME_STACK_LIMIT, 3, 750});
    FILE *file = fopen(scratch_path(name), "wb");
    cr_assert(file);
    pprof_write(&profile, 1, file);
    fclose(file);
    profile_free(&profile);
}

Test(pprof, reading_and_writing_again_changes_no_byte)
{
    write_example("a.pb.gz", "cpu-clock");
    cr_assert_eq(run_command(PROGRAM " --format pprof a.pb.gz | cmp - a.pb.gz").status, 0);
    cr_assert_eq(run_command("zcat a.pb.gz | " PROGRAM " --format pprof - | cmp - a.pb.gz").status,
                 0);
    cr_assert_str_eq(
        expect_status(0, "--lines --root tid --annotate all a.pb.gz a.pb.gz").out,
        "app-7/8;[truncated: stack-limit];parse (parse.cc:41);std::max<int> (max.h:9)_[i] 1500\n"
        "app-7/8;main_[s];parse (parse.cc:41);std::max<int> (max.h:9)_[i];"
        "[kernel.kallsyms]_[k] 1000\n");
}

Test(pprof, unlike_events_are_neither_merged_nor_compared)
{
    write_example("a", "cpu-clock");
    write_example("user", "cpu-clock:u");
    write_example("b", "cycles");
    expect_status(0, "a user");
    const char *err = expect_status(2, "a b").err;
    assert_contains(err, "b: it measures cycles");
    err = expect_status(2, "diff a b").err;
    assert_contains(err, "record both with the same event");
    expect_status(2, "check --baseline a b");
}

Test(pprof, the_event_asked_for_must_be_a_sample_type)
{
    write_example("a.pb.gz", "cpu-clock:u");
    assert_contains(expect_status(0, "--event cpu-clock a.pb.gz").out, "<int> 750\n");
    assert_contains(expect_status(0, "--event samples a.pb.gz").out, "<int> 3\n");
    assert_contains(expect_status(2, "--event cycles a.pb.gz").err, "it measures cpu-clock:u");
}

Test(pprof, damage_is_refused_or_harmless)
{
    write_example("a.pb.gz", "cpu-clock");
    run_command("zcat a.pb.gz > a.pb; head -c 100 a.pb.gz > short.pb.gz");
    const char *err = expect_status(2, "short.pb.gz").err;
    assert_contains(err, "ends early");

    size_t size;
    const char *original = read_file(scratch_path("a.pb"), &size);
    uint8_t *copy = allocate(size, 1);
    uint64_t seed = 1;
    unsigned refused = 0;
    for (unsigned round = 0; round < 5000; round++) {
        memcpy(copy, original, size);
        for (unsigned i = 0; i <= round % 3; i++)
            copy[next_random(&seed) % size] = (uint8_t)next_random(&seed);
        struct profile profile;
        profile_init(&profile);
        struct error error;
        if (!pprof_read((struct bytes){copy, size}, "a.pb", &reading, &profile, &error)) {
            cr_assert_eq(profile.stacks.count, 0);
            refused++;
        }
        profile_free(&profile);
    }
    free(copy);
    cr_assert_gt(refused, 1000);
}

Test(pprof, go_reads_every_field)
{
    require_program("go");
    write_example("a.pb.gz", "cpu-clock");
    const char *raw = run_command("go tool pprof -raw a.pb.gz").out;
    static const char *const parts[] = {
        "samples/count cpu-clock/nanoseconds",
        "outcome:[stack-limit] thread:[app]",
        "pid:[7] tid:[8]",
        "std::max<int> max.h:9",
        "parse parse.cc:41",
        "main_[s]",
        "/bin/app c0ffee",
        "lost samples: 3",
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        assert_contains(raw, parts[i]);
}

/* Both sides print "WEIGHT NAME" for each function's self cost. */
static void assert_go_agrees(const char *saved, const char *folded_from)
{
    struct command_result result = run_command(
        "go tool pprof -top -nodefraction=0 -unit=ns %s | sed -nE 's/ \\((partial-)?inline\\)$//; "
        "s/^ *([1-9][0-9]*)ns +\\S+ +\\S+ +\\S+ +\\S+ +/\\1 /p' | sort > theirs\n" PROGRAM
        " -q %s | sed -E 's/.*;(.*) ([0-9]+)$/\\2\\t\\1/' | awk -F'\\t' '{ sum[$2] += $1 } END "
        "{ for (name in sum) printf \"%%.0f %%s\\n\", sum[name], name }' | sort > ours\n"
        "test -s ours && diff ours theirs",
        saved, folded_from);
    cr_assert_eq(result.status, 0, "%s%s", result.out, result.err);
}

Test(pprof, go_agrees_with_folded_totals)
{
    require_program("go");
    write_random_recording("perf.data", 1, 2000);
    expect_status(0, "--format pprof -o saved.pb.gz");
    assert_go_agrees("saved.pb.gz", "perf.data");
}

Test(pprof, reads_a_profile_that_go_wrote)
{
    require_program("go");
    write_text("spin.go", "package main\n"
                          "import (\"os\"; \"runtime/pprof\"; \"time\")\n"
                          "var total int\n"
                          "func step(i int) { total += i * i % 7 }\n"
                          "func main() {\n"
                          "  pprof.StartCPUProfile(os.Stdout)\n"
                          "  for start := time.Now(); time.Since(start) < time.Second / 2; {\n"
                          "    for i := 0; i < 1000000; i++ { step(i) }\n"
                          "  }\n"
                          "  pprof.StopCPUProfile()\n"
                          "}\n");
    struct command_result result = run_command("GOCACHE=$PWD/cache go run spin.go > go.pb.gz");
    cr_assert_eq(result.status, 0, "%s", result.err);
    assert_go_agrees("go.pb.gz", "go.pb.gz");
    const char *out = expect_status(0, "go.pb.gz").out;
    assert_contains(out, "spin;runtime.main;main.main");
}

Test(pprof, samples_packed_by_several_threads_are_all_there_and_in_order)
{
    write_random_recording("perf.data", 1, 9000);
    struct command_result result =
        run_command("set -e; p='" PROGRAM " -q'\n"
                    "$p -j1 --format pprof -o 1; $p -j3 --format pprof -o 3; cmp 1 3\n"
                    "$p --root tid > direct; $p --root tid 3 | cmp - direct");
    cr_assert_eq(result.status, 0, "%s%s", result.out, result.err);
}

Test(pprof, shards_merge_to_the_same_bytes)
{
    require_program("parallel");
    for (char name[] = "1.data"; name[0] <= '5'; name[0]++)
        write_random_recording(name, (uint64_t)name[0], 300);
    struct command_result result = run_command(
        "set -e; p=" PROGRAM "\n"
        "HOME=$PWD parallel -N 2 $p -q -j1 --format pprof -o shard-{#}.pb.gz {} ::: *.data\n"
        "test -e shard-3.pb.gz\n"
        "for format in pprof folded; do\n"
        "  $p -q --format $format *.data > direct; $p --format $format shard-* | cmp - direct\n"
        "done");
    cr_assert_eq(result.status, 0, "%s%s", result.out, result.err);
}
