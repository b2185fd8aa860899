#include "model/record.h"

#include "util/text.h"

#define UNFINISHED "the step did not finish"

struct cause *cause__new(const char *text, const char *file, unsigned int line)
{
	struct cause *cause = g_new(struct cause, 1);

	*cause = (struct cause){
		.text = text__one_line(text),
		.file = file ? text__one_line(file) : NULL,
		.line = line,
	};
	return cause;
}

void cause__free(void *data)
{
	struct cause *cause = data;

	if (!cause)
		return;
	g_free(cause->text);
	g_free(cause->file);
	g_free(cause);
}

char *cause__describe(const struct cause *cause)
{
	if (cause->file && !strstr(cause->text, cause->file))
		return g_strdup_printf("%s:%u: %s", cause->file, cause->line, cause->text);
	return g_strdup(cause->text);
}

char *cause__key(const struct cause *cause)
{
	static GRegex *slot;
	const GRegex *undefined =
		text__regex(&slot, "undefined (?:reference to|symbol:) [`'‘]?([^'’]+)");
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *file = NULL;

	if (g_regex_match(undefined, cause->text, 0, &match))
		return g_match_info_expand_references(match, "undefined \\1", NULL);
	if (!cause->file)
		return g_strdup(cause->text);
	file = g_canonicalize_filename(cause->file,
				       "/"); /* clang says "./x.h" where gcc says "x.h" */
	return g_strdup_printf("%s:%u", file, cause->line);
}

struct record *record__new(unsigned int step)
{
	struct record *record = g_new0(struct record, 1);

	record->step = step;
	record->status = STATUS_ERROR;
	record->reason = g_strdup(UNFINISHED);
	record->causes = g_ptr_array_new_with_free_func(cause__free);
	record->werror_causes = g_ptr_array_new_with_free_func(cause__free);
	record->results = g_ptr_array_new_with_free_func(result__free);
	record->features = json_object();
	record->features_off = json_object();
	return record;
}

void record__free(void *data)
{
	struct record *record = data;

	if (!record)
		return;
	g_free(record->reason);
	g_free(record->guest);
	g_free(record->origin);
	g_free(record->no_reuse);
	g_free(record->source_id);
	g_free(record->binary);
	g_free(record->differs);
	g_free(record->kernel);
	g_free(record->host);
	g_ptr_array_unref(record->causes);
	g_clear_pointer(&record->warnings, g_ptr_array_unref);
	g_ptr_array_unref(record->werror_causes);
	json_decref(record->hazards);
	g_ptr_array_unref(record->results);
	json_decref(record->features);
	json_decref(record->features_off);
	g_strfreev(record->unknown_options);
	g_strfreev(record->unmatched);
	json_decref(record->compiled_lines);
	json_decref(record->line_counts);
	g_free(record->by_hand);
	g_strfreev(record->lacks);
	g_free(record);
}

void record__set_verdict(struct record *record, enum status status, const char *format, ...)
{
	g_autofree char *reason = NULL;
	va_list args;

	va_start(args, format);
	reason = g_strdup_vprintf(format, args);
	va_end(args);
	g_free(record->reason);
	record->reason = text__one_line(reason);
	record->status = status;
	record->has_verdict = true;
}

void record__pass(struct record *record)
{
	if (record->has_verdict)
		return;
	g_clear_pointer(&record->reason, g_free);
	record->status = STATUS_PASS;
	record->has_verdict = true;
}

enum status record__worst(const struct record *record)
{
	enum status worst = record->status;

	for_each(const struct result, test, record->results)
		worst = MAX(worst, test->status);
	return worst;
}

void record__set_error(struct record *record, const char *reason)
{
	record__set_verdict(record, STATUS_ERROR, "%s", reason);
	for_each(struct result, test, record->results)
		test->status = MIN(test->status, STATUS_ERROR);
}

void record__set_aside_causes(struct record *record)
{
	g_ptr_array_extend_and_steal(record->werror_causes, record->causes);
	record->causes = g_ptr_array_new_with_free_func(cause__free);
	record__set_verdict(record, STATUS_ERROR, UNFINISHED);
	record->has_verdict = false;
}

void record__add_hazards(struct record *record, json_t *hazards)
{
	if (!hazards)
		return;
	record->hazards = record->hazards ?: json_object();
	json_object_update_missing(record->hazards, hazards);
}

unsigned int record__count(const struct record *record, enum result_kind kind)
{
	unsigned int count = 0;

	for_each(const struct result, result, record->results)
		count += result->kind == kind;
	return count;
}

bool record__ran(const struct record *record, const struct result *like)
{
	if (!record)
		return false;
	for_each(const struct result, result, record->results) {
		if (result->kind == like->kind && !strcmp(result->id, like->id) &&
		    !strcmp(result->name, like->name))
			return result__ran(result);
	}
	return false;
}

json_t *causes__to_json(const GPtrArray *causes)
{
	json_t *array = json_array();

	for_each(const struct cause, cause, causes) {
		json_t *line = cause->file ? json_integer(cause->line) : json_null();

		json_array_append_new(array, json_pack("{ss ss? so}", "text", cause->text, "file",
						       cause->file, "line", line));
	}
	return array;
}

json_t *record__to_json(const struct record *record)
{
	json_t *json = json_pack(
		"{si ss ss* sf si ss* sb ss* sb sb ss* ss* ss* ss* sI so so* so so sO sO so}",
		"step", record->step, "status", status__name(record->status), "reason",
		record->reason, "seconds", record->seconds, "slots", record->slots, "guest",
		record->guest, "cached", record->cached, "origin", record->origin, "incremental",
		record->incremental, "shared", record->shared, "made_from", record->source_id,
		"differs", record->differs, "kernel", record->kernel, "host", record->host, "size",
		(json_int_t)record->size, "causes", causes__to_json(record->causes), "warnings",
		record->warnings ? causes__to_json(record->warnings) : NULL, "tests",
		results__to_json(record->results, RESULT_TEST), "checks",
		results__to_json(record->results, RESULT_CHECK), "features", record->features,
		"features_off", record->features_off, "unknown_options",
		json__from_strv(record->unknown_options));

	json_object_update_new(
		json,
		json_pack("{ss* ss* sO* so*}", "no_reuse", record->no_reuse, "binary",
			  record->binary, "compiled_lines", record->compiled_lines, "unmatched",
			  record->unmatched ? json__from_strv(record->unmatched) : NULL));
	json_object_set(json, "hazards", record->hazards);
	json_object_set(json, "line_counts", record->line_counts);
	json_object_set_new(json, "by_hand", json_string(record->by_hand));
	if (record->lacks)
		json_object_set_new(json, "lacks", json__from_strv(record->lacks));
	if (record->werror_causes->len)
		json_object_set_new(json, "werror_causes", causes__to_json(record->werror_causes));
	return json;
}

static bool add_cause(GPtrArray *causes, json_t *json)
{
	const char *text = json__string(json, "text");
	json_int_t line = json_integer_value(json_object_get(json, "line"));

	if (text)
		g_ptr_array_add(causes, cause__new(text, json__string(json, "file"), line));
	return text;
}

static bool read_cause(struct record *record, json_t *json)
{
	return add_cause(record->causes, json);
}

static bool read_werror_cause(struct record *record, json_t *json)
{
	return add_cause(record->werror_causes, json);
}

static bool read_warning(struct record *record, json_t *json)
{
	return add_cause(record->warnings, json);
}

static bool add_result(struct record *record, struct result *result)
{
	if (result)
		g_ptr_array_add(record->results, result);
	return result;
}

static bool read_test(struct record *record, json_t *json)
{
	return add_result(record, result__from_json(json, RESULT_TEST));
}

static bool read_check(struct record *record, json_t *json)
{
	return add_result(record, result__from_json(json, RESULT_CHECK));
}

static bool read_all(struct record *record, json_t *json, const char *key,
		     bool (*read_one)(struct record *, json_t *))
{
	json_t *array = json_object_get(json, key);
	json_t *item;
	size_t i;

	json_array_foreach(array, i, item) {
		if (!read_one(record, item))
			return false;
	}
	return json_is_array(array);
}

/* Add the texts of the object @from to @to, with each key and text as a printable line. */
static void read_lines(json_t *to, json_t *from)
{
	const char *key;
	json_t *value;

	json_object_foreach(from, key, value) {
		g_autofree char *name = text__one_line(key);
		g_autofree char *line = json__line(from, key);

		json_object_set_new(to, name, json_string(line));
	}
}

struct record *record__from_json(json_t *json)
{
	struct record *record = record__new(0);
	const char *status, *reason = NULL;
	json_t *features;

	if (json_object_get(json, "warnings"))
		record->warnings = g_ptr_array_new_with_free_func(cause__free);
	if (json_unpack(json, "{si ss s?s sF si so}", "step", &record->step, "status", &status,
			"reason", &reason, "seconds", &record->seconds, "slots", &record->slots,
			"features", &features) ||
	    !status__parse(status, &record->status) || (record->status != STATUS_PASS && !reason) ||
	    json_object_update(record->features, features) ||
	    !read_all(record, json, "causes", read_cause) ||
	    (record->warnings && !read_all(record, json, "warnings", read_warning)) ||
	    (json_object_get(json, "werror_causes") &&
	     !read_all(record, json, "werror_causes", read_werror_cause)) ||
	    !read_all(record, json, "tests", read_test) ||
	    !read_all(record, json, "checks", read_check)) {
		record__free(record);
		return NULL;
	}
	text__set(&record->reason, json__line(json, "reason"));
	record->has_verdict = true;
	record->binary = json__line(json, "binary");
	record->unmatched = json__lines(json, "unmatched");
	record->compiled_lines = json_incref(json_object_get(json, "compiled_lines"));
	record->line_counts = json_incref(json_object_get(json, "line_counts"));
	if (json__string(json, "by_hand"))
		record->by_hand = text__printable(json__string(json, "by_hand"), -1);
	record->lacks = json__lines(json, "lacks");
	record->kernel = json__line(json, "kernel");
	record->host = json__line(json, "host");
	record->size = json_integer_value(json_object_get(json, "size"));
	record->guest = json__line(json, "guest");
	record->cached = json_is_true(json_object_get(json, "cached"));
	record->origin = json__line(json, "origin");
	record->shared = json_is_true(json_object_get(json, "shared"));
	record->incremental = json_is_true(json_object_get(json, "incremental"));
	record->no_reuse = json__line(json, "no_reuse");
	record->source_id = json__line(json, "made_from");
	record->differs = json__line(json, "differs");
	record->unknown_options = json__lines(json, "unknown_options");
	read_lines(record->features_off, json_object_get(json, "features_off"));
	if (json_object_get(json, "hazards"))
		read_lines(record->hazards = json_object(), json_object_get(json, "hazards"));
	return record;
}
