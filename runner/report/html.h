/*
 * A run as one page, for the question "what broke since yesterday, where, and who did it?". html.c
 * has the answer at the top. Each cell and each test has a panel, which a link opens.
 */
#pragma once

#include "report/page.h"
#include "report/report.h"

enum age {
	AGE_UNKNOWN,
	AGE_OLD,
	AGE_NEW,
};

static inline enum age age_of(enum weight weight)
{
	if (weight == WEIGHT_REGRESSION)
		return AGE_NEW;
	return weight == WEIGHT_OLD_FAILURE ? AGE_OLD : AGE_UNKNOWN;
}

/* The markup that goes before a fault of each age. */
extern const char *const age_marks[];

struct run_page {
	const struct report *report;
	FILE *out;
	GPtrArray *changes; /* from view__changes() */
	GHashTable *ages; /* of faults, and under its name alone the newest of a cell's */
	GPtrArray *tests; /* struct test_row; its panel has the id "tN", by its index */
	GHashTable *test_by_name;
};

/* A test or check, in all cells. */
struct test_row {
	unsigned int index;
	const struct result *first;
	GArray *places; /* struct test_place */
	struct tally tally;
	struct test_place {
		const struct cell_verdict *cell;
		const struct result *result;
	} slowest;
};

/*
 * html_cells.c. A cell's panel has the id "cN", by its place in the plan, and each of its faults
 * has "cN-M".
 */
void run_page__find_ages(struct run_page *page);
enum age run_page__cell_age(const struct run_page *page, const struct cell_verdict *cell);
void run_page__cell_panels(const struct run_page *page);

/* The opening tag of a link to the cell @name: to its fault of that @key, if it has one. */
void run_page__link(const struct run_page *page, const char *name, const char *key);

/* The key of @result in test_by_name, and its row there. */
char *result__page_name(const struct result *result);
const struct test_row *run_page__test(const struct run_page *page, const struct result *result);

/* A cell's status. A failure is marked as new or old. */
void run_page__cell_badge(const struct run_page *page, const struct cell_verdict *cell);

/* html_tests.c */
void run_page__find_tests(struct run_page *page);
void run_page__test_list(const struct run_page *page);
void run_page__test_panels(const struct run_page *page);

/* html_patches.c. A patch's panel has the id "pN", by its place in the series. */
void run_page__series(const struct run_page *page);
void run_page__patch_panels(const struct run_page *page);

/* Link to the patch that is blamed for the fault @key of @cell, or if that is NULL for @text. */
void run_page__blame(const struct run_page *page, const char *cell, const char *key,
		     const char *text);

/* List items for the regressions of @cell that its tip does not show, such as a mended build. */
void run_page__other_regressions(const struct run_page *page, const struct cell_verdict *cell);
