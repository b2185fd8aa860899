/*
 * The summaries and pages that are stored with runs. A failure here is printed, and loses no
 * result.
 */
#pragma once

#include "report/report.h"

/* Save the run's summary and its page. */
void publish__run(const struct report *report);

/* Write the page that lists the runs in @results, and the page of any that was killed. */
void publish__index(const char *results);
