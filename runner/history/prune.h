/* Removing old runs. docs/nightly.md has the rule. */
#pragma once

#include "util/util.h"

/* $DM_KEEP_DAYS; G_MAXUINT, which is for ever, if that is not set. */
bool prune__read_days(unsigned int *days, GError **error);

/* Returns how many runs were removed from @results. */
unsigned int prune(const char *results, unsigned int days);
