/* Finding a stored run by its id, label or cell. */
#pragma once

#include "history/summary.h"

/* The id of the next earlier or @later run with the same label, in the same folder; or NULL. */
char *run__neighbour(const struct run *run, bool later);

/* The latest run with @label, in any letter case. */
struct run *run__open_label(const char *results, const char *label, GError **error);

/* The latest that has the cell called @cell, or NULL. */
struct run *run__latest_with(const char *results, const char *cell);

/* Open the run with the id, path or label @name, or if that is NULL the latest that can be read. */
struct run *run__open(const char *results, const char *name, GError **error);
