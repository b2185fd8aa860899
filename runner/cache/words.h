/*
 * Which names could the preprocessor come across in a set of files? It can only read a name, or
 * paste it together from words that it has read. Only names in upper case are known here.
 */
#pragma once

#include "util/util.h"

struct words *words__new(void);
void words__free(struct words *words);

/* A file is known by any @id that no other contents have. These return a handle, or NULL. */
const void *words__find_file(const struct words *words, const char *id);
const void *words__add_file(struct words *words, const char *id, GBytes *contents);

/* Has one of @files, which is a set of handles, this very @word? */
bool words__has(const struct words *words, GHashTable *files, const char *word);

/* Returns false only if no macro called @name could have any effect on those files. */
bool words__may_spell(const struct words *words, GHashTable *files, const char *name);
