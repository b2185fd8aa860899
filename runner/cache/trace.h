/* What each command of a build read and wrote, from the tracer's events. Paths are a container's.
 */
#pragma once

#include "sandbox/sandbox.h"
#include "util/base.h"

/* A file or folder that some action touched. */
struct traced {
	struct action *writer; /* the last one; NULL for a file of the source */
	GPtrArray *readers;
	bool removed;
	char path[];
};

/* One program that make started, with all that it started in turn, short of another make. */
struct action {
	unsigned int index; /* in the order of their starts */
	char *key; /* the same for the same command, folder and environment; "" if it is no command
		    */
	char *script; /* NULL unless it is a command whose output goes to the log, or nowhere */
	GPtrArray *reads, *writes; /* files */
	GString *names; /* what it looked for, as "/x.h/y.h/" */
	bool passed;
	bool steers; /* it is a make */
	bool pinned; /* its files are not its work alone, or it read one that changed after */
	bool silent; /* its output is discarded */
	bool restored, shared; /* it has copied files from the old build, or from the donor */
	bool stale;
	bool edited; /* it read a changed C file, and so is the likeliest to fail */
	/* For other cells. events.h says what these are. */
	char *share_key, *account; /* either may be NULL */
	const struct traced *object; /* what the account is of; may be NULL */
	GString *printed;
	bool compiling, private;
};

struct trace {
	GPtrArray *actions;
	GHashTable *files; /* by path */
	GHashTable *by_key, *by_share_key;
};

/*
 * Read the events at @path, which a build wrote and dm does not trust. An action that copied its
 * files is taken to have looked at what it did in @old or @donor, which may be NULL. It fails
 * unless the events account for all that the build did.
 */
struct trace *trace__read(const char *path, const struct trace *old, const struct trace *donor,
			  GError **error);

/* Write it as events, for trace__read(). */
bool trace__save(const struct trace *trace, const char *path);

void trace__free(struct trace *trace);
typedef struct trace trace_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(trace_t, trace__free)

/* The file at @folder + @below, or NULL if no action touched it. */
struct traced *trace__file(const struct trace *trace, const char *folder, const char *below);

/* Give @action the reads, lookups and output of @again, which is the same command in another trace.
 */
void trace__update(struct trace *trace, struct action *action, const struct action *again);

/* The rest of the path of @file, such as "/util/x.o", if it is in the output folder; else NULL. */
const char *traced__in_output(const struct traced *file);

/* Did @action look anywhere for a file with the base name of @path? */
bool action__looked_up(const struct action *action, const char *path);

/* May it have looked for @path, which starts with OUTPUT_DIR? */
bool action__sought_in_output(const struct action *action, const char *path);

/* If its inputs are unchanged, can its old files be copied instead of running it? */
bool action__is_reusable(const struct action *action);

#define TRACER_SOURCES "runner/cache/tracer"

/*
 * Compile the tracer in @sandbox, which has @work mounted, and return the words to put before a
 * command of @jobs jobs to trace it. If the image cannot build it or the host cannot run it, this
 * returns NULL, and *@problem says why.
 */
GPtrArray *tracing__prepare(struct sandbox *sandbox, const char *work, unsigned int jobs,
			    char **problem);

/* The file of events that such a command has left in @work, or NULL. */
char *tracing__events(const char *work);

/* Which of its programs could not load the tracer's library, and so may have gone wrong; or NULL.
 */
char *tracing__not_loaded(const char *work);

/* How much CPU time it and the tracer took, in words; or NULL. */
char *tracing__times(const char *work);
