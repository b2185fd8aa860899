#include "report/report.h"

#include "report/findings.h"
#include "report/notes.h"

struct report *report__new(const struct run *run, struct summary *old)
{
	struct report *report = g_new0(struct report, 1);

	report->run = run;
	report->verdict = verdict__new(run);
	report->findings = findings__gather(report->verdict);
	report->notes = notes__gather(report->verdict);
	report->summary = summary__new(run);
	report->history = history__of(run, report->summary, old);
	report->comparison = comparison__new(run->plan, report->summary, report->history);
	comparison__note(report->comparison, report->summary);
	return report;
}

void report__free(struct report *report)
{
	if (!report)
		return;
	comparison__free(report->comparison);
	history__free(report->history);
	summary__free(report->summary);
	g_ptr_array_unref(report->notes);
	g_ptr_array_unref(report->findings);
	verdict__free(report->verdict);
	g_free(report);
}

bool report__has_history(const struct report *report)
{
	return report->comparison->against->len;
}

char *report__subject(const struct run *run)
{
	g_autofree char *source = source__title(&run->plan->source);

	return g_strconcat("tools build test for ", source, run->plan->project ? " " : NULL,
			   run->plan->project, NULL);
}

char *report__verdict(const struct report *report)
{
	static const char *const verbs[STATUS_COUNT] = {
		[STATUS_SKIP] = "skipped",
		[STATUS_PASS] = "passed",
		[STATUS_ERROR] = "had an error",
		[STATUS_FAIL] = "failed",
	};
	const struct verdict *verdict = report->verdict;
	g_autofree char *cells = text__count(verdict->cells->len, "cell");
	g_autofree char *counts = comparison__counts(report->comparison);
	bool history = report__has_history(report);
	unsigned int count = 0;

	if (report->run->plan->problem)
		return g_strconcat("ERROR: it did not run: ", report->run->plan->problem, NULL);
	if (json__string(report->run->gate, "verdict"))
		return json__line(report->run->gate, "verdict");
	if (report->run->plan->base)
		return g_strdup("ERROR: the check did not finish");
	if (verdict->under_way && verdict->status != STATUS_FAIL)
		return g_strdup_printf("running: %u of %s done",
				       verdict->cells->len - verdict->under_way, cells);
	for_each(const struct cell_verdict, cell, verdict->cells)
		count += cell->effect == verdict->status;
	if (!history)
		text__set(&counts, comparison__count(report->comparison, CHANGE_FLAKY));
	return g_strdup_printf("%s: %u of %s %s%s%s%s", status__label(verdict->status), count,
			       cells, verbs[verdict->status],
			       report->run->complete ? "" : "; incomplete", counts ? "; " : "",
			       counts ?: "");
}

/* A note's text starts with the feature's name, and a change's has that after its first word. */
static bool was_lost(const struct report *report, const struct item *note)
{
	g_autofree char *name =
		g_strdup_printf("feature %.*s", (int)strcspn(note->text, ":"), note->text);

	for_each(const struct change, change, report->comparison->changes) {
		if (change->kind == CHANGE_FEATURE && !strcmp(change->symptom.result->name, name))
			return true;
	}
	return false;
}

bool report__hides(const struct report *report, const struct section *section,
		   const struct item *note)
{
	return section == report->notes->pdata[NOTE_FEATURE_OFF] && !report->all_features &&
	       !was_lost(report, note);
}

char *report__reply(const struct report *report)
{
	const char *reply = json__string(report->run->gate, "reply");

	return reply ? text__printable(reply, -1) : NULL;
}

char *report__render(const struct report *report, report_writer *writer)
{
	char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	writer(report, stream);
	fclose(stream);
	return text;
}
