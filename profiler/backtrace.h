/* Where a test or check has crashed. */
#pragma once

#include "profiler/test_session.h"

/*
 * Run @argv once more, in @dir, and log the stack of each of its processes that gets a fatal
 * signal. This changes no verdict.
 */
void backtrace__log(const struct test_session *session, const char *const *argv, const char *dir);
