/*
 * The commands with which two perfs are compared. dm keeps no list of them: it asks perf for its
 * commands, and reads their options and those options' values from the usage texts.
 */
#include "profiler/perf.h"

#include "profiler/recordings.h"

#define DEPTH_MAX 3 /* as in "perf kvm stat report" */
#define COMMANDS_MAX 200 /* and subcommands */
#define LINES_MAX 20000
#define EXIT_AFTER_LIST 130
#define BAD_VALUE "bad"

/* When it is not to be thorough, it tries one in so many. */
#define SAMPLE_RATE 12

struct subcommand_usage {
	char *name; /* "perf sched latency" */
	char *text; /* NULL if another has the same, or it has none */
};

struct listing {
	struct command_list *list;
	struct transcript *transcript;
	GPtrArray *usages;
	GPtrArray *recordings;
	bool thorough;
};

static void subcommand_usage__free(void *data)
{
	g_free(((struct subcommand_usage *)data)->name);
	g_free(((struct subcommand_usage *)data)->text);
	g_free(data);
}

/* The first group of each match. */
static GPtrArray *find_all(const GRegex *regex, const char *text)
{
	GPtrArray *found = strings__new(NULL);

	for_each_match(match, regex, text)
		g_ptr_array_add(found, g_match_info_fetch(match, 1));
	return found;
}

/* These are safe in a shell command. */
static GPtrArray *words_of(const char *text)
{
	return find_all(REGEX("([A-Za-z][A-Za-z0-9_-]{0,63})"), text);
}

static void add_line(const struct listing *listing, const char *line, const char *usage,
		     bool guessed)
{
	if (listing->list->lines->len < LINES_MAX)
		command_list__add(listing->list, (struct listed_command){ .line = (char *)line,
									  .usage = (char *)usage,
									  .guessed = guessed });
}

static void run_listed(const struct listing *listing)
{
	transcript__run(listing->transcript, listing->list->lines, 1, false);
}

/* What "@name @option" has printed, provided that it had the @status, or any if that is 0. */
static char *answer(const struct listing *listing, const char *name, const char *option,
		    enum stream stream, int status)
{
	g_autofree char *line = g_strjoin(" ", name, option, NULL);
	const struct outcome *outcome = transcript__find(listing->transcript, line);

	return text__printable(
		outcome && (!status || outcome->status == status) ? outcome->text[stream] : "", -1);
}

static void ask(const struct listing *listing, const char *name, const char *option)
{
	g_autofree char *line = g_strjoin(" ", name, option, NULL);

	add_line(listing, line, name, false);
}

static void add_subcommands(const struct listing *listing, const char *parent, const char *names)
{
	g_autoptr(GPtrArray) words = words_of(names);

	for_each(const char, word, words) {
		struct subcommand_usage usage = { .name = g_strjoin(" ", parent, word, NULL) };

		if (listing->usages->len >= COMMANDS_MAX ||
		    g_hash_table_contains(listing->list->usages, usage.name)) {
			g_free(usage.name);
			continue;
		}
		ask(listing, usage.name, "-h");
		ask(listing, usage.name, "--list-cmds");
		array__add_copy(listing->usages, usage);
	}
}

/* "perf sched record" has the usage of "perf record", and its options need no second try. */
static void read_usage(const struct listing *listing, struct subcommand_usage *usage, bool deeper)
{
	g_autofree char *text = answer(listing, usage->name, "-h", STREAM_ERRORS, 0);
	g_autofree char *listed =
		answer(listing, usage->name, "--list-cmds", STREAM_OUTPUT, EXIT_AFTER_LIST);
	g_autofree char *in_braces = text__capture(text, "Usage: .*\\{([\\w|-]+)\\}");

	for_each(const struct subcommand_usage, other, listing->usages) {
		if (!g_strcmp0(other->text, text))
			return;
	}
	usage->text = g_steal_pointer(&text);
	if (deeper && !g_str_has_suffix(usage->name, " help")) {
		add_subcommands(listing, usage->name, listed);
		add_subcommands(listing, usage->name, in_braces ?: "");
	}
}

static void find_usages(const struct listing *listing)
{
	g_autofree char *version = NULL;
	g_autofree char *commands = NULL;
	unsigned int read = 0;

	ask(listing, "perf", "--version");
	ask(listing, "perf", "--list-cmds");
	add_line(listing, "perf", "perf", false);
	run_listed(listing);
	version = answer(listing, "perf", "--version", STREAM_OUTPUT, 0);
	text__set(&listing->transcript->version, text__capture(version, "version (\\d+\\.\\S+)"));
	commands = answer(listing, "perf", "--list-cmds", STREAM_OUTPUT, 0);
	add_subcommands(listing, "perf", commands);
	for (unsigned int depth = 1; read < listing->usages->len; depth++) {
		run_listed(listing);
		for (unsigned int asked = listing->usages->len; read < asked; read++)
			read_usage(listing, listing->usages->pdata[read], depth < DEPTH_MAX);
	}
}

static bool offers(const struct subcommand_usage *usage, const char *words)
{
	return usage->text && strstr(usage->text, words);
}

static bool reads_recordings(const struct subcommand_usage *usage)
{
	return offers(usage, " --input ") || offers(usage, "[old_file] [new_file]");
}

/*
 * The line that does some work with @option and @recording, each of which may be NULL. A recording
 * that it makes is shown by a second command. Small buffers leave locked memory for the others.
 */
static char *make_line(const struct subcommand_usage *usage, const char *option,
		       const struct recording *recording)
{
	g_autoptr(GPtrArray) words = strings__new(NULL);
	bool records = offers(usage, "[<command>]") && offers(usage, " --mmap-pages ");
	bool piped = recording && recording->is_pipe && offers(usage, " --input ");
	bool rewrites = recording && offers(usage, " --output ") && offers(usage, " --build-ids ");

	if (piped)
		strings__add(words, "cat", recording->name, "|");
	strings__add(words, usage->name);
	strings__add(words, offers(usage, " --stdio ") ? "--stdio" : NULL);
	strings__add(words, records ? "-m4" : NULL);
	strings__add(words, offers(usage, " --no-bpf-event ") ? "--no-bpf-event" : NULL);
	strings__add(words, option);
	if (recording && offers(usage, " --input "))
		strings__add(words, "-i", piped ? "-" : recording->name);
	else if (recording)
		strings__add(words, recording->name, recording->name);
	if (offers(usage, "[<command>]"))
		strings__add(words, "true");
	if (rewrites)
		strings__add(words, "-o new.data && perf script -i new.data");
	else if (records && offers(usage, " --no-buildid "))
		strings__add(words, "&& perf evlist -v");
	return strings__join(words, " ");
}

static void add_form(const struct listing *listing, const struct subcommand_usage *usage,
		     const char *option, const struct recording *recording, bool guessed)
{
	g_autofree char *line = make_line(usage, option, recording);
	g_autofree char *used = g_strjoin(" ", usage->name, option, NULL);

	add_line(listing, line, used, guessed);
}

static void add_plain_forms(const struct listing *listing, const struct subcommand_usage *usage)
{
	add_line(listing, usage->name, usage->name, false);
	add_form(listing, usage, NULL, NULL, false);
	for_each(const struct recording, recording, listing->recordings) {
		if (reads_recordings(usage))
			add_form(listing, usage, NULL, recording, false);
	}
}

/* The options of one subcommand, as they are added. */
struct options {
	const struct listing *listing;
	const struct subcommand_usage *usage;
	GPtrArray *readable; /* the recordings with which its plain form has worked */
	bool cannot_work; /* here, as for want of privilege, so only its parsing can be tried */
};

/*
 * Every option on every recording would take minutes. So each has the first recording and one
 * other, which depends only on its own name. A guess has only the first.
 */
static void add_option(const struct options *options, const char *option, bool guessed)
{
	const GPtrArray *readable = options->readable;
	const struct recording *first = readable->len ? readable->pdata[0] : NULL;
	const struct listing *listing = options->listing;
	bool shows_whole_file = g_strv_contains(
		STRV("--dump-raw-trace", "--header", "--itrace", "--verbose"), option);
	unsigned int hash = g_str_hash(option);

	if ((!listing->thorough && hash % SAMPLE_RATE) ||
	    (options->cannot_work && !g_str_has_suffix(option, BAD_VALUE)))
		return;
	hash /= SAMPLE_RATE;
	add_form(listing, options->usage, option, first, guessed);
	for (unsigned int i = 1; !guessed && i < readable->len; i++) {
		const struct recording *recording = readable->pdata[i];

		if (i == 1 + hash % (readable->len - 1) || (shows_whole_file && listing->thorough))
			add_form(listing, options->usage, option, recording, false);
	}
}

static void add_value(const struct options *options, const char *name, const char *value,
		      bool guessed)
{
	g_autofree char *option = g_strconcat(name, name[1] == '-' ? "=" : "", value, NULL);

	add_option(options, option, guessed);
}

/* The values that its @help lists, as in "sort by key(s): pid comm" or "(graph|flat)". */
static void add_listed_values(const struct options *options, const char *name, const char *help)
{
	g_autoptr(GPtrArray) lists = find_all(
		REGEX("((?<=\\(s\\):)[\\w\\s,]+|(?<![\\w\\[-])[\\w-]+(?:[|,][\\w-]+)+)"), help);
	const char *prefix = strstr(help, "+field") ? "+" : "";

	for_each(const char, list, lists) {
		g_autoptr(GPtrArray) words = words_of(list);

		for_each(const char, word, words) {
			g_autofree char *value = g_strconcat(prefix, word, NULL);

			add_value(options, name, value, false);
		}
	}
}

/* @help starts with the option's names. */
static void add_forms_of(const struct options *options, const char *help)
{
	g_auto(GStrv) groups = text__groups(
		REGEX("\\A *(?:-\\w, )?(--?[A-Za-z0-9][A-Za-z0-9_-]*)(\\[| <| \\.\\.\\.)?(.*)"),
		help);
	const char *name = groups ? groups[1] : NULL;
	g_autofree char *negated = name ? g_strconcat("--no-", name + 2, NULL) : NULL;

	if (!name)
		return;
	if (*groups[2] != ' ')
		add_option(options, name, false);
	if (strstr(help, negated))
		add_option(options, negated, false);
	if (!*groups[2])
		return;
	add_value(options, name, BAD_VALUE, true);
	if (text__has(REGEX("\\A=?<?(?:comm|dso|symbol|regex)"), groups[3]))
		add_value(options, name, WORKLOAD_NAME, false);
	else if (g_str_has_prefix(groups[3], "n>"))
		add_value(options, name, "2", false);
	else
		add_value(options, name, "1", true);
	add_listed_values(options, name, help);
}

/* Those that its plain form can read. If it prints the same for all, it has no use for any. */
static GPtrArray *find_readable(const struct listing *listing, const struct subcommand_usage *usage)
{
	GPtrArray *readable = g_ptr_array_new();
	const struct outcome *first = NULL;
	bool all_alike = true;

	for_each(struct recording, recording, listing->recordings) {
		g_autofree char *line = make_line(usage, NULL, recording);
		const struct outcome *outcome = transcript__find(listing->transcript, line);

		if (!reads_recordings(usage) || !outcome || outcome->status)
			continue;
		g_ptr_array_add(readable, recording);
		first = first ?: outcome;
		all_alike &= outcome->text[STREAM_OUTPUT] == first->text[STREAM_OUTPUT];
	}
	g_ptr_array_set_size(readable, all_alike ? MIN(readable->len, 1) : readable->len);
	return readable;
}

/* One whose plain form does not end, as "perf test" does not, is not tried with its options. */
static void add_options(const struct listing *listing, const struct subcommand_usage *usage)
{
	g_autoptr(GPtrArray) readable = find_readable(listing, usage);
	g_autofree char *plain = make_line(usage, NULL, NULL);
	g_auto(GStrv) helps = g_regex_split(REGEX("\\n(?= {4}(?:-\\w| {4}--))"), usage->text, 0);
	const struct transcript *transcript = listing->transcript;
	const struct outcome *outcome = transcript__find(transcript, plain);
	const struct options options = {
		.listing = listing,
		.usage = usage,
		.readable = readable,
		.cannot_work = !readable->len && outcome && outcome->status &&
			       outcome->status != EXIT_USAGE_OF_PERF,
	};

	if (transcript__is_late(transcript->older ?: transcript, plain))
		return;
	for (char **help = helps; *help && help[1]; help++)
		add_forms_of(&options, help[1]);
}

void perf__list_commands(struct command_list *list, struct transcript *transcript, bool thorough)
{
	g_autoptr(GPtrArray) usages = g_ptr_array_new_with_free_func(subcommand_usage__free);
	g_autoptr(GPtrArray) recordings = recordings__list(transcript->shell->inputs);
	const struct listing listing = { list, transcript, usages, recordings, thorough };

	find_usages(&listing);
	for_each(const struct subcommand_usage, usage, usages)
		add_plain_forms(&listing, usage);
	run_listed(&listing);
	for_each(const struct subcommand_usage, usage, usages) {
		if (usage->text)
			add_options(&listing, usage);
	}
}
