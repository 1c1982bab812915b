/*
 * An x86-64 JIT that keeps no frame pointers, and puts made_0, made_1 and so on at one address.
 * Each calls the C function with its number. The argument says how it names them: in a perf "map",
 * or in a jitdump that it holds back and then writes "whole" or "torn". A "twin"
 * has the same bytes each time, and its dump lacks only the last load until the end.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    SIZE = 64,
};

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void spin(void)
{
    for (uint64_t end = read_clock(CLOCK_THREAD_CPUTIME_ID) + 400000000;
         read_clock(CLOCK_THREAD_CPUTIME_ID) < end;) {
        for (volatile int i = 0; i < 100000; i++)
            continue;
    }
}

static void called_0(void)
{
    spin();
}

static void called_1(void)
{
    spin();
}

/* It spoils rbp, calls its argument and returns. */
static void compile(uint8_t *code, int number)
{
    uint8_t frame = (uint8_t)(16 + 32 * number);
    const uint8_t body[] = {0x55, 0x31, 0xed, 0x48, 0x83,  0xec, frame, 0xff,
                            0xd7, 0x48, 0x83, 0xc4, frame, 0x5d, 0xc3};
    memset(code, 0x90 + number, SIZE);
    memcpy(code, body, sizeof body);
}

static FILE *open_dump(void)
{
    char path[32];
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    FILE *dump = fopen(path, "w+");
    const uint32_t header[10] = {0x4A695444, 1, sizeof header, 62, 0, (uint32_t)getpid()};
    fwrite(header, sizeof header, 1, dump);
    if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
        _exit(1);
    return dump;
}

static void write_load(FILE *dump, const uint8_t *code, const char name[8])
{
    uint64_t address = (uintptr_t)code;
    const uint64_t fields[] = {(uint64_t)(7 * 8 + 8 + SIZE) << 32,
                               read_clock(CLOCK_MONOTONIC),
                               (uint64_t)getpid(),
                               address,
                               address,
                               SIZE,
                               0};
    fwrite(fields, sizeof fields, 1, dump);
    fwrite(name, 8, 1, dump);
    fwrite(code, SIZE, 1, dump);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    char map_path[32];
    snprintf(map_path, sizeof map_path, "/tmp/perf-%d.map", getpid());
    FILE *map = strcmp(argv[1], "map") == 0 ? fopen(map_path, "w") : NULL;
    FILE *dump = map ? NULL : open_dump();
    uint8_t *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int number = 0; number < 2; number++) {
        char name[8] = "made_0";
        name[5] = (char)('0' + number);
        compile(code, strcmp(argv[1], "twin") == 0 ? 0 : number);
        if (map) {
            fprintf(map, "%p %x %s\n", (void *)code, SIZE, name);
            fflush(map);
        } else if (number == 0 || strcmp(argv[1], "torn") != 0) {
            write_load(dump, code, name);
        }
        if (number == 0 && strcmp(argv[1], "torn") == 0) {
            fputc(0, dump);
            fflush(dump);
        }
        if (number == 0 && strcmp(argv[1], "twin") == 0)
            fflush(dump);
        ((void (*)(void (*)(void)))code)(number ? called_1 : called_0);
    }
    puts(map_path);
    return 0;
}
