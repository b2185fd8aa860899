/*
 * What known.json says of single tests, as far as it holds for one source and one sandbox.
 *
 * Its "test_sets", "expect" and "flaky" are as in a matrix. "other_names" groups the names that one
 * test has had, and "source_variants" has globs for the names of build tests. Each of "exceptions"
 * has globs for a "test", any "when" and "source" conditions, and the keys of this struct. It
 * applies only where one of its "needs", which needs.c names, is missing.
 */
#pragma once

#include "profiler/needs.h"

struct exception {
	GStrv tests; /* globs for their names */
	need_set needs; /* those that it names, and that are missing */
	/* Patterns for lines of the test's output. Each may be NULL. */
	GRegex *says; /* how it shows that it was refused one of @needs */
	GRegex *then; /* what only follows from that */
	bool not_run; /* its output cannot be judged, so it is a Skip without running */
	bool crashes; /* @reason is a crash that comes by chance, which a retry may forgive */
	bool skips; /* @reason is why the test skips itself, if it does not say so clearly */
	char *reason;
};

struct known {
	GPtrArray *exceptions;
	json_t *other_names;
};

struct job;

/* False, with @error, if the shipped file cannot be read. */
bool known__load(struct known *known, const struct job *job, const struct needs *needs,
		 GError **error);
void known__clear(struct known *known);

/* The exceptions for the test @name, under any of its names. The array borrows them. */
GPtrArray *known__exceptions(const struct known *known, const char *name);

/* The names that the test @name has in other versions, or NULL. */
GStrv known__other_names(const struct known *known, const char *name);
