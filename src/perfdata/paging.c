#include "perfdata/paging.h"

#include <sys/mman.h>

enum {
    FAULT_AROUND = 64 * 1024, /* the least that the kernel maps for one fault in a file */
};

void paging_do(struct paging *paging)
{
    for (size_t i = 0; i < paging->passed_count; i++)
        madvise((void *)paging->passed[i].data, paging->passed[i].size, MADV_DONTNEED);
    for (size_t offset = 0; offset < paging->coming.size; offset += FAULT_AROUND)
        (void)*(const volatile uint8_t *)(paging->coming.data + offset);
    *paging = (struct paging){0};
}
