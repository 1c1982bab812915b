#include "arch/run.h"

#include "arch/emulator.h"

static bool goes_on(const struct run *run, uint8_t length)
{
    return run->budget && run->address + length < run->limit;
}

static void pass(struct run *run, uint8_t length)
{
    run->address += length;
    run->budget--;
}

/* Passes the instructions that are known to be plain, and reads the one after them. */
static bool read_past_known(struct code_reader *reader, struct run *from, struct instruction *next)
{
    const struct code_view *code = reader->code;
    struct run run = *from;
    for (struct bytes bytes = bytes_to_read(reader, run.address); can_look_up(reader, bytes);) {
        struct encoding known = encoding_cache_find(code->encodings, bytes.data);
        if (!known.plain_length || !goes_on(&run, known.plain_length)) {
            *from = run;
            return code->arch->decode_cached(code, known.form, bytes, run.address, next);
        }
        pass(&run, known.plain_length);
        bytes = (struct bytes){bytes.data + known.plain_length, bytes.size - known.plain_length};
    }
    *from = run;
    return read_instruction(reader, run.address, next);
}

bool read_run(struct code_reader *reader, struct run *run, struct instruction *last)
{
    for (; read_past_known(reader, run, last); pass(run, last->length)) {
        if (!is_plain(last, reader->code->arch) || !goes_on(run, last->length))
            return true;
    }
    return false;
}
