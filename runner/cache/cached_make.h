/* One cell's make, done in the cheapest way that gives the result of a plain make. */
#pragma once

#include "cache/build_store.h"
#include "cache/races.h"
#include "cache/replay.h"
#include "cache/tracing.h"

/* From cheapest to dearest. If the result of one way is in doubt, the next is tried. */
enum make_way {
	MAKE_REPLAY,
	MAKE_TRACED, /* make runs, and each of its actions is looked up */
	MAKE_PLAIN,
};

enum make_outcome {
	MAKE_STANDS, /* its exit status and its log are the build's */
	MAKE_AGAIN, /* in a new container, and an empty output */
};

struct cached_make {
	/* The caller sets these, and keeps them. */
	enum make_way way;
	struct cache_scope scope;
	GTree *source; /* its manifest */
	const struct build_info *good; /* the build to replay; may be NULL */
	const char *output_dir, *work_dir; /* on the host */
	const char *binary; /* the file of the output without which no build passes */
	bool needs_objects; /* what follows the build may look at any object in the output */
	struct log *log;

	/* Of the present try. */
	struct folder *output;
	struct tracing *tracing;
	struct replay *replay;
	bool keeps_going;

	/* The results. */
	char *make; /* a digest of the command line; NULL if no make was run */
	GPtrArray *commands; /* NULL unless it was traced */
	json_t *races; /* likewise */
	bool is_fully_traced; /* they are all that it did */
	bool incremental, shared;
	char *no_reuse; /* why reuse is off, in whole or in part; may be NULL */
};

void cached_make__clear(struct cached_make *make);
typedef struct cached_make cached_make_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(cached_make_t, cached_make__clear)

/*
 * Make @sandbox ready, and return the command to run there in place of @argv. NULL if the next way
 * must be tried, as for MAKE_AGAIN.
 */
GPtrArray *cached_make__begin(struct cached_make *make, struct sandbox *sandbox,
			      const char *const *argv, unsigned int jobs);

/* While that runs: is it already certain that it must be run again? */
bool cached_make__is_in_vain(const struct cached_make *make);

/* Once it has ended with @status. @error is set if the machine has kept it from being right. */
enum make_outcome cached_make__end(struct cached_make *make, int status, GError **error);

/* Let later builds use the actions of the present try. Only a healthy container's may be. */
void cached_make__publish(struct cached_make *make);

/* Before another try, once the container is gone: remove all that the last has left. */
void cached_make__clean_up(struct cached_make *make);

/* Once the container is gone: store the output, and set the blobs and the owner in @info. */
bool cached_make__store(struct cached_make *make, struct build_info *info);
