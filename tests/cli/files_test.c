/* The list of files, and the recipe for analysing a recording on another machine. */
#include "cli/scene.h"
#include "support/fixtures.h"

static struct builder builder;
static uint64_t now;

static void map(int32_t pid, const char *path, bool executable)
{
    now++;
    builder_mapping(
        &builder, now,
        (struct mapping_record){pid, pid, now << 20, 4096, .path = path, .executable = executable});
}

static void start(int32_t pid, const char *name)
{
    builder_comm(&builder, ++now, (struct comm_record){pid, pid, name, .exec = true});
}

static void sample(int32_t pid)
{
    builder_sample(&builder, (struct built_sample){.time = ++now, .pid = pid, .tid = pid});
}

static void finish(enum container container)
{
    builder_write(&builder, "perf.data", container);
    builder_free(&builder);
}

Test(cli_files, lists_code_and_neither_data_nor_what_is_no_file)
{
    static const char *const code[] = {
        "/srv/db",
        "/lib/old.so (deleted)",
        "/srv/db",
        "[vdso]",
        "//anon",
        "/srv/jit-7.dump",
        "/dev/zero (deleted)",
        "/memfd:x (deleted)",
        "[uprobes]",
    };
    for (size_t i = 0; i < COUNT_OF(code); i++)
        map(7, code[i], true);
    map(7, "/dev/shm/secrets", false);
    map(7, "/srv/tables.dat", false);
    sample(7);
    map(7, "/lib/late one.so", true);
    finish(CONTAINER_COMPRESSED_PIPE);
    assert_prints("files", "/lib/late one.so\n/lib/old.so\n/srv/db\n/srv/jit-7.dump\n");
    assert_prints("files -0 - <perf.data | tr '\\0' :",
                  "/lib/late one.so:/lib/old.so:/srv/db:/srv/jit-7.dump:");
}

Test(cli_files, follows_forks_and_execs_and_leaves_out_unsampled_processes)
{
    start(1, "server");
    map(1, "/server", true);
    builder_fork(&builder, ++now, (struct task_record){2, 2, 1, 1, false});
    map(1, "/only-in-the-parent", true);
    sample(2);
    start(3, "shell");
    map(3, "/shell", true);
    start(3, "tool");
    map(3, "/tool", true);
    sample(3);
    finish(CONTAINER_FILE);
    assert_prints("files", "/server\n/tool\n");
    assert_prints("files --comm server", "/server\n");
    assert_prints("files --pid 3", "/tool\n");
    assert_contains(expect_status(2, "files --time 1,2").err, "whole processes");
}

Test(cli_files, a_line_break_in_a_path_names_no_other_file)
{
    map(7, "/app\n/etc/shadow", true);
    map(7, "/lib.so", true);
    sample(7);
    finish(CONTAINER_FILE);
    struct command_result result = expect_status(2, "files");
    cr_assert_str_eq(result.out, "/lib.so\n");
    assert_contains(result.err, "/app\\x0a/etc/shadow: ");
    assert_prints("files -0", "/app\n/etc/shadow");
}

Test(cli_files, a_c1_control_is_refused_but_other_text_passes)
{
    map(7, "/app\302\2331m", true);
    map(7, "/caf\351\302\265", true);
    sample(7);
    finish(CONTAINER_FILE);
    cr_assert_str_eq(expect_status(2, "files").out, "/caf\351\302\265\n");
}

Test(cli_files, a_damaged_recording_gives_what_is_readable)
{
    map(7, "/app", true);
    sample(7);
    finish(CONTAINER_KILLED);
    cr_assert_str_eq(expect_status(3, "files").out, "/app\n");
    expect_status(2, "files absent.data");
}

Test(cli_files, the_recipe_of_the_manual_carries_the_stacks_and_no_data)
{
    struct builder scene = scene_begin();
    builder_mapping(&scene, 3,
                    (struct mapping_record){SCENE_PID, SCENE_PID, 1 << 30, 4096,
                                            .path = write_text("tables.dat", "secret")});
    scene_sample(&scene, (struct scene_sample){.chain = {IN_OUTER, IN_LEAF}});
    scene_end(&scene);
    struct command_result result = run_command(
        "export HOME=$PWD PATH=" BUILD_ROOT ":$PATH; mkdir .debug; set -e;"
        "recipe() { sed -n '/^## Analysing/,/^## What/s/^    //p' " SOURCE_ROOT "/docs/cpus.md; };"
        "recipe | head -n 2 | sh -e; rm subject; recipe | tail -n +3 | sh -e");
    cr_assert_str_eq(result.out, "app;_start;outer;leaf 10\n", "%s", result.err);
    assert_lacks(run_command("tar -tf files.tar").out, "tables.dat");
}
