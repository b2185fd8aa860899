/* Kernels that dm did not build: a file with its modules, a build folder, or packages. */
#pragma once

#include "util/util.h"

/*
 * Copy the kernel at @path, with its modules, into @cache unless it is there, and return its id.
 * @path may also be a pattern, for one kernel or for the files of its packages.
 */
char *kernel__import(const char *path, const char *cache, GError **error);
