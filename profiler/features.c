#include "profiler/features.h"

#include "profiler/perf.h"

#define VERSION_SECONDS 120

/* The key for what the Makefiles say is off, where perf's list of features has no name for it. */
#define OTHER_FEATURES "other"

char *feature__stem(const char *name)
{
	g_autofree char *lower = g_strdelimit(g_ascii_strdown(name, -1), "_", '-');

	return g_strdup(lower + (g_str_has_prefix(lower, "lib") ? strlen("lib") : 0));
}

bool feature__is_named_in(const char *stem, const char *text)
{
	g_autofree char *words = g_strcanon(g_strdup(stem), G_CSET_a_2_z G_CSET_DIGITS, '.');
	g_autofree char *found = text__capture(text, "(?i)(?<![a-z])(?:lib)?(%s)(?![a-z])", words);

	return found;
}

static void feature_test__free(void *data)
{
	struct feature_test *test = data;

	g_free(test->name);
	g_free(test->failure);
	g_free(test);
}

/* @said is what the compiler and the linker printed. */
static void read_failure(struct feature_test *test, const char *said)
{
	g_autofree char *header = text__capture(
		said, "fatal error: '?([^\\s:']+)(?:' file not found|: No such file)");
	g_autofree char *library =
		text__capture(said, "(?:cannot find|unable to find library) -l([^\\s:]+)");
	g_autofree char *program = text__capture(said, "(\\S+): (?:command )?not found$");
	g_autofree char *error = text__capture(said, "((?:error: |undefined ).*)");
	g_autofree char *line = text__one_line(error ?: said);

	test->lacks = header || library || program;
	if (header)
		test->failure = g_strconcat("found no header ", header, NULL);
	else if (library)
		test->failure = g_strconcat("found no library lib", library, NULL);
	else if (program)
		test->failure = g_strconcat("found no program ", program, NULL);
	else
		test->failure = g_strconcat("failed: ", line, NULL);
}

GPtrArray *feature_tests__read(const char *output)
{
	g_autofree char *dir = g_build_filename(output, "feature", NULL);
	g_auto(GStrv) files = g_file_test(dir, G_FILE_TEST_IS_SYMLINK) ? NULL : file__list(dir);
	GPtrArray *tests = g_ptr_array_new_with_free_func(feature_test__free);

	for_each_string(file, files) {
		g_autofree char *name = text__capture(file, "\\Atest-([\\w-]+)\\.make\\.output\\z");
		g_autofree char *bytes = name ? file__read_beneath(dir, file) : NULL;
		g_autofree char *said = bytes ? text__printable(bytes, -1) : NULL;
		g_autofree char *program = said ? g_strdup_printf("test-%s.bin", name) : NULL;
		g_autofree char *built = program ? file__beneath(dir, program) : NULL;
		struct feature_test *test;

		if (!said)
			continue;
		test = g_new0(struct feature_test, 1);
		test->name = g_steal_pointer(&name);
		if (!built && *said)
			read_failure(test, said);
		g_ptr_array_add(tests, test);
	}
	return tests;
}

static bool starts_with_word(const char *stem, const char *word)
{
	return g_str_has_prefix(stem, word) && stem[strlen(word)] == '-';
}

/*
 * The test of the feature with @stem, or NULL. perf names the two alike, but not always the same:
 * libLLVM's test is llvm-perf, and that of libdw-dwarf-unwind is libdw.
 */
static const struct feature_test *find_test(const GPtrArray *tests, const char *stem)
{
	const struct feature_test *related = NULL;

	for_each(const struct feature_test, test, tests) {
		g_autofree char *own = feature__stem(test->name);

		if (!strcmp(own, stem))
			return test;
		if (test->failure && (starts_with_word(own, stem) || starts_with_word(stem, own)))
			related = related ?: test;
	}
	return related;
}

static const char *find_warning(const GPtrArray *make_warnings, const char *stem)
{
	for_each_string(warning, strings__strv(make_warnings)) {
		if (feature__is_named_in(stem, warning))
			return warning;
	}
	return NULL;
}

/* @listing has lines such as "libbfd: [ OFF ]  # HAVE_LIBBFD_SUPPORT ( tip: ... )". */
static char *explain(const struct job *job, const GPtrArray *tests, const GPtrArray *make_warnings,
		     const char *listing, const char *feature)
{
	g_autofree char *macro =
		text__capture(listing, "(?i)^ *%s: .*# HAVE_(\\w+?)(?:_SUPPORT)?\\b", feature);
	g_autofree char *tip = text__capture(listing, "(?i)^ *%s: .*\\( tip: (.*) \\)", feature);
	g_autofree char *stem = feature__stem(feature);
	g_autofree char *macro_stem = feature__stem(macro ?: feature);
	const struct feature_test *test = find_test(tests, stem) ?: find_test(tests, macro_stem);
	const char *warning = find_warning(make_warnings, stem);

	if (job->cell->packaged)
		return g_strdup("the package was built without it");
	if (test && test->failure)
		return g_strconcat(FEATURE_TEST, test->failure, NULL);
	if (warning)
		return g_strdup(warning);
	return g_strconcat("the make arguments do not turn it on", tip ? "; perf says: " : NULL,
			   tip, NULL);
}

static bool names_feature_off(json_t *features_off, const char *warning)
{
	for_each_member(feature, reason, features_off) {
		g_autofree char *stem = feature__stem(feature);

		if (feature__is_named_in(stem, warning))
			return true;
	}
	return false;
}

static void set_reason(json_t *features_off, const char *feature, const char *reason)
{
	g_autofree char *line = text__one_line(reason);

	json_object_set_new(features_off, feature, json_string(line));
}

static void record_reasons(struct job *job, const GPtrArray *make_warnings, const char *listing)
{
	g_autoptr(GPtrArray) tests = feature_tests__read(job->output);
	g_autoptr(GPtrArray) others = strings__new(NULL);
	json_t *off = job->record->features_off;
	g_autofree char *joined = NULL;

	for_each_member(feature, on, job->record->features) {
		g_autofree char *reason =
			json_is_true(on) ? NULL :
					   explain(job, tests, make_warnings, listing, feature);

		if (reason)
			set_reason(off, feature, reason);
	}
	for_each_string(warning, strings__strv(make_warnings)) {
		if (!names_feature_off(off, warning) && !strings__has(others, warning))
			strings__add(others, warning);
	}
	joined = strings__join(others, " / ");
	if (*joined)
		set_reason(off, OTHER_FEATURES, joined);
}

/* @pattern gives a name and a value. */
static void read_features(json_t *features, const char *pattern, const char *text)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);

	for_each_match(match, regex, text) {
		g_auto(GStrv) groups = g_match_info_fetch_all(match);
		g_autofree char *name = g_ascii_strdown(groups[1], -1);

		json_object_set_new(features, name,
				    json_boolean(g_strv_contains(STRV("on", "y", "1"), groups[2])));
	}
}

/* @option may be NULL. */
static int run_version(struct job *job, const char *option, char **output)
{
	g_autoptr(GPtrArray) args = strings__new(NULL);
	struct command command = {
		.env = STRV("ASAN_OPTIONS=detect_leaks=0",
			    job->cell->coverage ? "GCOV_PREFIX=/tmp/unused-counts" : NULL),
	};

	strings__split(args, image__fact(job->cell->image, "emulator"), NULL);
	strings__add(args, PERF_BINARY, "version", option);
	command.argv = strings__strv(args);
	g_free(*output);
	return sandbox__run(job->sandbox, &command, VERSION_SECONDS, output);
}

/*
 * A perf that cannot start is not Ok, even where no test is asked for. That is only a cause for
 * now, since perf__verify() may find a better reason, such as the wrong machine.
 */
static bool ask_version(struct job *job, char **listing)
{
	int status = run_version(job, "--build-options", listing);
	g_autofree char *error_line = NULL;
	g_autofree char *fault = NULL;

	if (status == EXIT_USAGE_OF_PERF) /* it is too old for that option */
		status = run_version(job, NULL, listing);
	error_line = process__error_line(*listing);
	/* A cross image need not have the loader of the programs that it makes. */
	if (!status || (status == EXIT_NOT_FOUND && image__has(job->cell->image, "CROSS_COMPILE")))
		return true;
	if (exit__is_from_outside(status)) {
		record__set_verdict(job->record, STATUS_ERROR,
				    "perf version was ended from outside: %s",
				    g_strsignal(status - 128));
		return false;
	}
	if (status == EXIT_UNKNOWN)
		fault = g_strdup("perf version hung");
	else if (status > EXIT_USAGE_OF_PERF && status < 128 + NSIG)
		fault = g_strdup_printf("perf version crashed: %s", g_strsignal(status - 128));
	else
		fault = g_strdup_printf("perf version exited with status %d: %s", status,
					error_line);
	if (sandbox__live(job->sandbox))
		g_ptr_array_add(job->record->causes, cause__new(fault, NULL, 0));
	return sandbox__live(job->sandbox);
}

/*
 * Ask the binary if it can be run here. FEATURE-DUMP lists what was found and not what was used, so
 * it is wrong for a variant.
 */
bool features__record(struct job *job, const GPtrArray *make_warnings)
{
	const struct cell *cell = job->cell;
	json_t *features = job->record->features;
	g_autofree char *config = file__read_beneath(job->output, ".config-detected");
	g_autofree char *dump = file__read_beneath(job->output, "FEATURE-DUMP");
	g_autofree char *binary = file__beneath(job->output, "perf");
	g_autofree char *listing = NULL;

	if (binary && (image__is_native(cell->image) || image__has(cell->image, "emulator"))) {
		if (!ask_version(job, &listing))
			return false;
		read_features(features, "^ *([\\w-]+): \\[ *(on|OFF) *\\]", listing);
	}
	if (config && !json_object_size(features))
		read_features(features, "^CONFIG_(\\w+)=(y)$", config);
	if (dump && !json_object_size(features) && !cell->make_args && !cell->is_build_test)
		read_features(features, "^feature-([\\w-]+)=([01])$", dump);
	record_reasons(job, make_warnings, listing ?: "");
	return true;
}
