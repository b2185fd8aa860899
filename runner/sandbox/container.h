/* How a container is set up: its user, its mounts and what it may do. */
#pragma once

#include "sandbox/engine.h"

/* Paths inside every container. */
#define SOURCE_DIR "/src"
#define OUTPUT_DIR "/tmp/build/perf"
#define WORK_DIR "/tmp/work"

/* Shell code that gives a classic image's EXTRA_PATH its effect. */
#define APPLY_EXTRA_PATH "PATH=$PATH${EXTRA_PATH:+:$EXTRA_PATH}"

enum container_user {
	USER_BUILDER, /* the image's own user, or nobody if that is root */
	USER_IMAGE, /* the image's own, whoever that is; for an image that is not yet measured */
	USER_ROOT,
};

struct container {
	const struct image *image;
	enum container_user user;
	unsigned int spare_uid; /* if not 0, it replaces USER_BUILDER's user, but not its group */
	bool network;
	bool perf_events;
	bool privileged; /* with USER_ROOT, it may do all that the host's root may */
	/* Folders of dm's own on the host. Each may be NULL. */
	const char *source, *output, *work;
	bool output_read_only;
	const char *live_source; /* a tree of the user's, in place of @source */
};

/*
 * The engine's "run" command with its options, for the caller to finish with an image and a
 * command for sh. It makes the writable folders the container user's. $VMLINUX and $PERF_SRC_DIR
 * are mounted wherever there is a source.
 */
GPtrArray *container__command(const struct engine *engine, const struct container *container,
			      GError **error);

/* Do $VMLINUX and $PERF_SRC_DIR, where set, name what can be mounted? */
bool container__validate_environment(GError **error);

/* Those that are set, as NAME: absolute path. */
json_t *container__environment(void);

/* A digest of what they name. */
char *container__digest_environment(void);
