/*
 * What a report says of a run, in its final words: sections of items. Text, Markdown and the page
 * only lay these out.
 */
#pragma once

#include "history/comparison.h"
#include "report/findings.h"

/* From the most to the least important. */
enum weight {
	WEIGHT_REGRESSION,
	WEIGHT_FAILURE, /* it is not known whether it is new */
	WEIGHT_OLD_FAILURE,
	WEIGHT_NEWS,
	WEIGHT_REMARK,
	WEIGHT_DETAIL, /* a page folds it away */
};

struct item {
	char *text;
	char *lead; /* of the cells: "in", or such as "build FAIL in" */
	GPtrArray *cells; /* their names; none if it holds for the whole run */
	const char *key; /* of the fault that it is, or NULL */
	GPtrArray *remarks;
	GPtrArray *commits; /* since the last good run; may be NULL */
	char *command; /* may be NULL */
	const char *purpose; /* of that command */
};

struct section {
	const char *name; /* as in JSON; may be NULL */
	const char *heading;
	enum weight weight;
	GPtrArray *items;
};

#define COMMITS_HEADING "the commits since the last good run"

/* An empty list of sections, and a new section at its end. */
GPtrArray *sections__new(void);
struct section *sections__add(GPtrArray *sections, const char *name, const char *heading,
			      enum weight weight);

/* Add an item with no cells yet. This takes @text. */
struct item *section__add(struct section *section, char *text);

/* A section for each kind of change that the run with @plan has; none if it has no history. */
GPtrArray *view__changes(const struct comparison *comparison, const struct plan *plan);

/* One section, of the inputs that differed. */
GPtrArray *view__inputs(const struct comparison *comparison);

/* One section, with each fault among the @findings of @run once. */
GPtrArray *view__failures(const GPtrArray *findings, const struct run *run);
