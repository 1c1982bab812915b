#include "support/fixtures.h"

#include <criterion/criterion.h>
#include <gelf.h>

struct region fixture_section(const char *path, const char *name)
{
    size_t size;
    const char *file = read_file(path, &size);
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)file, size);
    size_t names;
    cr_assert_eq(elf_getshdrstrndx(elf, &names), 0, "%s", path);
    struct region found = {0};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) &&
            strcmp(elf_strptr(elf, names, header.sh_name), name) == 0)
            found = (struct region){(const uint8_t *)file + header.sh_offset, header.sh_size,
                                    header.sh_addr};
    }
    elf_end(elf);
    return found;
}
