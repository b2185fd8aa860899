/* podman or docker, with the options that this host needs. */
#pragma once

#include "model/image.h"

struct engine {
	char *program;
	char *version;
	bool podman;
	bool rootless;
	bool confined; /* SELinux enforces a policy on its containers */
	char *storage_driver;
	char *cgroup_manager; /* "systemd" or "cgroupfs"; may be NULL */
	guint64 user_ids; /* how many its containers have, counted from 0 */
	const char *runtime; /* used in place of the engine's own choice, or NULL */
	char *seccomp; /* podman's profile with perf_event_open allowed; NULL if there is none */
	unsigned int timeout; /* seconds for an answer, after which it counts as hung */
	unsigned int start_timeout; /* the same for a container's start */
	guint64 memory; /* a container's cap; 0 if the host cannot enforce one */
	unsigned int processes; /* likewise */
};

/*
 * The kernel counts perf's locked memory for each user, so containers that record side by side need
 * user ids of their own. These come from a range that systemd gives to no login. They are two
 * apart, because a rootless engine shifts an id by one for some images.
 */
#define SPARE_UIDS 2400
#define SPARE_UID(number) (60578 + 2 * (number))

static inline bool engine__has_spare_uids(const struct engine *engine)
{
	return engine->user_ids > SPARE_UID(SPARE_UIDS);
}

/* $DM_ENGINE, else podman, else docker. It keeps its seccomp profile in @cache. */
struct engine *engine__open(const char *cache, GError **error);
void engine__free(struct engine *engine);
typedef struct engine engine_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(engine_t, engine__free)

/* $DM_ENGINE_TIMEOUT, or the usual. It holds for other hosts too. */
bool engine__read_timeout(unsigned int *seconds, GError **error);

/*
 * Returns what the engine prints for @words. It tries twice, since podman sometimes fails for no
 * lasting reason.
 */
char *engine__ask(const struct engine *engine, const char *const *words, GError **error);

/*
 * Wait for a turn to start or stop a container. Each takes the engine's locks several times, and a
 * hundred at once keep it from answering for minutes. NULL if @cancellable, which may be NULL, ends
 * the wait.
 */
struct lease *engine__wait_for_turn(GCancellable *cancellable, GError **error);

/* The start of a command line: the program, its global options and @verb. */
GPtrArray *engine__command(const struct engine *engine, const char *verb);

/* Add resource limits that the host can grant, for the verbs that start containers. */
void engine__add_limits(const struct engine *engine, GPtrArray *args);

/* Add the caps on a container's memory, processes and files. */
void engine__add_caps(const struct engine *engine, GPtrArray *args);
