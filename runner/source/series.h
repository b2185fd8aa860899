/* The commits of BASE..TIP, or those that patches from mail make. */
#pragma once

#include "source/mailbox.h"

#define COMMITS_MAX 1000

struct commit {
	unsigned int index;
	char *hash;
	char *subject;
	const struct letter *letter; /* NULL unless it was made from one */
	GPtrArray *parents; /* none if it is outside */
	bool outside; /* it is the base, or another that commits of the series build on */
};

struct series {
	char *name; /* its cover letter's subject, or its branch */
	char *top; /* of the user's git tree, as a path from here */
	char *repository; /* that has the commits: the same, or for mail one in @scratch */
	struct mailbox *mailbox; /* NULL for a range */
	scratch_dir *scratch; /* likewise */
	GPtrArray *commits; /* parents before their children */
	const struct commit *base, *tip;
	unsigned int length; /* without those that are outside */
};

/* @dir is in a git tree. If BASE has moved on since, the base is where the series left it. */
struct series *series__read(const char *dir, const char *range, GError **error);

/*
 * Apply the mail at @location, as mailbox__read() takes it, in a repository of its own in @cache.
 * @base is a revision of the git tree @dir; if it is NULL, the mail's base-commit or HEAD is taken.
 */
struct series *series__from_mail(const char *dir, const char *location, const char *base,
				 const char *cache, GError **error);

/* Make @dir a repository with the commits that were made from mail. It borrows the rest. */
bool series__keep_commits(const struct series *series, const char *dir, GError **error);

void series__free(struct series *series);
typedef struct series series_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(series_t, series__free)

/* Set @marks, by index, for @commit and its ancestors. */
void series__mark_ancestors(const struct series *series, const struct commit *commit, bool *marks);

/* "5 commits", or for mail "5 patches" or "2 of 5 patches" */
char *series__size(const struct series *series);

/* "3/5" for a patch from mail, and else its short hash. */
char *commit__number(const struct commit *commit);

/* As the kernel cites one: 123456789012 ("Subject"); or for mail: patch 3/5 ("Subject") */
char *commit__cite(const struct commit *commit);
