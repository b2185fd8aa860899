/* Classic dm's summary, then the grid and the notes. */
#include "report/report.h"

#include "report/findings.h"
#include "report/grid.h"
#include "report/notes.h"

#define CAUSES_SHOWN 5 /* for each image; a broken header can give hundreds */
#define NAMES_SHOWN 24
#define LINE_WIDTH 100

void report__status(FILE *out, enum status status, const char *label, int width)
{
	static const int colours[STATUS_COUNT] = {
		[STATUS_SKIP] = 33,
		[STATUS_PASS] = 32,
		[STATUS_ERROR] = 35,
		[STATUS_FAIL] = 31,
	};

	if (terminal__has_colour(out))
		fprintf(out, "\033[1;%dm%-*s\033[m", colours[status], width, label);
	else
		fprintf(out, "%-*s", width, label);
}

/* As in classic dm, a row that did not build shows the compilers that failed, by their "-v". */
static void print_compilers(const struct image_verdict *row, FILE *out)
{
	bool broken = row->builds.count[STATUS_FAIL];
	g_autoptr(GPtrArray) shown = strings__new(NULL);

	for_each(const struct cell_verdict, cell, row->cells) {
		const char *compiler = cell->cell->compiler;

		if (!image__has(row->image, compiler) || cell->build_status == STATUS_SKIP ||
		    (broken && (cell->build_status != STATUS_FAIL || cell->expected)) ||
		    strings__has(shown, compiler))
			continue;
		fprintf(out, "%s %s", !shown->len ? "" : " ,",
			image__tool_fact(row->image, compiler, broken ? "identity" : "banner"));
		strings__add(shown, compiler);
	}
	if (!broken && image__has(row->image, "flex"))
		fprintf(out, " flex %s", image__fact(row->image, "flex"));
}

static void print_tally(const char *name, const struct tally *tally, FILE *out)
{
	g_autofree char *counts = tally__describe(tally);

	if (tally__total(tally))
		fprintf(out, " | %s: %s", name, counts);
}

static void print_row(const struct image_verdict *row, FILE *out)
{
	fprintf(out, "%4u %8.2f %-30s: ", row->image->row, row->seconds, row->image->name);
	if (row->under_way && row->status != STATUS_FAIL)
		report__status(out, STATUS_SKIP, "running", 4);
	else
		report__status(out, row->status, status__label(row->status), 4);
	print_compilers(row, out);
	print_tally("builds", &row->builds, out);
	print_tally("tests", &row->tests, out);
	print_tally("checks", &row->checks, out);
	if (row->cached)
		fprintf(out, " | cached: %u of %u", row->cached, row->cells->len);
	fputc('\n', out);
}

static void print_cells(const char *lead, const GPtrArray *names, FILE *out)
{
	int column = fprintf(out, "      %s", lead);
	unsigned int shown = 0;

	for_each_string(name, strings__strv(names)) {
		if (shown++ == NAMES_SHOWN) {
			fprintf(out, " and %u more", names->len - NAMES_SHOWN);
			break;
		}
		if (shown > 1 && column + strlen(name) >= LINE_WIDTH)
			column = fprintf(out, "\n       ") - 1;
		column += fprintf(out, " %s", name);
	}
	fputc('\n', out);
}

/* Causes that hit the same cells share their list, and the command. */
static bool go_together(const struct finding *a, const struct finding *b)
{
	return a->fault->kind == RESULT_CAUSE && b->fault->kind == RESULT_CAUSE &&
	       g_strv_equal(strings__strv(a->cells), strings__strv(b->cells));
}

static void print_reach(const struct finding *finding, const struct run *run, FILE *out)
{
	g_autofree char *lead = finding__lead(finding);
	g_autofree char *rerun = fault__rerun(finding->fault, finding->first, run);

	print_cells(lead, finding->cells, out);
	if (finding->fault->status == STATUS_FAIL)
		fprintf(out, "      rerun: %s\n", rerun);
}

/* @shown has the image of each cause that is spelt out above, and so can be referred to. */
static void print_findings(const GPtrArray *findings, const struct image *image,
			   const struct run *run, GHashTable *shown, FILE *out)
{
	const struct finding *previous = NULL, *hidden = NULL;
	const struct image *referred = NULL;
	unsigned int causes = 0;

	for_each(const struct finding, finding, findings) {
		bool is_cause = finding->fault->kind == RESULT_CAUSE;
		const struct image *above = g_hash_table_lookup(shown, finding->fault->key);

		if (finding->image != image)
			continue;
		if (is_cause && ++causes > CAUSES_SHOWN) {
			hidden = hidden ?: finding;
			continue;
		}
		if (previous && !go_together(previous, finding)) {
			print_reach(previous, run, out);
			referred = NULL;
		}
		if (!above)
			fprintf(out, "    %s\n", finding->fault->text);
		else if (above != referred)
			fprintf(out, "    the same cause as under %s\n", above->name);
		if (is_cause && !above)
			g_hash_table_insert(shown, finding->fault->key, (void *)image);
		previous = finding;
		referred = above;
	}
	if (previous)
		print_reach(previous, run, out);
	if (hidden) {
		g_autofree char *log =
			plan__dm_command(run->plan, STRV("log", hidden->first->name));

		fprintf(out, "    and %u more; see: %s\n", causes - CAUSES_SHOWN, log);
	}
}

static void print_summary(const struct report *report, FILE *out)
{
	const struct verdict *verdict = report->verdict;
	const struct run *run = report->run;
	g_autoptr(GHashTable) shown = g_hash_table_new(g_str_hash, g_str_equal);

	for_each(const struct image_verdict, row, verdict->images) {
		print_row(row, out);
		print_findings(report->findings, row->image, run, shown, out);
	}
	fprintf(out, "BUILD_TARBALL_HEAD=%s\n%2u %.2f\n", run->plan->source.head ?: "",
		verdict->images->len, run->seconds);
	if (run->plan->shard)
		fprintf(out, "\nThis is shard %s of a run.\n", run->plan->shard);
	if (!run->complete)
		fprintf(out, "\nThis run is incomplete%s.\n", run->live ? ": it is under way" : "");
}

/* Returns how much padding is due before the next column. */
static int print_grid_cell(const struct cell_verdict *cell, int width, FILE *out)
{
	g_autofree char *detail = cell ? grid__detail(cell) : NULL;

	if (!cell)
		return width - fprintf(out, "-");
	report__status(out, grid__status(cell), grid__label(cell), 0);
	return width - (int)strlen(grid__label(cell)) - (*detail ? fprintf(out, " %s", detail) : 0);
}

static void print_grid(const struct verdict *verdict, FILE *out)
{
	g_autoptr(grid_t) grid = grid__new(verdict);
	int image_width = 0, variant_width = 0, width = 15, padding;

	for_each(const struct grid_row, row, grid->rows) {
		image_width = MAX(image_width, (int)strlen(row->first->image->name));
		variant_width = MAX(variant_width, (int)strlen(row->name));
	}
	for_each(const struct cell_verdict, cell, verdict->cells) {
		g_autofree char *detail = grid__detail(cell);

		width = MAX(width, (int)(strlen(grid__label(cell)) + 1 + strlen(detail)));
	}
	fprintf(out, "\nCells (%s):\n", grid->legend);
	padding = image_width + variant_width + 3;
	for_each_string(name, strings__strv(grid->columns)) {
		fprintf(out, "%*s  %s", MAX(padding, 0), "", name);
		padding = width - (int)strlen(name);
	}
	for_each(const struct grid_row, row, grid->rows) {
		fprintf(out, "\n  %-*s %-*s", image_width, row->first->image->name, variant_width,
			row->name);
		padding = 0;
		for (unsigned int column = 0; column < grid__width(grid); column++) {
			fprintf(out, "%*s  ", MAX(padding, 0), "");
			padding = print_grid_cell(row->cells[column], width, out);
		}
	}
	fputc('\n', out);
}

static void print_item(const struct item *item, bool with_cells, FILE *out)
{
	fprintf(out, "    %s\n", item->text);
	if (with_cells && item->cells->len)
		print_cells(item->lead, item->cells, out);
	for_each(const char, remark, item->remarks)
		fprintf(out, "      %s\n", remark);
	for (unsigned int i = 0; item->commits && i < item->commits->len; i++)
		fprintf(out, "%s        %s\n", i ? "" : "      " COMMITS_HEADING ":\n",
			(char *)item->commits->pdata[i]);
	if (item->command)
		fprintf(out, "      %s:\n        %s\n", item->purpose, item->command);
}

/* There can be dozens of tests that ran nowhere, so those of the same cells share their list. */
static bool shares_cells(const struct report *report, const struct section *section,
			 unsigned int at)
{
	struct item **items = (struct item **)section->items->pdata;

	return section == report->notes->pdata[NOTE_RAN_NOWHERE] && at + 1 < section->items->len &&
	       g_strv_equal(strings__strv(items[at]->cells), strings__strv(items[at + 1]->cells));
}

/* Returns whether any item was left out. */
static bool print_sections(const struct report *report, const GPtrArray *sections, FILE *out)
{
	bool hidden = false;

	for_each(const struct section, section, sections) {
		unsigned int shown = 0;

		for (unsigned int i = 0; i < section->items->len; i++) {
			if (report__hides(report, section, section->items->pdata[i])) {
				hidden = true;
				continue;
			}
			if (!shown++)
				fprintf(out, "\n%s:\n", section->heading);
			print_item(section->items->pdata[i], !shares_cells(report, section, i),
				   out);
		}
	}
	return hidden;
}

void changes__text(const struct report *report, FILE *out)
{
	g_autofree char *headline = comparison__headline(report->comparison);
	g_autoptr(GPtrArray) sections = view__changes(report->comparison, report->run->plan);

	fprintf(out, "%s\n", headline);
	g_ptr_array_extend_and_steal(sections, view__inputs(report->comparison));
	print_sections(report, sections, out);
	if (report__has_history(report) && !report->comparison->inputs.differences->len)
		fputs("\nThe source, images, kernel and dm were the same.\n", out);
}

void report__text_body(const struct report *report, FILE *out)
{
	g_autofree char *headline = comparison__headline(report->comparison);
	g_autofree char *reply = report__reply(report);
	g_autofree char *diff = plan__dm_command(report->run->plan, STRV("diff"));
	g_autofree char *features =
		plan__dm_command(report->run->plan, STRV("report", "--features"));
	bool any = report->comparison->changes->len;

	if (report->run->plan->problem) {
		fprintf(out, "ERROR: %s\n", headline);
		return;
	}
	print_summary(report, out);
	print_grid(report->verdict, out);
	if (print_sections(report, report->notes, out))
		fprintf(out, "\nSome features are off. To list them: %s\n", features);
	if (reply)
		fprintf(out, "\n%s", reply);
	else if (report__has_history(report))
		fprintf(out, "\n%s%s%s\n", headline, any ? " See: " : "", any ? diff : "");
}

void report__text(const struct report *report, FILE *out)
{
	g_autofree char *subject = report__subject(report->run);

	fprintf(out, "Subject: %s\n\n", subject);
	report__text_body(report, out);
}
