/* Colour, a pager, and one line of live status on stderr. Each appears only on a terminal. */
#pragma once

#include "util/base.h"

/* Without a terminal, the status is a line of its own after this long a silence. */
#define QUIET_SECONDS 30

/* Can a line of @stream be drawn again? */
bool terminal__is_live(FILE *stream);

/* Is @stream a terminal that wants colour? $NO_COLOR says no. */
bool terminal__has_colour(FILE *stream);

/* Replace the status line. Clear it before printing anything else. */
void terminal__status(const char *format, ...) G_GNUC_PRINTF(1, 2);
void terminal__clear_status(void);

/* "[#####     ]" */
char *terminal__bar(double fraction);

/* The input of $PAGER if stdout is a terminal, and else stdout. Closing it waits for the reader. */
typedef FILE pager;
pager *pager__open(void);
void pager__close(pager *out);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pager, pager__close)
