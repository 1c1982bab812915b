#include "mappings.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Reads a number and the one separator after it. */
static uint64_t take_number(char **text, int base)
{
    uint64_t number = strtoull(*text, text, base);
    ++*text;
    return number;
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH" */
static struct mapping parse_line(char *line)
{
    struct mapping mapping = {0};
    mapping.start = take_number(&line, 16);
    mapping.end = take_number(&line, 16);
    mapping.protection = (line[0] == 'r' ? PROT_READ : 0U) | (line[1] == 'w' ? PROT_WRITE : 0U) |
                         (line[2] == 'x' ? PROT_EXEC : 0U);
    mapping.sharing = line[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
    line += strlen("rwxp");
    mapping.offset = take_number(&line, 16);
    mapping.major = (uint32_t)take_number(&line, 16);
    mapping.minor = (uint32_t)take_number(&line, 16);
    mapping.inode = take_number(&line, 10);
    line += strspn(line, " ");
    line[strcspn(line, "\n")] = '\0';
    snprintf(mapping.path, sizeof mapping.path, "%s", *line != '\0' ? line : "//anon");
    return mapping;
}

mapping_list mappings_read(pid_t tid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/maps", tid);
    FILE *file = fopen(path, "re");
    if (file == NULL)
        err(EXIT_FAILURE, "%s", path);
    mapping_list mappings = {0};
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0)
        array_push(&mappings, parse_line(line));
    free(line);
    fclose(file);
    return mappings;
}

const struct mapping *mappings_find(const mapping_list *mappings, uint64_t address)
{
    for (size_t i = 0; i < mappings->count; i++) {
        if (mappings->items[i].start <= address && address < mappings->items[i].end)
            return &mappings->items[i];
    }
    return NULL;
}

bool mapping_equals(const struct mapping *left, const struct mapping *right)
{
    return left->start == right->start && left->end == right->end &&
           left->offset == right->offset && left->protection == right->protection &&
           strcmp(left->path, right->path) == 0;
}

bool mapping_is_code(const struct mapping *mapping)
{
    return (mapping->protection & PROT_EXEC) != 0;
}
