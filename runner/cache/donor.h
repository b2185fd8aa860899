/* A donor is another build of the same image, from which a build takes what it can. */
#pragma once

#include "cache/build_store.h"
#include "cache/trace.h"

struct donor {
	char *cell; /* whose build it is */
	char *dir, *output; /* the borrower's own hard links to its files */
	char *stamp;
	struct trace *trace; /* with the actions marked that the borrower's source makes stale */
	GTree *listing;
};

/*
 * Borrow the build in @from, of which this is the @info. It is linked to the new folder @dir, so
 * that its cell can go on to replace it. @was and @source are the folders of its snapshot and of
 * the borrower's. Returns NULL if it is not whole, or the sources differ in a way that hides what
 * is stale.
 */
struct donor *donor__new(const char *from, const struct build_info *info, const char *dir,
			 const char *was, const char *source);

/*
 * Why might an action of @trace that took the donor's files have made others, had it run? NULL if
 * none would have. @after lists the borrower's @output.
 */
char *donor__doubt(const struct donor *donor, const struct trace *trace, const char *output,
		   GTree *after);

/*
 * Save space, by having the finished build in @output share the large objects that are equal to the
 * donor's. The donor can then only be freed. An untrusted build must not get these hard links.
 */
void donor__link_objects(const struct donor *donor, const char *output);

/* This removes its folder. */
void donor__free(struct donor *donor);
