#include "perfdata/metadata.h"

#include "base/text.h"
#include "perfdata/architecture.h"
#include "perfdata/event_name.h"

#define KERNEL_PATH "[kernel.kallsyms]"

enum {
    UPDATE_NAME = 2,
};

static const char *keep_and_free(struct metadata *metadata, char *string)
{
    const char *kept = interner_keep_string(&metadata->strings, string);
    free(string);
    return kept;
}

/* All of `padded` up to its first NUL; NULL if that is nothing. */
static const char *keep_padded(struct metadata *metadata, struct cursor padded)
{
    size_t length = padded.left ? strnlen((const char *)padded.next, padded.left) : 0;
    return length ? interner_keep(&metadata->strings, padded.next, length) : NULL;
}

static const char *read_string(struct metadata *metadata, struct cursor *content)
{
    uint32_t size = cursor_u32(content);
    return keep_padded(metadata, cursor_split(content, size));
}

static enum event_role role_of(const struct event_attr *attr, const char *name)
{
    if (attr->is_off_cpu)
        return ROLE_SLEEPING;
    if (attr->type == PERF_TYPE_TRACEPOINT)
        return starts_with(name, "sched:sched_switch") ? ROLE_LEAVING : ROLE_NONE;
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES)
        return ROLE_LEAVING;
    /* On a hybrid CPU the upper half chooses the kind of core. */
    uint32_t counter = (uint32_t)attr->config;
    bool counts_cycles =
        attr->type == PERF_TYPE_HARDWARE
            ? counter == PERF_COUNT_HW_CPU_CYCLES || counter == PERF_COUNT_HW_REF_CPU_CYCLES
            : starts_with(name, "cycles") || starts_with(name, "cpu-cycles") ||
                  starts_with(name, "cpu/cycles") || starts_with(name, "cpu/cpu-cycles");
    return counts_cycles || event_is_clock(attr) ? ROLE_RUNNING : ROLE_NONE;
}

static void name_event(struct metadata *metadata, size_t index, const char *name)
{
    if (!name || index >= metadata->events.attrs.count)
        return;
    struct event *event = &metadata->info.events.items[index];
    struct event_attr *attr = &metadata->events.attrs.items[index];
    event->name = name;
    event->family = keep_and_free(metadata, event_family(name));
    attr->is_off_cpu = attr->type == PERF_TYPE_SOFTWARE && starts_with(name, "offcpu-time");
    event->is_dummy = event_is_hardware_trace(name) ||
                      (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY);
    event->counts_nanoseconds = attr->is_off_cpu || event_is_clock(attr);
    event->role = role_of(attr, event->family);
    event->counts_occurrences =
        (attr->type == PERF_TYPE_SOFTWARE && !event->counts_nanoseconds) ||
        attr->type == PERF_TYPE_BREAKPOINT ||
        /* These give a duration as their period. */
        (attr->type == PERF_TYPE_TRACEPOINT && !starts_with(name, "sched:sched_stat_"));
    event->has_chain = attr->is_off_cpu || attr->sample_type & PERF_SAMPLE_CALLCHAIN;
}

const char *metadata_add_event(struct metadata *metadata, struct cursor attr, struct cursor ids)
{
    if (!events_add(&metadata->events, attr, ids))
        return "it has more than 65,536 events or 4,194,304 event ids";
    if (metadata->transcript)
        transcript_add_event(metadata->transcript, attr, ids);
    const struct event_attr *added = array_last(&metadata->events.attrs);
    struct event event = {
        .misses_a_mode = added->excludes_user || added->excludes_kernel,
        .has_time = added->sample_time_at != 0,
        .stack_size = added->sample_type & PERF_SAMPLE_STACK_USER ? added->stack_size : 0,
    };
    if (added->type == PERF_TYPE_TRACEPOINT)
        event.tracepoint = tracepoints_add(&metadata->tracepoints, added->config);
    size_t index = metadata->info.events.count;
    array_push(&metadata->info.events, event);
    name_event(metadata, index, keep_and_free(metadata, event_default_name(added)));
    if (index < metadata->stated_names.count)
        name_event(metadata, index, metadata->stated_names.items[index]);
    metadata->info.watches_children |= added->is_inherited;
    metadata->info.most_counters = MAX(metadata->info.most_counters, (uint32_t)(ids.left / 8));
    metadata->info.has_switch_records |= added->wants_switches && added->trailer_time_at;
    metadata->info.clock_is_monotonic |= added->has_monotonic_clock;
    if (metadata->info.elf_machine == EM_NONE)
        metadata->info.elf_machine = architecture_from_register_mask(added->user_register_mask);
    return NULL;
}

static void read_event_names(struct metadata *metadata, struct cursor *content)
{
    uint32_t count = cursor_u32(content);
    uint32_t attr_size = cursor_u32(content);
    metadata->stated_names.count = 0;
    for (size_t i = 0; i < MIN(count, EVENTS_MAX) && !content->failed; i++) {
        cursor_take(content, attr_size);
        uint32_t id_count = cursor_u32(content);
        const char *name = read_string(metadata, content);
        take_items(content, id_count, 8);
        array_push(&metadata->stated_names, name);
        name_event(metadata, i, name);
    }
}

static void set_build_id(struct metadata *metadata, const char *path, struct build_id id)
{
    struct table_slot *slot =
        table_find_or_add(&metadata->build_id_by_path, hash_bytes(path, strlen(path)));
    if (!slot->number) {
        array_push(&metadata->build_ids, id);
        slot->number = metadata->build_ids.count;
    } else if (!build_id_matches(&metadata->build_ids.items[slot->number - 1], &id)) {
        /* The path meant different files, and nothing says which one a mapping had. */
        metadata->build_ids.items[slot->number - 1] = (struct build_id){0};
    }
}

static bool read_build_id(struct metadata *metadata, const struct raw_record *entry)
{
    struct cursor body = raw_record_body(entry);
    cursor_take(&body, 4); /* the machine's pid */
    const uint8_t *bytes = cursor_take(&body, 24);
    const char *path = cursor_string(&body);
    if (body.failed)
        return false;
    if (raw_record_is_from_guest(entry))
        return true;
    size_t size = entry->misc & MISC_BUILD_ID_HAS_SIZE ? bytes[BUILD_ID_MAX] : BUILD_ID_MAX;
    struct build_id id = build_id_from(bytes, MIN(size, BUILD_ID_MAX));
    set_build_id(metadata, path, id);
    /* When perf found a vmlinux file, it lists the kernel under that path. */
    if (raw_record_cpu_mode(entry) == PERF_RECORD_MISC_KERNEL && path[0] != '[' &&
        strstr(path, "vmlinux") && !strstr(path, ".ko"))
        set_build_id(metadata, KERNEL_PATH, id);
    return true;
}

bool take_build_id_entry(struct cursor *table, struct raw_record *entry)
{
    /* Early releases of perf 6.12 pad each entry by its fixed part again, beyond its size. */
    static const uint8_t surplus[BUILD_ID_PATH_AT] = {0};
    if (table->left < RECORD_HEADER_SIZE)
        return false;
    *entry = raw_record_at(table->next, table->swapped);
    if (entry->size < RECORD_HEADER_SIZE)
        cursor_fail(table);
    cursor_take(table, entry->size);
    if (table->left >= sizeof surplus && memcmp(table->next, surplus, sizeof surplus) == 0)
        cursor_take(table, sizeof surplus);
    return !table->failed;
}

static void read_build_ids(struct metadata *metadata, struct cursor *content)
{
    for (struct raw_record entry; take_build_id_entry(content, &entry);)
        if (!read_build_id(metadata, &entry))
            cursor_fail(content);
}

struct build_id metadata_build_id(const struct metadata *metadata, const char *path)
{
    if (starts_with(path, KERNEL_PATH))
        path = KERNEL_PATH;
    const struct table_slot *slot =
        table_find(&metadata->build_id_by_path, hash_bytes(path, strlen(path)));
    return slot ? metadata->build_ids.items[slot->number - 1] : (struct build_id){0};
}

static void read_architecture(struct metadata *metadata, struct cursor *content)
{
    struct recording_info *info = &metadata->info;
    info->architecture = read_string(metadata, content);
    if (!info->architecture || metadata->has_stated_machine)
        return;
    /* A 32-bit personality changes what uname says, but not the registers that perf asks for. */
    uint16_t named = architecture_from_name(info->architecture);
    bool is_narrower = (named == EM_386 && info->elf_machine == EM_X86_64) ||
                       (named == EM_ARM && info->elf_machine == EM_AARCH64);
    if (!is_narrower)
        info->elf_machine = named;
}

static void read_elf_machine(struct metadata *metadata, struct cursor *content)
{
    uint16_t machine = (uint16_t)cursor_u32(content);
    if (machine == EM_NONE)
        return;
    metadata->info.elf_machine = machine;
    metadata->has_stated_machine = true;
}

/* Only advice needs it, so a malformed one is no damage. */
static void read_command_line(struct metadata *metadata, struct cursor content)
{
    struct recording_info *info = &metadata->info;
    info->command_line.count = 0;
    for (uint32_t left = cursor_u32(&content); left && !content.failed; left--)
        array_push(&info->command_line, read_string(metadata, &content) ?: "");
    if (content.failed)
        info->command_line.count = 0;
}

const char *metadata_add_feature(struct metadata *metadata, uint64_t feature, struct cursor content)
{
    if (metadata->transcript && !content.failed)
        transcript_add_feature(metadata->transcript, feature, content);
    if (content.left == 0)
        return NULL;
    switch (feature) {
    case FEATURE_TRACING_DATA:
        tracepoints_add_data(&metadata->tracepoints, content.next, content.left);
        break;
    case FEATURE_BUILD_ID:
        read_build_ids(metadata, &content);
        return content.failed ? "the table of build ids is malformed" : NULL;
    case FEATURE_EVENT_DESCRIPTIONS:
        read_event_names(metadata, &content);
        return content.failed ? "the table of event names is malformed" : NULL;
    case FEATURE_HOSTNAME:
        metadata->info.hostname = read_string(metadata, &content);
        break;
    case FEATURE_OS_RELEASE:
        metadata->info.kernel_release = read_string(metadata, &content);
        break;
    case FEATURE_VERSION:
        metadata->info.perf_version = read_string(metadata, &content);
        break;
    case FEATURE_ARCH:
        read_architecture(metadata, &content);
        break;
    case FEATURE_CPU_COUNT:
        metadata->info.available_cpus = cursor_u32(&content);
        metadata->info.online_cpus = content.left ? cursor_u32(&content) : 0;
        break;
    /* Only `script --header` needs these three, so a malformed one is no damage. */
    case FEATURE_CPU_DESCRIPTION:
        metadata->info.cpu_description = read_string(metadata, &content);
        return NULL;
    case FEATURE_CPU_ID:
        metadata->info.cpu_id = read_string(metadata, &content);
        return NULL;
    case FEATURE_TOTAL_MEMORY:
        metadata->info.memory_kilobytes = cursor_u64(&content);
        return NULL;
    case FEATURE_COMMAND_LINE:
        read_command_line(metadata, content);
        break;
    case FEATURE_SAMPLE_TIME:
        metadata->info.first_sample_time = cursor_u64(&content);
        metadata->info.last_sample_time = cursor_u64(&content);
        if (metadata->info.last_sample_time >= FIRST_INVENTED_TIME)
            metadata->info.first_sample_time = metadata->info.last_sample_time = 0;
        break;
    case FEATURE_DIRECTORY:
        metadata->expects_ring_files = cursor_u64(&content) != 0;
        break;
    case FEATURE_CLOCK_DATA:
        cursor_take(&content, 8); /* version, clock */
        metadata->info.clock_reference.date = cursor_u64(&content);
        metadata->info.clock_reference.time = cursor_u64(&content);
        break;
    case FEATURE_ELF_MACHINE:
        read_elf_machine(metadata, &content);
        break;
    default:
        break;
    }
    return content.failed ? "the description of the machine is malformed" : NULL;
}

static const char *read_attr_record(struct metadata *metadata, struct cursor body)
{
    struct cursor start = body;
    cursor_take(&start, 4); /* type */
    uint32_t size = cursor_u32(&start);
    struct cursor attr = cursor_split(&body, MAX(size, PERF_ATTR_SIZE_VER0));
    if (attr.failed)
        return "an event's description is larger than its record";
    return metadata_add_event(metadata, attr, body);
}

static void read_event_update(struct metadata *metadata, struct cursor body)
{
    uint64_t kind = cursor_u64(&body);
    const struct event_attr *attr = events_find(&metadata->events, cursor_u64(&body));
    if (kind == UPDATE_NAME && attr)
        name_event(metadata, events_index(&metadata->events, attr), keep_padded(metadata, body));
}

static void read_thread_map(struct recording_info *info, struct cursor body)
{
    enum {
        NAME_SIZE = 16
    };
    info->watched_threads.count = 0;
    for (uint64_t left = cursor_u64(&body); left && body.left >= 8 + NAME_SIZE; left--) {
        int32_t tid = (int32_t)cursor_u64(&body);
        cursor_take(&body, NAME_SIZE);
        if (tid == -1)
            info->is_system_wide = true;
        else
            array_push(&info->watched_threads, tid);
    }
}

const char *metadata_add_record(struct metadata *metadata, const struct raw_record *record)
{
    struct cursor body = raw_record_body(record);
    switch (record->type) {
    case TYPE_ATTR:
        return read_attr_record(metadata, body);
    case TYPE_BUILD_ID:
        return read_build_id(metadata, record) ? NULL : "a build id is malformed";
    case TYPE_FEATURE: {
        uint64_t feature = cursor_u64(&body);
        /* An empty one only ends the list. */
        return body.left ? metadata_add_feature(metadata, feature, body) : NULL;
    }
    case TYPE_NOTE:
        notes_read_start(&metadata->notes, record, &metadata->info);
        return NULL;
    case TYPE_TRACING_DATA:
        /* perf puts the data after this record, and others put it inside. */
        cursor_take(&body, 4);
        if (record->size > TRACING_HEADER_SIZE_MAX)
            tracepoints_add_data(&metadata->tracepoints, body.next, body.left);
        return NULL;
    case TYPE_THREAD_MAP:
        read_thread_map(&metadata->info, body);
        return NULL;
    case TYPE_EVENT_UPDATE:
        read_event_update(metadata, body);
        return NULL;
    case TYPE_TIME_CONVERSION:
        metadata->info.time_conversion.shift = cursor_u64(&body);
        metadata->info.time_conversion.multiplier = cursor_u64(&body);
        metadata->info.time_conversion.zero = cursor_u64(&body);
        return NULL;
    default:
        return NULL;
    }
}

void metadata_free(struct metadata *metadata)
{
    array_free(&metadata->info.events);
    array_free(&metadata->info.command_line);
    array_free(&metadata->info.watched_threads);
    tracepoints_free(&metadata->tracepoints);
    events_free(&metadata->events);
    array_free(&metadata->stated_names);
    interner_free(&metadata->strings);
    table_free(&metadata->build_id_by_path);
    array_free(&metadata->build_ids);
}
