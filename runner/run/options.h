/* What the command line and the environment ask for. cmd/ parses the first into these. */
#pragma once

#include "model/plan.h"
#include "plan/matrix.h"
#include "sandbox/engine.h"

#define RESULTS_HERE "results"

/* A parsed command line. */
struct invocation {
	GStrv operands;
	GHashTable *options; /* those that were given, by name: a GStrv of values, or NULL */
	char *results;
	char *cache;
};

bool invocation__has(const struct invocation *call, const char *option);

/* The last value of @option, or NULL. It belongs to @call. */
const char *invocation__value(const struct invocation *call, const char *option);

void invocation__clear(struct invocation *call);
typedef struct invocation invocation_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(invocation_t, invocation__clear)

/* The options of "dm run" and "dm check". They borrow from the invocation. */
struct run_options {
	const char *source, *rev, *matrix, *label, *shard;
	const char *profile, *compilers, *lto, *variants, *tests, *kernels;
	const char *jobs, *timeout, *cache_limit, *repeat;
	GStrv hosts, make, recordings;
	const char *slurm; /* its options; NULL without --slurm */
	bool no_tests, no_cross, network, clean, untrusted, dry_run, verbose;
};

bool run_options__read(struct run_options *options, struct invocation *call, GError **error);

/* The source that they or the environment name, or NULL. */
const char *run_options__source(const struct run_options *options);

/* Those that they name, or else that @matrix does. *@hosts is NULL if there are none. */
bool run_options__hosts(const struct run_options *options, const struct matrix *matrix,
			GPtrArray **hosts, GError **error);

/* The start of a command that runs cells of @plan again. */
char *run_options__rerun(const struct run_options *options, const struct plan *plan);

/* The values of a plan's matrix_option, test_options and folders. */
char *run_options__matrix_option(const struct run_options *options);
char *run_options__test_options(const struct run_options *options);
char *invocation__folders(const struct invocation *call);

/* Without --results, keep the results in ./results if @here, and else with the user's state. */
void invocation__place_results(struct invocation *call, bool here);

/* Begin to use the cache, and find the container engine. */
struct engine *invocation__open_engine(const struct invocation *call, GError **error);

/* An option's whole number, from 1 to @max. *@number is left alone if @text is NULL. */
bool read_number(const char *option, const char *text, unsigned int max, unsigned int *number,
		 GError **error);

/* The value of -j, or else the number of CPUs. */
bool read_slots(const char *text, unsigned int *slots, GError **error);

/* The value of --cache-limit, or else of $DM_CACHE_LIMIT, or else the usual one. */
bool read_cache_limit(const char *text, guint64 *bytes, GError **error);
