/* What the tip's run has done with the changed lines, and what it has left out. */
#pragma once

#include "gate/choice.h"

/* In the shape of the JSON report's gate.coverage. NULL if the changes were not read. */
json_t *left_out__find(const struct choice *choice, const struct run *tip);

/* For the headline: "no test ran 3 changed lines". NULL if nothing was left out. */
char *left_out__describe(const json_t *coverage);

void left_out__print(const json_t *coverage, FILE *out);
