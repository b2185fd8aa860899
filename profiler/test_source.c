#include "profiler/test_source.h"

#define TRACE_SECONDS 30
#define TRACE_MARK "dm-line "

static void add_sources(GTree *sources, const char *perf_dir, const char *folder)
{
	g_autofree char *dir = g_build_filename(perf_dir, folder, NULL);
	g_autoptr(GTree) listing = listing__new(dir);

	for_each_listed(node, listing) {
		g_autofree char *path = g_strconcat(folder, g_tree_node_key(node), NULL);
		g_autofree char *bytes =
			text__matches_any(STRV("*tests/*.c", "*tests/*.sh"), path) ?
				file__read_beneath(perf_dir, path) :
				NULL;

		if (bytes)
			g_tree_insert(sources, g_steal_pointer(&path), text__printable(bytes, -1));
	}
}

GTree *test_sources__read(const char *dir)
{
	g_autofree char *perf_dir = g_build_filename(dir, PERF_DIR, NULL);
	GTree *sources = string_tree__new(g_free);

	add_sources(sources, perf_dir, "tests");
	add_sources(sources, perf_dir, "arch");
	return sources;
}

/* A script gives its name in a comment at its top, and a C file as a string. */
static bool defines(const char *path, const char *text, const char *name)
{
	bool script = g_str_has_suffix(path, ".sh");
	g_autofree char *quoted =
		g_strconcat(script ? "\n# " : "\"", name, script ? "" : "\"", NULL);
	const char *at = strstr(text, quoted);
	const char *rest = at ? at + strlen(quoted) : NULL;

	return rest &&
	       (!script || rest[strspn(rest, " ")] == '\n' || g_str_has_prefix(rest, " (excl"));
}

GTree *test_session__test_sources(struct test_session *session)
{
	const struct job *job = session->job;

	if (!session->test_sources)
		session->test_sources =
			test_sources__read(job->cell->packaged ? "/nonexistent" : job->source);
	return session->test_sources;
}

const char *test_sources__find(GTree *sources, const struct result *test)
{
	for_each_string(name, STRV(test->name, *test->suite ? test->suite : NULL)) {
		for_each_listed(node, sources) {
			if (defines(g_tree_node_key(node), g_tree_node_value(node), name))
				return g_tree_node_key(node);
		}
	}
	return NULL;
}

/* Line @number of @lines if it makes a skip, after the "if" that it is under; or else NULL. */
static char *quote_skip(char **lines, guint64 number)
{
	bool in_else = false;
	const char *line = number && number <= g_strv_length(lines) ? lines[number - 1] : "";

	if (!text__has(REGEX("(?:\\b(?:exit|return) +|=)2\\b"), line))
		return NULL;
	for (guint64 i = number - 1;
	     text__has(REGEX("^\\s*(?:exit +|return +|\\w+=)2"), line) && i--;) {
		if (text__has(REGEX("^\\s*(?:el)?if\\b|(?:\\|\\||&&) *\\{$"), lines[i]))
			return g_strdup_printf("%s ... %s%s", g_strstrip(lines[i]),
					       in_else ? "else " : "", line + strspn(line, " \t"));
		in_else |= text__has(REGEX("^\\s*else\\b"), lines[i]);
		if (text__has(REGEX("^\\s*(?:fi|\\})\\s*$"), lines[i])) /* it is under none */
			break;
	}
	return g_strdup(line + strspn(line, " \t"));
}

/* The script is run again under bash's trace, to see which of its lines gave up. */
char *test_source__skipping_line(struct test_session *session, const char *path)
{
	g_autofree char *script = g_build_filename(TEST_DIR, path, NULL);
	/* As root, bash takes no PS4 from the environment. */
	const char *traced = "PS4='+" TRACE_MARK "${BASH_SOURCE}:${LINENO} '; set -x; . \"$0\"";
	const struct command command = {
		.argv = STRV("bash", "-c", traced, script),
		.env = strings__strv(session->env),
		.dir = TEST_DIR,
		.shown = "(dm traces the test, to see why it skips)",
	};
	g_autofree char *output = NULL;
	g_auto(GStrv) trace = NULL;

	if (!g_str_has_suffix(path, ".sh") ||
	    sandbox__run(session->job->sandbox, &command, TRACE_SECONDS, &output) != 2)
		return NULL;
	trace = g_strsplit_set(output, "\n", -1);
	for (unsigned int i = g_strv_length(trace); i--;) {
		g_autofree char *place =
			text__capture(trace[i], TRACE_MARK TEST_DIR "/(\\S+:\\d+) ");
		char *colon = place ? strrchr(place, ':') : NULL;
		g_autofree char *name = colon ? g_strndup(place, colon - place) : NULL;
		g_autofree char *file = name ? g_canonicalize_filename(name, "/") : NULL;
		const char *text =
			file ? g_tree_lookup(test_session__test_sources(session), file + 1) : NULL;
		g_auto(GStrv) lines = text ? g_strsplit_set(text, "\n", -1) : NULL;
		g_autofree char *quote =
			lines ? quote_skip(lines, g_ascii_strtoull(colon + 1, NULL, 10)) : NULL;

		if (quote)
			return g_strdup_printf("%s%s skips it: %s", file + 1, colon, quote);
	}
	return NULL;
}
