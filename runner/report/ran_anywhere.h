/* One answer for each of a build's tests, from its container and all of its kernel cells. */
#pragma once

#include "store/verdict.h"

struct ran_anywhere {
	unsigned int ran; /* how many passed or failed in some place */
	char *places; /* "223 in the container, 58 more under distro" */
	GPtrArray *nowhere; /* the others: for each, the result with the most telling reason */
};

/* NULL unless @build is a cell of @image that has kernel cells, and any of them has a test. */
struct ran_anywhere *ran_anywhere__new(const struct image_verdict *image,
				       const struct cell_verdict *build);
void ran_anywhere__free(struct ran_anywhere *answers);
typedef struct ran_anywhere ran_anywhere_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ran_anywhere_t, ran_anywhere__free)

/* "223 of 313 tests ran", in the cell of @run that could have had a guest; NULL if it left none. */
char *tests_left__describe(const struct run *run);
