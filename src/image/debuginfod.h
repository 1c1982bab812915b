/* Asks the servers in DEBUGINFOD_URLS for a build's files. Nothing else uses the network. */
#pragma once

#include "image/search.h"

enum debuginfod_artifact {
    DEBUGINFOD_EXECUTABLE,
    DEBUGINFOD_DEBUG_FILE,
};

/* Changes the environment on its first call, so that must come before threads start. */
void debuginfod_set_default_timeout(void);

/* Does nothing without --debuginfod, without an id, or once the search has found a file. */
void try_debuginfod(struct search *search, struct bytes id, enum debuginfod_artifact artifact);
