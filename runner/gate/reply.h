/* What the gate has found, for a mailing list and for the journal. */
#pragma once

#include "gate/gate.h"

/* The journal's entry. docs/formats.md has its keys. */
json_t *gate__to_json(struct gate *gate);

/* patches.c */

/* In the shape of the JSON report's gate.patches, in the order of the series. */
json_t *patches__judge(struct gate *gate);

/* evidence.c */

/* The lines that tell why: the compiler's, a test's, or a command's before and after. */
GPtrArray *regression__quote(const struct regression *regression, const struct gate *gate);

/* Lines for a shell, at the top of a tree that has the commit; or NULL if there are none. */
char *regression__reproducer(const struct regression *regression, const struct gate *gate);

/* work_done.c */

/* The cells of @plan that have these @names: "gcc and clang with LTO on debian:13; gcc on ...". */
char *builds__describe(const struct plan *plan, const GPtrArray *names);

void work_done__print(const struct gate *gate, FILE *out);

/* style.c */

/* What checkpatch.pl finds, and each "Fixes:" that names no commit, as the JSON report has them. */
json_t *style__notes(const struct gate_run *gate_run);

void style__print(const json_t *notes, FILE *out);
