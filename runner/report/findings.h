/* A run's unexpected faults, each once however many cells share it. */
#pragma once

#include "history/comparison.h"
#include "store/verdict.h"
#include "util/strings.h"

/* A fault, as one image has it. */
struct finding {
	const struct image *image;
	const struct fault *fault;
	const struct cell *first; /* the cell that @fault is from */
	GPtrArray *cells; /* the names of all the image's cells that have it */
	bool repeated; /* an earlier image has it too */
};

/* Those of one image together; in each, root causes before the others. */
GPtrArray *findings__gather(const struct verdict *verdict);

/* "build FAIL", "test FAIL", "check FAIL", "build ERROR" */
char *finding__label(const struct finding *finding);

/*
 * The options that choose @cell: with its kernel if @tested, and the test @name unless that is
 * NULL.
 */
char *cell__axes(const struct cell *cell, const struct plan *plan, bool tested, const char *name);

/* The command that runs @cell again, as far as its @fault. */
char *fault__rerun(const struct fault *fault, const struct cell *cell, const struct run *run);

/* Of a regression or an old failure of @run: the commits since its last good run, if they are
 * known. */
GPtrArray *change__commits(const struct change *change, const struct summary *run);

/* Likewise the "dm check" that finds its commit, in the source's git tree; or NULL. */
char *change__check_command(const struct change *change, const struct summary *run,
			    const struct plan *plan);
