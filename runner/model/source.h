/* What is built, by its content. */
#pragma once

#include "util/json.h"

#define HEAD_FILE "HEAD"

/* An immutable snapshot of what is built. */
struct source {
	char *name; /* as it was given, without any password */
	char *sha256; /* of the selected files, but for HEAD */
	char *snapshot; /* its folder's name in the cache */
	char *head; /* may be NULL */
	char *version; /* NULL if unknown, which counts as the newest */
};

/* The start of its snapshot's name, which is the same for any HEAD. */
char *source__headless(const struct source *source);

void source__clear(struct source *source);
typedef struct source source_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(source_t, source__clear)

json_t *source__to_json(const struct source *source);
bool source__from_json(struct source *source, const json_t *json);
