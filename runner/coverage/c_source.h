/* Which lines of a C file hold code, and which preprocessor conditions they are under. */
#pragma once

#include "util/util.h"

/* The lines between one conditional directive and the next of the same #if. */
struct c_branch {
	unsigned int first, last;
	const struct c_branch *parent; /* may be NULL */
	char *condition; /* the directive that opens it; for an #else, the one before */
	bool negated; /* it is compiled when a macro is not defined */
};

struct c_source {
	GArray *lines;
	GPtrArray *branches;
};

/* Is @path the name of a file that goes through the C preprocessor? */
bool c_source__is_named(const char *path);

struct c_source *c_source__new(const char *text);
void c_source__free(struct c_source *source);
typedef struct c_source c_source_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(c_source_t, c_source__free)

/* Has @line, counted from 1, more than white space and comments? */
bool c_source__has_code(const struct c_source *source, unsigned int line);

/* The innermost branch that has @line, or NULL. A header's include guard is none. */
const struct c_branch *c_source__branch(const struct c_source *source, unsigned int line);
