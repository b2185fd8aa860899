/* What the author of a patch needs in order to see a regression, and to repeat it without dm. */
#pragma once

#include "gate/gate.h"

/* The lines that tell why: the compiler's, a test's, or a command's before and after. */
GPtrArray *regression__quote(const struct regression *regression, const struct gate *gate);

/* Lines for a shell, at the top of a tree that has the commit; or NULL if there are none. */
char *regression__reproducer(const struct regression *regression, const struct gate *gate);
