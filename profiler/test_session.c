#include "profiler/test_session.h"

#include "coverage/map.h"
#include "util/strings.h"

void test_session__mark_matched(struct test_session *session, const char *suite, const char *name)
{
	for (unsigned int i = session->unmatched->len; i--;) {
		const char *word = session->unmatched->pdata[i];

		if (test_word__names(word + (*word == '!'), suite, name))
			g_ptr_array_remove_index(session->unmatched, i);
	}
}

GPtrArray *test_session__env(const struct test_session *session, const struct result *result)
{
	GPtrArray *env = strings__new(strings__strv(session->env));

	if (session->job->cell->coverage && result) {
		g_ptr_array_remove_index(env, env->len - 1);
		coverage__add_environment(env, result);
	}
	return env;
}
