/* Which features a build of perf has, and why the others are off. */
#pragma once

#include "project/job.h"

/* One of the programs in tools/build/feature, which a build compiles to see what the image has. */
struct feature_test {
	char *name; /* "libnuma" */
	char *failure; /* as in "found no header numa.h"; NULL if it passed */
	bool lacks; /* it failed for want of a header or a library */
};

/* Those that were run for the build in the host's folder @output. */
GPtrArray *feature_tests__read(const char *output);

/* One spelling for a feature, library or option: "LIBCAPSTONE_DLOPEN" is "capstone-dlopen". */
char *feature__stem(const char *name);

/* Does @text name the feature with that @stem? */
bool feature__is_named_in(const char *stem, const char *text);

/* Fill in the features of the job's record, once its make has passed. False on an error. */
bool features__record(struct job *job, const GPtrArray *make_warnings);
