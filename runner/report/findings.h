/* A run's unexpected faults, each once however many cells share it. */
#pragma once

#include "history/comparison.h"
#include "store/verdict.h"

/* A fault, as one image has it. */
struct finding {
	const struct image *image;
	const struct fault *fault;
	const struct cell *first; /* the cell that @fault is from */
	GPtrArray *cells; /* the names of all the image's cells that have it */
};

/* Those of one image together; in each, root causes before the others. */
GPtrArray *findings__gather(const struct verdict *verdict);

/* What goes before its cells: "build FAIL in", "check FAIL in", "test ERROR in". */
char *finding__lead(const struct finding *finding);

/*
 * The options that choose @cell: with its kernel if @tested, and the test @name unless that is
 * NULL.
 */
char *cell__axes(const struct cell *cell, const struct plan *plan, bool tested, const char *name);

/* The command that runs @cell again, as far as its @fault. */
char *fault__rerun(const struct fault *fault, const struct cell *cell, const struct run *run);
