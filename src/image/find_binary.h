/* The search for the file that a recording mapped. */
#pragma once

#include "image/search.h"

/* Tries each place that may hold a whole copy of the build with this id. */
void try_copies_of_binary(struct search *search, const struct build_id *id);
