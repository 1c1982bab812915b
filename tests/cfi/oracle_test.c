/* Our rows against libdw's, for every row of the system's main libraries. */
#include "cfi/index.h"
#include "cfi/interpreter.h"
#include "support/fixtures.h"

#include <criterion/criterion.h>
#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>
#include <gnu/lib-names.h>
#include <inttypes.h>
#include <link.h>
#include <unistd.h>

/* libdw gives operations with their byte offsets; ours must have the same ones there. */
static bool same_expression(struct rule rule, const Dwarf_Op *operations, size_t count)
{
    size_t matched = 0;
    for (size_t i = 0; i < count; i++) {
        if (operations[i].atom == DW_OP_call_frame_cfa || operations[i].atom == DW_OP_stack_value)
            continue;
        if (operations[i].offset >= rule.expression_size ||
            rule.expression[operations[i].offset] != operations[i].atom)
            return false;
        matched++;
    }
    return matched > 0;
}

static bool same_cfa(struct rule rule, Dwarf_Frame *frame)
{
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_cfa(frame, &operations, &count) != 0)
        return false;
    if (rule.kind == RULE_EXPRESSION)
        return same_expression(rule, operations, count);
    return count == 1 && operations[0].atom == DW_OP_bregx && operations[0].number == rule.base &&
           (int64_t)operations[0].number2 == rule.offset;
}

static bool same_rule(struct rule rule, Dwarf_Frame *frame, int number)
{
    Dwarf_Op storage[3];
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_register(frame, number, storage, &operations, &count) != 0)
        return false;
    bool is_value = count && operations[count - 1].atom == DW_OP_stack_value;
    int64_t offset =
        count > 1 && operations[1].atom == DW_OP_plus_uconst ? (int64_t)operations[1].number : 0;
    switch (rule.kind) {
    case RULE_UNSPECIFIED: /* libdw fills in the ABI's defaults, among them "sp is the CFA" */
        return count == 0 || (count == 2 && is_value);
    case RULE_SAME:
        return count == 0 && !operations;
    case RULE_UNDEFINED:
        return count == 0 && operations;
    case RULE_AT_CFA:
    case RULE_CFA:
        return count && operations[0].atom == DW_OP_call_frame_cfa && offset == rule.offset &&
               is_value == (rule.kind == RULE_CFA);
    case RULE_REGISTER:
        return count == 1 && operations[0].atom == DW_OP_regx && operations[0].number == rule.base;
    default:
        return same_expression(rule, operations, count) &&
               is_value == (rule.kind == RULE_EXPRESSION);
    }
}

static bool same_row(const struct cfi_index *index, uint64_t address, Dwarf_Frame *frame)
{
    struct fde fde;
    struct row row;
    bool signal_frame;
    if (cfi_index_find(index, address, &fde) != CFI_FOUND || !cfi_row_at(&fde, address, &row) ||
        dwarf_frame_info(frame, NULL, NULL, &signal_frame) != row.return_column ||
        signal_frame != row.signal_frame || !same_cfa(row.cfa, frame))
        return false;
    for (int number = 0; number < REGISTER_COUNT; number++)
        if (!same_rule(row.registers[number], frame, number))
            return false;
    return true;
}

/* Checks each row at its first byte through one index, and at its last through the other. */
static size_t compare_fde(const struct fde *fde, const struct cfi_index indices[2],
                          Dwarf_CFI *oracle)
{
    size_t rows = 0;
    for (uint64_t address = fde->start; address < fde->start + fde->size; rows++) {
        Dwarf_Frame *frame;
        Dwarf_Addr end;
        if (dwarf_cfi_addrframe(oracle, address, &frame) != 0)
            cr_assert_fail("libdw has no row at %#" PRIx64, address);
        dwarf_frame_info(frame, NULL, &end, NULL);
        end = MIN(end, fde->start + fde->size);
        if (!same_row(&indices[0], address, frame) || !same_row(&indices[1], end - 1, frame))
            cr_assert_fail("the rows at %#" PRIx64 " differ", address);
        free(frame);
        address = end;
    }
    return rows;
}

static void compare_library(const char *name, size_t least_rows)
{
    struct link_map *map;
    void *handle = dlopen(name, RTLD_LAZY);
    cr_assert(handle && dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0, "%s", name);
    elf_version(EV_CURRENT);
    int descriptor = open(map->l_name, O_RDONLY);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    Dwarf_CFI *oracle = dwarf_getcfi_elf(elf);
    cr_assert(oracle);

    struct cfi_section section = {.bytes = fixture_section(map->l_name, ".eh_frame"),
                                  .address_size = sizeof(void *)};
    struct cfi_index indices[2];
    cfi_index_build(&indices[0], section, fixture_section(map->l_name, ".eh_frame_hdr"));
    cfi_index_build(&indices[1], section, (struct region){0});
    cr_assert(indices[0].linker_table.size && indices[1].positions.count);

    size_t rows = 0;
    for (uint64_t offset = 0; offset < section.bytes.size;
         offset = cfi_next_entry(&section, offset)) {
        struct fde fde;
        enum cfi_status status = cfi_read_fde(&section, offset, &fde);
        if (status == CFI_MALFORMED)
            cr_assert_fail("the entry at %#" PRIx64 " was refused", offset);
        if (status == CFI_FOUND)
            rows += compare_fde(&fde, indices, oracle);
    }
    cr_assert_geq(rows, least_rows);

    cfi_index_free(&indices[0]);
    cfi_index_free(&indices[1]);
    dwarf_cfi_end(oracle);
    elf_end(elf);
    close(descriptor);
}

Test(cfi_oracle, libc)
{
    compare_library(LIBC_SO, 10000);
}

Test(cfi_oracle, libstdcxx)
{
    compare_library("libstdc++.so.6", 10000);
}

Test(cfi_oracle, libm)
{
    compare_library(LIBM_SO, 1000);
}

Test(cfi_oracle, loader)
{
    compare_library(LD_SO, 1000);
}
