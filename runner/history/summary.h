/*
 * The one index of a run: what it takes to find it, list it, and compare it with another. It is
 * derived and kept beside the run, since a night's journal is tens of megabytes and a history has
 * dozens. It is stale once the plan or the journal has another size. No string here is NULL.
 */
#pragma once

#include "store/run.h"

/* One result of a cell: a test, check, cause, warning, feature or step. */
struct result_summary {
	enum result_kind kind;
	enum status status;
	bool expected;
	bool cached; /* of a test or check: an earlier run ran it */
	unsigned int passes, failures; /* among its tries in this run */
	const char *key; /* the same in another run of the cell, though lines have moved */
	const char *group; /* the same in another cell of the run, whatever its compiler */
	const char *name; /* "test Sums" */
	const char *reason;
	const char *gist; /* of a failure's reason: without what changes from try to try */
	const char *other_names; /* of a test, as @name would be, each between newlines */
};

/* Did it both pass and fail, whatever its verdict? */
static inline bool result_summary__varied(const struct result_summary *result)
{
	return result->passes && result->failures;
}

/* Of a test or check: its name, without the word for its kind. */
static inline const char *result_summary__own_name(const struct result_summary *result)
{
	return strchr(result->name, ' ') + 1;
}

/* One cell of one run. */
struct cell_summary {
	const struct summary *run;
	const char *cell, *image, *image_id;
	const char *kernel, *make, *host;
	const char *selection; /* of its tests */
	const char *binary; /* the digest of what its build made */
	enum status build, test; /* of its steps; an error if they did not run */
	enum status effect;
	bool tested; /* in this run, not the cache */
	bool whole_warnings;
	unsigned int flaky; /* how many tests and checks both passed and failed */
	gint64 size;
	double clean_seconds; /* 0 unless it was built from scratch, and passed */
	double seconds;
	unsigned int slots;
	const guint32 *results; /* indexes, in the order of their keys */
	gsize count;
};

#define SELECTION_ALL "all"

struct summary {
	/* The head, which is quick to read. */
	char *dir;
	char *id, *label, *project, *shard, *problem;
	char *source, *location, *sha256, *head;
	char *dm_digest, *mounts;
	GStrv cell_names;
	char *cell_counts; /* as in "38/0/2/0": Ok, Skip, FAIL and ERROR */
	enum status status; /* of a "dm check", the gate's */
	bool complete, untrusted, gate;
	bool is_resumable;
	bool has_build_tests, has_whole_suite, has_some_tests;
	double seconds;
	/* comparison__note() sets these. */
	bool is_compared, has_nothing_new;
	unsigned int regressions;

	/* The body, which is NULL in a summary from summary__open_head(). */
	const char *behaviour; /* the run's, as JSON */
	GArray *results, *cell_list; /* the cells are in the order of the plan's cells */
	GHashTable *cells;
	GVariant *data;

	/* These tell whether the file is current and whole. */
	unsigned int version, data_hash;
	gint64 stored_bytes;
};

struct summary *summary__new(const struct run *run);

/* That of the run in @dir. If it has none that is current, one is made and saved. */
struct summary *summary__open(const char *dir, GError **error);
struct summary *summary__open_head(const char *dir, GError **error);

/* Nothing depends on this but speed. */
void summary__save(const struct summary *summary);

void summary__free(void *summary);
typedef struct summary summary_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(summary_t, summary__free)

/* "perf.tar.xz (0123456789ab)" */
char *summary__source(const struct summary *summary);

/* These give NULL if there is none. */
const struct cell_summary *summary__cell(const struct summary *summary, const char *name);
const struct result_summary *cell_summary__find(const struct cell_summary *cell_summary,
						const char *key);
const struct result_summary *cell_summary__result(const struct cell_summary *cell_summary,
						  gsize index);

#define for_each_result(result, cell_summary)                                      \
	for (gsize result##_at = 0, result##_go = 1; result##_go; result##_go = 0) \
		for (const struct result_summary *result;                          \
		     (result = cell_summary__result(cell_summary, result##_at)); result##_at++)

static inline const struct cell_summary *summary__cell_at(const struct summary *summary,
							  unsigned int index)
{
	return &g_array_index(summary->cell_list, struct cell_summary, index);
}
