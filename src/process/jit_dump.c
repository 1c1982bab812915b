#include "process/jit_dump.h"

#include "arch/arch.h"
#include "base/cursor.h"
#include "base/sorted.h"
#include "base/table.h"
#include "process/jit_ranges.h"

#include <elf.h>

enum {
    MAGIC = 0x4A695444,
    HEADER_SIZE = 40,
    RECORD_PREFIX_SIZE = 16,
    FLAG_CYCLE_TIMES = 1,
    SAME_FILE_MARK = 0xff,
    LINE_ENTRY_SIZE = 16, /* without its file name */
    /* Loads on either side. A runtime that copies code, as V8 its trampoline, does so often. */
    TWIN_DISTANCE = 1024,
};

/* What V8 writes into the header's padding. */
#define V8_SIGNATURE 0xdeadbeefU

enum record_type {
    CODE_LOAD = 0,
    CODE_MOVE = 1,
    CODE_DEBUG_INFO = 2,
    CODE_UNWINDING_INFO = 4,
};

enum likeness {
    LIKENESS_UNKNOWN,
    LIKENESS_UNIQUE,
    LIKENESS_TWIN,
};

struct load {
    struct jit_code code; /* first, so that jit_code_line() can get back here */
    uint32_t index;       /* in the file's order */
    int32_t pid;
    uint64_t number;          /* the writer's own */
    uint64_t from, until;     /* `until` is when it moved away */
    struct cursor lines;      /* its DEBUG_INFO, from the count of entries on */
    uint64_t lines_base;      /* the address that they take the code to be at */
    _Atomic uint8_t likeness; /* enum likeness */
};

/* What holds for the whole file. */
struct writer {
    const struct jit_process *process;
    bool swapped;
    struct time_conversion conversion; /* all 0 unless times are in cycles */
    uint64_t clock_lead; /* how far its clock is ahead of the recording's, modulo 2^64 */
    uint64_t line_shift; /* what it adds to the address of each line */
    int32_t first_pid;   /* of its loads */
    bool has_several_pids;
};

struct jit_dump {
    struct file_contents contents;
    ARRAY(struct load) loads; /* by time */
    /* Of the loads, kept apart so that searches touch little memory. */
    uint64_t *times;
    struct jit_range *ranges;
    struct jit_ranges index;
    struct table by_number;       /* filled on first use */
    size_t file_offset;           /* of `contents` */
    size_t end_of_loads, torn_at; /* offsets in the file; 0 for none */
    struct writer writer;
};

struct parser {
    struct jit_dump *dump;
    struct table by_address; /* one more than the index of the last load there */
    size_t known_loads;      /* how many of the loads that table knows */
    /* Lines come before their load, though not always just before it. */
    ARRAY(struct cursor) line_records;
    struct table waiting_lines; /* by the code's address, one more than the index in those */
    uint64_t lowest_line_offset;
    struct bytes eh_frame;     /* of the next load, */
    uint64_t eh_frame_address; /* or, if this is not 0, of all until the next such record */
};

/* Julia dumps its code from where it will run, before it has been copied there. */
static struct region code_unless_blank(const uint8_t *code, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (code[i])
            return (struct region){code, size, 0};
    }
    return (struct region){0};
}

static void attach_unwind_data(struct parser *parser, struct jit_code *code)
{
    code->eh_frame = (struct region){parser->eh_frame.data, parser->eh_frame.size,
                                     parser->eh_frame_address - code->address};
    if (parser->eh_frame_address)
        return;
    /* Relative pointers in it take it to follow the code. */
    code->eh_frame.address = (code->size + 7) & ~UINT64_C(7);
    parser->eh_frame = (struct bytes){0};
}

static void attach_lines(struct parser *parser, struct load *load)
{
    struct table_slot *slot = table_find(&parser->waiting_lines, load->code.address);
    if (!slot)
        return;
    load->lines = parser->line_records.items[slot->number - 1];
    load->lines_base = load->code.address;
    table_remove(&parser->waiting_lines, slot);
    if (!parser->waiting_lines.count)
        parser->line_records.count = 0;
}

static void read_load(struct parser *parser, struct cursor record, uint64_t time)
{
    struct jit_dump *dump = parser->dump;
    struct load load = {.code.process = dump->writer.process, .from = time, .until = UINT64_MAX};
    load.code.dump = dump;
    load.pid = (int32_t)cursor_u32(&record);
    cursor_take(&record, 12); /* tid, vma */
    load.code.address = cursor_u64(&record);
    load.code.size = cursor_u64(&record);
    load.number = cursor_u64(&record);
    load.code.name = cursor_string(&record);
    /* The code comes last, after any padding. */
    if (load.code.size <= record.left && !record.failed)
        load.code.instructions =
            code_unless_blank(record.next + (record.left - load.code.size), load.code.size);
    attach_unwind_data(parser, &load.code);
    attach_lines(parser, &load);
    if (record.failed)
        return;
    if (!dump->loads.count && !dump->file_offset)
        dump->writer.first_pid = load.pid;
    dump->writer.has_several_pids |= load.pid != dump->writer.first_pid;
    array_push(&dump->loads, load);
}

/* Most dumps have no moves, so the table is filled only when one needs it. */
static struct load *last_load_at(struct parser *parser, uint64_t address)
{
    struct jit_dump *dump = parser->dump;
    for (; parser->known_loads < dump->loads.count; parser->known_loads++) {
        uint64_t start = dump->loads.items[parser->known_loads].code.address;
        table_find_or_add(&parser->by_address, start)->number = parser->known_loads + 1;
    }
    const struct table_slot *slot = table_find(&parser->by_address, address);
    return slot ? &dump->loads.items[slot->number - 1] : NULL;
}

static void read_move(struct parser *parser, struct cursor record, uint64_t time)
{
    cursor_take(&record, 16); /* pid, tid, vma */
    struct load *old = last_load_at(parser, cursor_u64(&record));
    uint64_t address = cursor_u64(&record);
    if (!old || record.failed)
        return;
    struct load moved = *old;
    old->until = MIN(old->until, time);
    moved.code.address = address;
    moved.from = time;
    moved.until = UINT64_MAX;
    array_push(&parser->dump->loads, moved);
}

static void read_debug_info(struct parser *parser, struct cursor record)
{
    uint64_t address = cursor_u64(&record);
    array_push(&parser->line_records, record);
    table_find_or_add(&parser->waiting_lines, address)->number = parser->line_records.count;
    uint64_t count = cursor_u64(&record);
    uint64_t first_offset = cursor_u64(&record) - address;
    if (count && !record.failed)
        parser->lowest_line_offset = MIN(parser->lowest_line_offset, first_offset);
}

/* The address of .eh_frame, if these bytes are a header that gives only that, in full; else 0. */
static uint64_t address_in_header(struct cursor header)
{
    enum {
        UNSIGNED_8_BYTES = 0x04,
        SIGNED_8_BYTES = 0x0c,
        OMITTED_TABLE = 0xffff,
    };
    uint8_t version = cursor_u8(&header);
    uint8_t encoding = cursor_u8(&header);
    bool is_such = version == 1 && (encoding == UNSIGNED_8_BYTES || encoding == SIGNED_8_BYTES) &&
                   cursor_u16(&header) == OMITTED_TABLE;
    return is_such ? cursor_u64(&header) : 0;
}

/*
 * Most writers put .eh_frame first and its header last, although the specification says the
 * opposite. LLVM's ORC follows it, with one record for all the functions that it has linked.
 */
static void read_unwinding_info(struct parser *parser, struct cursor record)
{
    uint64_t size = cursor_u64(&record);
    uint64_t header_size = cursor_u64(&record);
    cursor_u64(&record); /* how much of it the process maps */
    struct cursor data = cursor_split(&record, size);
    parser->eh_frame_address = 0;
    parser->eh_frame = (struct bytes){0};
    if (record.failed || header_size >= size)
        return;
    parser->eh_frame_address = address_in_header(data);
    parser->eh_frame = (struct bytes){data.next + (parser->eh_frame_address ? header_size : 0),
                                      size - header_size};
}

static uint64_t time_from_cycles(const struct time_conversion *conversion, uint64_t cycles)
{
    unsigned shift = conversion->shift % 64;
    uint64_t rest = cycles & ((UINT64_C(1) << shift) - 1);
    return conversion->zero + (cycles >> shift) * conversion->multiplier +
           (rest * conversion->multiplier >> shift);
}

static void read_records(struct jit_dump *dump, struct cursor records)
{
    struct parser parser = {.dump = dump, .lowest_line_offset = UINT64_MAX};
    size_t end = dump->file_offset + dump->contents.bytes.size;
    while (records.left && dump->loads.count < JIT_RANGES_MAX) {
        size_t offset = end - records.left;
        uint32_t type = cursor_u32(&records);
        uint64_t size = cursor_u32(&records);
        uint64_t time = cursor_u64(&records);
        struct cursor record = cursor_split(&records, size - RECORD_PREFIX_SIZE);
        if (records.failed) {
            dump->torn_at = offset;
            break;
        }
        if (dump->writer.conversion.multiplier)
            time = time_from_cycles(&dump->writer.conversion, time);
        if (type == CODE_LOAD)
            dump->end_of_loads = end - records.left;
        if (type == CODE_LOAD)
            read_load(&parser, record, time);
        else if (type == CODE_MOVE)
            read_move(&parser, record, time);
        else if (type == CODE_DEBUG_INFO)
            read_debug_info(&parser, record);
        else if (type == CODE_UNWINDING_INFO)
            read_unwinding_info(&parser, record);
    }
    table_free(&parser.by_address);
    table_free(&parser.waiting_lines);
    array_free(&parser.line_records);
    /* LLVM shifts its lines as V8 does, but has no signature. A first line starts its code. */
    if (parser.lowest_line_offset == sizeof(Elf64_Ehdr) && !dump->writer.line_shift)
        dump->writer.line_shift = sizeof(Elf64_Ehdr);
}

static int compare_loads(const void *left, const void *right)
{
    const struct load *a = left;
    const struct load *b = right;
    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->index, b->index);
}

static void index_loads(struct jit_dump *dump)
{
    struct load *loads = dump->loads.items;
    uint32_t count = (uint32_t)dump->loads.count;
    bool is_sorted = true;
    for (uint32_t i = 0; i < count; i++) {
        loads[i].index = i;
        is_sorted &= i == 0 || loads[i - 1].from <= loads[i].from;
    }
    if (!is_sorted)
        array_sort(&dump->loads, compare_loads);
    dump->ranges = allocate(count, sizeof *dump->ranges);
    dump->times = allocate(count, sizeof *dump->times);
    for (uint32_t i = 0; i < count; i++) {
        loads[i].lines_base += dump->writer.line_shift;
        dump->times[i] = loads[i].from;
        dump->ranges[i] = (struct jit_range){loads[i].code.address, loads[i].code.size};
    }
    dump->index = jit_ranges_index(dump->ranges, count);
}

/*
 * Without `perf record -k mono` the two clocks differ, but the dump was begun just when it was
 * mapped. V8 puts the date in the header, so there its first load has to stand for the beginning.
 */
static uint64_t estimate_clock_lead(const struct jit_dump *dump, uint64_t header_time,
                                    const struct jit_dump_clock *clock)
{
    if (clock->is_monotonic || !clock->mapped_at || !dump->loads.count)
        return 0;
    uint64_t first_load = dump->loads.items[0].from;
    bool header_is_plausible =
        header_time <= first_load && first_load - header_time < 60 * NANOSECONDS_PER_SECOND;
    return (header_is_plausible ? header_time : first_load) - clock->mapped_at;
}

struct jit_dump *jit_dump_create(struct file_contents contents, const struct jit_dump_clock *clock,
                                 const struct jit_process *process)
{
    struct cursor cursor = cursor_over(contents.bytes.data, contents.bytes.size, false);
    uint32_t magic = cursor_u32(&cursor);
    cursor.swapped = magic != MAGIC;
    cursor_u32(&cursor); /* version */
    uint64_t header_size = cursor_u32(&cursor);
    const struct arch *arch = arch_of_machine((uint16_t)cursor_u32(&cursor));
    bool is_from_v8 = cursor_u32(&cursor) == V8_SIGNATURE;
    cursor_u32(&cursor); /* pid */
    uint64_t header_time = cursor_u64(&cursor);
    bool counts_cycles = cursor_u64(&cursor) & FLAG_CYCLE_TIMES;
    cursor_take(&cursor, header_size - HEADER_SIZE);
    if (cursor.failed || (cursor.swapped && magic != __builtin_bswap32(MAGIC)) ||
        (counts_cycles && !clock->conversion.multiplier)) {
        file_contents_free(&contents);
        return NULL;
    }

    struct jit_dump *dump = allocate(1, sizeof *dump);
    dump->contents = contents;
    dump->writer.process = process;
    /* V8 makes up for where `perf inject` once put the code: right after an ELF header. */
    if (is_from_v8)
        dump->writer.line_shift =
            arch && arch->word_size == 4 ? sizeof(Elf32_Ehdr) : sizeof(Elf64_Ehdr);
    dump->writer.swapped = cursor.swapped;
    if (counts_cycles)
        dump->writer.conversion = clock->conversion;
    read_records(dump, cursor);
    index_loads(dump);
    if (!counts_cycles)
        dump->writer.clock_lead = estimate_clock_lead(dump, header_time, clock);
    file_contents_evict(&dump->contents, dump->contents.bytes);
    return dump;
}

struct jit_dump *jit_dump_continue(const struct jit_dump *earlier, struct bytes file, size_t offset)
{
    size_t size = file.size - offset;
    uint8_t *copy = memcpy(reallocate(NULL, size, 1), file.data + offset, size);
    struct jit_dump *dump = allocate(1, sizeof *dump);
    dump->contents.bytes = (struct bytes){copy, size};
    dump->file_offset = offset;
    dump->writer = earlier->writer;
    read_records(dump, cursor_over(copy, size, dump->writer.swapped));
    index_loads(dump);
    return dump;
}

void jit_dump_destroy(struct jit_dump *dump)
{
    if (!dump)
        return;
    table_free(&dump->by_number);
    jit_ranges_free(&dump->index);
    free(dump->ranges);
    free(dump->times);
    array_free(&dump->loads);
    file_contents_free(&dump->contents);
    free(dump);
}

size_t jit_dump_end_of_loads(const struct jit_dump *dump)
{
    return dump->end_of_loads;
}

bool jit_dump_ends_early(const struct jit_dump *dump, size_t *offset)
{
    *offset = dump->torn_at;
    return dump->torn_at != 0;
}

const struct jit_code *jit_dump_numbered(struct jit_dump *dump, uint64_t number)
{
    if (!dump->by_number.count) {
        ARRAY_FOREACH(load, &dump->loads)
            table_find_or_add(&dump->by_number, load->number)->pointer = &load->code;
    }
    return table_get(&dump->by_number, number);
}

static uint32_t count_loaded_by(const struct jit_dump *dump, uint64_t time)
{
    return (uint32_t)count_up_to(dump->times, dump->loads.count, sizeof time,
                                 time + dump->writer.clock_lead);
}

int64_t jit_dump_lost_from(const struct jit_dump *dump)
{
    if (!dump->torn_at)
        return INT64_MAX;
    size_t count = dump->loads.count;
    return count ? (int64_t)(dump->times[count - 1] - dump->writer.clock_lead) : 0;
}

/* Steps back from a load to the last one at that address that the asker made or inherited. */
static bool find_own_load(const struct jit_dump *dump, const struct jit_query *query,
                          uint32_t *index)
{
    uint32_t inherited = count_loaded_by(dump, query->parted_at);
    if (!dump->writer.has_several_pids)
        return *index < inherited ||
               jit_ranges_find(&dump->index, query->address, inherited, index);
    do {
        int32_t writer = dump->loads.items[*index].pid;
        if (writer == query->pid || (writer == dump->writer.first_pid && *index < inherited))
            return true;
    } while (jit_ranges_find(&dump->index, query->address, *index, index));
    return false;
}

struct jit_answer jit_dump_find(const struct jit_dump *dump, const struct jit_query *query)
{
    uint32_t latest;
    if (!jit_ranges_find(&dump->index, query->address, count_loaded_by(dump, query->time), &latest))
        return (struct jit_answer){0};
    uint32_t own = latest;
    bool is_own = (query->parted_at == query->time && !dump->writer.has_several_pids) ||
                  find_own_load(dump, query, &own);
    const struct load *load = &dump->loads.items[is_own ? own : latest];
    uint64_t time = is_own && load->pid != query->pid ? query->parted_at : query->time;
    if (time + dump->writer.clock_lead >= load->until && load->until != UINT64_MAX)
        return (struct jit_answer){0};
    return (struct jit_answer){&load->code, (int64_t)(load->from - dump->writer.clock_lead),
                               .is_own = is_own};
}

static enum likeness find_likeness(const struct jit_dump *dump, size_t place)
{
    const struct load *loads = dump->loads.items;
    struct region own = loads[place].code.instructions;
    size_t end = MIN(place + TWIN_DISTANCE, dump->loads.count);
    for (size_t i = place - MIN(place, (size_t)TWIN_DISTANCE); own.size && i < end; i++) {
        struct region other = loads[i].code.instructions;
        if (other.size == own.size && other.data != own.data &&
            memcmp(other.data, own.data, own.size) == 0)
            return LIKENESS_TWIN;
    }
    return LIKENESS_UNIQUE;
}

bool jit_code_has_twin(const struct jit_code *code)
{
    struct load *load = (struct load *)code;
    if (load->likeness == LIKENESS_UNKNOWN)
        load->likeness = find_likeness(code->dump, (size_t)(load - code->dump->loads.items));
    return load->likeness == LIKENESS_TWIN;
}

bool jit_code_line(const struct jit_code *code, uint64_t offset, const char **file, uint32_t *line)
{
    if (!code->dump)
        return false;
    const struct load *load = (const struct load *)code;
    struct cursor entries = load->lines;
    const char *entry_file = "";
    uint64_t best_offset = 0;
    bool found = false;
    for (uint64_t count = cursor_u64(&entries); count && !entries.failed; count--) {
        uint64_t entry_offset = cursor_u64(&entries) - load->lines_base;
        uint32_t entry_line = cursor_u32(&entries);
        cursor_u32(&entries); /* discriminator */
        const char *name = cursor_string(&entries);
        if ((uint8_t)name[0] != SAME_FILE_MARK || name[1])
            entry_file = name;
        if (entries.failed || entry_offset > offset || entry_offset < best_offset)
            continue;
        best_offset = entry_offset;
        *file = entry_file;
        *line = entry_line;
        found = true;
    }
    /* V8 at times writes freed memory for a file name, and the NULs in it derail the entries. */
    return found && !entries.failed && entries.left < LINE_ENTRY_SIZE;
}
