#include "profiler/tools.h"

#include "profiler/test_source.h"

#define PROBE_SECONDS 300

static const char known_tools[] =
	"addr2line awk basename bash bc cat cc chmod cmp cp cut date dd diff dirname env expr file "
	"find gcc getconf grep gzip head hexdump id ip jq ldd ln ls lscpu mkdir mkfifo mktemp mv nm "
	"nproc objcopy objdump od perl pgrep ping pkill ps python python3 readelf readlink realpath "
	"rm rmdir sed seq size sleep sort stat strip tac tail tar taskset tee timeout touch tr "
	"truncate uname uniq wc which xargs xz xzcat";

/* What a tool may refuse, apart from an option. Its complaint counts where the probe fails. */
static const struct {
	const char *probe, *complaint;
	struct tool_need need;
} faults[] = {
	{ "mktemp -u /tmp/XXXXX",
	  "^mktemp: .*Invalid argument$",
	  { "a mktemp that takes five Xs (BusyBox's wants six)", .lasting = true } },
};

#define NAME "(?:(?:/usr)?/s?bin/)?([\\w.+-]+)"
#define AFTER_SHELL "(?:sh|\\d+): "

/* How shells, and programs that run others, say that a program or an interpreter is missing. */
static const char not_found[] =
	"(?|" AFTER_SHELL NAME ": (?:(?:command )?not found|No such file or directory)$|"
	"([\\w.+-]+\\.sh): (?:(?:cannot execute: required file )?not found$|\\S+: bad interpreter)|"
	"(?:^env:|^xargs:|execute|run command|for the) ['‘]?" NAME
	"['’]?(?: workload)?: No such file or directory$)";

/* A usage text alone does not count: it also follows when perf has printed too little. */
static const char unknown_option[] = "^" NAME ": (?:invalid option|unrecognized(?: option|:))";

struct tools {
	/* Each maps a name to a struct tool_need. A script is absent if its interpreter is. */
	GHashTable *absent, *busybox;
	GStringChunk *texts;
	bool has_fault[G_N_ELEMENTS(faults)];
};

void tools__free(struct tools *tools)
{
	if (!tools)
		return;
	g_hash_table_unref(tools->absent);
	g_hash_table_unref(tools->busybox);
	g_string_chunk_free(tools->texts);
	g_free(tools);
}

static void add_need(struct tools *tools, GHashTable *needs, const char *name, const char *what)
{
	struct tool_need *need = g_new0(struct tool_need, 1);

	need->what = g_string_chunk_insert(tools->texts, what);
	g_hash_table_insert(needs, g_string_chunk_insert(tools->texts, name), need);
}

static void add_scripts(struct tools *tools, GTree *sources)
{
	for_each_listed(node, sources) {
		g_autofree char *name = g_path_get_basename(g_tree_node_key(node));
		g_autofree char *interpreter =
			text__capture(g_tree_node_value(node), "\\A#! *" NAME "(?:\\s|$)");
		const struct tool_need *need =
			g_hash_table_lookup(tools->absent, interpreter ?: "");

		if (need)
			add_need(tools, tools->absent, name, need->what);
	}
}

/* A script that prints "absent NAME", "busybox NAME" and "fault INDEX", wherever they are true. */
static char *make_probe(void)
{
	GString *script = g_string_new(NULL);

	g_string_printf(script,
			"box=$(command -v busybox); for tool in %s; do "
			"if ! command -v $tool >/dev/null; then echo absent $tool; "
			"elif [ \"$box\" ] && [ \"$(command -v $tool)\" -ef \"$box\" ]; then "
			"echo busybox $tool; fi; done",
			known_tools);
	for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
		g_string_append_printf(script, "; %s >/dev/null 2>&1 || echo fault %zu",
				       faults[i].probe, i);
	return g_string_free(script, false);
}

static void take_answer(struct tools *tools, const char *answer)
{
	const char *space = strchr(answer, ' '), *word = space ? space + 1 : "";
	guint64 index = g_ascii_strtoull(word, NULL, 10);
	g_autofree char *what = NULL;

	if (g_str_has_prefix(answer, "absent ")) {
		what = g_strdup_printf("%s (the image has none)", word);
		add_need(tools, tools->absent, word, what);
	} else if (g_str_has_prefix(answer, "busybox ")) {
		what = g_strdup_printf("a fuller %s (the image's is BusyBox's)", word);
		add_need(tools, tools->busybox, word, what);
	} else if (g_str_has_prefix(answer, "fault ") && index < G_N_ELEMENTS(faults)) {
		tools->has_fault[index] = true;
	}
}

struct tools *tools__measure(struct test_session *session)
{
	g_autofree char *probe = make_probe();
	const struct command command = {
		.argv = STRV("sh", "-c", probe),
		.env = strings__strv(session->env),
		.shown = "(dm tries the tools that tests call)",
	};
	g_autofree char *output = NULL;
	g_auto(GStrv) answers = NULL;
	struct tools *tools;

	if (sandbox__run(session->job->sandbox, &command, PROBE_SECONDS, &output)) {
		record__set_verdict(session->job->record, STATUS_ERROR,
				    "the image's tools could not be tried: %s", output);
		return NULL;
	}
	tools = g_new(struct tools, 1);
	*tools = (struct tools){
		.absent = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
		.busybox = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
		.texts = g_string_chunk_new(1024),
	};
	answers = text__lines(output);
	for_each_string(answer, answers)
		take_answer(tools, answer);
	if (g_hash_table_size(tools->absent))
		add_scripts(tools, test_session__test_sources(session));
	return tools;
}

/* The need of the tool that the first group of @regex names in @line, or NULL. */
static const struct tool_need *find_named(GHashTable *needs, const GRegex *regex, const char *line)
{
	g_auto(GStrv) groups = g_hash_table_size(needs) ? text__groups(regex, line) : NULL;

	return groups ? g_hash_table_lookup(needs, groups[1]) : NULL;
}

const struct tool_need *tools__find_need(const struct tools *tools, const char *line)
{
	static GRegex *complaints[G_N_ELEMENTS(faults)];
	const struct tool_need *absent;

	if (!tools)
		return NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
		if (tools->has_fault[i] &&
		    text__has(text__regex(&complaints[i], faults[i].complaint), line))
			return &faults[i].need;
	}
	absent = find_named(tools->absent, REGEX(not_found), line);
	return absent ?: find_named(tools->busybox, REGEX(unknown_option), line);
}
