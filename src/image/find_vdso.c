#include "image/find_vdso.h"

#include "image/host.h"
#include "image/host_vdso.h"
#include "image/kernel_files.h"
#include "image/places.h"

#include <unistd.h>

#define RUNNING_VDSO "the running kernel's vdso"

void try_installed_vdso(struct search *search)
{
    const struct image *image = search->image;
    const char *release = image->origin.kernel_release;
    if (!release)
        return;
    const char *names[] = {image->identity.low_addresses ? "vdso32.so" : "vdso64.so", "vdso.so"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *path = format_string("/lib/modules/%s/vdso/%s", release, names[i]);
        search_try(search, "%s%s", search_root(image->options), path);
        try_in_debug_folders(search, path);
        free(path);
    }
}

/*
 * A recording that was cut off names no release. It is taken to be from this boot if it was written
 * since, the file mapped just before the vdso is here, and the vdso has the same size.
 */
static bool ran_on_this_kernel(const struct image *vdso, size_t running_size, bool program_is_here)
{
    const struct image_identity *identity = &vdso->identity;
    struct build_id running = running_kernel_build_id(NULL);
    if (identity->kernel_build_id.size && running.size)
        return build_id_matches(&identity->kernel_build_id, &running);
    if (vdso->origin.kernel_release)
        return runs_recorded_release(&vdso->origin);
    return written_since_boot(&vdso->origin) && program_is_here &&
           identity->length - running_size < (size_t)getpagesize();
}

static void try_running_vdso(struct search *search, bool program_is_here)
{
    const struct image *image = search->image;
    struct file_contents contents = host_vdso(image->identity.low_addresses);
    if (!contents.bytes.size) {
        search_note(search, RUNNING_VDSO, "not available");
    } else if (image->identity.build_id.size ||
               ran_on_this_kernel(image, contents.bytes.size, program_is_here)) {
        search_try_contents(search, contents, RUNNING_VDSO);
    } else {
        search_note(search, RUNNING_VDSO, "the recording is not known to be from this kernel");
        file_contents_free(&contents);
    }
}

void try_vdso(struct search *search, bool program_is_here)
{
    try_perf_cache(search, &search->image->identity.build_id, "vdso");
    if (!search->found)
        try_running_vdso(search, program_is_here);
    try_installed_vdso(search);
}
