/* A test step under way: what the suite and the checks share. */
#pragma once

#include "profiler/known.h"
#include "profiler/perf.h"

/*
 * A writable stand-in for tools/perf, where "perf test" looks for its shell tests. It is not in
 * WORK_DIR, which a guest reaches only slowly.
 */
#define TEST_DIR "/tmp/perf-tests"

struct test_session {
	struct test_job *tests;
	struct job *job; /* the tests' own, or a copy for another sandbox */
	GPtrArray *env; /* for every command */
	GPtrArray *command; /* "perf test" and its options */
	bool in_company; /* other sandboxes are at work too */
	struct needs needs;
	struct known known;
	GTree *test_sources; /* read at their first use */
	GPtrArray *unmatched; /* those of the cell's test_names that have named nothing so far */
	unsigned int prepared; /* sandbox__reboots() + 1, when TEST_DIR was made */
};

/* Remove from session->unmatched the words that name the test or check @name of @suite. */
static inline void test_session__mark_matched(struct test_session *session, const char *suite,
					      const char *name)
{
	for (unsigned int i = session->unmatched->len; i--;) {
		const char *word = session->unmatched->pdata[i];

		if (test_word__names(word + (*word == '!'), suite, name))
			g_ptr_array_remove_index(session->unmatched, i);
	}
}
