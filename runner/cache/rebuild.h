/*
 * Incremental builds: one cell's make, done in the cheapest way that gives the result of a clean
 * build.
 */
#pragma once

#include "cache/donor.h"
#include "sandbox/sandbox.h"

#define NOT_BUILT_ON "this build cannot be built on, since "

/* From cheapest to dearest. If the result of one way is in doubt, dm falls back to a later one. */
enum rebuild_way {
	REBUILD_NOTHING,
	REBUILD_REPLAY,
	REBUILD_REMAKE,
	REBUILD_SCRATCH,
};

struct rebuild {
	enum rebuild_way way;
	bool unaided; /* make is run as it is, with no trace */
	const char *output, *old_output, *work; /* on the host */
	const char *aside; /* likewise: where a replay keeps the files that it makes again */
	struct log *log;
	struct trace *old; /* of the old output */
	GTree *before; /* its listing */
	GPtrArray
		*changed; /* the paths in which its source differs; NULL if there is no old build */
	struct donor *donor; /* set by the caller; may be NULL */
	unsigned int shared; /* how many commands took their files from it */
	const char *old_command; /* a digest of the make command that made it; may be NULL */
	char *command; /* the same of this build's, once rebuild__command() has been called */
	unsigned int arguments; /* how many the latest of those commands has */
	bool traced; /* rebuild__command() has returned a traced command */
	char *no_reuse; /* why it, or the build before it, cannot be built on; may be NULL */
	struct trace
		*trace; /* of the output, once it is settled; NULL if that cannot be built on */
};

void rebuild__clear(struct rebuild *rebuild);
typedef struct rebuild rebuild_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rebuild_t, rebuild__clear)

/* Add a line of dm's own to the log. */
void rebuild__log(const struct rebuild *rebuild, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same for a line that says why reuse is off, which is kept as no_reuse. */
void rebuild__refuse_reuse(struct rebuild *rebuild, const char *format, ...) G_GNUC_PRINTF(2, 3);

/*
 * Choose a way from the old build, of the snapshot in @from, to a build of the one in @to, and move
 * the old output into place if that way goes on in it. This takes the old build's trace @old.
 * Make has to run again unless that build is @trusted: it passed, as judged by this very dm.
 */
void rebuild__choose(struct rebuild *rebuild, struct trace *old, bool trusted, const char *from,
		     const char *to);

/* Once a way is chosen: how many commands of the old build have to run again? */
unsigned int rebuild__stale_actions(const struct rebuild *rebuild);

/*
 * Make @sandbox ready, and return the command to run there in place of @make. NULL if this way
 * cannot be taken after all, which rebuild__confirm() is then told as a failure.
 */
GPtrArray *rebuild__command(struct rebuild *rebuild, struct sandbox *sandbox,
			    const char *const *make, unsigned int slots);

/*
 * Once the command has ended by itself and the sandbox is gone: does its verdict stand? If not, the
 * folders are ready for the next way.
 */
bool rebuild__confirm(struct rebuild *rebuild, bool passed);

/* Throw a confirmed build away, for one that reuses nothing. */
void rebuild__start_again(struct rebuild *rebuild);

/* Once a command that was cut short is gone: put the old build back, if it was worked on. */
void rebuild__abandon(struct rebuild *rebuild);

/* Once the build is confirmed: did it reuse any file of the old build? */
bool rebuild__is_incremental(const struct rebuild *rebuild);

/* Once the build is confirmed: may it depend on the source's file @path, such as "/HEAD"? */
bool rebuild__depends_on(const struct rebuild *rebuild, const char *path);
