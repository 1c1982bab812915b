#include "symbols/kernel_source.h"

#include "base/interner.h"
#include "base/numbers.h"
#include "base/text.h"
#include "image/host.h"
#include "image/kernel_files.h"
#include "image/perf_cache.h"

#include <stdio.h>

#define RUNNING_KALLSYMS "/proc/kallsyms"
#define GIVE_THE_SYMBOLS                                                                           \
    "pass --kallsyms with a copy of /proc/kallsyms from the recording machine, or --vmlinux"

enum {
    KERNEL_PAGE = 4096, /* kernels and modules move by multiples of this */
};

struct listing {
    struct kallsyms *list; /* NULL if it cannot be read */
    int error_number;
};

struct kernel_library {
    const struct search_options *search;
    struct image_store *images;
    struct interner paths;
    ARRAY(struct listing) listings; /* by the id of their path */
    ARRAY(struct symbol_table *) tables;
    struct elf_file *given_vmlinux;
};

struct choice {
    struct kernel_library *library;
    const struct module *module;
    const struct kernel_code *kernel; /* for a module too */
    struct kernel_source *source;
};

/* How a list is tied to the recorded kernel. */
enum provenance {
    GIVEN,      /* by the user, who vouches for it as far as it cannot be checked */
    RECORDED,   /* copied along with the recording, so of the same boot */
    SAME_BUILD, /* by build id; it may be from another boot */
    SAME_BOOT,  /* presumably; it counts only if the kernel lay at the same address */
};

struct kernel_library *kernel_library_create(const struct search_options *search)
{
    struct kernel_library *library = allocate(1, sizeof *library);
    library->search = search;
    library->images = image_store_create(search);
    return library;
}

void kernel_library_destroy(struct kernel_library *library)
{
    ARRAY_FOREACH(listing, &library->listings)
        kallsyms_destroy(listing->list);
    ARRAY_FOREACH(table, &library->tables)
        symbol_table_destroy(*table);
    array_free(&library->listings);
    array_free(&library->tables);
    interner_free(&library->paths);
    elf_file_close(library->given_vmlinux);
    image_store_destroy(library->images);
    free(library);
}

static struct listing read_list(struct kernel_library *library, const char *path,
                                enum provenance provenance)
{
    uint32_t id = intern_string(&library->paths, path);
    if (id == library->listings.count) {
        struct file_contents contents;
        bool is_stream = provenance == GIVEN || strcmp(path, RUNNING_KALLSYMS) == 0;
        struct listing listing = {
            .error_number = (is_stream ? file_contents_read : file_contents_load)(path, &contents)};
        if (!listing.error_number)
            listing.list = kallsyms_create(contents, provenance != GIVEN);
        array_push(&library->listings, listing);
    }
    return library->listings.items[id];
}

static bool is_module(const struct choice *choice)
{
    return choice->module->kind == MODULE_KERNEL_MODULE;
}

/* Keeps the first reason: it concerns the source that the user would expect to work. */
#define refuse(choice, ...)                                                                        \
    (!(choice)->source->problem.message[0] && fail(&(choice)->source->problem, __VA_ARGS__))

static bool refuse_hidden_addresses(const struct choice *choice)
{
    return refuse(choice, "the kernel hid its addresses from the recording; record as root, or "
                          "after `sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1`");
}

enum extent {
    EXTENT_UNKNOWN,
    EXTENT_SAME,
    EXTENT_DIFFERS,
};

/* perf maps the kernel up to one of these symbols, which tells builds of one release apart. */
static enum extent compare_extent(const struct kernel_code *kernel, const struct kallsyms *list,
                                  uint64_t slide)
{
    static const char *const ends[] = {"_etext", "_edata", "_end"};
    enum extent extent = EXTENT_UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        uint64_t end = kallsyms_address_of(list, ends[i]);
        uint64_t length = end + slide - kernel->start;
        if (end && length == kernel->length)
            return EXTENT_SAME;
        /* A length that is far off was not meant as this symbol's. */
        if (end && MAX(length, kernel->length) / 4 * 3 < MIN(length, kernel->length))
            extent = EXTENT_DIFFERS;
    }
    return extent;
}

static bool find_slide(const struct choice *choice, const struct kallsyms *list, const char *path,
                       enum provenance provenance, uint64_t *slide)
{
    const struct kernel_code *kernel = choice->kernel;
    bool may_stay_put = provenance == GIVEN || provenance == RECORDED;
    *slide = 0;
    if (!kernel->reference_address)
        return may_stay_put || refuse_hidden_addresses(choice);
    uint64_t reference = kallsyms_address_of(list, kernel->reference_symbol);
    if (!reference)
        return may_stay_put || refuse(choice, "%s lacks the symbol %s; " GIVE_THE_SYMBOLS, path,
                                      kernel->reference_symbol);
    *slide = kernel->reference_address - reference;
    if (provenance == SAME_BOOT)
        return *slide == 0 &&
               (kernel->origin.kernel_release || compare_extent(kernel, list, 0) == EXTENT_SAME);
    if (provenance == GIVEN &&
        (*slide % KERNEL_PAGE || compare_extent(kernel, list, *slide) == EXTENT_DIFFERS))
        return refuse(choice,
                      "%s describes another kernel than the recorded one; " GIVE_THE_SYMBOLS, path);
    return true;
}

/* A module's addresses hold for one load only. */
static bool lists_this_load(const struct choice *choice, struct kallsyms *list)
{
    uint64_t first_function = kallsyms_module_start(list, choice->source->module_name);
    return first_function - choice->module->boot->start < KERNEL_PAGE;
}

static bool try_list(const struct choice *choice, const char *path, enum provenance provenance)
{
    if (!path)
        return false;
    struct listing listing = read_list(choice->library, path, provenance);
    if (!listing.list)
        return provenance == GIVEN &&
               refuse(choice, "cannot read %s: %s", path, file_problem(listing.error_number));
    if (!kallsyms_has_addresses(listing.list))
        return refuse(choice,
                      "%s shows no addresses; run as root, or pass --kallsyms with a copy of "
                      "/proc/kallsyms that root made",
                      path);
    uint64_t slide;
    if (!find_slide(choice, listing.list, path, provenance, &slide))
        return false;
    if (is_module(choice) && (slide || !lists_this_load(choice, listing.list)))
        return false;
    choice->source->list = listing.list;
    choice->source->slide = slide;
    return true;
}

static bool try_cached_list(const struct choice *choice, const struct build_id *id,
                            enum provenance provenance)
{
    if (!id->size)
        return false;
    char *path = perf_cache_member(choice->library->search, id, "kallsyms");
    bool is_usable = try_list(choice, path, provenance);
    free(path);
    return is_usable;
}

static bool use_table(const struct choice *choice, const struct elf_file *file, uint64_t slide)
{
    struct symbol_table *table = symbol_table_create(file, ".symtab");
    array_push(&choice->library->tables, table);
    choice->source->table = table;
    choice->source->slide = slide;
    return table != NULL;
}

static bool try_vmlinux(const struct choice *choice, const struct elf_file *file)
{
    const struct kernel_code *kernel = choice->kernel;
    if (!file)
        return false;
    if (kernel->build_id.size && !build_id_matches(&kernel->build_id, &file->build_id))
        return refuse(choice, "%s is another build than the recorded kernel, whose build id is %s",
                      file->path, build_id_format(&kernel->build_id).hex);
    if (!kernel->reference_address)
        return refuse_hidden_addresses(choice);
    uint64_t reference = vmlinux_address_of(file, kernel->reference_symbol);
    if (!reference)
        return refuse(choice, "%s lacks the symbol %s; --vmlinux needs an unstripped kernel",
                      file->path, kernel->reference_symbol);
    if (!kernel->build_id.size && vmlinux_is_other_release(file, kernel->origin.kernel_release))
        return refuse(choice, "%s is not the recorded kernel, whose release is %s", file->path,
                      kernel->origin.kernel_release);
    return use_table(choice, file, kernel->reference_address - reference);
}

static bool try_given_vmlinux(const struct choice *choice)
{
    struct kernel_library *library = choice->library;
    const char *path = library->search->vmlinux;
    const char *problem = NULL;
    if (path && !library->given_vmlinux)
        library->given_vmlinux = elf_file_open(path, &problem);
    if (problem)
        return refuse(choice, "cannot read %s: %s", path, problem);
    return try_vmlinux(choice, library->given_vmlinux);
}

static struct image *image_of(const struct choice *choice)
{
    const struct kernel_code *code = choice->module->boot;
    return image_store_get(choice->library->images, &(struct image_identity){
                                                        .path = choice->module->path,
                                                        .build_id = code->build_id,
                                                        .origin = &code->origin,
                                                    });
}

/* Without a build id, only a recording made here since this boot can be of the running kernel. */
static bool may_be_from_this_boot(const struct origin *origin)
{
    return recorded_on_this_host(origin) && written_since_boot(origin) &&
           (!origin->kernel_release || runs_recorded_release(origin));
}

static bool try_running_kernel(const struct choice *choice, bool may_use_cache)
{
    const struct kernel_code *kernel = choice->kernel;
    struct build_id running = running_kernel_build_id(NULL);
    if (kernel->build_id.size && running.size)
        return build_id_matches(&kernel->build_id, &running) &&
               try_list(choice, RUNNING_KALLSYMS, SAME_BUILD);
    return may_be_from_this_boot(&kernel->origin) &&
           ((may_use_cache && try_cached_list(choice, &running, SAME_BOOT)) ||
            try_list(choice, RUNNING_KALLSYMS, SAME_BOOT));
}

static void choose_for_kernel(const struct choice *choice)
{
    const struct kernel_code *kernel = choice->kernel;
    bool is_given =
        try_list(choice, choice->library->search->kallsyms, GIVEN) || try_given_vmlinux(choice);
    choice->source->refused_given_file = choice->source->problem.message[0];
    if (is_given || try_list(choice, kernel->recorded_kallsyms, RECORDED))
        return;
    if (!kernel->reference_address) {
        refuse_hidden_addresses(choice);
        return;
    }
    if (try_cached_list(choice, &kernel->build_id, SAME_BUILD) ||
        try_running_kernel(choice, true) ||
        try_vmlinux(choice, image_find_vmlinux(image_of(choice))))
        return;
    const char *release = kernel->origin.kernel_release;
    (void)refuse(
        choice, "no symbols were found for the recorded kernel (%s, %s%s); " GIVE_THE_SYMBOLS,
        release ? release : "release unknown", kernel->build_id.size ? "build id " : "no build id",
        build_id_format(&kernel->build_id).hex);
}

/* "/lib/modules/6.1/snd-pcm.ko.xz" is "[snd_pcm]". Returns the name without the brackets. */
static char *name_module(const char *path, struct kernel_source *source)
{
    const char *base = last_path_part(path);
    base += base[0] == '[';
    char *name = format_string("%.*s", (int)strcspn(base, ".]"), base);
    for (char *dash = strchr(name, '-'); dash; dash = strchr(dash, '-'))
        *dash = '_';
    (void)snprintf(source->module_name, sizeof source->module_name, "[%s]", name);
    return name;
}

static bool try_module_file(const struct choice *choice)
{
    const struct elf_file *file = image_find_kernel_module(image_of(choice));
    return file && kernel_module_starts_with_text(file) &&
           use_table(choice, file, choice->module->boot->start);
}

static void choose_for_module(const struct choice *choice)
{
    const struct module *module = choice->module;
    const struct build_id *id = &module->boot->build_id;
    char *name = name_module(module->path, choice->source);
    struct build_id loaded = running_kernel_build_id(name);
    free(name);
    bool is_reloaded = id->size && loaded.size && !build_id_matches(id, &loaded);
    /* perf caches one list for each kernel, and a module of one's own may be rebuilt since. */
    bool is_packaged = strstr(module->path, "/lib/modules/") || !id->size;

    if (try_list(choice, choice->library->search->kallsyms, GIVEN) ||
        try_list(choice, choice->kernel->recorded_kallsyms, RECORDED) ||
        (is_packaged && !is_reloaded &&
         try_cached_list(choice, &choice->kernel->build_id, SAME_BUILD)) ||
        (!is_reloaded && try_running_kernel(choice, false)) || try_module_file(choice))
        return;
    (void)refuse(choice,
                 "no symbols were found for the kernel module %s as it was loaded; pass --kallsyms "
                 "with a copy of /proc/kallsyms from that time",
                 choice->source->module_name);
}

void kernel_source_choose(struct kernel_library *library, const struct module *module,
                          struct kernel_source *source)
{
    const struct module *kernel = module->boot->kernel ? module->boot->kernel : module;
    struct choice choice = {library, module, kernel->boot, source};
    if (is_module(&choice))
        choose_for_module(&choice);
    else
        choose_for_kernel(&choice);
}
