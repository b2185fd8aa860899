#include "report/run_list.h"

#include "report/page.h"

#define RUNS_LISTED 200 /* on the page */
/* Comparing is slow, so each listing compares only this many of the runs that never were. */
#define RUNS_COMPARED 20

enum status run_verdict(const struct summary *run, char **label)
{
	g_autofree char *verdict = run->regressions ? text__count(run->regressions, "regression") :
						      g_strdup(status__label(run->status));
	bool failed = run->regressions || run->status == STATUS_FAIL;

	if (!run->complete && !failed)
		*label = g_strdup("unfinished");
	else if (!run->complete)
		*label = g_strconcat(verdict, ", unfinished", NULL);
	else
		*label = g_strconcat(verdict, failed && run->has_nothing_new ? ", nothing new" : "",
				     NULL);
	if (failed)
		return STATUS_FAIL;
	return run->complete ? run->status : STATUS_ERROR;
}

/* NULL if the run cannot be read. *@compared counts the runs that had to be compared. */
static struct summary *open_compared(const char *dir, unsigned int *compared)
{
	struct summary *run = summary__open_head(dir, NULL);
	g_autoptr(plan_t) plan = NULL;
	g_autoptr(history_t) history = NULL;
	g_autoptr(comparison_t) comparison = NULL;

	if (!run || run->is_compared || run->gate || journal__is_live(dir) ||
	    (*compared)++ >= RUNS_COMPARED)
		return run;
	summary__free(run);
	plan = run__read_plan(dir, NULL);
	run = plan ? summary__open(dir, NULL) : NULL;
	if (!run)
		return NULL;
	history = history__before(run);
	comparison = comparison__new(plan, run, history);
	comparison__note(comparison, run);
	summary__save(run);
	return run;
}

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

static char *name_subject(const struct summary *run)
{
	g_autofree char *source = summary__source(run);
	g_autofree char *subject =
		g_strconcat(run->gate ? "check of " : "", source, " ", run->project, NULL);

	return *run->problem ? g_strconcat("It did not run: ", run->problem, NULL) :
			       text__one_line(subject);
}

static struct row *row__new(const char *results, const char *name, unsigned int *compared)
{
	g_autofree char *dir = g_build_filename(results, name, NULL);
	g_autoptr(summary_t) run = open_compared(dir, compared);
	struct row *row = g_new(struct row, 1);

	*row = (struct row){
		.label = g_strdup(run ? run->label : ""),
		.subject = run ? name_subject(run) : g_strdup(""),
		.cells = g_strdup(run ? run->cell_counts : ""),
		.status = STATUS_ERROR,
		.seconds = run ? run->seconds : 0,
	};
	if (run)
		row->status = run_verdict(run, &row->verdict);
	else
		row->verdict = g_strdup("cannot be read");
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
