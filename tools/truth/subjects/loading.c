/* A library that is loaded, initialised, called and unloaded while the program runs. */
#include "cases.h"

#include <dlfcn.h>
#include <stddef.h>

bool run_plugin(const char *path)
{
    void *plugin = dlopen(path, RTLD_LAZY);
    if (plugin == NULL)
        return false;
    long (*apply)(long (*)(long)) = (long (*)(long (*)(long)))dlsym(plugin, "plugin_apply");
    return apply != NULL && apply(opaque) == 45 && dlclose(plugin) == 0;
}
