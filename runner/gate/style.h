/* Notes on the form of a series' commits, which fail nothing. */
#pragma once

#include "gate/gate_run.h"

/* What checkpatch.pl finds, and each "Fixes:" that names no commit, as the JSON report has them. */
json_t *style__notes(const struct gate_run *gate_run);

void style__print(const json_t *notes, FILE *out);
