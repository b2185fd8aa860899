/* A run's cells as rows and columns. */
#pragma once

#include "store/verdict.h"

struct grid {
	GPtrArray *columns; /* "gcc", "clang+lto" */
	GPtrArray *rows; /* one for each image, variant and kernel */
	const char *legend;
};

struct grid_row {
	const struct cell *first;
	const char *name; /* "default", "default@baseline" */
	const struct cell_verdict *cells[]; /* by column; NULL where the plan has none */
};

struct grid *grid__new(const struct verdict *verdict);
void grid__free(struct grid *grid);
typedef struct grid grid_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(grid_t, grid__free)

unsigned int grid__width(const struct grid *grid);

/* "Ok", "FAIL", "running", or "xfail" for a build that fails as expected; and its colour. */
const char *grid__label(const struct cell_verdict *cell);
enum status grid__status(const struct cell_verdict *cell);

/* What follows the label: "95/58/0", "build" if that is what failed, or ""; then any mark. */
char *grid__detail(const struct cell_verdict *cell);
