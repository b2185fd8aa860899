/* Downloads, which are kept in the cache and checked against the server before each use. */
#pragma once

#include "util/util.h"

/*
 * Download @url, shown as @name, unless @cache has it unchanged. Returns the file's path, and sets
 * *@fresh if it is new.
 */
char *fetch(const char *url, const char *name, const char *cache, bool *fresh, GError **error);

/* Remove a download that turned out to be of no use. */
void fetch__forget(const char *path);
