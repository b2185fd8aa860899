/*
 * The races of a parallel build: a command reads a generated file, and no rule orders it with the
 * command that writes the file. They are found from make's own rules, so that neither the number of
 * jobs nor the timing matters.
 */
#pragma once

#include "cache/trace.h"

/* Returns a record's hazards, by the path of each such file. @tracer_dir has the rules. */
json_t *races__find(struct trace *trace, const struct folder *tracer_dir);
