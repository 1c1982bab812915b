#include "image/host_vdso.h"
#include "image/kernel_files.h"
#include "support/specimen.h"

#include "base/numbers.h"

#include <criterion/criterion.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

static const struct search_options defaults;

static const char *found_at(struct image *image)
{
    cr_assert_eq(image_open(image), IMAGE_USABLE, "%s", image_search_log(image));
    return image_header(image)->found_at;
}

static enum image_state state_of(struct search_options options, struct image_identity identity)
{
    return image_open(image_with(options, identity));
}

/* As `perf record` does it: a hard link, in a folder that .build-id links to. */
static void add_to_cache(const char *name, uint8_t build)
{
    struct build_id id = id_of_build(build);
    shell("entry=$PWD/cache%s/%s; link=cache/%s; mkdir -p $entry ${link%%/*}; "
          "ln %s $entry/elf; ln -s $entry $link",
          scratch_path(name), build_id_format(&id).hex, id_path(build), name);
}

Test(find_binary, uses_the_recorded_path_even_with_spaces_or_marked_deleted)
{
    build_library("my lib", 1, "");
    cr_expect_str_eq(found_at(image_with(defaults, identity_with_id("my lib", 1))),
                     scratch_path("my lib"));
    cr_expect_str_eq(found_at(image_with(defaults, identity_with_id("my lib (deleted)", 1))),
                     scratch_path("my lib"));
}

Test(find_binary, never_uses_another_build)
{
    build_library("lib", 2, "");
    struct image *image = image_with(defaults, identity_with_id("lib", 1));
    cr_expect_eq(image_open(image), IMAGE_MISMATCH);
    cr_expect(log_mentions(image, "lib: another build (build id 0202"));
    cr_expect_str_eq(name_at(image, address_of("lib", "exported")), "");
    cr_expect_eq(image_section(image, ".text").size, 0);

    build_library("lib", 0, "");
    cr_expect_eq(state_of(defaults, identity_with_id("lib", 1)), IMAGE_MISMATCH);
    cr_expect_eq(state_of(defaults, identity_with_id("absent", 1)), IMAGE_MISSING);
}

Test(find_binary, falls_back_on_the_cache_unless_its_hard_link_was_overwritten)
{
    build_library("lib", 1, "");
    add_to_cache("lib", 1);
    build_library("other", 2, "");
    shell("mv lib link && cp other lib");
    cr_expect(ends_with(found_at(image_with(defaults, identity_with_id("lib", 1))), "/elf"));
    shell("cat other >link");
    cr_expect_eq(state_of(defaults, identity_with_id("lib", 1)), IMAGE_MISMATCH);
}

Test(find_binary, reads_an_old_cache_whose_entries_are_files)
{
    build_library("copy", 1, "");
    shell("install -D copy cache/%s", id_path(1));
    cr_expect_eq(state_of(defaults, identity_with_id("lib", 1)), IMAGE_USABLE);
}

Test(find_binary, symfs_comes_first_and_the_host_lends_only_what_is_proven)
{
    build_library("lib", 1, "");
    struct search_options options = {.symfs = scratch_path("root")};
    cr_expect_eq(state_of(options, identity_with_id("lib", 1)), IMAGE_USABLE);
    cr_expect_eq(state_of(options, identity_with_id("lib", 2)), IMAGE_MISSING);
    struct image_identity identity = identity_of("lib");
    cr_expect_eq(state_of(options, identity), IMAGE_USABLE);
    identity.inode++;
    identity.origin = &(struct origin){.hostname = "elsewhere"};
    cr_expect_eq(state_of(options, identity), IMAGE_MISSING);
    shell("install -D lib root$PWD/lib");
    cr_expect(
        starts_with(found_at(image_with(options, identity_with_id("lib", 1))), options.symfs));
}

Test(find_binary, a_debug_file_does_not_pass_for_the_binary)
{
    build_library("lib", 1, "");
    shell("mkdir debug && objcopy --only-keep-debug lib debug/gone && cp lib debug/whole");
    const char *folder = scratch_path("debug");
    struct search_options options = {.debug_dirs = &folder, .debug_dir_count = 1};
    cr_expect_eq(state_of(options, identity_with_id("gone", 1)), IMAGE_MISSING);
    cr_expect_eq(state_of(options, identity_with_id("whole", 1)), IMAGE_USABLE);
}

Test(find_binary, a_build_that_was_replaced_during_the_recording_does_not_get_the_last_one)
{
    assemble_library("lib", ".text; .skip 200000", "");
    struct image_identity early = identity_of("lib");
    shell("mv lib early");
    build_library("lib", 1, "");
    struct image_identity late = identity_of("lib");
    early.build_id = late.build_id = id_of_build(1);
    struct image_store *store = image_store_create(&defaults);
    cr_expect_eq(image_open(image_store_get(store, &early)), IMAGE_MISMATCH);
    cr_expect_eq(image_open(image_store_get(store, &late)), IMAGE_USABLE);
    image_store_destroy(store);
}

/* Sets the file's date, and gives a mapping of it in a recording that lasts from 1000 to 2000. */
static struct image_identity mapped_at(const char *name, int modified, int64_t mapped)
{
    shell("touch -d @%d %s", modified, name);
    struct image_identity identity = identity_of(name);
    identity.origin = NULL;
    identity.mapped_by = mapped * NANOSECONDS_PER_SECOND;
    identity.recording_ended_by = 2000 * NANOSECONDS_PER_SECOND;
    return identity;
}

Test(find_binary, a_file_overwritten_between_two_mappings_serves_only_the_later)
{
    for (uint8_t build = 0; build < 2; build++) {
        build_library("lib", build, "");
        struct image_identity early = mapped_at("lib", 1500, 1400);
        struct image_identity late = mapped_at("lib", 1500, 1600);
        early.build_id = late.build_id = id_of_build(build);
        struct image_store *store = image_store_create(&defaults);
        cr_expect_eq(image_open(image_store_get(store, &early)), IMAGE_MISMATCH);
        cr_expect_eq(image_open(image_store_get(store, &late)), IMAGE_USABLE);
        image_store_destroy(store);
    }
}

Test(find_binary, a_listed_id_holds_unless_the_file_was_replaced_before_perf_read_it)
{
    build_library("lib", 1, "");
    const int dates[] = {100, 1399, 2001};
    for (size_t i = 0; i < COUNT_OF(dates); i++) {
        struct image_identity identity = mapped_at("lib", dates[i], 1400);
        identity.build_id = id_of_build(1);
        cr_expect_eq(state_of(defaults, identity), IMAGE_USABLE);
        identity.inode++;
        cr_expect_eq(state_of(defaults, identity), i == 1 ? IMAGE_MISMATCH : IMAGE_USABLE);
    }
}

Test(find_binary, without_an_id_a_copy_must_agree_with_an_intact_original)
{
    build_library("lib", 1, "");
    build_library("other", 2, "");
    shell("install -D other root$PWD/lib");
    struct search_options options = {.symfs = scratch_path("root")};
    cr_expect_str_eq(found_at(image_with(options, identity_of("lib"))), scratch_path("lib"));
}

Test(find_binary, overwriting_under_a_live_pipe_is_noticed)
{
    assemble_library("lib", ".text; .skip 100000", "");
    struct image *image = image_of("lib");
    cr_expect_not(image_was_overwritten(image));
    shell("touch -d '1 hour' lib");
    cr_expect(image_was_overwritten(image));
}

Test(find_binary, without_an_id_a_changed_file_is_refused)
{
    build_library("lib", 0, "");
    struct image_identity identity = identity_of("lib");
    cr_expect_eq(state_of(defaults, identity), IMAGE_USABLE);

    struct image_identity unknown_generation = identity;
    unknown_generation.generation = 0;
    cr_expect_eq(state_of(defaults, unknown_generation), IMAGE_USABLE);
    struct image_identity reused_inode = identity;
    reused_inode.generation++;
    cr_expect_eq(state_of(defaults, reused_inode),
                 identity.generation ? IMAGE_MISMATCH : IMAGE_USABLE);

    shell("mv lib old && cp -p old lib");
    cr_expect_eq(state_of(defaults, identity), IMAGE_MISMATCH, "another inode");
    shell("mv old lib && touch -d '1 hour' lib");
    cr_expect_eq(state_of(defaults, identity), IMAGE_MISMATCH, "overwritten in place");
}

Test(find_binary, without_an_id_a_copy_is_judged_by_its_layout)
{
    assemble_library("lib", ".text; .skip 100", "");
    struct image_identity identity = identity_of("lib");
    struct search_options options = {.symfs = scratch_path("root")};
    shell("install -D lib root$PWD/lib && touch -d '1 hour' root$PWD/lib lib");
    cr_expect_eq(state_of(options, identity), IMAGE_USABLE);
    cr_expect_eq(state_of((struct search_options){.symfs = "/"}, identity), IMAGE_MISMATCH,
                 "the original is no copy");

    struct image_identity foreign = identity;
    foreign.origin = &(struct origin){.hostname = "elsewhere", .recorded_at = 1};
    foreign.inode++;
    cr_expect_eq(state_of(defaults, foreign), IMAGE_USABLE);

    assemble_library("lib", ".text; .skip 200000", "");
    shell("cp lib root$PWD/lib");
    cr_expect_eq(state_of(options, identity), IMAGE_MISMATCH);
    cr_expect_eq(state_of(defaults, foreign), IMAGE_MISMATCH);
    identity.maybe_partial = true;
    cr_expect_eq(state_of(options, identity), IMAGE_USABLE);
    identity.length = 1 << 20;
    cr_expect_eq(state_of(options, identity), IMAGE_MISMATCH);
}

Test(find_binary, without_an_id_the_cached_hard_link_outlives_a_rebuild)
{
    build_library("lib", 1, "");
    add_to_cache("lib", 1);
    struct image_identity identity = identity_of("lib");
    shell("rm lib");
    build_library("lib", 2, "");
    add_to_cache("lib", 2);
    struct image *image = image_with(defaults, identity);
    cr_assert_eq(image_open(image), IMAGE_USABLE);
    cr_expect_eq(image_header(image)->build_id.bytes[0], 1);
}

Test(find_binary, without_an_id_a_packaged_file_that_perf_cached_earlier_was_only_reinstalled)
{
    shell("ln -s \"$(realpath /bin/sh)\" sh");
    struct image_identity identity = identity_of("sh");
    identity.path = shell("printf %%s \"$(realpath sh)\"");
    identity.origin = &(struct origin){.recorded_at = INT64_C(1500000000000000000)};
    identity.inode++;
    cr_expect_eq(state_of(defaults, identity), IMAGE_MISMATCH);
    shell("mkdir -p cache%s/$(readelf -n sh | sed -n 's/.*Build ID: //p')", identity.path);
    cr_expect_eq(state_of(defaults, identity), IMAGE_MISMATCH, "cached after the recording");
    shell("touch -d @1400000000 cache%s/*", identity.path);
    cr_expect_eq(state_of(defaults, identity), IMAGE_USABLE);
}

Test(find_binary, a_live_process_keeps_a_deleted_file_within_reach)
{
    shell("cp /bin/sleep app");
    struct image_identity identity = identity_of("app");
    identity.path = scratch_path("app (deleted)");
    identity.pid = (int32_t)strtol(
        shell("./app 30 & until [ /proc/$!/exe -ef app ]; do :; done; rm app; echo $!"), NULL, 10);
    cr_expect_eq(state_of(defaults, identity), IMAGE_USABLE);
    shell("kill %d", identity.pid);
}

Test(find_binary, a_live_container_lends_its_files)
{
    if (run_command("unshare -rm mount -t tmpfs none .").status)
        cr_skip_test("this user may not create namespaces");
    build_library("lib", 1, "");
    struct image_identity identity = identity_with_id("inside/lib", 1);
    identity.pid = (int32_t)strtol(
        shell("mkdir inside; mkfifo ready; unshare -rm sh -c 'mount -t tmpfs none inside; "
              "cp lib inside; echo >ready; exec sleep 30' & read line <ready; echo $!"),
        NULL, 10);
    cr_expect(starts_with(found_at(image_with(defaults, identity)), "/proc/"));
    shell("kill %d", identity.pid);
}

Test(find_binary, special_files_are_not_opened, .timeout = 60)
{
    shell("mkfifo fifo; ln -s /dev/zero device; mkdir folder; ln -s loop loop; echo text >text");
    const char *names[] = {"fifo", "device", "folder", "loop"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        cr_expect_eq(image_open(image_of(names[i])), IMAGE_MISSING, "%s", names[i]);
    cr_expect_eq(image_open(image_of("text")), IMAGE_BROKEN);
}

Test(find_binary, a_file_that_is_cut_short_is_broken)
{
    build_library("lib", 1, "");
    shell("truncate -s 1000 lib");
    struct image *image = image_with(defaults, identity_with_id("lib", 1));
    cr_expect_eq(image_open(image), IMAGE_BROKEN);
    cr_expect(log_mentions(image, "cut short"));
}

Test(find_binary, images_hold_no_descriptors)
{
    assemble_library("lib", ".text; .skip 100000", "");
    struct rlimit limit;
    cr_assert_eq(getrlimit(RLIMIT_NOFILE, &limit), 0);
    limit.rlim_cur = 64;
    cr_assert_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
    for (size_t i = 0; i < 200; i++)
        cr_assert_eq(image_open(image_of("lib")), IMAGE_USABLE);
}

Test(find_binary, identities_of_one_file_share_an_image)
{
    struct image_store *store = image_store_create(&defaults);
    struct image_identity first = {.path = "/lib", .build_id = id_of_build(1), .inode = 5};
    struct image_identity second = first;
    second.inode++;
    second.pid++;
    cr_expect_eq(image_store_get(store, &first), image_store_get(store, &second));
    first.build_id = second.build_id = id_of_build(0);
    cr_expect_neq(image_store_get(store, &first), image_store_get(store, &second));
    image_store_destroy(store);
}

static void require_vdso(void)
{
    if (!getauxval(AT_SYSINFO_EHDR))
        cr_skip_test("this process has no vdso");
}

Test(find_binary, the_hosts_vdso_stands_in_only_for_the_same_kernel)
{
    require_vdso();
    struct utsname host;
    cr_assert_eq(uname(&host), 0);
    struct image_identity identity = {.path = VDSO_PATH,
                                      .origin = &(struct origin){.kernel_release = host.release},
                                      .low_addresses = sizeof(void *) == 4};
    struct image *image = image_with(defaults, identity);
    cr_assert_eq(image_open(image), IMAGE_USABLE);
    cr_expect(image_section(image, ".dynsym").size);

    identity.origin = &(struct origin){.kernel_release = "2.6.32"};
    cr_expect_eq(state_of(defaults, identity), IMAGE_MISSING);
    identity.build_id = image_header(image)->build_id;
    cr_expect_eq(state_of(defaults, identity), IMAGE_USABLE);

    identity.build_id = id_of_build(1);
    cr_expect_eq(state_of(defaults, identity), IMAGE_MISSING);
    build_library("vdso", 1, "");
    shell("install -D vdso cache/%s/vdso", id_path(1));
    cr_expect_eq(state_of(defaults, identity), IMAGE_USABLE);
}

static enum image_state state_after(struct image_identity file, struct image_identity vdso)
{
    struct image_store *store = image_store_create(&defaults);
    image_store_get(store, &file);
    enum image_state state = image_open(image_store_get(store, &vdso));
    image_store_destroy(store);
    return state;
}

Test(find_binary, a_recording_without_a_release_is_placed_by_what_else_it_says)
{
    require_vdso();
    build_library("lib", 1, "");
    struct image_identity file = identity_of("lib");
    struct image_identity vdso = {
        .path = VDSO_PATH, .origin = file.origin, .low_addresses = sizeof(void *) == 4};
    struct file_contents running = host_vdso(vdso.low_addresses);
    vdso.length = running.bytes.size;
    file_contents_free(&running);
    cr_expect_eq(state_after(file, vdso), IMAGE_USABLE);
    cr_expect_eq(state_after(identity_with_id("lib", 1), vdso), IMAGE_USABLE);
    cr_expect_eq(state_after(identity_with_id("lib", 2), vdso), IMAGE_MISSING);

    vdso.length += 65536;
    cr_expect_eq(state_after(file, vdso), IMAGE_MISSING);
    vdso.kernel_build_id = running_kernel_build_id(NULL);
    cr_expect_eq(state_after(file, vdso), vdso.kernel_build_id.size ? IMAGE_USABLE : IMAGE_MISSING);
}

#ifdef __x86_64__
#include <asm/prctl.h>
#include <errno.h>
#include <sys/syscall.h>

Test(find_binary, the_hosts_32_bit_vdso_is_found)
{
    /* A kernel that knows the request refuses it only because this process has a vdso. */
    if (syscall(SYS_arch_prctl, ARCH_MAP_VDSO_32, 0L) < 0 && errno != EEXIST)
        cr_skip_test("this kernel cannot map its 32-bit vdso on request");
    struct utsname host;
    cr_assert_eq(uname(&host), 0);
    struct image *image = image_with(
        defaults,
        (struct image_identity){.path = VDSO_PATH,
                                .origin = &(struct origin){.kernel_release = host.release},
                                .low_addresses = true});
    cr_assert_eq(image_open(image), IMAGE_USABLE);
    cr_expect_str_eq(name_at(image, image_header(image)->entry), "__kernel_vsyscall");
}
#endif
