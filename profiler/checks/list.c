/* Which checks there are, and which of them a cell gets. */
#include "profiler/checks/check.h"

/* Which cells run a check when --tests does not name it. */
enum scope {
	SCOPE_FULL_SUITE, /* cells that run all tests */
	SCOPE_SMOKE, /* cells that run only the smoke test */
	SCOPE_FOREIGN, /* cross-built cells in a container, which run nothing else */
	SCOPE_GUEST, /* kernel cells that run all tests */
};

static const struct check {
	const char *name;
	void (*run)(struct check_run *check);
	enum scope scope;
} checks[] = {
	{ "smoke", check__smoke, SCOPE_SMOKE },
	{ "smoke", check__foreign_smoke, SCOPE_FOREIGN },
	{ "data-symbol", check__data_symbol, SCOPE_FULL_SUITE },
	{ "data-type", check__data_type, SCOPE_FULL_SUITE },
	{ "call-graph", check__call_graph, SCOPE_FULL_SUITE },
	{ "lbr-stitch", check__lbr_stitch, SCOPE_FULL_SUITE },
	{ "autofdo", check__autofdo, SCOPE_FULL_SUITE },
	{ "bpf-sections", check__bpf_sections, SCOPE_FULL_SUITE },
	{ "branch-profile", check__branch_profile, SCOPE_GUEST },
	{ "bpf-branch", check__bpf_branch, SCOPE_GUEST },
};

/* A check that --tests names always gives a result, even if that is a Skip. */
static bool is_wanted(const struct cell *cell, const char *name, enum scope scope)
{
	if (scope == SCOPE_FOREIGN || !cell__runs_natively(cell))
		return scope == SCOPE_FOREIGN && !cell__runs_natively(cell);
	if (cell->tests == TESTS_SOME)
		return cell__wants(cell, NULL, name);
	if (scope == SCOPE_SMOKE)
		return cell->tests == TESTS_SMOKE;
	return cell->tests == TESTS_ALL && (scope == SCOPE_FULL_SUITE || cell->kernel);
}

/* One try. Returns NULL if the sandbox has ended. */
static struct result *try_check(struct test_session *session, const struct check *kind)
{
	struct job *job = session->job;
	struct result *result = result__new_check(kind->name);
	struct check_run check = { .session = session, .job = job, .result = result };
	g_autofree char *panic = NULL;
	g_autofree char *line = NULL;

	job__report_panic(job);
	log__section(job->log, LOG_KEEP_TEST);
	if (session->tests->stopped)
		check__set_verdict(&check, STATUS_SKIP, NOT_REACHED);
	else if (kind->scope == SCOPE_GUEST && !job->cell->kernel)
		check__set_verdict(&check, STATUS_SKIP, "it runs only in kernel cells");
	else
		kind->run(&check);
	panic = sandbox__take_panic(job->sandbox);
	if (panic)
		check__set_verdict(&check, STATUS_FAIL, "%s", panic);
	if (!sandbox__live(job->sandbox)) {
		result__free(result);
		return NULL;
	}
	line = g_strdup_printf("check %s: %s (%s)", result->name, status__name(result->status),
			       result->reason);
	log__line(job->log, line);
	result__add_try(result, result->status, log__section(job->log, LOG_KEEP_TEST));
	return result;
}

static void run_check(struct test_session *session, const struct check *kind)
{
	struct job *job = session->job;
	gint64 start = clock__now();
	struct result *result = result__new_check(kind->name), *again;

	if (test_job__skip_unasked(session->tests, result)) {
		g_ptr_array_add(job->record->results, result);
		return;
	}
	result__free(result);
	result = try_check(session, kind);
	if (!result)
		return;
	job__print_failure(job, result);
	result->seconds = seconds_since(start);
	while (result->tries < job->plan->repeat && (again = try_check(session, kind))) {
		result__add_repeat(result, again);
		result__free(again);
	}
	result__state_rate(result);
	g_ptr_array_add(job->record->results, result);
	test_job__stop_if_failed(session->tests, result);
}

static bool reuse_check(const struct test_session *session, const char *name)
{
	if (!session->tests->cached)
		return false;
	for_each(const struct result, result, session->tests->cached->results) {
		if (result->kind == RESULT_CHECK && !strcmp(result->name, name))
			return test_job__reuse_result(session->tests, result);
	}
	return false;
}

/* A cross-built perf's smoke test in the container is not the one that a guest would run. */
static bool ran_before(const struct test_session *session, const char *name)
{
	const struct result like = { .kind = RESULT_CHECK, .id = "", .name = (char *)name };

	return image__is_native(session->job->cell->image) &&
	       record__ran(session->tests->followed, &like);
}

void checks__run(struct test_session *session)
{
	for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
		test_session__mark_matched(session, NULL, checks[i].name);
		if (is_wanted(session->job->cell, checks[i].name, checks[i].scope) &&
		    !ran_before(session, checks[i].name) && !reuse_check(session, checks[i].name))
			run_check(session, &checks[i]);
	}
}
