/*
 * The files of "gcc --coverage", as gcc 12 and later write them. They are read here because gcov
 * would take seconds for each suite of tests. Code under test wrote them, so they may hold
 * anything.
 */
#pragma once

#include "util/base.h"

#define GCOV_OLDEST_GCC "12"

struct gcov_function {
	char *name;
	char *file; /* its full path in the container */
	unsigned int first_line, last_line;
	/* The flow graph, and its counts so far. */
	guint32 blocks;
	GArray *arcs, *lines;
};

/* One object's functions, from its .gcno file. */
struct gcov {
	GPtrArray *functions;
	GHashTable *by_ident;
};

/* NULL if @bytes are not a whole .gcno file. */
struct gcov *gcov__new(GBytes *bytes);
void gcov__free(struct gcov *gcov);
typedef struct gcov gcov_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gcov_t, gcov__free)

/*
 * Add the counts of the .gcda file @bytes, and put the functions that it shows to have run in @ran.
 * Returns false if it is damaged, as when a program was killed while it wrote the file.
 */
bool gcov__add_counts(struct gcov *gcov, GBytes *bytes, GPtrArray *ran);

enum line_run {
	LINE_NOT_RUN,
	LINE_PARTLY_RUN, /* as "a && b" is, if a was always false */
	LINE_RUN,
};

/* Call @visit for each line of @function's own file that has code. */
typedef void gcov_line_visitor(void *data, unsigned int line, enum line_run run);
void gcov_function__visit_lines(const struct gcov_function *function, gcov_line_visitor *visit,
				void *data);
