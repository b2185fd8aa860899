/* Each report is a pure function of stored runs. */
#pragma once

#include "report/view.h"
#include "store/verdict.h"

/* All that a report is made from. */
struct report {
	const struct run *run;
	struct verdict *verdict;
	GPtrArray *findings;
	GPtrArray *notes; /* from notes__gather() */
	struct summary *summary;
	struct history *history;
	struct comparison *comparison;
	bool all_features; /* the reader has asked for each that is off */
};

/* It borrows @run, and takes @old, which may be NULL, to compare it with. */
struct report *report__new(const struct run *run, struct summary *old);
void report__free(struct report *report);
typedef struct report report_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(report_t, report__free)

/* Is there anything to compare the run with? */
bool report__has_history(const struct report *report);

/* The first line of the text report, without "Subject: ". */
char *report__subject(const struct run *run);

/* "FAIL: 2 of 40 cells failed; 1 new failure" */
char *report__verdict(const struct report *report);

/* Is @note left out of text? A feature that is off is, unless it has changed or is asked for. */
bool report__hides(const struct report *report, const struct section *section,
		   const struct item *note);

/* What "dm check" printed, or NULL. */
char *report__reply(const struct report *report);

typedef void report_writer(const struct report *report, FILE *out);

report_writer report__text, report__markdown, report__json, report__junit, report__html,
	report__mail, report__pull_request;

/* The text report without its "Subject: " line. */
report_writer report__text_body;

/* The comparison alone. */
report_writer changes__text, changes__markdown, changes__json;

/* What @writer writes. */
char *report__render(const struct report *report, report_writer *writer);

/* @status as in a table, padded to @width, and in colour if @out is a terminal. */
void report__status(FILE *out, enum status status, const char *label, int width);
