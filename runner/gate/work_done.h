/* The part of the reply that says what was built and tested, and on what kind of machine. */
#pragma once

#include "gate/gate.h"

/* The cells of @plan that have these @names: "gcc and clang with LTO on debian:13; gcc on ...". */
char *builds__describe(const struct plan *plan, const GPtrArray *names);

void work_done__print(const struct gate *gate, FILE *out);
