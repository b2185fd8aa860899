#include "run/options.h"

#include "cache/cache.h"
#include "run/host.h"
#include "sandbox/capacity.h"
#include "source/git.h"

#define SLOTS_MAX 4096
#define CACHE_LIMIT "50G"

bool invocation__has(const struct invocation *call, const char *option)
{
	return g_hash_table_contains(call->options, option);
}

const char *invocation__value(const struct invocation *call, const char *option)
{
	GStrv values = g_hash_table_lookup(call->options, option);

	return values ? values[g_strv_length(values) - 1] : NULL;
}

/* It would be taken for the name of an image. */
static bool refuse_assignments(char *const *operands, GError **error)
{
	g_autoptr(GPtrArray) found = strings__new(NULL);
	g_autofree char *words = NULL;
	g_autofree char *option = NULL;

	for_each_string(word, operands) {
		g_autofree char *line = text__one_line(word);

		if (text__has(REGEX(MAKE_ASSIGNMENT), line) &&
		    !g_file_test(word, G_FILE_TEST_EXISTS))
			strings__add(found, line);
	}
	words = text__command(strings__strv(found));
	option = text__command(STRV("--make", words));
	return !found->len ||
	       bad_input(error, "%s is no image; to give it to make, use %s", words, option);
}

bool run_options__read(struct run_options *options, struct invocation *call, GError **error)
{
	GStrv labels = g_hash_table_lookup(call->options, "label");

	for (char **label = labels; label && *label; label++)
		text__set(label, text__one_line(*label));
	*options = (struct run_options){
		.source = invocation__value(call, "source"),
		.rev = invocation__value(call, "rev"),
		.matrix = invocation__value(call, "matrix"),
		.label = invocation__value(call, "label"),
		.shard = invocation__value(call, "shard"),
		.profile = invocation__value(call, "profile"),
		.compilers = invocation__value(call, "cc"),
		.lto = invocation__value(call, "lto"),
		.variants = invocation__value(call, "variant"),
		.tests = invocation__value(call, "tests"),
		.kernels = invocation__value(call, "kernel"),
		.jobs = invocation__value(call, "jobs"),
		.timeout = invocation__value(call, "timeout"),
		.cache_limit = invocation__value(call, "cache-limit"),
		.repeat = invocation__value(call, "repeat"),
		.slurm = invocation__value(call, "slurm"),
		.hosts = g_hash_table_lookup(call->options, "host"),
		.make = g_hash_table_lookup(call->options, "make"),
		.recordings = g_hash_table_lookup(call->options, "recordings"),
		.no_tests = invocation__has(call, "no-tests"),
		.no_cross = invocation__has(call, "no-cross"),
		.network = invocation__has(call, "network"),
		.clean = invocation__has(call, "clean"),
		.untrusted = invocation__has(call, "untrusted"),
		.dry_run = invocation__has(call, "dry-run"),
		.verbose = invocation__has(call, "verbose"),
	};
	if (options->label && !*options->label)
		options->label = NULL;
	if (options->untrusted)
		git__distrust();
	return refuse_assignments(call->operands, error);
}

/* An empty variable is an unset one. */
static const char *variable(const char *name)
{
	const char *value = g_getenv(name);

	return value && value[strspn(value, " \t\r\n")] ? value : NULL;
}

const char *run_options__source(const struct run_options *options)
{
	const char *usual = variable("PERF_TARBALL") ?: variable("BUILD_TARBALL");

	if (options->source)
		return options->source;
	return options->rev && !(usual && g_file_test(usual, G_FILE_TEST_IS_DIR)) ? "." : usual;
}

bool run_options__hosts(const struct run_options *options, const struct matrix *matrix,
			GPtrArray **hosts, GError **error)
{
	g_auto(GStrv) listed = json__to_strv(json_object_get(matrix->json, "hosts"));
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(host__free);
	struct host *host;

	for_each_string(word, options->hosts || options->slurm ? options->hosts : listed) {
		host = host__parse(word, error);
		if (!host)
			return false;
		g_ptr_array_add(all, host);
	}
	if (options->slurm) {
		host = host__slurm(options->slurm, error);
		if (!host)
			return false;
		g_ptr_array_add(all, host);
	}
	*hosts = all->len ? g_steal_pointer(&all) : NULL;
	return true;
}

static void add_option(GPtrArray *args, const char *name, const char *value)
{
	g_autofree char *line = value ? text__one_line(value) : NULL;

	if (line)
		strings__add(args, name, line);
}

/* @args as the end of a command line, or NULL if there are none. */
static char *after_space(const GPtrArray *args)
{
	g_autofree char *words = text__command(strings__strv(args));

	return args->len ? g_strconcat(" ", words, NULL) : NULL;
}

char *run_options__rerun(const struct run_options *options, const struct plan *plan)
{
	g_autoptr(GPtrArray) args = strings__new(NULL);
	g_autofree char *program = plan__command(plan);
	g_autofree char *command = NULL;

	add_option(args, "-s",
		   g_strcmp0(plan->source.location, NO_SOURCE) != 0 ? plan->source.location : NULL);
	add_option(args, "--rev", options->rev ? plan->source.head : NULL);
	add_option(args, "-m", options->matrix);
	add_option(args, "-p", options->profile);
	add_option(args, "--timeout", options->timeout);
	add_option(args, "--repeat", options->repeat);
	if (options->network)
		strings__add(args, "--network");
	if (plan->untrusted)
		strings__add(args, "--untrusted");
	command = after_space(args);
	return g_strconcat(program, command, NULL);
}

char *run_options__matrix_option(const struct run_options *options)
{
	g_autofree char *path =
		options->matrix ? g_canonicalize_filename(options->matrix, NULL) : NULL;
	g_autoptr(GPtrArray) args = strings__new(NULL);

	add_option(args, "-m", path);
	return after_space(args);
}

char *run_options__test_options(const struct run_options *options)
{
	g_autoptr(GPtrArray) args = strings__new(STRV(options->no_tests ? "--no-tests" : NULL));

	add_option(args, "--tests", options->tests);
	return after_space(args);
}

/* The paths are absolute, since a stored run is read from anywhere. */
char *invocation__folders(const struct invocation *call)
{
	g_autofree char *results = g_canonicalize_filename(call->results, NULL);
	g_autofree char *cache = g_canonicalize_filename(call->cache, NULL);
	g_autoptr(GPtrArray) args = strings__new(NULL);

	add_option(args, "--results", invocation__has(call, "results") ? results : NULL);
	add_option(args, "--cache", invocation__has(call, "cache") ? cache : NULL);
	return after_space(args);
}

void invocation__clear(struct invocation *call)
{
	g_strfreev(call->operands);
	g_clear_pointer(&call->options, g_hash_table_unref);
	g_free(call->results);
	g_free(call->cache);
}

void invocation__place_results(struct invocation *call, bool here)
{
	if (invocation__has(call, "results"))
		return;
	g_free(call->results);
	call->results = here ? g_strdup(RESULTS_HERE) :
			       g_build_filename(g_get_user_state_dir(), "dm", RESULTS_HERE, NULL);
}

struct engine *invocation__open_engine(const struct invocation *call, GError **error)
{
	cache__enter(call->cache);
	return engine__open(call->cache, error);
}

bool read_number(const char *option, const char *text, unsigned int max, unsigned int *number,
		 GError **error)
{
	guint64 value = *number;

	if (text && !g_ascii_string_to_unsigned(text, 10, 1, max, &value, NULL))
		return bad_input(error, "%s: \"%s\" is not a whole number from 1 to %u", option,
				 text, max);
	*number = value;
	return true;
}

bool read_slots(const char *text, unsigned int *slots, GError **error)
{
	*slots = capacity__get()->slots;
	return read_number("-j", text, SLOTS_MAX, slots, error);
}

bool read_cache_limit(const char *text, guint64 *bytes, GError **error)
{
	const char *usual = g_getenv("DM_CACHE_LIMIT");

	if (text)
		return size__parse("--cache-limit", text, bytes, error);
	return size__parse("DM_CACHE_LIMIT", usual && *usual ? usual : CACHE_LIMIT, bytes, error);
}
