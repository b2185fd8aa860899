#include "report/publish.h"

#include "history/find.h"
#include "report/page.h"
#include "report/run_list.h"

#define KILLED_RUNS_SOUGHT 20

static bool save(const char *dir, const char *name, const char *page)
{
	g_autofree char *path = g_build_filename(dir, name, NULL);
	g_autoptr(GError) error = NULL;

	if (g_file_set_contents_full(path, page, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0666, &error))
		return true;
	say("%s", error->message);
	return false;
}

/* Only the link is added, since writing that page again would double the time for pages. */
static void link_from_earlier(const struct run *run)
{
	g_autofree char *id = run__neighbour(run, false);
	g_autofree char *dir = id ? g_build_filename(run->dir, "..", id, NULL) : NULL;
	g_autofree char *path = dir ? g_build_filename(dir, RUN_PAGE, NULL) : NULL;
	g_autofree char *link = page__run_link(run->id, true);
	g_autofree char *text = path ? file__text(path) : NULL;
	g_autoptr(GString) page = text ? g_string_new(text) : NULL;

	if (page && g_string_replace(page, NO_LATER_RUN, link, 1))
		save(dir, RUN_PAGE, page->str);
}

static bool save_derived_files(const struct report *report)
{
	g_autofree char *page = report__render(report, report__html);

	summary__save(report->summary);
	link_from_earlier(report->run);
	return save(report->run->dir, RUN_PAGE, page);
}

void publish__run(const struct report *report)
{
	if (save_derived_files(report))
		say("its page is %s/" RUN_PAGE, report->run->dir);
}

static void publish_if_killed(const char *results, const char *id)
{
	g_autofree char *dir = g_build_filename(results, id, NULL);
	g_autofree char *page = g_build_filename(dir, RUN_PAGE, NULL);
	g_autoptr(run_t) run = g_file_test(page, G_FILE_TEST_EXISTS) || journal__is_live(dir) ?
				       NULL :
				       run__read(dir, NULL);
	g_autoptr(report_t) report = run && !run->complete ? report__new(run, NULL) : NULL;

	if (report)
		save_derived_files(report);
}

void publish__index(const char *results)
{
	g_autoptr(file_lock) turn = file__lock(results);
	g_auto(GStrv) ids = runs__list(results);
	g_autofree char *page = NULL;
	size_t size;
	FILE *out;

	if (!turn)
		return;
	for (unsigned int i = 0; i < KILLED_RUNS_SOUGHT && ids[i]; i++)
		publish_if_killed(results, ids[i]);
	out = open_memstream(&page, &size);
	run_list__html(results, out);
	fclose(out);
	save(results, INDEX_PAGE, page);
}
