/*
 * Removing old runs. These stay whatever their age: the latest 30 of each history; for each of its
 * cells and choices of tests, the latest result, the last good run and the first bad one after
 * that; and a run that is under way, unreadable or renamed.
 */
#pragma once

#include "util/util.h"

/* $DM_KEEP_DAYS; G_MAXUINT, which is for ever, if that is not set. */
bool prune__read_days(unsigned int *days, GError **error);

/* Returns how many runs were removed from @results. */
unsigned int prune(const char *results, unsigned int days);
