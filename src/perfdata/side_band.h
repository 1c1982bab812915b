/* Decodes the kernel's records about tasks and their code. */
#pragma once

#include "perfdata/metadata.h"

enum decoded {
    DECODED_RECORD,
    DECODED_NOTHING, /* of no use to the caller */
    DECODED_MALFORMED,
};

/* `record->time` is already set. */
enum decoded side_band_decode(const struct metadata *metadata, const struct raw_record *raw,
                              struct record *record);
