/* Any bytes as a recording. It is read as a file, and through a pipe if it fits in one. */
#include "fuzz.h"

#include "base/table.h"
#include "perfdata/recording.h"

#include <fcntl.h>

enum {
    PIPE_SIZE = 65536,
    BATCH = 16,
};

static int as_pipe(const uint8_t *data, size_t size)
{
    int ends[2];
    fuzz_require(pipe2(ends, O_NONBLOCK) == 0);
    fuzz_require(write(ends[1], data, size) >= 0);
    close(ends[1]);
    return ends[0];
}

static uint64_t hash_sample(const struct sample_record *sample)
{
    return hash_bytes(sample->chain.data, 8 * (size_t)sample->chain.count) ^
           hash_bytes(sample->registers.data, 8 * (size_t)sample->registers.count) ^
           hash_bytes(sample->stack.data, sample->stack.size);
}

static void check_record(const struct recording_info *info, const struct record *record)
{
    if (record->kind == RECORD_MAPPING) {
        fuzz_require(strlen(record->mapping.path) <= UINT16_MAX);
        fuzz_require(record->mapping.build_id.size <= BUILD_ID_MAX);
    } else if (record->kind == RECORD_COMM) {
        fuzz_require(strlen(record->comm.name) <= UINT16_MAX);
    } else if (record->kind == RECORD_KERNEL_SYMBOL) {
        fuzz_require(strlen(record->kernel_symbol.name) <= UINT16_MAX);
    } else if (record->kind == RECORD_SAMPLE) {
        const struct sample_record *sample = &record->sample;
        fuzz_require(sample->event < info->events.count);
        fuzz_require(info->events.items[sample->event].name);
        fuzz_require(info->events.items[sample->event].family);
        fuzz_require(sample->number < info->sample_records);
        fuzz_require(sample->stack.size <= sample->stack_capacity);
        fuzz_require(sample->abi == SAMPLE_ABI_NONE ||
                     (int)sample->registers.count == __builtin_popcountll(sample->register_mask));
    }
}

/* Samples must stay as they were until they are released. */
static bool read_batch(struct recording *recording)
{
    struct sample_record samples[BATCH];
    uint64_t hashes[BATCH];
    size_t count = 0;
    for (struct record record; count < BATCH && recording_next(recording, &record);) {
        check_record(recording_info(recording), &record);
        if (record.kind != RECORD_SAMPLE)
            continue;
        samples[count] = record.sample;
        hashes[count++] = hash_sample(&record.sample);
    }
    for (size_t i = 0; i < count; i++)
        fuzz_require(hash_sample(&samples[i]) == hashes[i]);
    recording_release_all(recording);
    return count == BATCH;
}

static void read_and_close(int descriptor)
{
    char *path = format_string("/proc/self/fd/%d", descriptor);
    struct error error;
    struct recording *recording = recording_open(path, &error);
    if (recording) {
        while (read_batch(recording)) {
        }
        const struct error *damage = recording_damage(recording);
        fuzz_require(!damage || (strstr(damage->message, path) && strstr(damage->message, "byte")));
        recording_close(recording);
    } else {
        fuzz_require(strstr(error.message, path));
    }
    free(path);
    close(descriptor);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_and_close(file_of_input(data, size));
    if (size <= PIPE_SIZE)
        read_and_close(as_pipe(data, size));
    return 0;
}
