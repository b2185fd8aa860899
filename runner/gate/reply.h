/* What the gate has found, for a mailing list and for the journal. */
#pragma once

#include "gate/gate.h"

/* The journal's entry. docs/results.md has its keys. */
json_t *gate__to_json(struct gate *gate);
