/*
 * The programs that perf's tests call, as far as a sandbox lacks them or has ones that cannot do
 * what the tests ask. Only those that tools.c lists count, so a misspelt command is never among
 * them.
 */
#pragma once

#include "util/util.h"

struct test_session;
struct tools;

/* A tool that a test has called in vain. */
struct tool_need {
	const char *what; /* "bc (the image has none)" */
	bool lasting; /* the test's later steps depend on what it should have made */
};

/* Try the tools in the session's sandbox. If that fails, so does the step, and this is NULL. */
struct tools *tools__measure(struct test_session *session);
void tools__free(struct tools *tools);

/* The need that @line of a test's output complains of, or NULL. @tools may be NULL, and owns it. */
const struct tool_need *tools__find_need(const struct tools *tools, const char *line);
