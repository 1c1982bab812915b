#include "image/kernel_files.h"
#include "support/specimen.h"
#include "symbols/kernel.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <sys/utsname.h>

#define TEXT UINT64_C(0xffffffff81000000)
#define MODULE UINT64_C(0xffffffffc0001000)
#define SLIDE UINT64_C(0x200000)

static const char list[] = "0000000000000000 A fixed_percpu_data\n"
                           "ffffffff81000000 T _stext\n"
                           "ffffffff81000000 T _text\n"
                           "ffffffff81000000 T startup_64\n"
                           "ffffffff81000100 T __memcpy\n"
                           "ffffffff81000100 W memcpy\n"
                           "ffffffff81000200 t helper\n"
                           "ffffffff81010000 T _etext\n"
                           "ffffffff81020000 D jiffies\n"
                           "ffffffffc0001080 t pcm_read\t[snd_pcm]\n"
                           "ffffffffc0001000 t pcm_open\t[snd_pcm]\n"
                           "ffffffffc0001100 d pcm_table\t[snd_pcm]\n"
                           "ffffffffc0000000 t other_open\t[other]\n";

static struct search_options options;
static struct kernel_symbols *symbols;
static struct kernel_code boot, load;
static const struct module kernel = {MODULE_KERNEL, .path = "[kernel.kallsyms]", .boot = &boot};
static const struct module pcm = {MODULE_KERNEL_MODULE, .path = "/lib/modules/1.0/snd-pcm.ko.xz",
                                  .boot = &load};

static void place_kernel(uint64_t address)
{
    boot.start = boot.reference_address = address;
}

static void set_up(void)
{
    options.buildid_dir = scratch_path("cache");
    boot = (struct kernel_code){
        .build_id = id_of_build(1), .origin.kernel_release = "1.0", .reference_symbol = "_text"};
    load = (struct kernel_code){.start = MODULE, .kernel = &kernel};
    place_kernel(TEXT);
    write_scratch_file("kallsyms", list, strlen(list));
}

static void tear_down(void)
{
    kernel_symbols_destroy(symbols);
}

TestSuite(kernel_symbols, .init = set_up, .fini = tear_down);

/* Starts afresh, so that a test may change the files and the recording between lookups. */
static const char *look_up(const struct module *module, uint64_t address)
{
    kernel_symbols_destroy(symbols);
    symbols = kernel_symbols_create(&options);
    uint64_t start;
    const char *name = kernel_symbol_at(symbols, module, address, &start);
    cr_expect(!name || address - start < 0x10000);
    return name ? name : "";
}

static bool problem_mentions(const char *text)
{
    const char *problem = kernel_symbols_problem(symbols);
    return problem && strstr(problem, text);
}

static void cache_list(void)
{
    shell("install -D kallsyms cache/%s/kallsyms", id_path(1));
}

Test(kernel_symbols, the_cached_list_is_slid_to_the_recorded_boot)
{
    cache_list();
    place_kernel(TEXT + SLIDE);
    cr_expect_str_eq(look_up(&kernel, TEXT + SLIDE), "startup_64");
    cr_expect_str_eq(look_up(&kernel, TEXT + SLIDE + 0x1ff), "memcpy");
    cr_expect_str_eq(look_up(&kernel, TEXT + SLIDE + 0x200), "helper");
    cr_expect_null(kernel_symbols_problem(symbols));
    cr_expect_str_eq(look_up(&kernel, TEXT + SLIDE - 1), "");
    cr_expect_str_eq(look_up(&kernel, TEXT + SLIDE + 0x10000), "");
    cr_expect_str_eq(look_up(&kernel, TEXT + SLIDE + 0x20000), "");
}

Test(kernel_symbols, a_long_list_is_searched_in_any_order)
{
    struct text lines = {0};
    text_printf(&lines, "%" PRIx64 " T _text\n", TEXT);
    for (uint64_t i = 1; i <= 2000; i++)
        text_printf(&lines, "%" PRIx64 " t f%" PRIu64 "\n", TEXT + 16 * i, i);
    write_scratch_file("kallsyms", lines.items, lines.count);
    array_free(&lines);
    cache_list();
    look_up(&kernel, TEXT);
    uint64_t seed = 2;
    for (uint64_t round = 0, i = 1; round < 3000; round++) {
        i = 1 + (i + next_random(&seed) % (round % 4 ? 200 : 2000) + 1990) % 2000;
        uint64_t start = 0;
        const char *name = kernel_symbol_at(symbols, &kernel, TEXT + 16 * i + round % 16, &start);
        cr_assert(name && strtoull(name + 1, NULL, 10) == i && start == TEXT + 16 * i);
    }
}

Test(kernel_symbols, another_kernels_names_are_never_used)
{
    cache_list();
    boot.build_id = id_of_build(2);
    cr_expect_str_eq(look_up(&kernel, TEXT + 0x200), "");
    cr_expect(problem_mentions("build id 0202"));
    boot.build_id = id_of_build(0);
    cr_expect_str_eq(look_up(&kernel, TEXT + 0x200), "");
    cr_expect(problem_mentions("--kallsyms"));
}

Test(kernel_symbols, without_an_id_the_running_kernel_counts_only_for_this_boot)
{
    struct build_id running = running_kernel_build_id(NULL);
    if (!running.size)
        cr_skip_test("the running kernel shows no build id");
    shell("id=%s; install -D kallsyms cache/.build-id/${id%%${id#??}}/${id#??}/kallsyms",
          build_id_format(&running).hex);
    struct utsname host;
    cr_assert_eq(uname(&host), 0);
    boot.build_id = id_of_build(0);
    boot.origin = (struct origin){.hostname = host.nodename, .kernel_release = host.release};
    cr_expect_str_eq(look_up(&kernel, TEXT + 0x200), "helper");
    boot.origin.recorded_at = 1;
    cr_expect_str_eq(look_up(&kernel, TEXT + 0x200), "");
    boot.origin = (struct origin){.hostname = "elsewhere", .kernel_release = host.release};
    cr_expect_str_eq(look_up(&kernel, TEXT + 0x200), "");
    boot.origin = (struct origin){0};
    cr_expect_str_eq(look_up(&kernel, TEXT + 0x200), "");
    boot.length = 0x10000;
    cr_expect_str_eq(look_up(&kernel, TEXT + 0x200), "helper", "its size stands for a release");
    boot.origin = (struct origin){.hostname = host.nodename, .kernel_release = host.release};
    place_kernel(TEXT + 0x1000);
    cr_expect_str_eq(look_up(&kernel, TEXT + 0x1200), "");
}

Test(kernel_symbols, hidden_addresses_are_explained)
{
    cache_list();
    place_kernel(0);
    cr_expect_str_eq(look_up(&kernel, TEXT + 0x200), "");
    cr_expect(problem_mentions("kptr_restrict"));
    boot.recorded_kallsyms = scratch_path("kallsyms");
    cr_expect_str_eq(look_up(&kernel, TEXT + 0x200), "helper");

    boot.recorded_kallsyms = NULL;
    options.kallsyms = scratch_path("zeroes");
    shell("sed 's/^[0-9a-f]*/0000000000000000/' kallsyms >zeroes");
    cr_expect_str_eq(look_up(&kernel, TEXT + 0x200), "");
    cr_expect(problem_mentions("shows no addresses"));
}

Test(kernel_symbols, a_given_list_may_have_passed_through_hands)
{
    options.kallsyms = scratch_path("given");
    const char *filters[] = {
        "sort -k3",
        "sed 's/$/\\r/'",
        "sed '1d; 2s/^/\\xef\\xbb\\xbf/'",
        "sed '1i $ cat /proc/kallsyms\n; G'",
        "sed 's/^[0-9a-f]*/  0x\\U&/; s/\\t/ /'",
    };
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        shell("%s kallsyms >given", filters[i]);
        cr_expect_str_eq(look_up(&kernel, TEXT + 0x100), "memcpy", "%s", filters[i]);
        cr_expect_str_eq(look_up(&pcm, MODULE + 0x80), "pcm_read", "%s", filters[i]);
    }
}

Test(kernel_symbols, a_given_list_of_another_size_is_refused)
{
    options.kallsyms = scratch_path("kallsyms");
    boot.length = 0x10000;
    cr_expect_str_eq(look_up(&kernel, TEXT + 0x200), "helper");
    boot.length = 0x10400;
    cr_expect_str_eq(look_up(&kernel, TEXT + 0x200), "");
    cr_expect(problem_mentions("another kernel"));
}

Test(kernel_symbols, a_given_file_that_is_passed_over_is_reported)
{
    cache_list();
    options.kallsyms = scratch_path("absent");
    cr_expect_str_eq(look_up(&kernel, TEXT + 0x200), "helper");
    cr_expect(problem_mentions("another source, because cannot read"));
    options.kallsyms = NULL;
    options.vmlinux = scratch_path("vmlinux");
    build_library("vmlinux", 2, "");
    cr_expect_str_eq(look_up(&kernel, TEXT + 0x200), "helper");
    cr_expect(problem_mentions("vmlinux is another build"));
}

Test(kernel_symbols, a_modules_lines_hold_for_one_load)
{
    cache_list();
    cr_expect_str_eq(look_up(&pcm, MODULE + 0x7f), "pcm_open");
    cr_expect_str_eq(look_up(&pcm, MODULE + 0x100), "");
    load.start = MODULE - 0x1000;
    cr_expect_str_eq(look_up(&pcm, MODULE + 0x7f), "");
    cr_expect(problem_mentions("[snd_pcm]"));
    load.start = MODULE;
    place_kernel(TEXT + SLIDE);
    cr_expect_str_eq(look_up(&pcm, MODULE + 0x7f), "");
}

Test(kernel_symbols, a_module_file_is_placed_at_its_mapping)
{
    options.symfs = scratch_path("root");
    build_library("unused", 1, "");
    shell("cc -c library.c && ld -r --build-id=0x03030303 -o pcm.ko library.o && xz -k pcm.ko && "
          "install -D pcm.ko.xz root%s",
          pcm.path);
    uint64_t address = MODULE + address_of("pcm.ko", "exported");
    load.build_id = build_id_from((const uint8_t[]){3, 3, 3, 3}, 4);
    cr_expect_str_eq(look_up(&pcm, address), "exported");
    load.build_id = id_of_build(4);
    cr_expect_str_eq(look_up(&pcm, address), "");
}

Test(kernel_symbols, vmlinux_is_checked_and_slid)
{
    assemble_library("vmlinux",
                     ".text; .globl _text; _text: .skip 16; work: .skip 16\n"
                     ".section .rodata; linux_banner: .asciz \"Linux version 1.0 (cc)\"\n",
                     "-Wl,--build-id=0x0101010101010101010101010101010101010101");
    options.symfs = scratch_path("root");
    shell("install -D vmlinux root/usr/lib/debug/boot/vmlinux-1.0");
    cr_expect_str_eq(look_up(&kernel, TEXT + 16), "work");

    options.vmlinux = scratch_path("vmlinux");
    boot.build_id = id_of_build(2);
    cr_expect_str_eq(look_up(&kernel, TEXT + 16), "");
    cr_expect(problem_mentions("another build"));
    boot.build_id = id_of_build(0);
    cr_expect_str_eq(look_up(&kernel, TEXT + 16), "work");
    boot.origin.kernel_release = "1.1";
    cr_expect_str_eq(look_up(&kernel, TEXT + 16), "");
}
