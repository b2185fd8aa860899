/* The pre-merge gate: what a series breaks, and which of its commits does it. */
#pragma once

#include "gate/left_out.h"
#include "history/comparison.h"

/* A regression, and the commit that caused it. */
struct regression {
	char *text;
	GPtrArray *cells;
	const char *only; /* may be NULL */
	const struct cell *cell; /* on which it was traced */
	const struct result_summary *result; /* may be NULL */
	bool loss; /* that result is now skipped, or gone */
	const struct difference *difference; /* may be NULL */
	const struct commit *seen; /* the first that is known to have it */
	const struct cell_summary *seen_in; /* its run; may be NULL */
	GPtrArray *suspects; /* that one alone, if it is at fault */
	const char *doubt; /* why no commit is blamed, or NULL */
	enum depth plain_make; /* DEPTH_OVER_BASE or DEPTH_CLEAN if only that make has it */
	bool unproven; /* it may be no regression at all */
	const struct commit *mended; /* by this one; NULL if the tip has it */
};

struct blamed_difference {
	struct difference *difference;
	const struct commit *commit; /* NULL if it is not known, or the base has it too */
};

struct gate {
	const struct series *series;
	const struct plan *plan; /* the tip's */
	const struct summary *base;
	const struct comparison *comparison; /* of the tip with the base */
	const struct choice *choice;
	struct gate_run *gate_run;
	const struct left_out *left_out; /* the caller sets these two after gate__judge() */
	json_t *notes; /* from style__notes() */
	/* gate__judge() sets the rest. */
	const struct cell *plain_cell; /* every commit is built on it; NULL if none can be built */
	GPtrArray *regressions;
	GPtrArray *differences; /* by commit, and with those that are regressions */
	GPtrArray *compared; /* a line for each cell in which commands were */
	bool has_recordings; /* in its run's folder, for those differences */
	GPtrArray *flaky; /* a line for each test that failed a try, and is not shown to be worse */
	GPtrArray *errors; /* what could not be found out */
	unsigned int proven; /* regressions */
	enum status status;
	GHashTable *runs;
	GPtrArray *summaries;
};

void gate__judge(struct gate *gate);
void gate__clear(struct gate *gate);
typedef struct gate gate_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gate_t, gate__clear)
