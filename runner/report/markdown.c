#include "report/report.h"

#include "report/findings.h"
#include "report/grid.h"
#include "report/notes.h"

#define SUMMARY_BYTES_MAX 1000000 /* GitHub drops a job summary of over 1 MiB */
#define NAMES_SHOWN 24

/* Print @text so that nothing in it is markup. */
static void put(const char *text, FILE *out)
{
	g_autofree char *line = g_markup_escape_text(text, -1);
	g_autofree char *escaped = g_regex_replace(
		REGEX("[][\\\\`*|~$]|^[-+#=]|^\\d+\\K[.)](?= |$)|(?<![[:alnum:]])_|_(?![[:alnum:]])"),
		line, -1, 0, "\\\\\\0", 0, NULL);

	fputs(escaped, out);
}

/* A code span is closed by a run of backticks as long as the one that opened it. */
static void put_code(const char *text, FILE *out)
{
	g_autoptr(GString) fence = g_string_new("`");
	const char *space = strchr(text, '`') ? " " : "";

	while (strstr(text, fence->str))
		g_string_append_c(fence, '`');
	fprintf(out, "%s%s%s%s%s", fence->str, space, text, space, fence->str);
}

static void put_cells(const GPtrArray *names, FILE *out)
{
	for (unsigned int i = 0; i < MIN(names->len, NAMES_SHOWN); i++) {
		fputs(i ? ", " : "", out);
		put(names->pdata[i], out);
	}
	if (names->len > NAMES_SHOWN)
		fprintf(out, " and %u more", names->len - NAMES_SHOWN);
}

static void put_tally(const struct tally *tally, FILE *out)
{
	g_autofree char *counts = tally__describe(tally);

	fprintf(out, " %s |", tally__total(tally) ? counts : "");
}

static void print_images(const struct verdict *verdict, FILE *out)
{
	fputs("\n| # | Seconds | Image | Status | gcc | clang | Builds | Tests | Checks |\n"
	      "| ---: | ---: | --- | --- | --- | --- | --- | --- | --- |\n",
	      out);
	for_each(const struct image_verdict, row, verdict->images) {
		fprintf(out, "| %u | %.2f |", row->image->row, row->seconds);
		for_each_string(field, STRV(row->image->name, status__label(row->status),
					    image__fact(row->image, "gcc"),
					    image__fact(row->image, "clang"))) {
			fputc(' ', out);
			put(field, out);
			fputs(" |", out);
		}
		put_tally(&row->builds, out);
		put_tally(&row->tests, out);
		put_tally(&row->checks, out);
		fputc('\n', out);
	}
}

static void print_item(const struct item *item, FILE *out)
{
	fputs("- ", out);
	put(item->text, out);
	if (item->cells->len)
		fprintf(out, "\n  - %s ", item->lead);
	put_cells(item->cells, out);
	for_each(const char, remark, item->remarks) {
		fputs("\n  - ", out);
		put(remark, out);
	}
	for (unsigned int i = 0; item->commits && i < item->commits->len; i++) {
		fputs(i ? "\n    - " : "\n  - " COMMITS_HEADING ":\n    - ", out);
		put(item->commits->pdata[i], out);
	}
	if (item->command) {
		fprintf(out, "\n  - %s: ", item->purpose);
		put_code(item->command, out);
	}
	fputc('\n', out);
}

/* Print those of @sections that are at least as important as @least. */
static void print_sections(const struct report *report, const GPtrArray *sections,
			   enum weight least, FILE *out)
{
	for_each(const struct section, section, sections) {
		unsigned int shown = 0;

		for_each(const struct item, item, section->items) {
			if (section->weight > least || report__hides(report, section, item))
				continue;
			if (!shown++)
				fprintf(out, "\n## %s\n\n", section->heading);
			print_item(item, out);
		}
	}
}

static void print_grid(const struct verdict *verdict, FILE *out)
{
	g_autoptr(grid_t) grid = grid__new(verdict);

	fprintf(out, "\n## Cells\n\n(%s)\n\n| Image | Variant |", grid->legend);
	for_each_string(name, strings__strv(grid->columns))
		fprintf(out, " %s |", name);
	fputs("\n| --- | --- |", out);
	for (unsigned int column = 0; column < grid__width(grid); column++)
		fputs(" --- |", out);
	for_each(const struct grid_row, row, grid->rows) {
		fputs("\n| ", out);
		put(row->first->image->name, out);
		fputs(" | ", out);
		put(row->name, out);
		fputs(" |", out);
		for (unsigned int column = 0; column < grid__width(grid); column++) {
			const struct cell_verdict *cell = row->cells[column];
			g_autofree char *detail = cell ? grid__detail(cell) : NULL;

			fprintf(out, " %s %s |", cell ? grid__label(cell) : "", detail ?: "");
		}
	}
	fputc('\n', out);
}

static void print_changes(const struct report *report, enum weight least, FILE *out)
{
	g_autofree char *headline = comparison__headline(report->comparison);
	g_autoptr(GPtrArray) changes = view__changes(report->comparison, report->run->plan);
	g_autoptr(GPtrArray) inputs = view__inputs(report->comparison);

	put(headline, out);
	fputc('\n', out);
	print_sections(report, changes, least, out);
	print_sections(report, inputs, WEIGHT_DETAIL, out);
}

static void print_diff(const struct report *report, FILE *out)
{
	print_changes(report, WEIGHT_DETAIL, out);
}

/* An indented block has no end mark that its text could hold. */
static void print_reply(const char *reply, FILE *out)
{
	g_auto(GStrv) lines = g_strsplit_set(reply, "\n", -1);

	fputc('\n', out);
	for_each_string(line, lines)
		fprintf(out, "%s%s\n", *line ? "    " : "", line);
}

static void print_run(const struct report *report, FILE *out)
{
	const struct verdict *verdict = report->verdict;
	const struct run *run = report->run;
	g_autofree char *subject = report__subject(run);
	g_autofree char *reply = report__reply(report);
	g_autoptr(GPtrArray) failures = view__failures(report->findings, run);

	fputs("# ", out);
	put(subject, out);
	fprintf(out, "\n\n**%s**%s, in %.2f s. HEAD: ", status__label(verdict__overall(verdict)),
		run->complete ? "" : " (this run is incomplete)", run->seconds);
	put(run->plan->source.head ?: "unknown", out);
	fputc('\n', out);
	if (reply) {
		print_reply(reply, out);
	} else if (report__has_history(report) || run->plan->problem) {
		fputc('\n', out);
		print_changes(report, WEIGHT_REGRESSION, out);
	}
	if (run->plan->problem)
		return;
	print_images(verdict, out);
	print_sections(report, failures, WEIGHT_DETAIL, out);
	print_grid(verdict, out);
	print_sections(report, report->notes, WEIGHT_DETAIL, out);
}

/* The most important parts come first, so cut from the end. */
static void print_fitted(const struct report *report, report_writer *writer, FILE *out)
{
	g_autofree char *text = report__render(report, writer);
	const char *end =
		strlen(text) > SUMMARY_BYTES_MAX ? memrchr(text, '\n', SUMMARY_BYTES_MAX) : NULL;

	if (end)
		fprintf(out,
			"%.*s\n\nThe rest is left out, for length. The other formats have it all.\n",
			(int)(end - text), text);
	else
		fputs(text, out);
}

void report__markdown(const struct report *report, FILE *out)
{
	print_fitted(report, print_run, out);
}

void changes__markdown(const struct report *report, FILE *out)
{
	print_fitted(report, print_diff, out);
}
