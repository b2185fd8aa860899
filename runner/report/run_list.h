/* The stored runs, as "dm runs" and the index page list them. */
#pragma once

#include "report/report.h"

/* A run's verdict in a word or three, as in "2 regressions", and the status to show it as. */
enum status run_verdict(const struct summary *run, char **label);

/* Those of @results, with @label unless that is NULL. */
void run_list__text(const char *results, const char *label, FILE *out);
void run_list__html(const char *results, FILE *out);
