#include "cmd/cmd.h"

#include "run/rules.h"
#include "source/git.h"
#include "store/outline.h"
#include "util/file.h"
#include "util/text.h"

enum exit_status exit_status(enum status status)
{
	return status == STATUS_PASS ? EXIT_OK : status == STATUS_FAIL ? EXIT_FAIL : EXIT_ERROR;
}

/* Without a ./results, the matrix here may be a source's, whose runs are stored elsewhere. */
static void default_folders(struct invocation *call)
{
	call->cache_named = call->cache;
	if (!call->cache)
		call->cache = g_build_filename(g_get_user_cache_dir(), "dm", NULL);
	call->results_named = call->results;
	invocation__place_results(call, rules__are_here(NULL) &&
						g_file_test(RESULTS_HERE, G_FILE_TEST_IS_DIR));
}

/* GOption does not know that "-j4" is "-j 4". */
static GStrv detach_values(char **argv, const GOptionEntry *options)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	bool ended = false;

	for_each_string(word, argv) {
		const char *value = NULL;

		ended |= !strcmp(word, "--");
		for (const GOptionEntry *option = options; option && option->long_name; option++) {
			if (!ended && option->short_name && option->arg != G_OPTION_ARG_NONE &&
			    word[0] == '-' && word[1] == option->short_name && word[2])
				value = word + 2;
		}
		if (value)
			g_strv_builder_add_many(words, (char[]){ '-', word[1], '\0' }, value, NULL);
		else
			g_strv_builder_add(words, word);
	}
	return g_strv_builder_end(words);
}

bool invocation__parse(struct invocation *call, const struct subcommand *command, char **argv,
		       const GOptionEntry *options, unsigned int min, unsigned int max,
		       GError **error)
{
	const GOptionEntry common[] = {
		TEXT_OPTION("results", 0, &call->results, "DIR", "Where runs are stored"),
		TEXT_OPTION("cache", 0, &call->cache, "DIR", "Where sources and builds are kept"),
		{ G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &call->operands, NULL,
		  NULL },
		{},
	};
	g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
	g_autofree char *name = g_strconcat("dm ", command->name, NULL);
	g_auto(GStrv) words = detach_values(argv, options);
	g_autoptr(GError) problem = NULL;

	g_set_prgname(name);
	g_option_context_set_summary(context, command->summary);
	g_option_context_set_description(context, command->examples);
	if (options)
		g_option_context_add_main_entries(context, options, NULL);
	g_option_context_add_main_entries(context, common, NULL);
	if (!g_option_context_parse_strv(context, &words, &problem))
		return bad_input(error, "%s; see \"%s --help\"", problem->message, name);
	call->operands = call->operands ?: g_new0(char *, 1);
	if (g_strv_length(call->operands) < min || g_strv_length(call->operands) > max)
		return bad_input(error, "usage: %s [OPTION...] %s", name, command->operands);
	default_folders(call);
	return (*call->cache && *call->results) ||
	       bad_input(error, "--results and --cache each need a folder");
}

struct run *invocation__open_run(const struct invocation *call, const char *name, const char *label,
				 GError **error)
{
	if (!label)
		return run__open(call->results, name, error);
	if (!name)
		return run__open_label(call->results, label, error);
	g_set_error(error, DM_ERROR, DM_ERROR_INPUT, "--label and %s both name the run; give one",
		    name);
	return NULL;
}

int choose_format(const char *format, const char *const *formats, GError **error)
{
	g_autofree char *choices = g_strjoinv(", ", (char **)formats);

	for (int i = 0; formats[i]; i++) {
		if (!format || !g_ascii_strcasecmp(format, formats[i]))
			return i;
	}
	g_set_error(error, DM_ERROR, DM_ERROR_INPUT, "--format: \"%s\" is unknown; choose from %s",
		    format, choices);
	return -1;
}

int finish_output(GError **error)
{
	if (!fflush(stdout) && !ferror(stdout))
		return EXIT_OK;
	file__error("standard output", error);
	return EXIT_ERROR;
}

/* It would be taken for the name of an image. */
static bool refuse_assignments(char *const *operands, GError **error)
{
	static GRegex *slot;
	g_autoptr(GPtrArray) found = strings__new(NULL);
	g_autofree char *words = NULL;
	g_autofree char *option = NULL;

	for_each_string(word, operands) {
		g_autofree char *line = text__one_line(word);

		if (text__has(&slot, MAKE_ASSIGNMENT, line) &&
		    !g_file_test(word, G_FILE_TEST_EXISTS))
			strings__add(found, line);
	}
	words = text__command(strings__strv(found));
	option = text__command(STRV("--make", words));
	return !found->len ||
	       bad_input(error, "%s is no image; to give it to make, use %s", words, option);
}

bool run_options__parse(struct run_options *o, struct invocation *call,
			const struct subcommand *command, char **argv, const GOptionEntry *own,
			GError **error)
{
	const GOptionEntry everyday[] = {
		TEXT_OPTION("profile", 'p', &o->profile, "NAME",
			    "classic, default, quick, pre-merge, nightly, build-test"),
		TEXT_OPTION("cc", 0, &o->compilers, "LIST", "Compilers: gcc, clang, gcc-12"),
		TEXT_OPTION("variant", 0, &o->variants, "LIST",
			    "Variants: default, no-libelf, no-libbpf"),
		TEXT_OPTION("lto", 0, &o->lto, "on|off|both", "Link-time optimization"),
		TEXT_OPTION("tests", 0, &o->tests, "LIST",
			    "Parts of the names of tests and checks"),
		FLAG_OPTION("no-tests", 0, &o->no_tests, "Only build"),
		{ "make", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &o->make,
		  "Build with these arguments of make, as the variant " CUSTOM_VARIANT,
		  "'A=1 B=2'" },
		TEXT_OPTION(
			"kernel", 0, &o->kernels, "LIST",
			"Also test as root under: distro, baseline, all-branches, [NAME=]PATH, host, none"),
		TEXT_OPTION("jobs", 'j', &o->jobs, "N", "CPU slots (all)"),
		FLAG_OPTION("dry-run", 'n', &o->dry_run, "List the cells, and run nothing"),
		FLAG_OPTION("verbose", 'v', &o->verbose, "Show the logs as they are written"),
	};
	const GOptionEntry others[] = {
		TEXT_OPTION("label", 0, &o->label, "NAME", "A branch, whose history is kept apart"),
		TEXT_OPTION("matrix", 'm', &o->matrix, "FILE", "The matrix.json to use"),
		{ "recordings", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &o->recordings,
		  "More perf.data files, for the gate and the nightly to compare perfs on", "DIR" },
		FLAG_OPTION("no-cross", 'X', &o->no_cross,
			    "Leave out images with -x- in their names"),
		{ "host", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &o->hosts,
		  "Run steps there, over ssh; repeat it for more", "USER@NAME[:SLOTS]" },
		TEXT_OPTION("slurm", 0, &o->slurm, "OPTIONS",
			    "Run steps through srun; its options are optional, and need the ="),
		TEXT_OPTION("timeout", 0, &o->timeout, "SECONDS", "For each step (3600)"),
		FLAG_OPTION("network", 0, &o->network, "Give builds the host's network"),
		FLAG_OPTION("clean", 0, &o->clean, "Build from scratch, and take no cached result"),
		FLAG_OPTION("untrusted", 0, &o->untrusted,
			    "Leave nothing that a later run would use"),
		CACHE_LIMIT_OPTION(&o->cache_limit),
		{},
	};
	g_autoptr(GArray) all = g_array_new(false, false, sizeof(GOptionEntry));

	/* GOption would take the next word, an image, for the value that may be left out. */
	for (char **word = argv; *word && strcmp(*word, "--") != 0; word++)
		*word = strcmp(*word, "--slurm") != 0 ? *word : "--slurm=";
	for (; own->long_name; own++)
		g_array_append_vals(all, own, 1);
	g_array_append_vals(all, everyday, G_N_ELEMENTS(everyday));
	while ((++own)->long_name)
		g_array_append_vals(all, own, 1);
	g_array_append_vals(all, others, G_N_ELEMENTS(others));
	if (!invocation__parse(call, command, argv, &g_array_index(all, GOptionEntry, 0), 0,
			       G_MAXUINT, error) ||
	    !refuse_assignments(call->operands, error))
		return false;
	if (o->untrusted)
		git__distrust();
	if (o->label)
		text__set(&o->label, text__one_line(o->label));
	if (o->label && !*o->label)
		g_clear_pointer(&o->label, g_free);
	return true;
}

int print_cells(const struct planner *planner, GError **error)
{
	const struct plan *plan = planner->plan;

	for_each(const struct cell, cell, plan->cells) {
		if (cell->image->problem)
			printf("%-44s ERROR: %s\n", cell->name, cell->image->problem);
		else if (cell->skip)
			printf("%-44s Skip: %s\n", cell->name, cell->skip);
		else
			puts(cell->name);
	}
	for_each(const struct image, image, plan->images) {
		if (!image->id)
			say("%s would be built first; its facts may change its cells", image->name);
	}
	return finish_output(error);
}
