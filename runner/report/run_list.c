#include "report/run_list.h"

#include <sys/stat.h>

#include "report/page.h"
#include "util/text.h"

#define ROW_FILE "row.json"
#define RUNS_LISTED 200 /* on the page */
/* Comparing is slow, so of the runs that have no row yet, each listing compares only this many. */
#define RUNS_COMPARED 20

enum status run_verdict(const struct summary *run, const struct comparison *comparison,
			char **label)
{
	bool compared = comparison && comparison->against->len && !run->gate;
	unsigned int regressions = 0;
	g_autofree char *verdict = NULL;
	bool failed, nothing_new;

	for (unsigned int i = 0; compared && i < comparison->changes->len; i++)
		regressions += change_kind__regresses(
			((struct change *)comparison->changes->pdata[i])->kind);
	verdict = regressions ? text__count(regressions, "regression") :
				g_strdup(status__label(run->status));
	failed = regressions || run->status == STATUS_FAIL;
	if (!run->complete) {
		*label = failed ? g_strconcat(verdict, ", unfinished", NULL) :
				  g_strdup("unfinished");
		return failed ? STATUS_FAIL : STATUS_ERROR;
	}
	nothing_new = compared && comparison->status == STATUS_PASS && run->status == STATUS_FAIL;
	*label = g_strconcat(verdict, nothing_new ? ", nothing new" : "", NULL);
	return failed ? STATUS_FAIL : run->status;
}

/* A row is current while the run's files keep their sizes. */
static json_int_t stored_bytes(const char *dir)
{
	json_int_t bytes = 0;

	for_each_string(name, STRV(PLAN_FILE, JOURNAL_FILE)) {
		g_autofree char *path = g_build_filename(dir, name, NULL);
		struct stat st;

		bytes += stat(path, &st) ? 0 : st.st_size;
	}
	return bytes;
}

static json_t *make_row(const struct plan *plan, const struct summary *run,
			const struct comparison *comparison)
{
	g_autofree char *verdict = NULL;
	enum status status = run_verdict(run, comparison, &verdict);
	g_autofree char *source = summary__source(run);
	g_autofree char *subject =
		plan->problem ? g_strconcat("It did not run: ", plan->problem, NULL) :
				g_strconcat(run->gate ? "check of " : "", source,
					    *run->project ? " " : "", run->project, NULL);
	unsigned int count[STATUS_COUNT] = { 0 };

	for (unsigned int i = 0; i < run->cell_list->len; i++)
		count[summary__cell_at(run, i)->effect]++;
	return json_pack("{sI ss ss ss ss ss so sf}", "stored_bytes", stored_bytes(run->dir), "id",
			 run->id, "status", status__name(status), "verdict", verdict, "label",
			 run->label, "subject", subject, "cells",
			 json_sprintf("%u/%u/%u/%u", count[STATUS_PASS], count[STATUS_SKIP],
				      count[STATUS_FAIL], count[STATUS_ERROR]),
			 "seconds", run->seconds);
}

void run_list__save_row(const struct report *report)
{
	g_autofree char *path = g_build_filename(report->run->dir, ROW_FILE, NULL);
	g_autoptr(json_t) row = make_row(report->run->plan, report->summary, report->comparison);

	json__save(row, path, NULL);
}

/* NULL if the run cannot be read. *@compared counts the runs that had to be compared. */
static json_t *open_row(const char *results, const char *name, unsigned int *compared)
{
	g_autofree char *dir = g_build_filename(results, name, NULL);
	g_autofree char *path = g_build_filename(dir, ROW_FILE, NULL);
	g_autoptr(json_t) row = json__load(path, NULL);
	bool live = journal__is_live(dir);
	g_autoptr(plan_t) plan = NULL;
	g_autoptr(summary_t) run = NULL;
	g_autoptr(history_t) history = NULL;
	g_autoptr(comparison_t) comparison = NULL;
	json_t *made;

	if (row && json_integer_value(json_object_get(row, "stored_bytes")) == stored_bytes(dir))
		return g_steal_pointer(&row);
	plan = run__read_plan(dir, NULL);
	run = plan ? summary__open(dir, true, NULL) : NULL;
	if (!run)
		return NULL;
	if (!live && !run->gate && (*compared)++ < RUNS_COMPARED) {
		history = history__before(run, true);
		comparison = comparison__new(plan, run, history);
	}
	made = make_row(plan, run, comparison);
	if (comparison || (run->gate && !live))
		json__save(made, path, NULL);
	return made;
}

/* A row's strings, which come from a file that anyone may have edited. */
struct row {
	char *verdict, *label, *subject, *cells;
	enum status status;
	double seconds;
};

static void row__free(void *data)
{
	struct row *row = data;

	g_free(row->verdict);
	g_free(row->label);
	g_free(row->subject);
	g_free(row->cells);
	g_free(row);
}

static char *read_text(const json_t *json, const char *key)
{
	return json__line(json, key) ?: g_strdup("");
}

static struct row *row__new(const char *results, const char *name, unsigned int *compared)
{
	g_autoptr(json_t) json = open_row(results, name, compared);
	struct row *row = g_new(struct row, 1);

	*row = (struct row){
		.verdict = json__line(json, "verdict") ?: g_strdup("cannot be read"),
		.label = read_text(json, "label"),
		.subject = read_text(json, "subject"),
		.cells = read_text(json, "cells"),
		.status = STATUS_ERROR,
		.seconds = json_number_value(json_object_get(json, "seconds")),
	};
	status__parse(json__string(json, "status") ?: "", &row->status);
	return row;
}

void run_list__text(const char *results, const char *label, FILE *out)
{
	g_auto(GStrv) names = runs__list(results);
	g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(row__free);
	int verdict_width = strlen("Verdict"), label_width = strlen("Label");
	unsigned int compared = 0, shown = 0;

	for_each_string(name, names) {
		g_autofree char *dir = g_build_filename(results, name, NULL);
		struct row *row = row__new(results, name, &compared);

		/* The index cannot say this, since it must stay true if the run is killed. */
		if (journal__is_live(dir))
			text__set(&row->verdict, g_strdup("under way"));
		g_ptr_array_add(rows, row);
		verdict_width = MAX(verdict_width, (int)strlen(row->verdict));
		label_width = MAX(label_width, (int)strlen(row->label));
	}
	for (unsigned int i = 0; i < rows->len; i++) {
		const struct row *row = rows->pdata[i];
		g_autofree char *name = text__one_line(names[i]);

		if (label && g_ascii_strcasecmp(label, row->label) != 0)
			continue;
		if (!shown++)
			fprintf(out, "%-19s  %-*s  %-*s  %18s  %7s  Source\n", "Run (UTC)",
				label_width, "Label", verdict_width, "Verdict",
				"Ok/Skip/FAIL/ERROR", "Seconds");
		fprintf(out, "%-19s  %-*s  ", name, label_width, *row->label ? row->label : "-");
		report__status(out, row->status, row->verdict, verdict_width);
		fprintf(out, "  %18s  %7.0f  %s\n", row->cells, row->seconds, row->subject);
	}
	if (!shown)
		say("there is no run%s in %s", label ? " with that label" : "", results);
}

static void print_html_row(const char *results, const char *name, unsigned int *compared, FILE *out)
{
	g_autofree char *page = g_build_filename(results, name, RUN_PAGE, NULL);
	g_autofree char *link = g_uri_escape_string(name, NULL, false);
	g_autofree char *shown = run__date(name);
	struct row *row = row__new(results, name, compared);

	if (g_file_test(page, G_FILE_TEST_EXISTS))
		markup(out, "<tr><th><a href=\"%s/" RUN_PAGE "\">%s</a></th>", link, shown);
	else
		markup(out, "<tr><th>%s</th>", shown);
	fputs(g_str_has_suffix(row->verdict, "nothing new") ? "<td class=\"was\">" : "<td>", out);
	page__badge(row->status, row->verdict, out);
	markup(out, "</td><td>%s</td><td>%s</td><td>%s</td><td>%.0f s</td></tr>\n", row->label,
	       row->subject, row->cells, row->seconds);
	row__free(row);
}

void run_list__html(const char *results, FILE *out)
{
	g_auto(GStrv) names = runs__list(results);
	unsigned int total = g_strv_length(names), compared = 0;

	page__begin("dm runs", out);
	fputs("<main><h1>dm runs</h1><div class=\"wide\"><table class=\"stacks\"><thead><tr><th>Run</th><th>Verdict</th>"
	      "<th>Label</th><th>Source</th><th>Cells: Ok/Skip/FAIL/ERROR</th><th>Time</th></tr></thead><tbody>\n",
	      out);
	for (unsigned int i = 0; i < MIN(total, RUNS_LISTED); i++)
		print_html_row(results, names[i], &compared, out);
	fputs("</tbody></table></div>\n", out);
	if (total > RUNS_LISTED)
		fprintf(out, "<p>and %u earlier ones</p>\n", total - RUNS_LISTED);
	fputs("</main>\n", out);
	page__end(out);
}
