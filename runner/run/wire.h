/*
 * Messages between two dms, over pipes. Each is a line of JSON. One that has "bytes" is followed by
 * so many of a file's, and a newline, for which srun waits.
 *
 * The worker starts with "dm" (its version), "node", "machine" and "cpus". It is sent the "plan" of
 * one build with any "records" so far, or is asked for its "images". It may then "need" a source,
 * image, kernel or root, which comes as an archive. It sends "started" and a "record" for each
 * step, {} each second, and at last "done" or "error". Both ends must be of one version.
 */
#pragma once

#include "util/util.h"

struct wire {
	int in, out;
	unsigned int timeout; /* seconds of silence after which the other end is lost; 0 for ever */
	bool late;
	FILE *reader, *writer;
	GMutex writing;
};

/* The descriptors stay the caller's. All waiting ends at an interrupt. */
void wire__open(struct wire *wire, int in, int out);
void wire__close(struct wire *wire);

/* It takes @message. @path may be NULL. Any thread may send. */
bool wire__send(struct wire *wire, json_t *message, const char *path);

/* NULL once the other end is lost. Other lines, such as a login's greeting, are passed over. */
json_t *wire__receive(struct wire *wire);

/* Read the file of @message, if it has one, to @path. With @error unset, the other end is lost. */
bool wire__receive_file(struct wire *wire, const json_t *message, const char *path, GError **error);
