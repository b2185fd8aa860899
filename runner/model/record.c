#include "model/record.h"

#define UNFINISHED "the step did not finish"

static const struct field fields[] = {
	FIELD(record, step, "step", FIELD_REQUIRED),
	FIELD(record, reason, "reason", 0),
	FIELD(record, seconds, "seconds", FIELD_REQUIRED),
	FIELD(record, slots, "slots", FIELD_REQUIRED),
	FIELD(record, guest, "guest", 0),
	FIELD(record, cached, "cached", FIELD_ALWAYS),
	FIELD(record, origin, "origin", 0),
	FIELD(record, shared, "shared", 0),
	FIELD(record, incremental, "incremental", 0),
	FIELD(record, no_reuse, "no_reuse", 0),
	FIELD(record, source_id, "made_from", 0),
	FIELD(record, binary, "binary", 0),
	FIELD(record, differs, "differs", 0),
	FIELD(record, kernel, "kernel", 0),
	FIELD(record, host, "host", 0),
	FIELD(record, size, "size", 0),
	FIELD(record, hazards, "hazards", 0),
	FIELD(record, features, "features", FIELD_REQUIRED),
	FIELD(record, features_off, "features_off", 0),
	FIELD(record, unknown_options, "unknown_options", FIELD_ALWAYS),
	FIELD(record, unmatched, "unmatched", 0),
	FIELD(record, compiled_lines, "compiled_lines", 0),
	FIELD(record, line_counts, "line_counts", 0),
	FIELD(record, by_hand, "by_hand", FIELD_RAW),
	FIELD(record, lacks, "lacks", 0),
	{},
};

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
	const GRegex *undefined = REGEX("undefined (?:reference to|symbol:) [`'‘]?([^'’]+)");
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *file = NULL;

	if (g_regex_match(undefined, cause->text, 0, &match))
		return g_match_info_expand_references(match, "undefined \\1", NULL);
	if (!cause->file)
		return g_strdup(cause->text);
	/* clang says "./x.h" where gcc says "x.h". */
	file = g_canonicalize_filename(cause->file, "/");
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
	fields__clear(fields, record);
	g_ptr_array_unref(record->causes);
	g_clear_pointer(&record->warnings, g_ptr_array_unref);
	g_ptr_array_unref(record->werror_causes);
	g_ptr_array_unref(record->results);
	g_free(record);
}

void record__set_verdict(struct record *record, enum status status, const char *format, ...)
{
	g_autofree char *reason = text__of_arguments(format);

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
	json_t *json = fields__to_json(fields, record);

	json_object_set_new(json, "status", json_string(status__name(record->status)));
	json_object_set_new(json, "causes", causes__to_json(record->causes));
	if (record->warnings)
		json_object_set_new(json, "warnings", causes__to_json(record->warnings));
	if (record->werror_causes->len)
		json_object_set_new(json, "werror_causes", causes__to_json(record->werror_causes));
	json_object_set_new(json, "tests", results__to_json(record->results, RESULT_TEST));
	json_object_set_new(json, "checks", results__to_json(record->results, RESULT_CHECK));
	return json;
}

static bool read_causes(GPtrArray *causes, const json_t *array)
{
	for_each_json(json, array) {
		const char *text = json__string(json, "text"), *file = json__string(json, "file");

		if (!text)
			return false;
		g_ptr_array_add(causes, cause__new(text, file, json__integer(json, "line")));
	}
	return json_is_array(array);
}

static bool read_results(GPtrArray *results, const json_t *array, enum result_kind kind)
{
	for_each_json(json, array) {
		struct result *result = result__from_json(json, kind);

		if (!result)
			return false;
		g_ptr_array_add(results, result);
	}
	return json_is_array(array);
}

/* Replace the object at @slot with one in which each key and value is a printable line. */
static void make_printable(json_t **slot)
{
	g_autoptr(json_t) old = *slot;

	*slot = old ? json_object() : NULL;
	for_each_member(key, value, old) {
		g_autofree char *name = text__one_line(key);
		g_autofree char *line = json__line(old, key);

		json_object_set_new(*slot, name, json_string(line));
	}
}

struct record *record__from_json(json_t *json)
{
	struct record *record = record__new(0);
	json_t *warnings = json_object_get(json, "warnings");
	json_t *werror_causes = json_object_get(json, "werror_causes");

	g_clear_pointer(&record->reason, g_free);
	record->has_verdict = true;
	record->warnings = warnings ? g_ptr_array_new_with_free_func(cause__free) : NULL;
	if (!fields__read(fields, record, json) ||
	    !status__parse(json__string(json, "status"), &record->status) ||
	    (record->status != STATUS_PASS && !record->reason) ||
	    !read_causes(record->causes, json_object_get(json, "causes")) ||
	    (warnings && !read_causes(record->warnings, warnings)) ||
	    (werror_causes && !read_causes(record->werror_causes, werror_causes)) ||
	    !read_results(record->results, json_object_get(json, "tests"), RESULT_TEST) ||
	    !read_results(record->results, json_object_get(json, "checks"), RESULT_CHECK)) {
		record__free(record);
		return NULL;
	}
	if (record->by_hand)
		text__set(&record->by_hand, text__printable(record->by_hand, -1));
	make_printable(&record->features_off);
	make_printable(&record->hazards);
	return record;
}
