#include "image/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#define LIBRARY "libdebuginfod.so.1"
#define PLACE "debuginfod"

enum {
    MAX_ID_SIZE = 64, /* the library's own limit */
};

struct debuginfod_client;

struct library {
    struct debuginfod_client *(*begin)(void);
    int (*find)(struct debuginfod_client *client, const unsigned char *id, int size, char **path);
    void (*end)(struct debuginfod_client *client);
};

/* The library would wait for 90 seconds, and then try twice more. */
void debuginfod_set_default_timeout(void)
{
    /* NOLINTBEGIN(concurrency-mt-unsafe): see the header */
    setenv("DEBUGINFOD_TIMEOUT", "15", 0);
    setenv("DEBUGINFOD_RETRY_LIMIT", "0", 0);
    /* NOLINTEND(concurrency-mt-unsafe) */
}

/* The library brings in some thirty others, which would slow every start; so it is loaded late. */
static bool load_library(struct library *library, enum debuginfod_artifact artifact)
{
    void *handle = dlopen(LIBRARY, RTLD_LAZY | RTLD_NODELETE);
    /* The loader sets no errno. NOLINTNEXTLINE(concurrency-mt-unsafe): glibc's is per thread */
    if (!handle && strstr(dlerror(), "failed to map segment"))
        out_of_memory();
    if (!handle)
        return false;
    library->begin = dlsym(handle, "debuginfod_begin");
    library->find = dlsym(handle, artifact == DEBUGINFOD_EXECUTABLE ? "debuginfod_find_executable"
                                                                    : "debuginfod_find_debuginfo");
    library->end = dlsym(handle, "debuginfod_end");
    dlclose(handle);
    return library->begin && library->find && library->end;
}

/* Returns 0 and a path that the caller frees, or an errno value. */
static int fetch(const struct library *library, struct bytes id, char **path)
{
    struct debuginfod_client *client = library->begin();
    if (!client) /* as in a build of the library that has no client */
        return ENOTSUP;
    int descriptor = library->find(client, id.data, (int)id.size, path);
    library->end(client);
    if (descriptor < 0)
        return -descriptor;
    close(descriptor);
    return 0;
}

void try_debuginfod(struct search *search, struct bytes id, enum debuginfod_artifact artifact)
{
    struct image *image = search->image;
    if (search->found || !image->options->debuginfod || !id.size || id.size > MAX_ID_SIZE)
        return;
    struct library library;
    if (!load_library(&library, artifact)) {
        search_note(search, PLACE, LIBRARY " is not installed");
        return;
    }
    /* Each attempt on a silent server lasts until the timeout, so one is enough. */
    char *path = NULL;
    int error_number = atomic_load(image->servers_silent) ? ETIME : fetch(&library, id, &path);
    if (error_number == ETIME)
        atomic_store(image->servers_silent, true);

    if (!error_number)
        search_try(search, "%s", path);
    else if (error_number == ENOSYS)
        search_note(search, PLACE, "DEBUGINFOD_URLS names no server");
    else
        search_note(search, PLACE, file_problem(error_number));
    free(path);
}
