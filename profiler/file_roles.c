/* What each of perf's files is to its tests. */
#include "profiler/perf.h"
#include "profiler/test_source.h"
#include "util/file.h"
#include "util/listing.h"
#include "util/text.h"

#define SHELL_TESTS PERF_DIR "/tests/shell/"

/* The scripts in these folders are parts of tests, and so is one that another script names. */
static bool is_test_script(const char *dir, const char *path)
{
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *pattern = g_strdup_printf("^[^#\\n]*(/\\Q%s\\E)\\b", name);
	g_autoptr(GTree) sources = NULL;

	if (!text__matches(SHELL_TESTS "*.sh", path) ||
	    text__matches_any(STRV("*/lib/*", "*/common/*", "*/base_*/*"), path))
		return false;
	sources = test_sources__read(dir);
	for_each_listed(node, sources) {
		const char *text = g_tree_node_value(node);
		g_autofree char *use = strstr(text, name) ? text__capture(pattern, text) : NULL;

		if (use && strcmp(g_tree_node_key(node), path + strlen(PERF_DIR "/")) != 0)
			return false;
	}
	return true;
}

/* The folder also has plain texts, which no page includes. */
static bool is_in_manual(const char *dir, const char *path)
{
	g_autofree char *folder = g_build_filename(dir, MANUAL_DIR, NULL);
	g_autofree char *include = g_strconcat("include::", path + strlen(MANUAL_DIR "/"), NULL);
	g_auto(GStrv) names = NULL;

	if (!g_str_has_suffix(path, ".txt") ||
	    text__matches_any(STRV("*/perf.txt", "*/perf-*"), path))
		return true;
	names = file__list(folder);
	for_each_string(name, names) {
		g_autofree char *page = g_build_filename(MANUAL_DIR, name, NULL);
		g_autofree char *text = file__read_beneath(dir, page);

		if (text && strstr(text, include))
			return true;
	}
	return false;
}

enum file_role perf__file_role(const char *dir, const char *path)
{
	if (text__matches_any(STRV("*/.gitignore", "*/README", "*/CREDITS", "*.md", "*.rst",
				   PERF_DIR "/design.txt"),
			      path))
		return FILE_UNUSED;
	if (text__matches_any(STRV("*/Makefile", "*/Makefile.*", "*/Build", "*/Build.include",
				   "*.mk", "*.mak", "*/MANIFEST"),
			      path))
		return FILE_MAKEFILE;
	if (text__matches(MANUAL_DIR "/*", path))
		return is_in_manual(dir, path) ? FILE_MANUAL : FILE_UNUSED;
	if (is_test_script(dir, path))
		return FILE_TEST_SCRIPT;
	/* Tests compile these themselves. */
	if (text__matches(SHELL_TESTS "*", path))
		return FILE_OTHER;
	if (text__matches(PERF_DIR "/*tests/*.c", path))
		return FILE_TEST_CODE;
	return c_source__is_named(path) ||
			       text__matches_any(STRV("*.[ly]", "*.rs", "*.tbl",
						      "*/pmu-events/*.json", "*/pmu-events/*.csv"),
						 path) ?
		       FILE_CODE :
		       FILE_OTHER;
}

GPtrArray *perf__suites_of(const char *dir, const char *path, const json_t *suites)
{
	g_autofree char *command = text__capture("\\A" PERF_DIR "/builtin-([\\w-]+)\\.c\\z", path);
	g_autofree char *call =
		g_strdup_printf("^[^#\\n]*\\b(perf|PERF\\}?\"?) +%s\\b", command ?: "");
	g_autoptr(GTree) sources = test_sources__read(dir);
	GPtrArray *names = strings__new(NULL);
	json_t *suite;
	size_t i;

	json_array_foreach(suites, i, suite) {
		const struct result test = { .suite = (char *)json__string(suite, "name"),
					     .name = (char *)json__string(suite, "test") };
		const char *file = test_sources__find(sources, &test) ?: "";
		g_autofree char *whole = g_strconcat(PERF_DIR "/", file, NULL);
		g_autofree char *found = command && g_str_has_suffix(file, ".sh") ?
						 text__capture(call, g_tree_lookup(sources, file)) :
						 NULL;

		if (found || !strcmp(whole, path))
			strings__add(names, test.suite);
	}
	return names;
}
