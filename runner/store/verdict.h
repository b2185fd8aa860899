/* The verdicts of each cell, each image and the whole run, derived from the records. */
#pragma once

#include "store/run.h"

/* One thing that went wrong in a cell. */
struct fault {
	enum result_kind kind;
	enum status status; /* fail or error */
	enum step_kind step;
	char *text;
	char *key; /* the same for one fault in several cells */
	const struct cause *cause; /* may be NULL */
	const struct result *result; /* of a test or check; else NULL */
	const struct expectation *expected; /* or NULL */
};

/* Each test and check counts once: a flaky one as a pass, an expected failure only as that. */
struct tally {
	unsigned int count[STATUS_COUNT];
	unsigned int expected;
	unsigned int flaky;
	unsigned int cached; /* while other tests of their step were run */
};

struct cell_verdict {
	const struct cell *cell;
	const struct record *build, *test; /* NULL if they did not run */
	enum status status;
	enum status build_status; /* it is a failure if only a build without -Werror has passed */
	bool built; /* in either way */
	enum status effect; /* on the image and the exit status: an expected failure passes */
	bool expected; /* it failed, and only as expected */
	bool cached; /* nothing ran for it, in this run */
	char *reason; /* may be NULL */
	const char *under_way; /* "running" or "waiting", in a live run; else NULL */
	double seconds;
	struct tally tests, checks;
	GPtrArray *faults;
};

struct image_verdict {
	const struct image *image;
	enum status status;
	double seconds;
	struct tally builds, tests, checks;
	unsigned int cached, under_way; /* cells */
	GPtrArray *cells;
};

struct verdict {
	const struct run *run;
	enum status status;
	unsigned int under_way; /* cells */
	GPtrArray *images;
	GPtrArray *cells;
};

/* These borrow @run. */
struct cell_verdict *cell_verdict__new(const struct run *run, const struct cell *cell);
void cell_verdict__free(void *verdict);
/* Has its build failed, and only as expected? */
bool cell_verdict__build_is_expected(const struct cell_verdict *verdict);
struct verdict *verdict__new(const struct run *run);
void verdict__free(struct verdict *verdict);
typedef struct verdict verdict_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(verdict_t, verdict__free)

/*
 * The run's status. For a "dm check" it is the gate's, which ignores the base's failures and
 * includes the other commits.
 */
enum status verdict__overall(const struct verdict *verdict);

void tally__count(struct tally *tally, enum status status, bool expected);
void tally__add(struct tally *sum, const struct tally *more);
unsigned int tally__total(const struct tally *tally);

/* "90 pass, 53 skip, 0 fail", and any other counts that are not 0. */
char *tally__describe(const struct tally *tally);

/* The same in a sentence: "90 passed, 0 failed and 53 were skipped". */
char *tally__in_words(const struct tally *tally);
