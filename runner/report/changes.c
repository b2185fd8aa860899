/* What "dm diff" prints, as text and as JSON. */
#include "report/report.h"

#include "report/findings.h"
#include "util/text.h"

#define DIFF_FORMAT 1

/* Changes of one range share its list, which is printed once. *@last is the list that was. */
static void print_suspects(const struct report *report, const struct change *change, char **last,
			   FILE *out)
{
	g_autoptr(GPtrArray) commits = change__commits(change, report->summary);
	g_autofree char *list = strings__join(commits, "\n        ");
	g_autofree char *command =
		change__check_command(change, report->summary, report->run->plan);

	if (commits->len && g_strcmp0(list, *last) != 0) {
		fprintf(out, "      the commits since the last good run:\n        %s\n", list);
		text__set(last, g_steal_pointer(&list));
	}
	if (command)
		fprintf(out, "      to find the commit, in the source's git tree:\n        %s\n",
			command);
}

void changes__text(const struct report *report, FILE *out)
{
	const struct comparison *comparison = report->comparison;
	g_autofree char *headline = comparison__headline(comparison);
	const struct change *previous = NULL;
	g_autofree char *listed = NULL;

	fprintf(out, "%s\n", headline);
	if (!report__has_history(report))
		return;
	for_each(const struct change, change, comparison->changes) {
		g_autoptr(GPtrArray) remarks = change__remarks(change);

		if (!previous || previous->kind != change->kind)
			fprintf(out, "\n%s:\n", change_kind__heading(change->kind));
		fprintf(out, "    %s\n", change->text);
		report__cells("in", change->cells, out);
		for_each_string(remark, strings__strv(remarks))
			fprintf(out, "      %s\n", remark);
		print_suspects(report, change, &listed, out);
		previous = change;
	}
	fputs(comparison->inputs.differences->len ?
		      "\nWhat differed:\n" :
		      "\nThe source, images, kernel and recipe were the same.\n",
	      out);
	for_each(const struct input_difference, difference, comparison->inputs.differences)
		fprintf(out, "    %s\n", difference->text);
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
		json__from_strv((char **)change->cells->pdata), "only", change->only, "against",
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
