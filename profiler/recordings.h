/* The recordings that two perfs are given to read. */
#pragma once

#include "behaviour/transcript.h"

/* The program that dm records. This names a command, a file and a function. */
#define WORKLOAD_NAME "main"

struct recording {
	bool is_pipe; /* it was written to one */
	char name[];
};

/* Those in the folder @dir. The one that has the most kinds of data comes first. */
GPtrArray *recordings__list(const char *dir);
