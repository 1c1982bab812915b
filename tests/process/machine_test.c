#include "process/machine.h"
#include "support/builder.h"
#include "support/support.h"

static struct search_options search;
static struct recording *recording;
static struct module_store *modules;
static struct machine *machine;

static void start(void)
{
    struct builder builder = {0};
    builder_sample(&builder, (struct built_sample){.time = 1});
    struct error error;
    recording = recording_open(builder_write(&builder, "perf.data", CONTAINER_FILE), &error);
    cr_assert_not_null(recording, "%s", error.message);
    builder_free(&builder);
    modules = module_store_create(&search);
    machine = machine_create(recording, modules);
}

static void finish(void)
{
    machine_destroy(machine);
    module_store_destroy(modules);
    recording_close(recording);
}

TestSuite(machine, .init = start, .fini = finish);

static void map(struct mapping_record mapping)
{
    machine_apply(machine, &(struct record){RECORD_MAPPING, .mapping = mapping});
}

static void map_code(int32_t pid, uint64_t start, uint64_t length, const char *path)
{
    map((struct mapping_record){pid, pid, start, length, 0, path, .executable = true});
}

static void map_data(int32_t pid, uint64_t start, uint64_t length, const char *path)
{
    map((struct mapping_record){pid, pid, start, length, .path = path});
}

static void name(int32_t pid, int32_t tid, const char *comm, bool exec)
{
    machine_apply(machine, &(struct record){RECORD_COMM, .comm = {pid, tid, comm, exec}});
}

static void fork_task(struct task_record task)
{
    machine_apply(machine, &(struct record){RECORD_FORK, .task = task});
}

static void end_task(int32_t pid, int32_t tid)
{
    machine_apply(machine, &(struct record){RECORD_EXIT, .task = {.pid = pid, .tid = tid}});
}

static struct task glance(int32_t pid, int32_t tid, uint64_t sp)
{
    return machine_task(machine, &(struct sample_record){.pid = pid, .tid = tid}, sp);
}

static struct mapping mapping_at(int32_t pid, int32_t tid, uint64_t address)
{
    const struct mapping *found = address_space_find(glance(pid, tid, 0).code, address);
    return found ? *found : (struct mapping){0};
}

static const char *path_at(int32_t pid, uint64_t address)
{
    const struct module *module = mapping_at(pid, pid, address).module;
    return module ? module->path : "";
}

Test(machine, a_child_has_a_copy_of_the_mappings_and_a_thread_shares_them)
{
    name(1, 1, "app", true);
    map_code(1, 0x1000, 0x1000, "/app");
    fork_task((struct task_record){2, 2, 1, 1, false});
    fork_task((struct task_record){1, 3, 1, 1, false});
    map_code(1, 0x5000, 0x1000, "/parents");
    map_code(2, 0x1000, 0x800, "/childs");
    cr_assert_str_eq(path_at(2, 0x1800), "/app");
    cr_assert_str_eq(path_at(2, 0x5000), "");
    cr_assert_str_eq(path_at(1, 0x1000), "/app");
    cr_assert_str_eq(mapping_at(1, 3, 0x5000).module->path, "/parents");
    cr_assert_str_eq(glance(2, 2, 0).comm, "app");
    cr_assert_eq(glance(1, 3, 0).comm, glance(1, 1, 0).comm);
    cr_assert_neq(glance(1, 3, 0).life, glance(1, 1, 0).life);
}

Test(machine, an_exec_starts_afresh_and_a_new_name_does_not)
{
    map_code(1, 0x1000, 0x1000, "/shell");
    struct task before = glance(1, 1, 0);
    address_space_retain(before.code);
    name(1, 1, "renamed", false);
    cr_assert_str_eq(path_at(1, 0x1000), "/shell");
    cr_assert_eq(glance(1, 1, 0).life, before.life);

    name(1, 1, "app", true);
    struct sample_record in_kernel = {.pid = 1, .tid = 1, .mode = SAMPLE_MODE_KERNEL};
    struct task during = machine_task(machine, &in_kernel, 0);
    cr_assert(during.in_exec && !during.code && during.life != before.life);
    cr_assert_str_eq(during.comm, "app");
    cr_assert_not(glance(1, 1, 0).in_exec);
    cr_assert_str_eq(address_space_find(before.code, 0x1000)->module->path, "/shell");
    address_space_release(before.code);
}

Test(machine, a_process_outlives_its_exit_until_its_pid_is_reused)
{
    name(1, 1, "init", true);
    map_code(1, 0x9000, 0x1000, "/init");
    name(2, 2, "old", true);
    map_code(2, 0x1000, 0x1000, "/old");
    uint32_t life = glance(2, 2, 0).life;
    end_task(2, 2);
    cr_assert_str_eq(path_at(2, 0x1000), "/old");
    fork_task((struct task_record){2, 2, 1, 1, false});
    cr_assert_str_eq(path_at(2, 0x1000), "");
    cr_assert_str_eq(path_at(2, 0x9000), "/init");
    cr_assert_str_eq(glance(2, 2, 0).comm, "init");
    cr_assert_neq(glance(2, 2, 0).life, life);
}

/* Some other thread exits every minute, from `first` to `last`. */
static void pass_minutes(uint64_t first, uint64_t last)
{
    for (uint64_t minute = first; minute <= last; minute++)
        machine_apply(machine, &(struct record){RECORD_EXIT, .time = minute * 60000000000,
                                                .task = {.pid = 99, .tid = 99}});
}

Test(machine, a_process_is_forgotten_long_after_its_last_thread_has_exited)
{
    for (int32_t pid = 1; pid <= 4; pid++) {
        name(pid, pid, "app", true);
        map_code(pid, 0x1000, 0x1000, "/app");
    }
    fork_task((struct task_record){2, 20, 2, 2, false});
    for (int32_t pid = 1; pid <= 4; pid++)
        end_task(pid, pid);
    name(3, 3, "next", true);
    map_code(3, 0x1000, 0x1000, "/next");
    for (uint64_t minute = 1; minute <= 3; minute++) {
        pass_minutes(minute, minute);
        cr_assert_str_eq(path_at(4, 0x1000), "/app", "it is still being sampled");
    }
    cr_assert_str_eq(path_at(1, 0x1000), "");
    cr_assert_str_eq(path_at(3, 0x1000), "/next", "a thread took over its id by an exec");
    cr_assert_not_null(mapping_at(2, 20, 0x1000).module, "only its main thread has exited");
    end_task(2, 20);
    pass_minutes(4, 5);
    cr_assert_null(mapping_at(2, 20, 0x1000).module);
}

Test(machine, threads_without_a_name_are_called_as_perf_calls_them)
{
    cr_assert_str_eq(glance(0, 0, 0).comm, "swapper");
    name(1, 5, "worker", false);
    cr_assert_str_eq(glance(2, 5, 0).comm, ":5", "the tid is now another process's");
}

Test(machine, a_synthesized_fork_gives_the_child_nothing_of_its_parents)
{
    name(1, 1, "shell", false);
    map_code(1, 0x1000, 0x1000, "/shell");
    name(2, 2, "app", false);
    fork_task((struct task_record){2, 2, 1, 1, true});
    cr_assert_str_eq(path_at(2, 0x1000), "");
    cr_assert_str_eq(glance(2, 2, 0).comm, "app");
}

Test(machine, a_mapping_replaces_what_it_overlaps_and_the_rest_keeps_its_offsets)
{
    map((struct mapping_record){1, 1, 0x10000, 0x5000, 0x2000, "/old", .executable = true});
    map_code(1, 0x11000, 0x1000, "/new");
    map_data(1, 0x13000, 0x1000, "/data");
    static const char *const pages[] = {"/old", "/new", "/old", "", "/old", ""};
    for (size_t i = 0; i < COUNT_OF(pages); i++)
        cr_assert_str_eq(path_at(1, 0x10000 + 0x1000 * i), pages[i]);
    cr_assert_eq(0x14000 - mapping_at(1, 1, 0x14000).bias, 0x6000);
    map_code(1, UINT64_MAX - 0xfff, 0x5000, "/top");
    cr_assert_str_eq(path_at(1, UINT64_MAX - 1), "/top");
    cr_assert_str_eq(path_at(1, 0), "");
}

Test(machine, files_are_shared_between_processes_and_anonymous_code_is_not)
{
    for (int32_t pid = 1; pid <= 2; pid++) {
        map_code(pid, 0x1000, 0x1000, "/lib.so");
        map_code(pid, 0x5000, 0x1000, "//anon");
    }
    cr_assert_eq(mapping_at(1, 1, 0x1000).module, mapping_at(2, 2, 0x1000).module);
    cr_assert_str_eq(path_at(2, 0x5000), "/tmp/perf-2.map");
    map_data(1, 0x5000, 0x1000, "//anon");
    cr_assert_str_eq(path_at(1, 0x5000), "/tmp/perf-1.map", "a JIT is only patching its code");
}

Test(machine, a_child_has_inherited_jit_code_under_its_own_pid)
{
    map_code(1, 0x5000, 0x1000, "//anon");
    fork_task((struct task_record){2, 2, 1, 1, false});
    fork_task((struct task_record){3, 3, 2, 2, false});
    cr_assert_str_eq(path_at(3, 0x5000), "/tmp/perf-3.map");
    cr_assert_str_eq(path_at(1, 0x5000), "/tmp/perf-1.map");
}

Test(machine, a_file_mapping_may_hold_jit_code_if_it_is_changeable_or_not_of_an_elf_file)
{
    map_code(1, 0x1000, 0x1000, "/app");
    map((struct mapping_record){1, 1, 0x5000, 0x1000, .path = "/code", .executable = true,
                                .changeable = true});
    cr_assert_null(mapping_at(1, 1, 0x1000).jit);
    cr_assert_str_eq(mapping_at(1, 1, 0x5000).jit->path, "/tmp/perf-1.map");
    cr_assert_str_eq(path_at(1, 0x5000), "/code");
    map_code(1, 0x7000, 0x1000, "/jit-1.dump");
    map_code(1, 0x8000, 0x1000, write_scratch_file("app.dll", "MZ", 2));
    map_code(1, 0x9000, 0x1000, PROGRAM);
    cr_assert_not_null(mapping_at(1, 1, 0x8000).jit);
    cr_assert_null(mapping_at(1, 1, 0x9000).jit);
}

Test(machine, a_program_keeps_the_text_that_it_copies_to_anonymous_or_huge_pages)
{
    map_code(1, 0x401000, 0x500000, "/app");
    map_data(1, 0x600000, 0x200000, "//anon");
    map_code(1, 0x600000, 0x200000, "//anon");
    cr_assert_str_eq(path_at(1, 0x600000), "/app");
    map_code(1, 0x400000, 0x600000, "/anon_hugepage (deleted)");
    cr_assert_str_eq(path_at(1, 0x401000), "/app");
    map_code(1, 0x401000, 0x501000, "//anon");
    cr_assert_str_eq(path_at(1, 0x401000), "/tmp/perf-1.map", "it unpacked something larger");
}

Test(machine, a_copy_of_a_librarys_text_is_told_from_jit_code_in_its_place)
{
    for (int32_t pid = 1; pid <= 3; pid++) {
        map_code(pid, 0x1000, 0x1000, "/app");
        map_code(pid, 0x10000, 0x8000, "/lib.so");
        map_data(pid, 0x18000, 0x8000, "/lib.so");
    }
    map_data(1, 0x90000, 0x8000, "//anon");
    map_data(3, 0x18000, 0x8000, "//anon");
    for (int32_t pid = 1; pid <= 3; pid++)
        map_code(pid, 0x10000, 0x8000, "//anon");
    cr_assert_str_eq(path_at(1, 0x10000), "/lib.so");
    cr_assert_str_eq(path_at(2, 0x10000), "/tmp/perf-2.map", "nothing could hold the copy");
    cr_assert_str_eq(path_at(3, 0x10000), "/tmp/perf-3.map", "its data is gone too");
}

Test(machine, text_that_was_copied_before_the_recording_shows_as_a_gap_in_its_file)
{
    for (int32_t pid = 1; pid <= 2; pid++) {
        struct mapping_record piece = {
            pid, pid, 0x10000, 0x1000, .path = "/app", .inode = 5, .synthesized = true};
        map(piece);
        map((struct mapping_record){pid, pid, 0x11000, 0x4000, .path = "//anon", .executable = true,
                                    .synthesized = true});
        piece.start = 0x15000;
        piece.file_offset = pid == 1 ? 0x5000 : 0x1000;
        map(piece);
    }
    cr_assert_str_eq(path_at(1, 0x14fff), "/app");
    cr_assert_eq(mapping_at(1, 1, 0x11000).bias, 0x10000);
    cr_assert_str_eq(path_at(2, 0x14fff), "/tmp/perf-2.map");
}

Test(machine, finds_the_mapping_that_holds_a_threads_stack)
{
    map_data(1, 0x700000, 0x21000, "[stack]");
    map_data(1, 0x100000, 0x80000, "//anon");
    map_data(1, 0x100000, 0x40000, "//anon");
    cr_assert_eq(glance(1, 1, 0x710000).stack.end, 0x721000);
    cr_assert_eq(glance(1, 2, 0x110000).stack.end, 0x140000);
    cr_assert_eq(glance(1, 2, 0x300000).stack.end, 0);
}

Test(machine, kernel_symbols_come_and_go)
{
    struct record record = {RECORD_KERNEL_SYMBOL,
                            .kernel_symbol = {0xf000, 0x100, "bpf_prog", false}};
    machine_apply(machine, &record);
    cr_assert_str_eq(address_space_find(glance(0, 0, 0).kernel_code, 0xf0ff)->module->path,
                     "bpf_prog");
    record.kernel_symbol.removed = true;
    machine_apply(machine, &record);
    cr_assert_null(address_space_find(glance(0, 0, 0).kernel_code, 0xf0ff));
}
