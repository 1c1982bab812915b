/* Unpacks a whole file that is held in xz, zstd or gzip form. */
#pragma once

#include "base/file_contents.h"

bool is_compressed_file(struct bytes bytes);

/* Empty if the data is damaged, in another form, or larger than any such file should be. */
struct file_contents decompress_file(struct bytes packed);
