/* Something wrong with a cell, to be looked for in its other runs. */
#pragma once

#include "history/summary.h"

struct symptom {
	const struct cell_summary *seen; /* where @result is from */
	const struct result_summary *result;
	bool loss; /* it is that the result is a skip or is gone, not that it fails */
};

enum presence {
	PRESENCE_UNKNOWN, /* that run did not get so far, or did not look */
	PRESENCE_NO,
	PRESENCE_YES,
};

enum presence symptom__in(const struct symptom *symptom, const struct cell_summary *cell_summary);

/*
 * If the symptom is a test that fails only in some tries: may its pass in @cell_summary be luck?
 * *@chance is that of all the passes so far, and starts as 1.
 */
bool symptom__may_hide(const struct symptom *symptom, const struct cell_summary *cell_summary,
		       double *chance);

/* Did an error of the machine prevent that run from showing it? */
bool symptom__hidden_by_error(const struct symptom *symptom,
			      const struct cell_summary *cell_summary);

/* Did @cell_summary finish all the tests that @other was asked to run? */
bool cell_summary__covers(const struct cell_summary *cell_summary,
			  const struct cell_summary *other);

/* The key of the struct fault that it is, or NULL. It belongs to its summary. */
const char *symptom__fault_key(const struct symptom *symptom);

/* One line on how it shows in @cell_summary, which has it. */
char *symptom__describe(const struct symptom *symptom, const struct cell_summary *cell_summary);

/*
 * "only clang", of a symptom in the run that has @plan and @summary. Facts that fit equally well
 * are all given. NULL if none does.
 */
char *common_factor(const struct plan *plan, const struct summary *summary,
		    const struct symptom *symptom);
