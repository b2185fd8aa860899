/* Which options a source's Makefiles read. Backports keep the version from telling that. */
#pragma once

#include "util/util.h"

/* The text of every Makefile of the snapshot in @dir, without comments. */
char *makefiles__read(const char *dir);

/* Is @option a word of that text? */
bool makefiles__mention(const char *makefiles, const char *option);

/* The same for LTO, from perf's own Makefiles alone, which is quick enough for planning. */
bool makefiles__know_lto(const char *dir);
