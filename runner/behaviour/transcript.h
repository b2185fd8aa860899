/* What one build of the program does when it is given shell commands, which run in a container. */
#pragma once

#include "behaviour/shell.h"

#define STATUS_LATE (-1)

enum stream {
	STREAM_ERRORS,
	STREAM_OUTPUT,
	STREAMS,
};

/* One run of one command. */
struct outcome {
	int status; /* as a shell gives it, or STATUS_LATE */
	unsigned int cpu_milliseconds, kilobytes;
	char *text[STREAMS]; /* in any encoding; equal texts are one string */
	json_t *reports; /* of a sanitized cell; else NULL */
};

struct transcript {
	struct shell *shell;
	char *binary; /* the digest of the program, whose blob is in the disk cache */
	const struct transcript *older; /* what took that too long is left out; may be NULL */
	char *version; /* this text in the output is no difference; may be NULL */
	GHashTable *outcomes; /* by command */
	FILE *copy; /* gets each outcome as transcript__load() takes it; may be NULL */
};

struct transcript *transcript__new(struct shell *shell, const char *binary,
				   const struct transcript *older);
void transcript__free(void *transcript);

/* Put its program in the shell's OUTPUT_DIR. */
void transcript__install(const struct transcript *transcript);

/* Run each of @commands until it has been run so many @times: side by side, or each @alone. */
void transcript__run(struct transcript *transcript, const GPtrArray *commands, unsigned int times,
		     bool alone);

void transcript__load(struct transcript *transcript, GBytes *outcomes);

/* The list is empty if @command has not been run. It belongs to the transcript. */
const GPtrArray *transcript__outcomes(const struct transcript *transcript, const char *command);

/* The first of those, or NULL. */
const struct outcome *transcript__find(const struct transcript *transcript, const char *command);

/* Did it run out of time in any of them? */
bool transcript__is_late(const struct transcript *transcript, const char *command);
