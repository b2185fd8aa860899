/*
 * Answers the questions of one build's actions: it restores the files of each that has a record
 * whose inputs are all equal, and makes a record of each that runs.
 */
#pragma once

#include "cache/compile_search.h"
#include "cache/trace.h"

enum reuse {
	REUSE_NOTHING,
	REUSE_THIS_RUN, /* only what other cells of a clean run have made */
	REUSE_ALL,
};

/* Whose records a build may use, and whose its own are. The strings are borrowed. */
struct cache_scope {
	struct disk_cache *disk;
	const char *key; /* of the image and the host */
	const char *cell, *run_id;
	enum reuse reuse;
};

struct action_cache {
	struct cache_scope scope;
	char *base; /* what all keys have */
	struct trace *trace;
	struct folder *tracer_dir;
	struct words *words;
	GHashTable *searches; /* by the action that waits for each */
	GPtrArray *records; /* those that are not yet published */
	unsigned int own_hits, other_hits; /* by the cell that made the record */
	unsigned int preprocessor_runs;
	guint64 needed_milliseconds; /* the CPU time of the actions whose output was new */
	char *fault; /* why a hit's files could not be written, or NULL */
};

/* @trace and @tracer_dir are borrowed. */
struct action_cache *action_cache__new(const struct cache_scope *scope, struct trace *trace,
				       struct folder *tracer_dir);
void action_cache__free(struct action_cache *cache);

/* The trace must have each event that came before @question. */
enum answer_kind action_cache__answer(struct action_cache *cache, const struct question *question);

/* Once the trace is complete: find the commands that went on writing after they had ended. */
void action_cache__check_outputs(struct action_cache *cache);

/* Let other builds use the records, but for those that later events have shown to be wrong. */
void action_cache__publish(struct action_cache *cache);

/* Each of these returns the folder of the records, as "actions/KEY". */
char *action_key__of(const char *base, const struct action *action);

/* A compilation has a second key, without the options that only its preprocessor sees. */
char *action_key__of_compilation(const char *base, const struct spawn *spawn);
