/* What each action of a build has read and written so far. Paths are a container's. */
#pragma once

#include "cache/folder.h"
#include "cache/spawn.h"

/* A path that some action has used. One that ends in a slash stands for the names in a folder. */
struct traced {
	struct traced *folder; /* that has it, or that it lists; NULL for the root */
	const char *in_source, *in_output; /* the rest of the path, if it is there; else NULL */
	struct action *writer; /* the last one */
	GPtrArray *readers; /* not kept for the source, which cannot change */
	guint64 changed_at; /* by the trace's clock */
	bool is_folder, removed;
	char path[];
};

/* events.h says what an action is. A command has all the events of its tools too. */
struct action {
	unsigned int number;
	struct action *command; /* the one that a tool runs in; NULL for a command */
	struct action *make; /* that has started a command; may be NULL */
	unsigned int make_round; /* how many makes that action had been by then */
	unsigned int makes; /* how many it has been itself */
	const char *target; /* of a rule's command; else NULL */
	gint64 pid;
	guint64 began_at, ended_at; /* the second is 0 while it runs */
	struct spawn *spawn; /* may be NULL */
	GString *printed;
	/* These are sets. */
	GHashTable *reads, *writes; /* struct traced; the reads include folders and listings */
	GHashTable *opened, *absent, *climbed; /* struct traced */
	GHashTable *header_names, *searched; /* of EVENT_NO_HEADER: strings, and struct traced */
	GHashTable *variables, *image_folders; /* strings */
	int unwatched; /* how many of a tool's programs may have read any variable */
	int batching; /* how many of its compilers have events that they have not yet sent */
	bool is_tool;
	bool has_tool; /* it is one, or has started one */
	bool passed, hit;
	bool uncacheable; /* its record would be wrong, or a hit would not have its effect */
	bool entangled; /* it shares a file with another command, other than by reading it later */

	/* action_cache.c keeps the rest. */
	char *key, *compile_key; /* the folders of its entries; NULL if it has none */
	guint64 lookup_milliseconds; /* of CPU time, before it was told to run */
	GTree *outputs; /* a manifest, once it has passed */
	GPtrArray *entries; /* the names of those that a hit needs, for it or for its tools */
	bool tool_ran; /* one of its tools was not a hit */
};

struct trace {
	GTree *source; /* its manifest */
	struct folder *output;
	GPtrArray *actions; /* by number, less one */
	GHashTable *files; /* by path */
	GHashTable *by_name; /* a last name: each path with it that exists, or once did */
	GStringChunk *strings;
	guint64 clock;
	GPtrArray *untraced; /* the actions that may be changing the output unseen */
	bool scanned; /* by_name has all that was in the output before them */
	/* Each of these is the text of the first such event, or NULL. */
	const char *unknown, *void_reason, *not_loaded, *times;
};

/* Both folders are borrowed. */
struct trace *trace__new(GTree *source, struct folder *output);
void trace__free(struct trace *trace);
typedef struct trace trace_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(trace_t, trace__free)

/* Take one of the tracer's events, which dm does not trust. A damaged one makes the trace void. */
void trace__add_line(struct trace *trace, const char *line);

/* The same for an event that dm itself tells, for an action that was a hit. */
bool trace__add_event(struct trace *trace, struct action *action, enum event event,
		      const char *text);

/* Add the @name of a header that @action missed, or a @folder that it searched, or both. */
void trace__add_search(struct trace *trace, struct action *action, const char *name,
		       struct traced *folder);

/* NULL if there is no such action. */
struct action *trace__action(const struct trace *trace, guint64 number);
void trace__end_action(struct trace *trace, struct action *action, bool passed);

/* NULL if @path is not a real path. */
struct traced *trace__file(struct trace *trace, const char *path);

/* Its present state, if it is in the source or the output and has one; or NULL. */
char *trace__state(const struct trace *trace, const struct traced *file);

/* Before by_name is used: add the files of the output that no event may have told of. */
void trace__scan_output(struct trace *trace);

bool traced__is_listing(const struct traced *file);

/* Was @file in its present state before @action began? */
bool traced__is_settled(const struct traced *file, const struct action *action);

/* May @action have looked for @file, and not found it? */
bool action__sought(const struct action *action, const struct traced *file);
