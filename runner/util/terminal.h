/* Colour, and one line of live status on stderr. Neither appears anywhere but on a terminal. */
#pragma once

#include "util/base.h"

/* Can a line of @stream be drawn again? */
bool terminal__is_live(FILE *stream);

/* Is @stream a terminal that wants colour? $NO_COLOR says no. */
bool terminal__has_colour(FILE *stream);

/* Replace the status line. Clear it before printing anything else. */
void terminal__status(const char *format, ...) G_GNUC_PRINTF(1, 2);
void terminal__clear_status(void);

/* "[#####     ]" */
char *terminal__bar(double fraction);
