/* What the tip's run has done with the changed lines, and what it has left out. */
#pragma once

#include "gate/choice.h"

enum line_use {
	USE_UNKNOWN, /* it was compiled, but lines were not counted */
	USE_NO_STATEMENT,
	USE_NOT_COMPILED,
	USE_NOT_RUN,
	USE_PARTLY_RUN,
	USE_RUN,
	LINE_USES,
};

struct left_out {
	const struct choice *choice;
	const struct run *tip;
	GHashTable *uses; /* for each changed file of code: an enum line_use for each tip line */
	GPtrArray *skipped; /* a struct result for each test that passed or failed in no cell */
	json_t *json; /* the report's gate.coverage; NULL if the changes were not read */
};

void left_out__find(struct left_out *left_out, const struct choice *choice, const struct run *tip);
void left_out__clear(struct left_out *left_out);
typedef struct left_out left_out_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(left_out_t, left_out__clear)

/* The skipped tests that probably cover the changed @file, as struct result. */
GPtrArray *left_out__skipped_for(const struct left_out *left_out, const struct changed_file *file);

/* For the headline: "no test ran 3 changed lines". NULL if nothing was left out. */
char *left_out__describe(const json_t *coverage);

void left_out__print(const json_t *coverage, FILE *out);
