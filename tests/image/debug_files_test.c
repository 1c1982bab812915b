#include "image/debug_files.h"
#include "support/specimen.h"

#include <criterion/criterion.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* Leaves "whole", "lib" without its symbol table and DWARF, and "split" with them. */
static void build_and_strip(uint8_t build)
{
    build_library("whole", build, "");
    shell("objcopy --only-keep-debug whole split && strip -o lib whole");
}

static struct image *image_with_debug_folder(struct search_options options)
{
    static const char *folder;
    folder = scratch_path("debug");
    options.debug_dirs = &folder;
    options.debug_dir_count = 1;
    return image_with(options, (struct image_identity){.path = scratch_path("lib")});
}

static bool has_debug_file(struct image *image)
{
    bool is_named = strcmp(name_at(image, address_of("whole", "hidden")), "hidden") == 0;
    cr_expect_eq(is_named, image_section(image, ".debug_info").size != 0);
    cr_expect_str_eq(name_at(image, address_of("whole", "exported")), "exported");
    return is_named;
}

Test(debug_files, each_place_is_searched)
{
    build_and_strip(1);
    shell("cp split link.dbg && objcopy --add-gnu-debuglink=link.dbg lib && rm link.dbg");
    const char *places[] = {
        "debug/$id.debug", "cache/$id/debug",     "cache/$id/elf",  "link.dbg",
        ".debug/link.dbg", "debug$PWD/link.dbg",  "debug/link.dbg", "debug$PWD/lib",
        "lib.debug",       "debug$PWD/lib.debug",
    };
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        shell("id=%s; install -D split %s", id_path(1), places[i]);
        cr_expect(has_debug_file(image_with_debug_folder((struct search_options){0})), "%s",
                  places[i]);
        shell("id=%s; rm %s", id_path(1), places[i]);
    }
    struct image *image = image_of("lib");
    cr_expect_not(has_debug_file(image));
    cr_expect(log_mentions(image, "/usr/lib/debug/.build-id/01/"));
}

Test(debug_files, a_stripped_copy_in_the_cache_does_not_hide_the_debug_file)
{
    build_and_strip(1);
    shell("id=%s; install -D lib cache/$id/elf; install -D split root/usr/lib/debug/$id.debug",
          id_path(1));
    struct search_options options = {.symfs = scratch_path("root")};
    cr_expect(has_debug_file(image_with(options, identity_with_id("lib", 1))));
}

Test(debug_files, a_debug_link_is_checked_by_build_id)
{
    build_and_strip(1);
    shell("objcopy --add-gnu-debuglink=split lib");
    build_library("split", 2, "");
    cr_expect_not(has_debug_file(image_of("lib")));
}

Test(debug_files, a_debug_link_is_checked_by_checksum_without_build_ids)
{
    build_and_strip(0);
    shell("cp split lib.debug");
    cr_expect_not(has_debug_file(image_of("lib")), "nothing ties them together");
    shell("rm lib.debug && objcopy --add-gnu-debuglink=split lib");
    cr_expect(has_debug_file(image_of("lib")));
    shell("echo >>split");
    cr_expect_not(has_debug_file(image_of("lib")));
}

Test(debug_files, a_build_id_longer_than_perfs_still_finds_its_debug_file)
{
    build_library("whole", 1, "-Wl,--build-id=0x$(printf %064d 7)");
    shell("strip -o lib whole && install -D whole debug/.build-id/00/$(printf %%062d 7).debug");
    cr_expect(has_debug_file(image_with_debug_folder((struct search_options){0})));
}

Test(debug_files, mini_debug_info_adds_to_the_dynamic_symbols)
{
    build_and_strip(1);
    shell("objcopy -S --keep-symbol=hidden split mini && xz mini && "
          "objcopy --add-section .gnu_debugdata=mini.xz lib");
    struct image *image = image_of("lib");
    cr_expect_str_eq(name_at(image, address_of("whole", "hidden")), "hidden");
    cr_expect_str_eq(name_at(image, address_of("whole", "exported")), "exported");
}

Test(debug_files, compressed_sections_read_the_same)
{
    build_library("plain", 1, "-g3");
    struct region plain = image_section(image_of("plain"), ".debug_str");
    const char *styles[] = {"zlib-gabi", "zlib-gnu", "zstd"};
    for (size_t i = 0; i < COUNT_OF(styles); i++) {
        if (run_command("objcopy --compress-debug-sections=%s plain lib", styles[i]).status)
            cr_skip_test("objcopy cannot write %s", styles[i]);
        struct image *image = image_of("lib");
        cr_expect_lt(elf_file_find_section(image_binary(image), ".debug_str")->stored.size,
                     plain.size);
        struct region unpacked = image_section(image, ".debug_str");
        cr_assert_eq(unpacked.size, plain.size, "%s", styles[i]);
        cr_expect_arr_eq(unpacked.data, plain.data, plain.size);
    }
}

Test(debug_files, the_alt_file_is_found_by_path_or_id_and_checked)
{
    build_library("lib", 1, "");
    shell("printf 'shared/common\\0\\2\\2\\2\\2\\2\\2\\2\\2\\2\\2\\2\\2\\2\\2\\2\\2\\2\\2\\2\\2' "
          ">link;"
          "objcopy --add-section .gnu_debugaltlink=link lib; mkdir shared; cp lib shared/common");
    cr_expect_null(image_alt_file(image_of("lib")));
    build_library("shared/common", 2, "");
    cr_expect(image_alt_file(image_of("lib")));
    shell("install -D shared/common debug/%s.debug && rm shared/common", id_path(2));
    cr_expect(image_alt_file(image_with_debug_folder((struct search_options){0})));
}

static bool is_second_build(struct elf_file *file, void *context)
{
    (void)context;
    return file->build_id.bytes[0] == 2;
}

Test(debug_files, split_files_are_sought_until_one_is_accepted)
{
    build_library("lib", 1, "");
    build_library("unit.dwo", 2, "");
    shell("install -D lib build/obj/unit.dwo");
    struct split_file_check check = {is_second_build, NULL};
    struct image *image = image_of("lib");
    struct elf_file *dwo = image_find_dwo(image, "obj/unit.dwo", scratch_path("build"), check);
    cr_assert(dwo);
    cr_expect_str_eq(dwo->path, scratch_path("unit.dwo"));
    cr_expect_null(image_find_dwp(image, check));
    shell("cp unit.dwo lib.dwp");
    cr_expect(image_find_dwp(image, check));
}

/* debuginfod listens on every interface, so this thread and its children get only a loopback. */
static void require_private_network(void)
{
    if (unshare(CLONE_NEWNET) != 0)
        cr_skip_test("this user may not create a network namespace to confine the server");
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    int handle = socket(AF_INET, SOCK_DGRAM, 0);
    cr_assert(handle >= 0 && ioctl(handle, SIOCSIFFLAGS, &loopback) == 0);
    close(handle);
}

Test(debug_files, debuginfod_is_asked_only_on_request)
{
    require_tool("debuginfod");
    require_private_network();
    build_and_strip(1);
    cr_assert_eq(setenv("DEBUGINFOD_URLS", "http://127.0.0.1:8002", 1), 0);
    cr_assert_eq(setenv("DEBUGINFOD_CACHE_PATH", scratch_path("downloads"), 1), 0);
    cr_assert_eq(setenv("no_proxy", "127.0.0.1", 1), 0);
    const char *server = shell(
        "mkdir served; cp lib split served; "
        "DEBUGINFOD_URLS= timeout 60 debuginfod -d :memory: -p 8002 -F served >log 2>&1 & echo $!; "
        "for try in $(seq 300); do rm -rf probe; export DEBUGINFOD_CACHE_PATH=$PWD/probe; "
        "debuginfod-find debuginfo ./lib >&2 && debuginfod-find executable ./lib >&2 && break; "
        "sleep 0.1; done");

    cr_expect_not(has_debug_file(image_of("lib")));
    cr_expect_neq(access(scratch_path("downloads"), F_OK), 0);
    struct search_options options = {.debuginfod = true};
    cr_expect(has_debug_file(image_with(options, identity_with_id("lib", 1))));
    cr_expect(has_debug_file(image_with(options, identity_with_id("absent", 1))));
    struct image *unknown = image_with(options, identity_with_id("absent", 2));
    cr_expect_eq(image_open(unknown), IMAGE_MISSING);
    cr_expect(log_mentions(unknown, "debuginfod: not found"));
    shell("kill %s", server);
}
