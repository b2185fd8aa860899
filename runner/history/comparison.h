/* Each cell of a run against its previous result. docs/verdicts.md has the rules. */
#pragma once

#include "history/history.h"
#include "history/input_diff.h"
#include "history/symptom.h"
#include "model/difference.h"

enum change_kind {
	CHANGE_FAILURE,
	CHANGE_RATE,
	CHANGE_SKIP,
	CHANGE_VANISHED,
	CHANGE_HAZARD,
	CHANGE_COMMAND,
	CHANGE_FEATURE,
	/* The kinds above are regressions, and those from here on are not. */
	CHANGE_ERROR,
	CHANGE_MENDED,
	CHANGE_FAIL_TO_SKIP,
	CHANGE_OLD,
	CHANGE_BEHAVIOUR,
	CHANGE_WARNING,
	CHANGE_SIZE,
	CHANGE_TIME,
	CHANGE_FLAKY,
};

#define CHANGE_KINDS (CHANGE_FLAKY + 1)

struct change {
	enum change_kind kind;
	char *text;
	GPtrArray *cells;
	struct symptom symptom; /* as the first cell has it, of a regression or an old failure */
	bool is_past; /* of a flaky test: it was so only in earlier runs, and is not counted */
	char *why_new; /* of a failure that no earlier run can be compared with; else NULL */
	GPtrArray *details; /* lines that show it; may be NULL */
	char *only; /* from common_factor(), or NULL */
	const struct summary *skipped; /* of a failure: the previous run, if it was a Skip there */
	const struct summary *was; /* the run that it is a change from, or NULL */
	unsigned int inputs; /* a bit for each that differs from that run's */
	const struct summary *since; /* a failure's first run, or NULL */
	const struct summary *good; /* the last without it, or NULL */
};

static inline bool change_kind__regresses(enum change_kind kind)
{
	return kind <= CHANGE_FEATURE;
}

/* As in JSON, and as a heading. */
const char *change_kind__name(enum change_kind kind);
const char *change_kind__heading(enum change_kind kind);

struct comparison {
	const struct summary *run;
	const char *problem; /* why that did not run, or NULL */
	struct history *history;
	GPtrArray *changes; /* by kind, then in the order of their first cells */
	struct input_diff inputs;
	GPtrArray *against; /* the runs that have a previous result of any cell */
	enum status status; /* a failure if there is a regression; else an error if there is one */
};

/* It borrows all three. */
struct comparison *comparison__new(const struct plan *plan, const struct summary *run,
				   struct history *history);
void comparison__free(struct comparison *comparison);
typedef struct comparison comparison_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(comparison_t, comparison__free)

/* Keep what it found in the head of @run, which is its summary, for lists of runs. */
void comparison__note(const struct comparison *comparison, struct summary *run);

/* "2 flaky tests", or NULL if it has none of that @kind. */
char *comparison__count(const struct comparison *comparison, enum change_kind kind);

/* "1 new failure, 2 mended", or "no regression" */
char *comparison__counts(const struct comparison *comparison);

/* "Against run ID: ", and that. */
char *comparison__headline(const struct comparison *comparison);
