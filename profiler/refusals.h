/*
 * Evidence for an excuse. perf prints "Operation not permitted" for any function that returns -1,
 * so where a need shows as a refused system call, dm runs the test again and watches for that.
 */
#pragma once

#include "profiler/test_session.h"

enum evidence {
	EVIDENCE_NONE,
	EVIDENCE_SEEN,
	EVIDENCE_UNKNOWN, /* the test could not be watched */
};

/*
 * Is the test that @argv runs refused a call that one of the missing @needs explains? If its last
 * failure is a program's that no refusal explains, *@unexplained gets that program's name.
 */
enum evidence refusals__confirm(struct test_session *session, const char *const *argv,
				need_set needs, char **unexplained);
