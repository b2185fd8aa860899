/* The series of a "dm check": a row for each patch, and a panel for each that is at fault. */
#include "report/html.h"

static json_t *gate_list(const struct run_page *page, const char *key)
{
	return json_object_get(page->report->run->gate, key);
}

/* A stored run may hold anything. */
static char *printable(const json_t *object, const char *key)
{
	return text__printable(json__string(object, key) ?: "", -1);
}

static bool is_in_cell(const json_t *regression, const char *cell)
{
	g_auto(GStrv) cells = json__to_strv(json_object_get(regression, "cells"));

	return cells && g_strv_contains(const_strv(cells), cell);
}

static void print_patch_link(const struct run_page *page, const char *lead, const char *commit)
{
	for_each_json(patch, commit ? gate_list(page, "patches") : NULL) {
		g_autofree char *cite = json__line(patch, "cite");

		if (!g_strcmp0(commit, json__string(patch, "commit")))
			markup(page->out, "<small>%s <a href=\"#p%zu\">%s</a></small>", lead,
			       patch_at, cite ?: "");
	}
}

void run_page__blame(const struct run_page *page, const char *cell, const char *key,
		     const char *text)
{
	for_each_json(regression, gate_list(page, "regressions")) {
		if (is_in_cell(regression, cell) && !json__string(regression, "mended_by") &&
		    !g_strcmp0(json__string(regression, key ? "key" : "text"), key ?: text)) {
			print_patch_link(page,
					 "First bad commit:", json__string(regression, "commit"));
			return;
		}
	}
}

static void print_regression(const struct run_page *page, const json_t *regression)
{
	g_autofree char *text = json__line(regression, "text");
	g_autofree char *output = printable(regression, "output");
	g_autofree char *reproducer = printable(regression, "reproducer");

	markup(page->out, "<li class=\"bad\"><code>%s</code>", text ?: "");
	print_patch_link(page, "First bad commit:", json__string(regression, "commit"));
	print_patch_link(page, "Mended by", json__string(regression, "mended_by"));
	if (*output)
		markup(page->out, "<pre>%s</pre>", output);
	if (*reproducer) {
		fputs("<small>At the top of a tree that has that commit:</small>", page->out);
		page__command(reproducer, page->out);
	}
	fputs("</li>\n", page->out);
}

void run_page__other_regressions(const struct run_page *page, const struct cell_verdict *cell)
{
	for_each_json(regression, gate_list(page, "regressions")) {
		bool shown = false;

		for_each(const struct fault, fault, cell->faults)
			shown |= !g_strcmp0(fault->key, json__string(regression, "key"));
		if (is_in_cell(regression, cell->cell->name) &&
		    (!shown || json__string(regression, "mended_by")))
			print_regression(page, regression);
	}
}

static void print_verdict(const struct run_page *page, const json_t *patch)
{
	enum status status = STATUS_ERROR;

	status__parse(json__string(patch, "status"), &status);
	page__badge(status, status__label(status), page->out);
}

/* The reply names only the first of them. */
static void print_unrun_lines(const struct run_page *page)
{
	json_t *lines = json_object_get(gate_list(page, "coverage"), "not_run");

	if (!json_array_size(lines))
		return;
	fprintf(page->out, "<details><summary>Changed lines that nothing ran: %zu</summary><pre>",
		json_array_size(lines));
	for_each_json(line, lines) {
		g_autofree char *file = json__line(line, "file");

		markup(page->out, "%s:%d\n", file ?: "", (int)json__integer(line, "line"));
	}
	fputs("</pre></details>\n", page->out);
}

void run_page__series(const struct run_page *page)
{
	g_autofree char *reply = report__reply(page->report);
	json_t *patches = gate_list(page, "patches");

	if (!reply)
		return;
	fputs("<h2 id=\"series\">The series</h2><ul>\n", page->out);
	for_each_json(patch, patches) {
		g_autofree char *cite = json__line(patch, "cite");
		g_autofree char *text = json__line(patch, "text");

		fputs("<li>", page->out);
		print_verdict(page, patch);
		markup(page->out, " <a href=\"#p%zu\">%s</a><small>%s</small></li>\n", patch_at,
		       cite ?: "", text ?: "");
	}
	markup(page->out, "</ul><details%s><summary>The reply</summary><pre>%s</pre></details>\n",
	       patches ? "" : " open", reply);
	print_unrun_lines(page);
}

void run_page__patch_panels(const struct run_page *page)
{
	for_each_json(patch, gate_list(page, "patches")) {
		g_autofree char *cite = json__line(patch, "cite");
		g_autofree char *text = json__line(patch, "text");

		page__begin_panel(page->report->run, 'p', patch_at, "series", "All patches",
				  page->out);
		fputs("<h2>", page->out);
		print_verdict(page, patch);
		markup(page->out, " %s</h2><p>%s</p><ul>\n", cite ?: "", text ?: "");
		for_each_json(regression, gate_list(page, "regressions")) {
			if (json_equal(json_object_get(regression, "commit"),
				       json_object_get(patch, "commit")))
				print_regression(page, regression);
		}
		fputs("</ul></section>\n", page->out);
	}
}
