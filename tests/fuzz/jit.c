/* Any bytes as a perf map, as a jitdump, and as a jitdump that was first read when half written. */
#include "fuzz.h"

#include "base/lines.h"
#include "base/text.h"
#include "process/jit_dump.h"
#include "process/jit_map.h"

enum {
    MOST_LINES = 64,
    MOST_WORDS = 1024,
    PID = 42,
};

static bool covers(struct jit_range range, uint64_t address)
{
    return address >= range.start && address - range.start < range.size;
}

/* The index must agree with a search through all the lines. */
static void ask_map(const struct jit_map *map, struct bytes text, bool is_settled, uint64_t address)
{
    struct interner names = {0};
    struct jit_claim claim = jit_map_find(map, address, &names);
    struct jit_range range;
    struct bytes last = {0};
    bool names_differ = false;
    for (struct bytes name; jit_map_take_line(&text, &range, &name);) {
        if (!covers(range, address))
            continue;
        names_differ |=
            last.size && (last.size != name.size || memcmp(last.data, name.data, name.size) != 0);
        last = name;
    }
    fuzz_require(claim.is_claimed == (last.size != 0));
    fuzz_require(claim.is_ambiguous == (names_differ && !is_settled));
    fuzz_require((claim.name != NULL) == (claim.is_claimed && !claim.is_ambiguous));
    fuzz_require(!claim.name || memcmp(claim.name, last.data, last.size) == 0);
    fuzz_require(!claim.extent.size || covers(claim.extent, address));
    interner_free(&names);
}

static void read_map(struct bytes input, bool is_settled)
{
    struct jit_map *map = jit_map_create(copy_of_input(input.data, input.size), is_settled);
    const struct bytes text = without_byte_order_mark(input);
    struct bytes rest = text;
    struct jit_range range;
    struct bytes name;
    for (size_t i = 0; i < MOST_LINES && jit_map_take_line(&rest, &range, &name); i++) {
        ask_map(map, text, is_settled, range.start);
        ask_map(map, text, is_settled, range.start + range.size - i % 2);
    }
    jit_map_destroy(map);
}

/* Reads every byte that a load points to. */
static void use_code(const struct jit_code *code, uint64_t offset)
{
    struct text copy = {0};
    text_append_string(&copy, code->name);
    text_append(&copy, code->instructions.data, code->instructions.size);
    text_append(&copy, code->eh_frame.data, code->eh_frame.size);
    fuzz_require(!code->instructions.size || code->instructions.size == code->size);
    fuzz_require(!jit_code_has_twin(code) || code->instructions.size);
    const char *file;
    uint32_t line;
    if (jit_code_line(code, offset, &file, &line))
        text_append_string(&copy, file);
    array_free(&copy);
}

static const struct jit_code *ask_dump(const struct jit_dump *dump, struct jit_query query)
{
    const struct jit_code *code = jit_dump_find(dump, &query).code;
    fuzz_require(!code || covers((struct jit_range){code->address, code->size}, query.address));
    return code;
}

/* The addresses, times and numbers that matter are among the words of the file. */
static void use_dump(struct jit_dump *dump, struct bytes file, bool swapped)
{
    size_t torn_at;
    fuzz_require(!jit_dump_ends_early(dump, &torn_at) || torn_at < file.size);
    fuzz_require(jit_dump_end_of_loads(dump) <= file.size);
    fuzz_require(torn_at || jit_dump_lost_from(dump) == INT64_MAX);
    const uint64_t end = (uint64_t)jit_dump_lost_from(dump);
    for (size_t at = 0; at + 8 <= file.size && at < MOST_WORDS; at++) {
        uint64_t word = load_unsigned(file.data + at, 8, swapped);
        const struct jit_code *code = ask_dump(dump, (struct jit_query){word, end, PID, end});
        code = code ?: jit_dump_numbered(dump, word);
        if (!code)
            continue;
        use_code(code, word - code->address);
        for (uint64_t time = 0; time < 64; time += 16) {
            ask_dump(dump, (struct jit_query){word, time, PID, time});
            ask_dump(dump, (struct jit_query){word, end, PID + 1, time});
        }
    }
}

static void read_dump(struct bytes input, const struct jit_dump_clock *clock)
{
    bool swapped = (input.size && input.data[0] == 'J') != HOST_IS_BIG_ENDIAN;
    struct jit_dump *whole = jit_dump_create(copy_of_input(input.data, input.size), clock, NULL);
    struct jit_dump *half = jit_dump_create(copy_of_input(input.data, input.size / 2), clock, NULL);
    if (whole)
        use_dump(whole, input, swapped);
    if (half && jit_dump_end_of_loads(half)) {
        struct jit_dump *rest = jit_dump_continue(half, input, jit_dump_end_of_loads(half));
        fuzz_require(jit_dump_end_of_loads(whole) ==
                     (jit_dump_end_of_loads(rest) ?: jit_dump_end_of_loads(half)));
        use_dump(rest, input, swapped);
        jit_dump_destroy(rest);
    }
    jit_dump_destroy(half);
    jit_dump_destroy(whole);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {data, size};
    read_map(input, false);
    read_map(input, true);
    read_dump(input, &(struct jit_dump_clock){.is_monotonic = true});
    read_dump(input, &(struct jit_dump_clock){.conversion = {2, 3, 5}, .mapped_at = 7});
    return 0;
}
