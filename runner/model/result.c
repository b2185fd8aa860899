#include "model/result.h"

static const char *const status_names[STATUS_COUNT] = { "skip", "pass", "error", "fail" };
static const char *const labels[STATUS_COUNT] = { "Skip", "Ok", "ERROR", "FAIL" };

const char *status__name(enum status status)
{
	return status_names[status];
}

const char *status__label(enum status status)
{
	return labels[status];
}

bool status__parse(const char *name, enum status *status)
{
	for (enum status each = 0; each < STATUS_COUNT; each++) {
		if (!g_strcmp0(name, status__name(each))) {
			*status = each;
			return true;
		}
	}
	return false;
}

const char *result_kind__name(enum result_kind kind)
{
	static const char *const names[RESULT_CHECK + 1] = {
		[RESULT_CAUSE] = "cause",
		[RESULT_TEST] = "test",
		[RESULT_CHECK] = "check",
	};

	return names[kind];
}

struct result *result__new_test(const char *id, const char *suite, const char *name)
{
	struct result *result = g_new(struct result, 1);

	*result = (struct result){
		.kind = RESULT_TEST,
		.id = text__one_line(id),
		.suite = text__one_line(suite),
		.name = text__one_line(name),
		.status = STATUS_ERROR,
	};
	return result;
}

struct result *result__new_check(const char *name)
{
	struct result *result = result__new_test("", "", name);

	result->kind = RESULT_CHECK;
	return result;
}

void result__free(void *data)
{
	struct result *result = data;

	if (!result)
		return;
	g_free(result->id);
	g_free(result->suite);
	g_free(result->name);
	g_strfreev(result->other_names);
	g_free(result->reason);
	g_free(result->cached_from);
	g_free(result->output);
	g_free(result);
}

void result__add_try(struct result *result, enum status status, struct span output)
{
	if (status == STATUS_FAIL || !result->failures)
		result->telling_try = result->tries;
	result->passes += status == STATUS_PASS;
	result->failures += status == STATUS_FAIL;
	result->output = g_renew(struct span, result->output, result->tries + 1);
	result->output[result->tries++] = output;
}

void result__set_verdict(struct result *result, enum status status, const char *reason)
{
	text__set(&result->reason, reason ? text__one_line(reason) : NULL);
	result->status = status;
}

void result__take_verdict(struct result *result, const struct result *try)
{
	result__set_verdict(result, try->status, try->reason);
	result->has_perf_status = try->has_perf_status;
	result->perf_status = try->perf_status;
	result->too_slow = try->too_slow;
	result->by_evidence = try->by_evidence;
}

void result__add_repeat(struct result *result, const struct result *again)
{
	result__add_try(result, again->status, again->output[0]);
	if (again->status > result->status)
		result__take_verdict(result, again);
}

void result__state_rate(struct result *result)
{
	if (result->status == STATUS_FAIL && result->passes)
		text__set(&result->reason,
			  g_strdup_printf("%s (it failed %u of %u tries)", result->reason ?: "",
					  result->failures, result->tries));
}

bool result__ran(const struct result *result)
{
	return result->status == STATUS_PASS || result->status == STATUS_FAIL;
}

bool result__is_reusable(const struct result *result)
{
	return result->status <= STATUS_PASS && !result->flaky && !result->too_slow &&
	       g_strcmp0(result->reason, NOT_ASKED) != 0;
}

char *result__key(const struct result *result)
{
	return g_strconcat(result_kind__name(result->kind), " ", result->name, "\t", result->suite,
			   NULL);
}

static const char *reason_key(enum result_kind kind)
{
	return kind == RESULT_CHECK ? "detail" : "reason";
}

static json_t *span_to_json(struct span span)
{
	return json_pack("{sI sI}", "offset", (json_int_t)span.offset, "bytes",
			 (json_int_t)span.bytes);
}

static struct span span_from_json(const json_t *json)
{
	return (struct span){ json__integer(json, "offset"), json__integer(json, "bytes") };
}

json_t *result__to_json(const struct result *result)
{
	json_t *json = json_object(), *output = json_array();

	if (result->kind != RESULT_CHECK)
		json_object_update_new(json, json_pack("{ss ss sb}", "id", result->id, "suite",
						       result->suite, "flaky", result->flaky));
	if (result->other_names)
		json_object_set_new(json, "other_names", json__from_strv(result->other_names));
	for (unsigned int try = 0; try < result->tries; try++)
		json_array_append_new(output, span_to_json(result->output[try]));
	if (result->failures)
		json_object_set_new(json_array_get(output, result->telling_try), "last_failure",
				    json_true());
	json_object_update_new(json,
			       json_pack("{ss ss ss so ss* si si}", "name", result->name, "status",
					 status__name(result->status), reason_key(result->kind),
					 result->reason ?: "", "output", output, "cached_from",
					 result->cached_from, "passes", result->passes, "failures",
					 result->failures));
	if (result->backtrace.bytes)
		json_object_set_new(json, "backtrace", span_to_json(result->backtrace));
	if (result->has_perf_status)
		json_object_set_new(json, "perf_status",
				    json_string(status__name(result->perf_status)));
	if (result->too_slow)
		json_object_set_new(json, "too_slow", json_true());
	if (result->seconds > 0)
		json_object_set_new(json, "seconds", json_real(result->seconds));
	return json;
}

json_t *results__to_json(const GPtrArray *results, enum result_kind kind)
{
	json_t *array = json_array();

	for_each(const struct result, result, results) {
		if (result->kind == kind)
			json_array_append_new(array, result__to_json(result));
	}
	return array;
}

struct result *result__from_json(json_t *json, enum result_kind kind)
{
	const char *name, *status_name, *reason;
	struct result *result;
	enum status status;
	json_t *output = json_object_get(json, "output");

	if (json_unpack(json, "{ss ss ss}", "name", &name, "status", &status_name, reason_key(kind),
			&reason) ||
	    !status__parse(status_name, &status))
		return NULL;
	result = result__new_test(json__string(json, "id") ?: "", json__string(json, "suite") ?: "",
				  name);
	result->kind = kind;
	result__set_verdict(result, status, *reason ? reason : NULL);
	result->flaky = json__flag(json, "flaky");
	result->has_perf_status =
		status__parse(json__string(json, "perf_status"), &result->perf_status);
	result->other_names = json__lines(json, "other_names");
	result->too_slow = json__flag(json, "too_slow");
	result->seconds = json_number_value(json_object_get(json, "seconds"));
	result->cached_from = json__line(json, "cached_from");
	result->backtrace = span_from_json(json_object_get(json, "backtrace"));
	/* An older dm did not count the tries. A flaky test had failed until its last one. */
	for_each_json(span, output) {
		bool failed = result->flaky && span_at + 1 < json_array_size(output);

		result__add_try(result, failed ? STATUS_FAIL : status, span_from_json(span));
	}
	json_unpack(json, "{si si}", "passes", &result->passes, "failures", &result->failures);
	for_each_json(span, output) {
		if (json__flag(span, "last_failure"))
			result->telling_try = span_at;
	}
	return result;
}
