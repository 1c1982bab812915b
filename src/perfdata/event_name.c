#include "perfdata/event_name.h"

#include "base/text.h"

#include <inttypes.h>

static const char *const hardware_names[] = {
    "cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
};

static const char *const software_names[] = {
    "cpu-clock",        "task-clock",   "page-faults",  "context-switches",
    "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
    "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches",
};

/* The performance units of the kinds of core that share a chip. */
static const char *const core_units[] = {
    "cpu_core/", "cpu_atom/", "cpu_lowpower/", "armv7_", "armv8_", "armv9_", "apple_",
};

char *event_default_name(const struct event_attr *attr)
{
    const char *modifier = "";
    if (attr->excludes_kernel != attr->excludes_user)
        modifier = attr->excludes_kernel ? ":u" : ":k";
    /* On a hybrid CPU the upper half chooses the kind of core. */
    uint32_t hardware = (uint32_t)attr->config;
    if (attr->type == PERF_TYPE_HARDWARE && hardware < COUNT_OF(hardware_names))
        return format_string("%s%s", hardware_names[hardware], modifier);
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config < COUNT_OF(software_names))
        return format_string("%s%s", software_names[attr->config], modifier);
    if (attr->type == PERF_TYPE_TRACEPOINT)
        return format_string("tracepoint:%" PRIu64, attr->config);
    if (attr->type == PERF_TYPE_RAW)
        return format_string("r%" PRIx64 "%s", attr->config, modifier);
    return format_string("type-%" PRIu32 "/config=%#" PRIx64 "/%s", attr->type,
                         attr->type == PERF_TYPE_HW_CACHE ? hardware : attr->config,
                         modifier + (*modifier == ':'));
}

char *event_family(const char *name)
{
    const char *open = strchr(name, '/');
    const char *close = strrchr(name, '/');
    for (size_t i = 0; open != close && i < COUNT_OF(core_units); i++) {
        if (!starts_with(name, core_units[i]))
            continue;
        const char *modifiers = close + 1;
        return format_string("%.*s%s%s", (int)(close - open - 1), open + 1,
                             *modifiers && *modifiers != ':' ? ":" : "", modifiers);
    }
    return copy_string(name);
}

bool event_is_hardware_trace(const char *name)
{
    return starts_with(name, "intel_pt/") || starts_with(name, "intel_bts/") ||
           starts_with(name, "cs_etm/") || starts_with(name, "arm_spe");
}
