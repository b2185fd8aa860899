/* Splitting a plan among machines that share nothing, and joining their runs. */
#pragma once

#include "store/run.h"

struct shard {
	unsigned int number, count;
};

/* "2/3" */
bool shard__parse(struct shard *shard, const char *text, GError **error);

/* Its part of @plan, which depends on nothing but the order of the cells. */
struct plan *shard__cut(struct shard shard, const struct plan *plan, GError **error);

/* A new run in @results with the whole plan, records and logs of @runs, and these @folders. */
struct run *shards__merge(const GPtrArray *runs, const char *results, const char *folders,
			  GError **error);
