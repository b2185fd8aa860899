/* Reading a git tree. Its work tree, index and objects are never written to. */
#pragma once

#include "project/project.h"

/* What "git @words" prints in @dir. */
char *git__ask(const char *dir, const char *const *words, GError **error);

/* The same, with @input as its stdin. */
char *git__filter(const char *dir, const char *const *words, GBytes *input, GError **error);

/*
 * Make @dir a repository that has the objects of the git tree @lender, none of its references, and
 * no attribute that converts a file or leaves it out.
 */
bool git__borrow(const char *lender, const char *dir, GError **error);

/* The hash of the commit @rev. */
char *git__resolve(const char *dir, const char *rev, GError **error);

/* The branch or tag of @rev, or else what "git describe" says of it; or NULL. */
char *git__name(const char *dir, const char *rev);

/* The hash of the commit of @range that last changed each line of @path, by the line's number. */
GHashTable *git__blame(const char *dir, const char *range, const char *path);

/* Archive in @scratch the exact bytes that @project selects of @commit, and return the path. */
char *git__export(const char *dir, const char *commit, const struct project *project,
		  const char *scratch, GError **error);

/* The paths, from the top of the tree, in which two commits differ. */
GPtrArray *git__changed_files(const char *dir, const char *from, const char *to, GError **error);

/*
 * If @top is the top of a work tree, add the full paths of what git ignores to @ignored: the
 * objects of a build in the tree would be taken for the container's own.
 */
void git__add_ignored(const char *top, GHashTable *ignored);

/* The HEAD of such a tree, with "-dirty" if it has been changed; else NULL. */
char *git__head(const char *top);

/*
 * From now on, git fetches no object that a partial clone lacks, since the tree's settings say by
 * which program. Call this before any thread is started.
 */
void git__distrust(void);
