/* Outside scripts rely on these keys: add to them freely, rename nothing. */
#include "report/report.h"

#include "report/notes.h"
#include "report/ran_anywhere.h"

#define REPORT_FORMAT 1
#define DIFF_FORMAT 1

static json_t *image_to_json(const struct image_verdict *row)
{
	return json_pack("{ss ss ss sf sO sO}", "name", row->image->name, "id",
			 row->image->id ?: "", "status", status__name(row->status), "seconds",
			 row->seconds, "facts", row->image->facts, "packages",
			 row->image->packages);
}

static json_t *results_of(const struct cell_verdict *verdict, enum result_kind kind)
{
	json_t *array = json_array();

	if (!verdict->test)
		return array;
	for_each(const struct result, result, verdict->test->results) {
		json_t *json = result->kind == kind ? result__to_json(result) : NULL;

		if (!json)
			continue;
		json_object_set_new(json, "expected",
				    json_boolean(cell__expects(verdict->cell, result)));
		json_array_append_new(array, json);
	}
	return array;
}

/* This takes @value, and makes a null of NULL. */
static void set(json_t *object, const char *key, json_t *value)
{
	json_object_set_new(object, key, value ?: json_null());
}

static void add_places(json_t *json, const struct image_verdict *row,
		       const struct cell_verdict *verdict)
{
	g_autoptr(ran_anywhere_t) tests = ran_anywhere__new(row, verdict);
	json_t *nowhere = tests ? json_array() : NULL;

	if (!tests)
		return;
	for_each(const struct result, test, tests->nowhere)
		json_array_append_new(nowhere, json_pack("{ss ss ss ss}", "id", test->id, "suite",
							 test->suite, "name", test->name, "reason",
							 test->reason ?: ""));
	set(json, "ran_anywhere", json_integer(tests->ran));
	set(json, "ran_nowhere", nowhere);
}

static json_t *cell_to_json(const struct image_verdict *row, const struct cell_verdict *verdict)
{
	const struct cell *cell = verdict->cell;
	const struct record *build = verdict->build, *test = verdict->test, *last = test ?: build;
	json_t *json = json_object();

	set(json, "name", json_string(cell->name));
	set(json, "image", json_string(cell->image->name));
	set(json, "compiler", json_string(cell->compiler));
	set(json, "lto", json_boolean(cell->lto));
	set(json, "variant", json_string(cell->variant));
	set(json, "kernel", json_string(cell->kernel));
	set(json, "status", json_string(status__name(verdict->status)));
	set(json, "build_status", json_string(status__name(verdict->build_status)));
	set(json, "reason", json_string(verdict->reason ?: ""));
	set(json, "expected", json_boolean(verdict->expected));
	set(json, "under_way", json_string(verdict->under_way));
	set(json, "seconds", json_real(verdict->seconds));
	set(json, "cached", json_boolean(verdict->cached));
	set(json, "build_seconds", json_real(build && !cell->build_cell ? build->seconds : 0));
	set(json, "shared", json_boolean(build && build->shared));
	set(json, "incremental", json_boolean(build && build->incremental));
	set(json, "no_reuse", build ? json_string(build->no_reuse) : NULL);
	set(json, "build_from", build ? json_string(build->origin) : NULL);
	set(json, "tests_from", test ? json_string(test->origin) : NULL);
	set(json, "host", last ? json_string(last->host) : NULL);
	set(json, "size", build && build->size ? json_integer(build->size) : NULL);
	if (cell->build_cell) {
		set(json, "kernel_id", json_string(cell->kernel_id));
		set(json, "guest", test ? json_string(test->guest) : NULL);
	}
	set(json, "causes", build ? causes__to_json(build->werror_causes) : json_array());
	if (build) {
		g_autoptr(json_t) causes = causes__to_json(build->causes);

		json_array_extend(json_object_get(json, "causes"), causes);
	}
	set(json, "features", build ? json_incref(build->features) : json_object());
	set(json, "features_off", build ? json_incref(build->features_off) : json_object());
	set(json, "unknown_options", json__from_strv(build ? build->unknown_options : NULL));
	set(json, "races", build ? json_incref(build->hazards) : NULL);
	set(json, "sanitizer_reports", test ? json_incref(test->hazards) : NULL);
	set(json, "tests", results_of(verdict, RESULT_TEST));
	set(json, "checks", results_of(verdict, RESULT_CHECK));
	add_places(json, row, verdict);
	return json;
}

static json_t *notes_to_json(const struct report *report)
{
	json_t *array = json_array();

	for_each(const struct section, section, report->notes) {
		for_each(const struct item, note, section->items)
			json_array_append_new(array, json_pack("{ss ss so}", "kind", section->name,
							       "text", note->text, "cells",
							       json__from_strings(note->cells)));
	}
	return array;
}

/* A cell at a time: as one tree, the tests of a fleet would take hundreds of megabytes. */
void report__json(const struct report *report, FILE *out)
{
	const struct verdict *verdict = report->verdict;
	const struct run *run = verdict->run;
	const struct source *source = &run->plan->source;
	json_t *images = json_array();
	g_autoptr(json_t) top = NULL;
	const char *separator = "";

	for_each(const struct image_verdict, row, verdict->images)
		json_array_append_new(images, image_to_json(row));
	top = json_pack("{si ss sb ss sf s{ss ss? ss ss? ss?} so so}", "format", REPORT_FORMAT,
			"id", run->id, "complete", run->complete, "status",
			status__name(verdict->status), "seconds", run->seconds, "source", "name",
			source->name, "location", source->location, "sha256", source->sha256,
			"head", source->head, "version", source->version, "images", images, "notes",
			notes_to_json(report));
	json_object_update_new(top, json_pack("{ss? ss? ss? sO? sO? ss?}", "dm", run->plan->dm,
					      "label", run->plan->label, "shard", run->plan->shard,
					      "gate", run->gate, "behaviour", run->behaviour,
					      "problem", run->plan->problem));
	fputc('{', out);
	json_dumpf(top, out, JSON_READABLE | JSON_EMBED);
	fputs(", \"cells\": [", out);
	for_each(const struct image_verdict, row, verdict->images) {
		for_each(const struct cell_verdict, cell, row->cells) {
			g_autoptr(json_t) json = cell_to_json(row, cell);

			fputs(separator, out);
			json_dumpf(json, out, JSON_READABLE);
			separator = ", ";
		}
	}
	fputs("]}\n", out);
}

static json_t *run_to_json(const struct summary *run)
{
	if (!run)
		return json_null();
	return json_pack("{ss s{ss ss ss?}}", "id", run->id, "source", "name", run->source,
			 "sha256", run->sha256, "head", *run->head ? run->head : NULL);
}

static json_t *change_to_json(const struct change *change)
{
	json_t *inputs = json_array();

	for (enum input input = 0; input < INPUTS; input++) {
		if (change->inputs & 1U << input)
			json_array_append_new(inputs, json_string(input__name(input)));
	}
	return json_pack(
		"{ss sb ss so ss? so so so so so}", "kind", change_kind__name(change->kind),
		"regression", change_kind__regresses(change->kind), "text", change->text, "cells",
		json__from_strings(change->cells), "only", change->only, "against",
		run_to_json(change->was), "sides", inputs, "since", run_to_json(change->since),
		"last_good", run_to_json(change->good), "skipped_in", run_to_json(change->skipped));
}

void changes__json(const struct report *report, FILE *out)
{
	const struct comparison *comparison = report->comparison;
	g_autofree char *headline = comparison__headline(comparison);
	json_t *against = json_array(), *changes = json_array(), *differences = json_array();
	g_autoptr(json_t) top =
		json_pack("{si so ss so so so}", "format", DIFF_FORMAT, "run",
			  run_to_json(comparison->run), "headline", headline, "against", against,
			  "differences", differences, "changes", changes);

	for_each(const struct summary, run, comparison->against)
		json_array_append_new(against, run_to_json(run));
	for_each(const struct input_difference, difference, comparison->inputs.differences)
		json_array_append_new(differences,
				      json_pack("{ss ss}", "side", input__name(difference->input),
						"text", difference->text));
	for_each(const struct change, change, comparison->changes) {
		if (report__has_history(report))
			json_array_append_new(changes, change_to_json(change));
	}
	json__print(top, out);
}
