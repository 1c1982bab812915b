#include "symbols/dwarf/reader.h"

#include "symbols/dwarf/function_name.h"
#include "symbols/dwarf/line_table.h"

/* A unit that holds a requested address. */
struct sampled_unit {
    struct unit *linked; /* the one in the main file, which has the lines */
    struct unit *split;  /* NULL unless `linked` is a skeleton whose split unit was found */
    struct function_index functions;
    struct function_namer namer;
    struct line_table lines;
};

struct dwarf_reader {
    struct naming_options options;
    struct name_cache *names;
    struct unit_set units;
    struct cxx_speller speller;
    struct table sampled; /* by offset */
};

struct dwarf_reader *dwarf_reader_create(struct debug_info *info, struct name_cache *names,
                                         struct naming_options options)
{
    struct dwarf_reader *reader = allocate(1, sizeof *reader);
    *reader = (struct dwarf_reader){
        .options = options,
        .names = names,
        .units.info = info,
        .speller.units = &reader->units,
    };
    return reader;
}

void dwarf_reader_destroy(struct dwarf_reader *reader)
{
    if (!reader)
        return;
    TABLE_FOREACH(slot, &reader->sampled) {
        struct sampled_unit *unit = slot->pointer;
        function_index_free(&unit->functions);
        function_namer_free(&unit->namer);
        line_table_free(&unit->lines);
        unit_close(unit->split);
    }
    table_free(&reader->sampled);
    cxx_speller_free(&reader->speller);
    unit_set_free(&reader->units);
    free(reader);
}

static struct sampled_unit *open_sampled_unit(struct dwarf_reader *reader, uint64_t offset)
{
    struct unit_set *set = &reader->units;
    struct sampled_unit *unit = arena_allocate(&set->memory, sizeof *unit);
    unit->linked = unit_set_get(set, &set->info->main, offset);
    if (!unit->linked)
        return unit;
    unit->split = split_unit_open(&set->info->split_files, unit->linked);
    unit->functions = (struct function_index){
        .unit = unit->split ? unit->split : unit->linked,
        .memory = &set->memory,
    };
    unit->namer = (struct function_namer){
        .speller = &reader->speller,
        .symbols = reader->names,
        .functions = &unit->functions,
    };
    if (reader->options.lines)
        line_table_read(&unit->lines, unit->linked, &set->memory);
    return unit;
}

static struct sampled_unit *unit_at(struct dwarf_reader *reader, uint64_t address)
{
    uint64_t offset;
    if (!debug_info_unit_at(reader->units.info, address, &offset))
        return NULL;
    struct sampled_unit *unit = table_get(&reader->sampled, offset);
    if (!unit) {
        unit = open_sampled_unit(reader, offset);
        table_add(&reader->sampled, offset)->pointer = unit;
    }
    return unit->linked ? unit : NULL;
}

static struct entry entry_of(const struct sampled_unit *unit, const struct call *call)
{
    return (struct entry){unit_die_at(unit->functions.unit, call->die), unit->functions.unit};
}

static struct source_frame *copy_frames(struct dwarf_reader *reader,
                                        const struct source_frame *from, size_t count,
                                        size_t room_before)
{
    struct source_frame *frames =
        arena_allocate(&reader->units.memory, (room_before + count) * sizeof *frames);
    memcpy(frames + room_before, from, count * sizeof *frames);
    return frames;
}

static void set_position(struct source_frame *frame, struct source_position position)
{
    frame->file = position.file;
    frame->line = position.line;
}

/* Gives a call the frames of all addresses that lie directly in it, but for their own line. */
static void fill_frames(struct dwarf_reader *reader, struct sampled_unit *unit, struct call *call,
                        const struct source_frame *real)
{
    if (call->frames && call->frames[call->frame_count - 1].function == real->function)
        return;
    struct call *caller = call->caller;
    if (!caller) {
        call->frames = copy_frames(reader, real, 1, 0);
        call->frame_count = 1;
        return;
    }
    fill_frames(reader, unit, caller, real);
    call->frames = caller->frames;
    call->frame_count = caller->frame_count;
    struct entry entry = entry_of(unit, call);
    const char *name = function_name_of(&unit->namer, entry);
    if (!*name)
        return;

    struct source_frame *frames = copy_frames(reader, caller->frames, caller->frame_count, 1);
    frames[0].function = name;
    if (reader->options.lines)
        set_position(&frames[1],
                     line_table_position(&unit->lines, die_number(&entry.die, DW_AT_call_file),
                                         die_number(&entry.die, DW_AT_call_line)));
    call->frames = frames;
    call->frame_count++;
}

/* For code that has DWARF but no symbol, as after `strip --discard-all`. */
static void name_real_function(struct dwarf_reader *reader, struct sampled_unit *unit,
                               const struct call *call, uint64_t address,
                               struct address_names *names)
{
    while (call->caller)
        call = call->caller;
    struct entry entry = entry_of(unit, call);
    struct source_frame frame = {.function = function_name_of(&unit->namer, entry)};
    if (!*frame.function)
        return;
    *names = (struct address_names){.frames = copy_frames(reader, &frame, 1, 0), .count = 1};
    Dwarf_Addr start;
    if (dwarf_lowpc(&entry.die, &start) == 0)
        names->function_offset = address - start;
}

void dwarf_reader_describe(struct dwarf_reader *reader, uint64_t address,
                           struct address_names *names)
{
    struct sampled_unit *unit = unit_at(reader, address);
    if (!unit)
        return;
    struct call *call = function_index_call_at(&unit->functions, address);
    if (call && !names->count)
        name_real_function(reader, unit, call, address, names);
    if (!names->count)
        return;
    if (call && reader->options.inlines) {
        fill_frames(reader, unit, call, names->frames);
        names->frames = call->frames;
        names->count = call->frame_count;
    }
    if (reader->options.lines) {
        struct source_frame *frames = copy_frames(reader, names->frames, names->count, 0);
        set_position(frames, line_table_find(&unit->lines, address));
        names->frames = frames;
    }
}
