/* A cell's logs: whole, as "dm log" and dm.log/ have them, and cut to fit a report. */
#pragma once

#include "store/run.h"
#include "store/verdict.h"

enum log_extent {
	LOG_WHOLE,
	LOG_UNCACHED, /* that of cached tests is replaced by the command that prints it */
	LOG_SHORT, /* the middle of a long one is left out */
};

/* Write @cell's logs to @out, and the verdict of each step that did not pass. */
void logs__print(const struct run *run, const struct cell *cell, enum log_extent extent, FILE *out);

/* Write @cell's verdict and faults, and if asked the end of each failed test's output. */
void logs__print_summary(const struct run *run, const struct cell *cell, bool with_output,
			 FILE *out);

/* The command that prints the log of @cell, or of its @test unless that is NULL. */
char *logs__command(const struct run *run, const struct cell *cell, const struct result *test);

/* Whole lines, of about @bytes: around the root cause, or else the end. "" if there is no log. */
char *excerpt__step(const struct run *run, const struct step *step, size_t bytes);

/* The line of the log of the build @step that has @cause, and the compiler's lines under it. */
char *excerpt__cause(const struct run *run, const struct step *step, const struct cause *cause);

/* About the last @bytes of @test's last failed try, or else its last try; then its backtrace. */
char *excerpt__result(const struct run *run, const struct cell *cell, const struct result *test,
		      size_t bytes);
