/* The command line and the environment of "perf test", for a test step and for "dm shell". */
#pragma once

#include "profiler/perf.h"

/* The command that makes TEST_DIR. */
GPtrArray *test_dir__command(const struct cell *cell);

/* "perf test" and its options, for a perf of which "perf test -h" prints @help. */
GPtrArray *test_command__new(const char *help);

/* The last word of the command that runs @test. It belongs to @test. */
const char *test_command__filter(const struct result *test);

GPtrArray *test_command__environment(const struct cell *cell);
