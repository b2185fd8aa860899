/* The commits that came between two runs. A run of a git tree keeps its latest ones for this. */
#pragma once

#include "history/summary.h"

/* Note in @run's folder the latest commits of the git tree @tree. Nothing else depends on that. */
void commits__note(const struct run *run, const char *tree);

/* Is @head the hash of a commit, and not of a tree that was changed since? */
bool is_commit(const char *head);

/*
 * A line for each commit that @bad has and @good has not, the latest first. There are none unless
 * the commits that @bad has noted reach back to one of @good's.
 */
GPtrArray *commits__between(const struct summary *good, const struct summary *bad);
