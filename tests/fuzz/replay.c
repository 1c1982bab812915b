/* Runs one fuzz target without libFuzzer. With SEED_FOLDER set, it writes the seeds there too. */
#include "fuzz.h"

#include "base/interner.h"
#include "base/numbers.h"
#include "support/support.h"

#include <criterion/criterion.h>

enum {
    CHANGED_INPUTS = 3000,
    MOST_CHANGES = 8,
};

struct seeds {
    struct interner inputs;
};

void add_seed(struct seeds *seeds, const void *data, size_t size)
{
    intern(&seeds->inputs, data, size);
}

void add_seed_file(struct seeds *seeds, const char *path)
{
    size_t size;
    const char *data = read_file(path, &size);
    add_seed(seeds, data, size);
}

static void save_seed(const char *folder, uint32_t number, struct bytes seed)
{
    char *path = format_string("%s/seed-%u", folder, number);
    FILE *file = fopen(path, "wb");
    cr_assert(file && fwrite(seed.data, 1, seed.size, file) == seed.size && fclose(file) == 0);
    free(path);
}

static void run_changed(struct bytes seed, uint64_t changes, uint64_t *random)
{
    static const uint8_t extremes[] = {0, 1, 0x7f, 0x80, 0xff};
    size_t size = seed.size;
    if (changes && size && next_random(random) % 8 == 0)
        size = 1 + next_random(random) % size;
    uint8_t *input = (uint8_t *)copy_of_input(seed.data, size).bytes.data;
    for (uint64_t i = 0; size && i < changes; i++) {
        uint64_t value = next_random(random);
        input[next_random(random) % size] =
            value >> 63 ? extremes[value % COUNT_OF(extremes)] : (uint8_t)value;
    }
    cr_assert_eq(LLVMFuzzerTestOneInput(input, size), 0);
    free(input);
}

Test(fuzz, target_survives_its_seeds_and_seeded_changes_to_them)
{
    struct seeds seeds = {0};
    add_seeds(&seeds);
    const struct bytes *inputs = seeds.inputs.entries.items;
    size_t count = interner_count(&seeds.inputs);
    cr_assert_gt(count, 0);
    const char *folder = getenv("SEED_FOLDER");
    for (uint32_t i = 0; folder && i < count; i++)
        save_seed(folder, i, inputs[i]);
    uint64_t random = 1;
    for (size_t i = 0; i < count + CHANGED_INPUTS; i++) {
        uint64_t changes = i < count ? 0 : 1 + next_random(&random) % MOST_CHANGES;
        run_changed(inputs[i % count], changes, &random);
    }
    interner_free(&seeds.inputs);
}
