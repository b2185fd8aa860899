/* The files in which a source defines its tests. */
#pragma once

#include "profiler/test_session.h"

/* Read them from the snapshot in @dir. Each path, below tools/perf, maps to the file's text. */
GTree *test_sources__read(const char *dir);

/* The same for the source of @session, to which they belong. */
GTree *test_session__test_sources(struct test_session *session);

/* The path of the file that defines @test, or NULL. It belongs to @sources. */
const char *test_sources__find(GTree *sources, const struct result *test);

/* The line by which the test at @path skips itself, with its place; or NULL. */
char *test_source__skipping_line(struct test_session *session, const char *path);
