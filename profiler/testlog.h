/* Reads the output of "perf test", from 2013 to today, a line at a time. */
#pragma once

#include "model/record.h"

/* The reason of a test that began, and got no verdict. */
#define NO_RESULT "no result"

#define TESTS_MAX 20000

/* A pattern, with no groups, that matches the start of a line which only "perf test" prints. */
extern const char testlog__line_starts[];

struct testlog;

struct testlog *testlog__new(void);
void testlog__free(struct testlog *reader);
typedef struct testlog testlog_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(testlog_t, testlog__free)

/*
 * If @line gives a test its verdict, return that test, which stays the reader's. The line is
 * printable. It may be indented, but has no other prefix.
 */
const struct result *testlog__feed(struct testlog *reader, const char *line);

/* Is it sure by now that this is "perf test", and not some other numbered list? */
bool testlog__has_begun(const struct testlog *reader);

/* Was the last line in a test's output? A verdict there is of a "perf test" that it ran. */
bool testlog__is_nested(const struct testlog *reader);

/* Has it dropped tests, for their number or the length of their names? */
bool testlog__is_full(const struct testlog *reader);

/* Every leaf test, in order. Those without a verdict have failed. */
GPtrArray *testlog__finish(struct testlog *reader);

/* The leaves in the output of "perf test list". */
GPtrArray *testlog__read_list(const char *text);
