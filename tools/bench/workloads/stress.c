/* Makes one dimension of a recording large: stress KIND COUNT. The work grows with COUNT. */
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

typedef void spin_function(long rounds);

/* Placed by the linker. */
extern const char program_start[] __asm__("__executable_start");
extern const char spin_start[] __asm__("__start_movable"), spin_end[] __asm__("__stop_movable");

/* Refers to nothing else, so it runs wherever it is mapped or copied. */
__attribute__((noinline, section("movable"))) static void spin(long rounds)
{
    for (volatile long round = 0; round < rounds; round++) {
    }
}

static char *map_code(size_t size, int protection, int file)
{
    char *code =
        mmap(NULL, size, protection | PROT_EXEC, MAP_PRIVATE | (file < 0 ? MAP_ANON : 0), file, 0);
    if (code == MAP_FAILED)
        err(1, "mmap");
    return code;
}

static FILE *create_for_process(const char *prefix, const char *suffix)
{
    char path[64];
    snprintf(path, sizeof path, "%s%d%s", prefix, getpid(), suffix);
    FILE *file = fopen(path, "w+");
    if (!file)
        err(1, "%s", path);
    return file;
}

static void *run_thread(void *barrier)
{
    pthread_barrier_wait(barrier);
    spin(10000000);
    return NULL;
}

static void run_threads(size_t count)
{
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, (unsigned)count);
    pthread_t *threads = calloc(count, sizeof *threads);
    for (size_t i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, run_thread, &barrier) != 0)
            errx(1, "cannot start thread %zu", i);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

/* Samples fall between the mappings, so each sees another address space. */
static void run_mappings(size_t count)
{
    int program = open("/proc/self/exe", O_RDONLY);
    uintptr_t start = (uintptr_t)program_start;
    for (size_t i = 0; i < count; i++) {
        char *copy = map_code((uintptr_t)spin_end - start, PROT_READ, program);
        ((spin_function *)(copy + ((uintptr_t)spin - start)))(200000);
    }
}

typedef void announce_function(FILE *file, const char *name, const char *code, size_t size);

static void run_generated_code(size_t count, FILE *file, announce_function *announce)
{
    size_t size = (uintptr_t)spin_end - (uintptr_t)spin_start;
    char *code = map_code(count * size, PROT_READ | PROT_WRITE, -1);
    for (size_t i = 0; i < count; i++, code += size) {
        char name[32];
        snprintf(name, sizeof name, "generated_%zu", i);
        memcpy(code, spin_start, size);
        __builtin___clear_cache(code, code + size);
        announce(file, name, code, size);
        ((spin_function *)code)(100000);
    }
    fclose(file);
}

static void announce_in_map(FILE *file, const char *name, const char *code, size_t size)
{
    fprintf(file, "%jx %zx %s\n", (uintmax_t)(uintptr_t)code, size, name);
}

static uint64_t monotonic_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void announce_in_dump(FILE *file, const char *name, const char *code, size_t size)
{
    struct {
        uint32_t type, record_size;
        uint64_t time;
        uint32_t pid, tid;
        uint64_t address, code_address, code_size, index;
    } load = {
        .record_size = (uint32_t)(sizeof load + strlen(name) + 1 + size),
        .time = monotonic_nanoseconds(),
        .pid = (uint32_t)getpid(),
        .tid = (uint32_t)getpid(),
        .address = (uintptr_t)code,
        .code_address = (uintptr_t)code,
        .code_size = size,
        .index = (uintptr_t)code,
    };
    fwrite(&load, sizeof load, 1, file);
    fwrite(name, strlen(name) + 1, 1, file);
    fwrite(code, size, 1, file);
}

static FILE *create_jitdump(void)
{
    FILE *file = create_for_process("jit-", ".dump");
    struct {
        uint32_t magic, version, header_size, machine, padding, pid;
        uint64_t time, flags;
    } header = {
        .magic = 0x4a695444,
        .version = 1,
        .header_size = sizeof header,
        .machine = ((const Elf64_Ehdr *)program_start)->e_machine,
        .pid = (uint32_t)getpid(),
        .time = monotonic_nanoseconds(),
    };
    fwrite(&header, sizeof header, 1, file);
    /* This mapping is how a recording learns of the file. */
    map_code(sizeof header, PROT_READ, fileno(file));
    return file;
}

/* Two call sites, chosen by the bits of `path`, make every descent a different stack. */
__attribute__((noinline)) static void descend(size_t depth, uint64_t path)
{
    if (depth == 0) {
        spin(2000000);
    } else if (path >> (depth % 64) & 1) {
        descend(depth - 1, path);
        __asm__ volatile("nop");
    } else {
        descend(depth - 1, path);
        __asm__ volatile("nop; nop");
    }
}

static void run_deep_stacks(size_t depth)
{
    for (uint64_t i = 0; i < 2000; i++)
        descend(depth, i * 0x9e3779b97f4a7c15U);
}

int main(int argc, char **argv)
{
    const char *kind = argc == 3 ? argv[1] : "";
    size_t count = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
    if (strcmp(kind, "threads") == 0)
        run_threads(count);
    else if (strcmp(kind, "mappings") == 0)
        run_mappings(count);
    else if (strcmp(kind, "jitmap") == 0)
        run_generated_code(count, create_for_process("/tmp/perf-", ".map"), announce_in_map);
    else if (strcmp(kind, "jitdump") == 0)
        run_generated_code(count, create_jitdump(), announce_in_dump);
    else if (strcmp(kind, "depth") == 0)
        run_deep_stacks(count);
    else
        errx(2, "usage: stress threads|mappings|jitmap|jitdump|depth COUNT");
    return 0;
}
