/*
 * The rows are decoded here because libdw sorts all sequences into one,
 * where the rows of code that the linker dropped, left near address 0, mingle with live ones.
 */
#include "symbols/dwarf/line_table.h"

#include "base/sorted.h"

struct line_program {
    struct line_header header;
    struct cursor code;
    const uint8_t *operand_counts; /* of the standard opcodes, from 1 */
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    struct line_row row;
    size_t first_row; /* of the current sequence */
};

static const struct line_row initial_row = {.file = 1, .line = 1};

static bool read_header(struct line_program *program, struct cursor section)
{
    uint8_t offset_size;
    program->code = cursor_split_contribution(&section, &offset_size);
    uint16_t version = cursor_u16(&program->code);
    if (version >= 5)
        cursor_u16(&program->code); /* the sizes of addresses and segment selectors */
    uint64_t header_size = cursor_unsigned(&program->code, offset_size);
    struct cursor header = cursor_split(&program->code, header_size);
    program->instruction_size = cursor_u8(&header);
    if (version >= 4)
        cursor_u8(&header); /* operations per instruction, for VLIW machines */
    cursor_u8(&header);     /* whether rows are statements */
    program->line_base = (int8_t)cursor_signed(&header, 1);
    program->line_range = cursor_u8(&header);
    program->opcode_base = cursor_u8(&header);
    program->operand_counts = cursor_take(&header, program->opcode_base - 1U);
    program->header = (struct line_header){header, version, offset_size};
    return !header.failed && version >= 2 && version <= 5 && program->line_range;
}

static void add_row(struct line_table *table, const struct line_program *program)
{
    /* Of several rows for one address, the last describes the instruction. */
    if (table->rows.count > program->first_row &&
        array_last(&table->rows)->address == program->row.address)
        table->rows.count--;
    /* About half of the rows change only what is not kept, such as the column. */
    if (table->rows.count == program->first_row ||
        array_last(&table->rows)->line != program->row.line ||
        array_last(&table->rows)->file != program->row.file)
        array_push(&table->rows, program->row);
}

static void end_sequence(struct line_table *table, struct line_program *program)
{
    if (table->rows.count > program->first_row) {
        range_map_add(&table->ranges, table->rows.items[program->first_row].address,
                      program->row.address, table->sequences.count);
        array_push(&table->sequences,
                   (struct line_sequence){program->first_row, table->rows.count});
    }
    program->first_row = table->rows.count;
    program->row = initial_row;
}

static void run_extended_opcode(struct line_table *table, struct line_program *program)
{
    struct cursor operands = cursor_split(&program->code, cursor_uleb(&program->code));
    uint8_t opcode = cursor_u8(&operands);
    if (opcode == DW_LNE_end_sequence)
        end_sequence(table, program);
    else if (opcode == DW_LNE_set_address)
        program->row.address = cursor_unsigned(&operands, operands.left == 4 ? 4 : 8);
}

static uint64_t special_advance(const struct line_program *program, uint8_t opcode)
{
    return (uint64_t)((opcode - program->opcode_base) / program->line_range) *
           program->instruction_size;
}

static void run_opcode(struct line_table *table, struct line_program *program)
{
    struct cursor *code = &program->code;
    struct line_row *row = &program->row;
    uint8_t opcode = cursor_u8(code);
    if (opcode >= program->opcode_base) {
        row->address += special_advance(program, opcode);
        row->line +=
            (uint32_t)(program->line_base + (opcode - program->opcode_base) % program->line_range);
        add_row(table, program);
        return;
    }
    switch (opcode) {
    case 0:
        run_extended_opcode(table, program);
        break;
    case DW_LNS_copy:
        add_row(table, program);
        break;
    case DW_LNS_advance_pc:
        row->address += cursor_uleb(code) * program->instruction_size;
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)cursor_sleb(code);
        break;
    case DW_LNS_set_file:
        row->file = (uint32_t)cursor_uleb(code);
        break;
    case DW_LNS_set_column: /* the commonest of all */
        cursor_uleb(code);
        break;
    case DW_LNS_const_add_pc:
        row->address += special_advance(program, UINT8_MAX);
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += cursor_u16(code);
        break;
    default:
        for (unsigned i = 0; i < program->operand_counts[opcode - 1]; i++)
            cursor_uleb(code);
    }
}

void line_table_read(struct line_table *table, struct unit *unit, struct arena *memory)
{
    struct line_program program = {.row = initial_row};
    uint64_t offset = die_number(&unit->root, DW_AT_stmt_list);
    if (!read_header(&program, debug_section_cursor(&unit->sections, DEBUG_LINE, offset)))
        return;
    table->files = line_files_read(program.header, unit, memory);
    while (program.code.left)
        run_opcode(table, &program);
    range_map_seal(&table->ranges);
}

void line_table_free(struct line_table *table)
{
    array_free(&table->files);
    array_free(&table->rows);
    array_free(&table->sequences);
    array_free(&table->ranges);
}

struct source_position line_table_position(const struct line_table *table, uint64_t file,
                                           uint64_t line)
{
    if (file >= table->files.count || !table->files.items[file])
        return (struct source_position){0};
    return (struct source_position){table->files.items[file], (uint32_t)line};
}

struct source_position line_table_find(const struct line_table *table, uint64_t address)
{
    const struct mapped_range *range = range_map_find(&table->ranges, address);
    if (!range)
        return (struct source_position){0};
    struct line_sequence sequence = table->sequences.items[range->value];
    const struct line_row *rows = &table->rows.items[sequence.first_row];
    size_t count = count_up_to(rows, sequence.end_row - sequence.first_row, sizeof *rows, address);
    return count ? line_table_position(table, rows[count - 1].file, rows[count - 1].line)
                 : (struct source_position){0};
}
