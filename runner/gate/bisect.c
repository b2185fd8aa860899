/* Finding the first bad commit of a series, through its merges too. */
#include "gate/regression.h"

struct search {
	const struct series *series;
	const struct commit *bad;
	bool *asked;
	enum presence *answers;
};

/* Mark the first bad commit, and those of its ancestors that gave no answer or were not built. */
static bool *mark_frontier(const struct search *search)
{
	bool *marks = g_new0(bool, search->series->commits->len);

	marks[search->bad->index] = true;
	for (unsigned int i = search->bad->index + 1; i--;) {
		const struct commit *child = search->series->commits->pdata[i];

		for_each(const struct commit, parent, child->parents)
			marks[parent->index] |=
				marks[i] && search->answers[parent->index] != PRESENCE_NO;
	}
	return marks;
}

/* Commits outside the series are tried last, since most of them behave as the base does. */
static const struct commit *choose_next(const struct search *search)
{
	g_autofree bool *open = mark_frontier(search);
	g_autoptr(GPtrArray) inside = g_ptr_array_new();
	const struct commit *outside = NULL;

	for_each(const struct commit, commit, search->series->commits) {
		if (!open[commit->index] || search->asked[commit->index])
			continue;
		if (commit->outside)
			outside = commit;
		else
			g_ptr_array_add(inside, (void *)commit);
	}
	return inside->len ? inside->pdata[inside->len / 2] : outside;
}

GPtrArray *bisect(const struct series *series, const struct commit *bad, bisect_test *test,
		  void *context)
{
	g_autofree bool *asked = g_new0(bool, series->commits->len);
	g_autofree enum presence *answers = g_new0(enum presence, series->commits->len);
	struct search search = {
		.series = series,
		.bad = bad,
		.asked = asked,
		.answers = answers,
	};
	GPtrArray *suspects = g_ptr_array_new();
	g_autofree bool *open = NULL;

	asked[bad->index] = true;
	for (const struct commit *next; (next = choose_next(&search));) {
		asked[next->index] = true;
		answers[next->index] = test(context, next);
		if (answers[next->index] == PRESENCE_YES)
			search.bad = next;
	}
	open = mark_frontier(&search);
	for_each(const struct commit, commit, series->commits) {
		if (open[commit->index])
			g_ptr_array_add(suspects, (void *)commit);
	}
	return suspects;
}
