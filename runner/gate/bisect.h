/* Finding the first bad commit of a series, through its merges too. */
#pragma once

#include "history/symptom.h"
#include "source/series.h"

typedef enum presence bisect_test(void *context, const struct commit *commit);

/*
 * From the commit @bad, go back to a commit that has the failure while none of its parents does.
 * Every parent is tested, since a series may break something and then fix it. Returns that commit,
 * preceded by any ancestors that gave no answer and so might be the first bad one.
 */
GPtrArray *bisect(const struct series *series, const struct commit *bad, bisect_test *test,
		  void *context);
