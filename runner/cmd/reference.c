#include "cmd/reference.h"

#define HELP_COLUMN 25

__asm__(".pushsection .rodata\n"
	".globl reference_text\n"
	"reference_text: .incbin \"docs/commands.md\"\n"
	".byte 0\n"
	".popsection");
extern const char reference_text[];

/* An item of a list in the reference, such as "- `-j`, `--jobs N`: CPU slots." */
struct command_option {
	char *name;
	char letter; /* or 0 */
	char *value; /* "" for a flag; it starts with "[=" if the value may be left out */
	char *help;
	/* What the command line has. */
	GStrv values;
	gboolean is_set;
};

static void command_option__free(void *data)
{
	struct command_option *option = data;

	g_free(option->name);
	g_free(option->value);
	g_free(option->help);
	g_strfreev(option->values);
	g_free(option);
}

/* The paragraphs, lists and examples of a section. A command's start with its usage. */
static GStrv read_section(const char *lead, const char *name)
{
	g_autofree char *text =
		text__capture(reference_text, "(?s)^### %s%s\n\n(.*?)\n\n#", lead, name);

	return g_strsplit(text, "\n\n", -1);
}

/* @text on one line, without the marks of links and code. */
static char *plain_text(const char *text)
{
	char *plain =
		g_regex_replace(REGEX("`|\\[([^]]*)\\]\\([^)]*\\)"), text, -1, 0, "\\1", 0, NULL);

	text__replace(&plain, REGEX("\\n *"), " ");
	return plain;
}

static bool has_option(const GPtrArray *options, const char *name)
{
	for_each(const struct command_option, option, options) {
		if (!strcmp(option->name, name))
			return true;
	}
	return false;
}

static void add_options(GPtrArray *options, const char *lead, const char *name, const char *refusal)
{
	g_auto(GStrv) blocks = read_section(lead, name);
	g_autofree char *section = g_strjoinv("\n\n", blocks);

	for_each_match(match, REGEX("(?m)^- (?:`-(\\w)`, )?`--([a-z-]+)([^`]*)`: (.*(?:\\n  .*)*)"),
		       section) {
		g_auto(GStrv) parts = g_match_info_fetch_all(match);
		struct command_option *option = g_new0(struct command_option, 1);

		option->letter = *parts[1];
		option->name = g_strdup(parts[2]);
		option->value = g_strdup(parts[3]);
		option->help = plain_text(parts[4]);
		if (has_option(options, option->name) || strstr(option->help, refusal))
			command_option__free(option);
		else
			g_ptr_array_add(options, option);
	}
}

static GPtrArray *options_of(const char *command)
{
	GPtrArray *options = g_ptr_array_new_with_free_func(command_option__free);
	g_autofree char *refusal = g_strdup_printf("Not for dm %s.", command);

	add_options(options, "dm ", command, refusal);
	if (!strcmp(command, "check"))
		add_options(options, "dm ", "run", refusal);
	add_options(options, "", "Every command", refusal);
	return options;
}

/*
 * GOption does not know that "-j4" is "-j 4". It would also take the next word for a value that may
 * be left out.
 */
static GStrv spell_out(char **argv, const GPtrArray *options)
{
	g_autoptr(GPtrArray) words = strings__new(NULL);
	bool ended = false;

	for_each_string(word, argv) {
		unsigned int before = words->len;

		ended |= !strcmp(word, "--");
		for_each(const struct command_option, option, options) {
			if (ended || word[0] != '-' || !word[1] || !*option->value)
				continue;
			if (word[1] == option->letter && word[2])
				strings__printf(words, "--%s=%s", option->name, word + 2);
			else if (*option->value == '[' && !strcmp(word + 2, option->name))
				strings__printf(words, "%s=", word);
		}
		strings__add(words, words->len == before ? word : NULL);
	}
	return g_strdupv((char **)words->pdata);
}

bool reference__parse(const char *command, char **argv, struct invocation *call, GError **error)
{
	g_autoptr(GPtrArray) options = options_of(command);
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autofree GOptionEntry *entries = g_new0(GOptionEntry, options->len + 2);
	g_auto(GStrv) words = spell_out(argv, options);
	g_autoptr(GError) problem = NULL;
	GOptionEntry *entry = entries;

	/* File names are taken as the bytes that they are, whatever the locale. */
	for_each(struct command_option, option, options) {
		*entry = (GOptionEntry){ .long_name = option->name, .short_name = option->letter };
		entry->arg = *option->value ? G_OPTION_ARG_FILENAME_ARRAY : G_OPTION_ARG_NONE;
		entry++->arg_data = *option->value ? (void *)&option->values : &option->is_set;
	}
	*entry = (GOptionEntry){ .long_name = G_OPTION_REMAINING,
				 .arg = G_OPTION_ARG_FILENAME_ARRAY,
				 .arg_data = &call->operands };
	g_option_context_set_help_enabled(context, false);
	g_option_context_add_main_entries(context, entries, NULL);
	if (!g_option_context_parse_strv(context, &words, &problem))
		return bad_input(error, "%s; see \"dm %s --help\"", problem->message, command);
	call->operands = call->operands ?: g_new0(char *, 1);
	call->options = string_table__new((GDestroyNotify)g_strfreev);
	for_each(struct command_option, option, options) {
		if (option->values || option->is_set)
			g_hash_table_insert(call->options, g_strdup(option->name),
					    g_steal_pointer(&option->values));
	}
	return true;
}

static void print_options(const char *command)
{
	g_autoptr(GPtrArray) options = options_of(command);

	puts("Options:");
	for_each(const struct command_option, option, options) {
		g_autofree char *letter = g_strdup_printf("-%c, ", option->letter);
		g_autofree char *names = g_strconcat("  ", option->letter ? letter : "", "--",
						     option->name, option->value, NULL);
		bool fits = strlen(names) < HELP_COLUMN - 1;
		g_autofree char *lead = g_strdup_printf("%-*s", HELP_COLUMN, fits ? names : "");

		if (!fits)
			puts(names);
		text__wrap(stdout, lead, "%s", option->help);
	}
}

/* A section is the usage, a paragraph, any options, "Examples:", and the examples. */
void reference__print_help(const char *command)
{
	g_auto(GStrv) blocks = read_section("dm ", command);
	g_autofree char *about = plain_text(blocks[1]);

	printf("Usage: %s\n\n", g_strchug(blocks[0]));
	text__wrap(stdout, "", "%s", about);
	putchar('\n');
	print_options(command);
	printf("\nExamples:\n%s\n", blocks[g_strv_length(blocks) - 1]);
}

char *reference__usage(const char *command)
{
	g_auto(GStrv) blocks = read_section("dm ", command);

	return g_strdup(g_strchug(blocks[0]));
}

char *reference__summary(const char *command)
{
	g_auto(GStrv) blocks = read_section("dm ", command);
	g_autofree char *about = plain_text(blocks[1]);

	return text__capture(about, "\\A(.*?\\.)(?: |\\z)");
}
