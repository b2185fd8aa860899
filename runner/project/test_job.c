#include "project/test_job.h"

bool test_job__skip_unasked(const struct test_job *tests, struct result *result)
{
	const json_t *unasked = json_object_get(tests->job->plan->unasked, tests->job->cell->name);
	g_autofree char *key = result__key(result);

	if (!json_is_true(unasked) && !json_object_get(unasked, key))
		return false;
	result__set_verdict(result, STATUS_SKIP, NOT_ASKED);
	return true;
}

void job__print_failure(const struct job *job, const struct result *result)
{
	if (!job->plan->base || result->status != STATUS_FAIL || cell__expects(job->cell, result))
		return;
	terminal__clear_status();
	fprintf(stderr, "%s \"%s\" has failed a try: %s (%s)\n", result_kind__name(result->kind),
		result->name, result->reason ?: "no reason is given", job->cell->name);
}

bool job__would_stop_at(const struct job *job, const struct result *result)
{
	return job->plan->fail_fast && result->status == STATUS_FAIL &&
	       !cell__expects(job->cell, result);
}

void test_job__stop_if_failed(struct test_job *tests, const struct result *result)
{
	struct job *job = tests->job;

	if (tests->stopped || !job__would_stop_at(job, result))
		return;
	tests->stopped = true;
	record__set_verdict(job->record, STATUS_FAIL, "--fail-fast stopped at the %s \"%s\"",
			    result_kind__name(result->kind), result->name);
}

bool test_job__reuse_result(struct test_job *tests, const struct result *result)
{
	struct job *job = tests->job;
	g_autoptr(json_t) json = result__is_reusable(result) ? result__to_json(result) : NULL;
	struct result *copy = result__from_json(json, result->kind);
	gsize size;
	const char *log = g_bytes_get_data(tests->cached_log, &size);

	if (!copy)
		return false;
	copy->cached_from = copy->cached_from ?: g_strdup(tests->cached->origin);
	for (unsigned int try = 0; try < copy->tries; try++) {
		gsize offset = MIN((gsize)copy->output[try].offset, size);
		g_autofree char *text =
			g_strndup(log + offset, MIN((gsize)copy->output[try].bytes, size - offset));

		log__section(job->log, LOG_KEEP_BUILD);
		if (!result->cached_from) /* or the text has this heading already */
			log__remark(job->log, "%s: %s, cached from run %s", result->name,
				    status__label(result->status), tests->cached->origin);
		if (*g_strchomp(text))
			log__line(job->log, text);
		copy->output[try] = log__section(job->log, LOG_KEEP_TEST);
	}
	g_ptr_array_add(job->record->results, copy);
	return true;
}
