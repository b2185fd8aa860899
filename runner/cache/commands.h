/* A finished build as the list of its commands, in the order of their starts. */
#pragma once

#include "cache/trace.h"

struct build_command {
	char *spawn; /* "" unless it is a rule's */
	char *printed;
	GPtrArray *reads; /* of the source and the output; paths are a container's */
	GPtrArray *writes; /* what it has left, anywhere */
	GPtrArray *entries; /* of the disk cache, which make it a hit */
	bool passed;
	bool replayable; /* it can be run again by itself */
};

struct build_command *build_command__new(struct trace *trace, const struct action *action);
void build_command__free(void *command);

/* The list is a GPtrArray of those. */
GPtrArray *commands__new(struct trace *trace);

/* Returns the name of its blob, or NULL. */
char *commands__save(const GPtrArray *commands, struct disk_cache *disk);
GPtrArray *commands__load(const struct disk_cache *disk, const char *name);

bool build_command__has_read(const struct build_command *command, const char *path);
