#include "perfdata/side_band.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

enum {
    MISC_MAPPING_HAS_BUILD_ID = 1 << 14,
    FILE_IDENTITY_SIZE = 24,
};

/* The kernel's device numbers have 12 and 20 bits, and its generations 32. */
static bool may_be_inode(struct cursor identity)
{
    uint32_t major = cursor_u32(&identity);
    uint32_t minor = cursor_u32(&identity);
    cursor_take(&identity, 8);
    return !(major >> 12 || minor >> 20 || cursor_u64(&identity) >> 32);
}

/*
 * Older kernels leak the flag from another perf session's event, so it counts only if ours asked
 * for build ids. perf inject adds ids without asking, but those cannot pass for an inode.
 */
static void read_file_identity(const struct events *events, struct cursor identity, uint16_t misc,
                               struct mapping_record *mapping)
{
    if (misc & MISC_MAPPING_HAS_BUILD_ID && (events->any_build_ids || !may_be_inode(identity))) {
        uint8_t size = cursor_u8(&identity);
        cursor_take(&identity, 3);
        const uint8_t *bytes = cursor_take(&identity, BUILD_ID_MAX);
        if (bytes)
            mapping->build_id = build_id_from(bytes, MIN(size, BUILD_ID_MAX));
        return;
    }
    uint32_t major = cursor_u32(&identity);
    uint32_t minor = cursor_u32(&identity);
    mapping->device = makedev(major, minor);
    mapping->inode = cursor_u64(&identity);
    mapping->generation = cursor_u64(&identity);
}

/* RHEL 7 kernels leave out the protection and flags. No protection looks like a path's start. */
static bool path_comes_next(const struct cursor *body)
{
    return body->left >= 3 && (body->next[0] == '/' || body->next[0] == '[') && body->next[1] &&
           body->next[2];
}

static void read_protection(struct cursor *body, struct mapping_record *mapping)
{
    uint32_t protection = cursor_u32(body);
    /* Some writers leave it 0, and perf inject stores a file mode. */
    if (protection == PROT_READ || protection == (PROT_READ | PROT_WRITE))
        mapping->executable = false;
    uint32_t flags = cursor_u32(body);
    mapping->huge_pages = flags & MAP_HUGETLB;
    mapping->changeable = protection == (PROT_READ | PROT_WRITE | PROT_EXEC) || flags & MAP_SHARED;
}

static void read_mapping(const struct metadata *metadata, const struct raw_record *raw,
                         struct cursor *body, struct mapping_record *mapping)
{
    mapping->pid = (int32_t)cursor_u32(body);
    mapping->tid = (int32_t)cursor_u32(body);
    mapping->start = cursor_u64(body);
    mapping->length = cursor_u64(body);
    mapping->file_offset = cursor_u64(body);
    mapping->executable = !(raw->misc & PERF_RECORD_MISC_MMAP_DATA);
    mapping->kernel = raw_record_cpu_mode(raw) == PERF_RECORD_MISC_KERNEL;
    if (raw->type == PERF_RECORD_MMAP2) {
        read_file_identity(&metadata->events, cursor_split(body, FILE_IDENTITY_SIZE), raw->misc,
                           mapping);
        if (!path_comes_next(body))
            read_protection(body, mapping);
    }
    mapping->path = cursor_string(body);
    if (mapping->build_id.size == 0)
        mapping->build_id = metadata_build_id(metadata, mapping->path);
}

static void read_comm(const struct raw_record *raw, struct cursor *body, struct comm_record *comm)
{
    comm->pid = (int32_t)cursor_u32(body);
    comm->tid = (int32_t)cursor_u32(body);
    comm->name = cursor_string(body);
    comm->exec = raw->misc & PERF_RECORD_MISC_COMM_EXEC;
}

static void read_task(const struct raw_record *raw, struct cursor *body, struct task_record *task)
{
    task->pid = (int32_t)cursor_u32(body);
    task->parent_pid = (int32_t)cursor_u32(body);
    task->tid = (int32_t)cursor_u32(body);
    task->parent_tid = (int32_t)cursor_u32(body);
    /* Before there was a flag for it, perf left the time 0. */
    task->synthesized = cursor_u64(body) == 0 || raw->misc & PERF_RECORD_MISC_FORK_EXEC;
}

static void read_kernel_symbol(struct cursor *body, struct kernel_symbol_record *symbol)
{
    symbol->start = cursor_u64(body);
    symbol->length = cursor_u32(body);
    cursor_take(body, 2); /* kind */
    symbol->removed = cursor_u16(body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    symbol->name = cursor_string(body);
}

/* Only the trailer names the thread. */
static bool read_switch(const struct events *events, const struct raw_record *raw,
                        struct cursor *body, struct switch_record *record)
{
    const struct event_attr *attr = events_owner(events, raw);
    if (!attr || !attr->has_trailer || !(attr->sample_type & PERF_SAMPLE_TID))
        return false;
    if (raw->type == PERF_RECORD_SWITCH_CPU_WIDE)
        cursor_take(body, 8); /* the other thread, which gets a record of its own */
    record->pid = (int32_t)cursor_u32(body);
    record->tid = (int32_t)cursor_u32(body);
    record->leaves = raw->misc & PERF_RECORD_MISC_SWITCH_OUT;
    record->is_preempted = raw->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    return true;
}

enum decoded side_band_decode(const struct metadata *metadata, const struct raw_record *raw,
                              struct record *record)
{
    struct cursor body = raw_record_body(raw);
    switch (raw->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        if (raw_record_is_from_guest(raw))
            return DECODED_NOTHING;
        record->kind = RECORD_MAPPING;
        record->mapping = (struct mapping_record){.synthesized = record->time == 0};
        read_mapping(metadata, raw, &body, &record->mapping);
        break;
    case PERF_RECORD_COMM:
        record->kind = RECORD_COMM;
        read_comm(raw, &body, &record->comm);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        record->kind = raw->type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
        read_task(raw, &body, &record->task);
        break;
    case PERF_RECORD_KSYMBOL:
        record->kind = RECORD_KERNEL_SYMBOL;
        read_kernel_symbol(&body, &record->kernel_symbol);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        record->kind = RECORD_SWITCH;
        if (!read_switch(&metadata->events, raw, &body, &record->context_switch))
            return DECODED_NOTHING;
        break;
    default:
        return DECODED_NOTHING;
    }
    return body.failed ? DECODED_MALFORMED : DECODED_RECORD;
}
