/* MiniDebugInfo: an xz-compressed ELF file in .gnu_debugdata, with the symbols that .dynsym lacks.
 */
#include "base/numbers.h"
#include "image/image_private.h"

#include <lzma.h>

enum {
    MAX_UNPACKED_SIZE = 512 << 20,
    MAX_DECODER_MEMORY = 256 << 20,
};

/* Empty if the stream is damaged or too large. */
static struct file_contents unpack_xz(struct region packed)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    if (lzma_stream_decoder(&stream, MAX_DECODER_MEMORY, 0) != LZMA_OK)
        out_of_memory();
    stream.next_in = packed.data;
    stream.avail_in = packed.size;
    ARRAY(uint8_t) output = {0};
    lzma_ret result = LZMA_OK;
    while (result == LZMA_OK && output.count < MAX_UNPACKED_SIZE) {
        array_reserve(&output, MIN(8 * packed.size, (size_t)MAX_UNPACKED_SIZE));
        stream.next_out = output.items + output.count;
        stream.avail_out = output.capacity - output.count;
        result = lzma_code(&stream, LZMA_FINISH);
        output.count = stream.total_out;
    }
    lzma_end(&stream);
    if (result != LZMA_STREAM_END)
        array_free(&output);
    return (struct file_contents){.bytes = {output.items, output.count}};
}

struct elf_file *image_mini_debug_info(struct image *image)
{
    struct lazy_file *mini = &image->mini_debug_info;
    if (once_begin(&mini->once)) {
        const struct elf_file *binary = image->binary.file;
        struct region packed = elf_file_section(binary, ".gnu_debugdata");
        const char *problem;
        if (packed.size)
            mini->file = elf_file_from(unpack_xz(packed), binary->path, &problem);
        once_end(&mini->once);
    }
    return mini->file;
}
