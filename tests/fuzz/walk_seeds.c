#include "fuzz.h"
#include "perfdata/recording.h"
#include "support/fixtures.h"
#include "walk_input.h"

#include <criterion/criterion.h>

enum {
    SAMPLES_APART = 20,
};

static void add_sample(struct seeds *seeds, const struct sample_record *sample, struct region code,
                       struct region cfi)
{
    struct walk_input_header header = {.code_size = (uint16_t)code.size,
                                       .cfi_size = (uint16_t)cfi.size,
                                       .cfi_address = (uint16_t)(cfi.address - code.address),
                                       .has_exact_ip = sample->number % 2};
    for (size_t bit = 0, slot = 0; bit < WALK_REGISTER_SLOTS; bit++)
        if (sample->register_mask >> bit & 1)
            header.registers[bit] = words_get(sample->registers, slot++);
    struct text seed = {0};
    text_append(&seed, &header, sizeof header);
    text_append(&seed, code.data, code.size);
    text_append(&seed, cfi.data, cfi.size);
    text_append(&seed, sample->stack.data, sample->stack.size);
    add_seed(seeds, seed.items, seed.count);
    array_free(&seed);
}

static void add_recording(struct seeds *seeds, const char *path, const char *program)
{
    struct region code = fixture_section(program, ".text");
    struct region cfi = fixture_section(program, ".eh_frame");
    cr_assert_eq(code.address, WALK_CODE_ADDRESS);
    struct error error;
    struct recording *recording = recording_open(path, &error);
    cr_assert(recording, "%s", error.message);
    for (struct record record; recording_next(recording, &record);) {
        if (record.kind != RECORD_SAMPLE || record.sample.number % SAMPLES_APART)
            continue;
        add_sample(seeds, &record.sample, code, cfi);
        add_sample(seeds, &record.sample, code, (struct region){0});
    }
    recording_close(recording);
}

void add_seeds(struct seeds *seeds)
{
    add_recording(seeds, DEMO_RECORDING, DEMO_PROGRAM);
    add_recording(seeds, CAUSES_RECORDING, CAUSES_PROGRAM);
}
