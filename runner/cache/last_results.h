/*
 * How long each of a cell's tests took when it last ran on this host, and whether it failed. This
 * decides only the order in which tests start.
 */
#pragma once

#include "model/cell.h"
#include "model/record.h"

struct last_result {
	double seconds; /* 0 if that is not known */
	bool failed;
};

/* Those of @cell or, if it has none, of the latest cell under the same kernel. NULL if none has. */
json_t *last_results__load(const char *cache, const struct cell *cell);

/* @results may be NULL. */
struct last_result last_results__find(const json_t *results, const struct result *test);

/* Add the tests that were tried in @record. The others keep what they had. */
void last_results__update(const char *cache, const struct cell *cell, const struct record *record);
