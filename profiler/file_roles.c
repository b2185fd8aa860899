/* What each of perf's files is to its tests. */
#include "profiler/perf.h"
#include "profiler/test_source.h"

#define SHELL_TESTS PERF_DIR "/tests/shell/"

/* The scripts in these folders are parts of tests, and so is one that another script names. */
static bool is_test_script(const char *dir, const char *path)
{
	g_autofree char *name = g_path_get_basename(path);
	g_autoptr(GTree) sources = NULL;

	if (!text__matches(SHELL_TESTS "*.sh", path) ||
	    text__matches_any(STRV("*/lib/*", "*/common/*", "*/base_*/*"), path))
		return false;
	sources = test_sources__read(dir);
	for_each_listed(node, sources) {
		const char *text = g_tree_node_value(node);
		g_autofree char *use =
			strstr(text, name) ? text__capture(text, "^[^#\\n]*(/\\Q%s\\E)\\b", name) :
					     NULL;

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

/* The words of the last name in @path, but for those that half of perf's files have. */
static GPtrArray *telling_words(const char *path)
{
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *stem = g_strndup(name, strcspn(name, "."));
	g_auto(GStrv) words = text__split(stem, "-_+");
	GPtrArray *telling = strings__new(NULL);

	for_each_string(word, words) {
		if (!g_strv_contains(STRV("builtin", "common", "core", "event", "events", "lib",
					  "perf", "test", "tests", "util", "utils"),
				     word))
			strings__add(telling, word);
	}
	return telling;
}

static unsigned int count_shared_words(const char *path, const char *other)
{
	g_autoptr(GPtrArray) words = telling_words(path);
	g_autoptr(GPtrArray) others = telling_words(other);
	unsigned int count = 0;

	for_each(const char, word, words)
		count += strings__has(others, word);
	return count;
}

/*
 * A test that skips runs none of the code, so only names can tell. A subcommand has the scripts
 * that call it, and any file has the tests whose names are most like its own.
 */
GPtrArray *perf__test_files_for(const char *dir, const char *path)
{
	g_autofree char *command = text__capture(path, "\\A" PERF_DIR "/builtin-([\\w-]+)\\.c\\z");
	g_autoptr(GTree) sources = test_sources__read(dir);
	GPtrArray *files = strings__new(NULL);
	unsigned int most = 1;

	if (g_str_has_prefix(path, PERF_DIR "/") &&
	    g_tree_lookup(sources, path + strlen(PERF_DIR "/"))) {
		strings__add(files, path);
		return files;
	}
	for_each_listed(node, sources) {
		unsigned int shared = count_shared_words(path, g_tree_node_key(node));

		most = MAX(most, shared);
	}
	for_each_listed(node, sources) {
		const char *file = g_tree_node_key(node);
		g_autofree char *found =
			command && g_str_has_suffix(file, ".sh") ?
				text__capture(g_tree_node_value(node),
					      "^[^#\\n]*\\b(perf|PERF\\}?\"?) +%s\\b", command) :
				NULL;

		if (count_shared_words(path, file) == most)
			g_ptr_array_insert(files, 0, g_strconcat(PERF_DIR "/", file, NULL));
		else if (found)
			strings__printf(files, PERF_DIR "/%s", file);
	}
	return files;
}

GPtrArray *perf__tests_in(const char *dir, const GPtrArray *files, const GPtrArray *tests)
{
	g_autoptr(GTree) sources = test_sources__read(dir);
	g_autoptr(GPtrArray) paths = strings__new(NULL);
	GPtrArray *found = g_ptr_array_new();

	for_each(const struct result, test, tests)
		strings__printf(paths, PERF_DIR "/%s", test_sources__find(sources, test) ?: "");
	for_each(const char, file, files) {
		for (unsigned int i = 0; i < tests->len; i++) {
			if (!strcmp(paths->pdata[i], file) &&
			    !g_ptr_array_find(found, tests->pdata[i], NULL))
				g_ptr_array_add(found, tests->pdata[i]);
		}
	}
	return found;
}
