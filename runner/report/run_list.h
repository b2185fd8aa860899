/* The stored runs, as "dm runs" and the index page list them. */
#pragma once

#include "report/report.h"

/*
 * A run's verdict in a word or three, as in "Ok", "2 regressions" or "unfinished", and the status
 * to show it as. @comparison may be NULL.
 */
enum status run_verdict(const struct summary *run, const struct comparison *comparison,
			char **label);

/* Keep the run's row beside it. Only speed depends on this. */
void run_list__save_row(const struct report *report);

/* Those of @results, with @label unless that is NULL. */
void run_list__text(const char *results, const char *label, FILE *out);
void run_list__html(const char *results, FILE *out);
