#include "profiler/makefiles.h"

#include "profiler/perf.h"

/* Add the file @path of @dir to @all, if it is a Makefile. */
static void add_makefile(GString *all, const char *dir, const char *path)
{
	const char *slash = strrchr(path, '/');
	bool is_makefile = text__matches_any(
		STRV("Makefile*", "*.mk", "*.mak", "Build", "*.include"), slash ? slash + 1 : path);
	g_autofree char *bytes = is_makefile ? file__read_beneath(dir, path) : NULL;
	g_autofree char *text = bytes ? g_utf8_make_valid(bytes, -1) : NULL;

	if (!text)
		return;
	text__replace(&text, REGEX("(?<!\\S)#.*"), "");
	g_string_append_printf(all, "%s\n", text);
}

char *makefiles__read(const char *dir)
{
	g_autoptr(GTree) listing = listing__new(dir);
	GString *all = g_string_new(NULL);

	for_each_listed(node, listing)
		add_makefile(all, dir, g_tree_node_key(node));
	return g_string_free(all, false);
}

bool makefiles__mention(const char *makefiles, const char *option)
{
	g_autofree char *found = text__capture(makefiles, "\\b(%s)\\b", option);

	return found;
}

bool makefiles__know_lto(const char *dir)
{
	g_autofree char *perf_dir = g_build_filename(dir, PERF_DIR, NULL);
	g_auto(GStrv) names = file__list(perf_dir);
	g_autoptr(GString) all = g_string_new(NULL);

	for_each_string(name, names)
		add_makefile(all, perf_dir, name);
	return makefiles__mention(all->str, "LTO");
}
