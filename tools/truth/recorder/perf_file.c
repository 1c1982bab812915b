#include "perf_file.h"

#include <linux/perf_event.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

enum {
    FIRST_SAMPLE_TIME = 1000 * 1000 * 1000,
    SAMPLE_PERIOD = 1000,
    SAMPLES_PER_ROUND = 256,
    REGISTER_MASK = 0xff0fff,
    RECORD_FINISHED_ROUND = 68,
    MISC_BUILD_ID_SIZE = 1 << 15,
    /* Bits 2, 3, 4, 6 and 7: build ids, host name, kernel release, architecture, CPU count. */
    FEATURE_BITS = 0xdc,
    FEATURE_COUNT = 5,
};

struct section {
    uint64_t offset;
    uint64_t size;
};

struct file_header {
    char magic[8];
    uint64_t size;
    uint64_t attribute_size;
    struct section attributes;
    struct section data;
    struct section event_types;
    uint64_t features[4];
};

struct attribute_entry {
    uint8_t attribute[PERF_ATTR_SIZE_VER5]; /* old enough for any perf to accept */
    struct section ids;
};

struct trailer {
    struct task_id task;
    uint64_t time;
};

enum {
    DATA_OFFSET = sizeof(struct file_header) + sizeof(struct attribute_entry)
};

static void put(struct perf_file *perf, const void *bytes, size_t size)
{
    fwrite(bytes, 1, size, perf->file);
}

static uint64_t position(const struct perf_file *perf)
{
    return (uint64_t)ftell(perf->file);
}

static size_t padded_size(size_t size)
{
    return (size + 8) & ~(size_t)7;
}

/* Pads with one to eight zeros, to a multiple of eight. */
static void put_padded(struct perf_file *perf, const void *bytes, size_t size)
{
    put(perf, bytes, size);
    put(perf, &(uint64_t){0}, padded_size(size) - size);
}

static void put_header(struct perf_file *perf, uint32_t type, uint16_t misc, size_t body_size)
{
    struct perf_event_header header = {type, misc, (uint16_t)(sizeof header + body_size)};
    put(perf, &header, sizeof header);
}

static uint64_t next_sample_time(const struct perf_file *perf)
{
    return FIRST_SAMPLE_TIME + perf->sample_count * SAMPLE_PERIOD;
}

static uint64_t event_time(const struct perf_file *perf)
{
    return next_sample_time(perf) - SAMPLE_PERIOD / 2;
}

struct event {
    uint32_t type;
    uint16_t misc;
    struct task_id task;
    const void *fields;
    size_t fields_size;
    const char *name; /* follows the fields, if not NULL */
};

static void put_event(struct perf_file *perf, struct event event)
{
    size_t name_size = event.name != NULL ? padded_size(strlen(event.name)) : 0;
    struct trailer trailer = {event.task, event_time(perf)};
    put_header(perf, event.type, event.misc, event.fields_size + name_size + sizeof trailer);
    put(perf, event.fields, event.fields_size);
    if (event.name != NULL)
        put_padded(perf, event.name, strlen(event.name));
    put(perf, &trailer, sizeof trailer);
}

struct perf_file perf_file_start(FILE *file, uint32_t stack_size, bool is_precise)
{
    struct perf_file perf = {.file = file, .stack_size = stack_size, .is_precise = is_precise};
    struct attribute_entry entry = {0};
    struct perf_event_attr attribute = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof entry.attribute,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = SAMPLE_PERIOD,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
                       PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .inherit = 1,
        .exclude_kernel = 1,
        .mmap = 1,
        .comm = 1,
        .task = 1,
        .mmap_data = 1,
        .sample_id_all = 1,
        .exclude_callchain_user = 1,
        .mmap2 = 1,
        .comm_exec = 1,
        .sample_regs_user = REGISTER_MASK,
        .sample_stack_user = stack_size,
    };
    memcpy(entry.attribute, &attribute, sizeof entry.attribute);
    put(&perf, &(struct file_header){0}, sizeof(struct file_header));
    put(&perf, &entry, sizeof entry);
    return perf;
}

void perf_file_exec(struct perf_file *perf, struct task_id task, const char *name)
{
    put_event(perf, (struct event){PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, task, &task,
                                   sizeof task, name});
}

static void put_task_event(struct perf_file *perf, uint32_t type, struct task_id task,
                           struct task_id parent)
{
    struct {
        pid_t pid, parent_pid, tid, parent_tid;
        uint64_t time;
    } fields = {task.pid, parent.pid, task.tid, parent.tid, event_time(perf)};
    put_event(perf, (struct event){type, 0, parent, &fields, sizeof fields, NULL});
}

void perf_file_fork(struct perf_file *perf, struct task_id task, struct task_id parent)
{
    put_task_event(perf, PERF_RECORD_FORK, task, parent);
}

void perf_file_exit(struct perf_file *perf, struct task_id task)
{
    put_task_event(perf, PERF_RECORD_EXIT, task, task);
}

void perf_file_mapping(struct perf_file *perf, struct task_id task, const struct mapping *mapping)
{
    struct {
        struct task_id task;
        uint64_t start, size, offset;
        uint32_t major, minor;
        uint64_t inode, generation;
        uint32_t protection, sharing;
    } fields = {.task = task,
                .start = mapping->start,
                .size = mapping->end - mapping->start,
                .offset = mapping->offset,
                .major = mapping->major,
                .minor = mapping->minor,
                .inode = mapping->inode,
                .protection = mapping->protection,
                .sharing = mapping->sharing};
    uint16_t misc =
        PERF_RECORD_MISC_USER | (mapping_is_code(mapping) ? 0 : PERF_RECORD_MISC_MMAP_DATA);
    put_event(perf,
              (struct event){PERF_RECORD_MMAP2, misc, task, &fields, sizeof fields, mapping->path});
}

void perf_file_build_id(struct perf_file *perf, const struct mapped_image *image)
{
    for (size_t i = 0; i < perf->images.count; i++) {
        if (strcmp(perf->images.items[i].name, image->name) == 0)
            return;
    }
    if (image->build_id_size > 0)
        array_push(&perf->images, *image);
}

void perf_file_sample(struct perf_file *perf, struct task_id task, uint64_t pc,
                      const struct tracee *tracee, const uint8_t *stack, size_t size)
{
    const struct user_regs_struct *user = &tracee->registers;
    struct {
        uint64_t pc;
        struct task_id task;
        uint64_t time, period, kernel_frame_count, abi, registers[20], dump_size;
    } fields = {
        .pc = pc,
        .task = task,
        .time = next_sample_time(perf),
        .period = SAMPLE_PERIOD,
        .abi = tracee->word_size == 8 ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32,
        .registers = {user->rax, user->rbx, user->rcx, user->rdx, user->rsi,
                      user->rdi, user->rbp, user->rsp, pc,        user->eflags,
                      user->cs,  user->ss,  user->r8,  user->r9,  user->r10,
                      user->r11, user->r12, user->r13, user->r14, user->r15},
        .dump_size = size == perf->stack_size ? size : padded_size(size),
    };
    uint64_t valid_size = size;
    put_header(perf, PERF_RECORD_SAMPLE,
               PERF_RECORD_MISC_USER | (perf->is_precise ? PERF_RECORD_MISC_EXACT_IP : 0),
               sizeof fields + fields.dump_size + sizeof valid_size);
    put(perf, &fields, sizeof fields);
    put(perf, stack, size);
    put(perf, &(uint64_t){0}, fields.dump_size - size);
    put(perf, &valid_size, sizeof valid_size);
    if (++perf->sample_count % SAMPLES_PER_ROUND == 0)
        put_header(perf, RECORD_FINISHED_ROUND, 0, 0);
}

static struct section put_build_ids(struct perf_file *perf)
{
    uint64_t start = position(perf);
    for (size_t i = 0; i < perf->images.count; i++) {
        const struct mapped_image *image = &perf->images.items[i];
        struct {
            pid_t machine;
            uint8_t id[BUILD_ID_SIZE], size, unused[3];
        } fields = {.machine = -1, .size = image->build_id_size};
        memcpy(fields.id, image->build_id, sizeof fields.id);
        put_header(perf, 0, PERF_RECORD_MISC_USER | MISC_BUILD_ID_SIZE,
                   sizeof fields + padded_size(strlen(image->name)));
        put(perf, &fields, sizeof fields);
        put_padded(perf, image->name, strlen(image->name));
    }
    return (struct section){start, position(perf) - start};
}

static struct section put_string(struct perf_file *perf, const char *text)
{
    uint64_t start = position(perf);
    uint32_t size = (uint32_t)padded_size(strlen(text));
    put(perf, &size, sizeof size);
    put_padded(perf, text, strlen(text));
    return (struct section){start, position(perf) - start};
}

static struct section put_cpu_counts(struct perf_file *perf)
{
    uint32_t counts[] = {(uint32_t)get_nprocs_conf(), (uint32_t)get_nprocs()};
    struct section section = {position(perf), sizeof counts};
    put(perf, counts, sizeof counts);
    return section;
}

void perf_file_finish(struct perf_file *perf)
{
    struct utsname host;
    uname(&host);
    uint64_t data_end = position(perf);
    struct section features[FEATURE_COUNT] = {0};
    put(perf, features, sizeof features);
    features[0] = put_build_ids(perf);
    features[1] = put_string(perf, host.nodename);
    features[2] = put_string(perf, host.release);
    features[3] = put_string(perf, host.machine);
    features[4] = put_cpu_counts(perf);
    fseek(perf->file, (long)data_end, SEEK_SET);
    put(perf, features, sizeof features);

    struct file_header header = {.size = sizeof header,
                                 .attribute_size = sizeof(struct attribute_entry),
                                 .attributes = {sizeof header, sizeof(struct attribute_entry)},
                                 .data = {DATA_OFFSET, data_end - DATA_OFFSET},
                                 .features = {FEATURE_BITS}};
    memcpy(header.magic, "PERFILE2", sizeof header.magic);
    fseek(perf->file, 0, SEEK_SET);
    put(perf, &header, sizeof header);
    array_free(&perf->images);
}
