#include "profiler/build_test.h"

#include "profiler/features.h"
#include "profiler/perf.h"

#define ASK_SECONDS 600
#define ENTRY_NAME "\\b(make_\\w{1,59}|tarpkg)\\b"

/* Inside the output, so that an incremental build knows what was installed. */
#define DEST_DIR OUTPUT_DIR "/dest"

/* This entry builds from the tarball that MANIFEST describes. A snapshot has the same files. */
#define TARBALL_ENTRY "tarpkg"

void build_test__clear(struct build_test *entry)
{
	g_clear_pointer(&entry->arguments, g_ptr_array_unref);
	g_free(entry->check);
	g_free(entry->link_flags);
}

/*
 * Have make read tests/make in @dir with @options, and print each of @expressions as a line that
 * starts with "dm: ". Returns their values, or NULL and *@error_line.
 */
static GStrv evaluate(struct sandbox *sandbox, const char *dir, const GPtrArray *options,
		      const char *const *expressions, char **error_line)
{
	g_autoptr(GPtrArray) args =
		strings__new(STRV("make", "-s", "-f", "tests/make", "MK=Makefile"));
	g_autoptr(GString) rule = g_string_new("--eval=dm-values: ; @:");
	g_autoptr(GStrvBuilder) values = g_strv_builder_new();
	g_autofree char *output = NULL;
	g_auto(GStrv) lines = NULL;
	unsigned int due = 0;
	int status;

	for_each_string(expression, expressions) {
		g_string_append_printf(rule, "$(info dm: $(strip %s))", expression);
		due++;
	}
	strings__extend(args, strings__strv(options));
	strings__add(args, rule->str, "dm-values");
	status = sandbox__run(sandbox,
			      &(struct command){ .argv = strings__strv(args),
						 .dir = dir,
						 .shown = "(dm reads " TESTS_MAKE ")" },
			      ASK_SECONDS, &output);
	lines = g_strsplit_set(output, "\n", -1);
	for_each_string(line, lines) {
		if (g_str_has_prefix(line, "dm: ")) {
			g_strv_builder_add(values, line + strlen("dm: "));
			due--;
		}
	}
	if (!status && !due)
		return g_strv_builder_end(values);
	*error_line = process__error_line(output);
	return NULL;
}

static void add_names(GPtrArray *names, const char *text, const char *pattern)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);

	for_each_match(match, regex, text) {
		g_autofree char *name = g_match_info_fetch(match, 1);

		strings__add_once(names, name);
	}
}

/* Add the entries that are named in the lines of the source's @file that match @pattern. */
static void add_names_in_lines(GPtrArray *names, const char *dir, const char *file,
			       const char *pattern)
{
	g_autofree char *text = file__read_beneath(dir, file);
	g_auto(GStrv) lines = text__lines(text);

	for_each_string(line, lines) {
		g_autofree char *words = text__capture(line, "%s", pattern);

		add_names(names, words ?: "", ENTRY_NAME);
	}
}

/*
 * $(run) has the entries that apply in this image. Those that it leaves out for want of a tool,
 * and those that "make build-test" and "all" add to it, show only in the files' text.
 */
GStrv build_test__list(struct sandbox *sandbox, const char *dir, GError **error)
{
	g_autofree char *path = file__beneath(dir, TESTS_MAKE);
	/* The file runs $(MAKE) as it is read, which takes seconds and adds nothing to the list. */
	g_autoptr(GPtrArray) options = strings__new(STRV("MAKE=:"));
	g_autoptr(GPtrArray) names = strings__new(NULL);
	g_autofree char *error_line = NULL;
	g_auto(GStrv) values = path ? evaluate(sandbox, SOURCE_DIR "/" PERF_DIR, options,
					       STRV("$(run)"), &error_line) :
				      NULL;

	if (values)
		add_names(names, values[0], "(?<!\\S)(\\w[\\w.-]{0,63})(?!\\S)");
	if (!names->len && error_line)
		return bad_input_ptr(error, "the source's " TESTS_MAKE " cannot be read: %s",
				     error_line);
	if (!names->len)
		return bad_input_ptr(error, "the source's " TESTS_MAKE " %s",
				     path ? "has no entry" : "is missing");
	add_names_in_lines(names, dir, TESTS_MAKE, "^run *[+:]?=([^#$]*)");
	add_names_in_lines(names, dir, PERF_DIR "/Makefile", "-f tests/make(.*)");
	add_names_in_lines(names, dir, TESTS_MAKE, "^all:([^#]*)");
	return g_strdupv((char **)names->pdata);
}

const char *build_test__in_tree_variant(const char *dir)
{
	g_autofree char *text = file__read_beneath(dir, TESTS_MAKE);

	return text && strstr(text, TARBALL_ENTRY) ? TARBALL_ENTRY : NULL;
}

/* The condition under which the file adds the entry @name to $(run); or NULL. */
static char *find_condition(const struct job *job, const char *name)
{
	g_autofree char *text = file__read_beneath(job->source, TESTS_MAKE);

	return text__capture(
		text,
		"^\\s*(if.*)\\n(?:(?!\\s*(?:if|endif)).*\\n)*?\\s*run *\\+=.*(?<!\\S)\\Q%s\\E(?!\\S)",
		name);
}

enum value {
	IN_RUN,
	IN_RUN_O,
	ORIGIN,
	ARGUMENTS,
	CHECK,
	CHECK_O
};

/* Returns the values of the enum above, or fails the job. */
static GStrv read_entry(struct job *job, const GPtrArray *toolchain, bool in_tree)
{
	const char *name = job->cell->variant;
	g_autoptr(GPtrArray) options = strings__new(strings__strv(toolchain));
	g_autoptr(GPtrArray) expressions = strings__new(NULL);
	g_autofree char *error_line = NULL;
	GStrv values;

	if (!in_tree)
		strings__add(options, "MAKE=:", "O=" OUTPUT_DIR);
	strings__printf(expressions, "$(filter %s,$(run))", name);
	strings__printf(expressions, "$(filter %s_O,$(run_O))", name);
	strings__printf(expressions, "$(origin %s)", name);
	strings__printf(expressions, "$(%s)", name);
	strings__printf(expressions, "$(call test,%s)", name);
	strings__printf(expressions, "$(call test_O,%s_O)", name);
	values =
		evaluate(job->sandbox, in_tree ? SOURCE_COPY "/" PERF_DIR : SOURCE_DIR "/" PERF_DIR,
			 options, strings__strv(expressions), &error_line);
	if (!values && sandbox__live(job->sandbox))
		job__fail(job, TESTS_MAKE " cannot be read: %s", error_line);
	return values;
}

/* Why an entry with these @values is not to be built here, or NULL. */
static char *skip_reason(const struct job *job, char *const *values)
{
	const char *name = job->cell->variant;
	g_autofree char *condition = *values[IN_RUN] ? NULL : find_condition(job, name);
	g_autoptr(GPtrArray) targets = strings__new(NULL);

	if (condition)
		return g_strconcat(
			TESTS_MAKE " leaves it out in this image, by its line: ", condition, NULL);
	if (*values[IN_RUN] || strcmp(values[ORIGIN], "undefined") != 0 ||
	    !strcmp(name, TARBALL_ENTRY))
		return NULL;
	add_names_in_lines(targets, job->source, TESTS_MAKE, "^(\\w+):");
	return g_strdup(
		strings__has(targets, name) ?
			"it runs a Makefile of the whole kernel, and dm keeps only what MANIFEST names" :
			"this source's " TESTS_MAKE " has no such entry");
}

/* A check that names neither the output nor DESTDIR looks in the source, as for "tags". */
static bool writes_in_tree(const struct job *job, char *const *values)
{
	const char *check = values[CHECK_O];

	if (!*values[IN_RUN_O])
		return *values[IN_RUN] || !strcmp(job->cell->variant, TARBALL_ENTRY);
	return !strstr(check, "TMP_O") && !strstr(check, "TMP_DEST") && strcmp(check, "true") != 0;
}

static bool run_own(struct job *job, const char *const *argv)
{
	g_autofree char *output = NULL;
	bool done = !sandbox__run(job->sandbox, &(struct command){ .argv = argv }, ASK_SECONDS,
				  &output);

	if (!done && sandbox__live(job->sandbox))
		record__set_verdict(job->record, STATUS_ERROR, "%s failed: %s", argv[0], output);
	return done;
}

bool build_test__prepare(struct build_test *entry, struct build_job *build,
			 const GPtrArray *options)
{
	struct job *job = build->job;
	g_auto(GStrv) values = read_entry(job, options, false);
	g_autofree char *skip = values ? skip_reason(job, values) : NULL;
	g_autoptr(GError) error = NULL;

	if (skip)
		record__set_verdict(job->record, STATUS_SKIP, "%s", skip);
	if (!values || skip)
		return false;
	entry->in_tree = writes_in_tree(job, values);
	if (entry->in_tree) {
		g_strfreev(values);
		values = build_job__copy_source(build, SOURCE_COPY) ?
				 read_entry(job, options, true) :
				 NULL;
		if (!values)
			return false;
	}
	entry->check = g_strdup(values[*values[IN_RUN_O] && !entry->in_tree ? CHECK_O : CHECK]);
	entry->arguments = strings__new(NULL);
	if (!strings__split(entry->arguments, values[ARGUMENTS], &error)) {
		job__fail(job, TESTS_MAKE ": %s: %s", job->cell->variant, error->message);
		return false;
	}
	strings__add(entry->arguments, "?DESTDIR=" DEST_DIR);
	for_each_string(word, strings__strv(entry->arguments)) {
		if (g_str_has_prefix(word, "LDFLAGS="))
			text__set(&entry->link_flags, g_strdup(word + strlen("LDFLAGS=")));
	}
	return true;
}

/* The stem of the feature that an entry's argument turns on, or NULL. */
static char *wanted_feature(const char *word)
{
	g_autofree char *option = text__capture(word, "\\A(\\w+)=(?!0?\\z)");

	if (g_str_has_prefix(word, "python/"))
		return g_strdup("python");
	if (!g_strcmp0(option, "BUILD_NONDISTRO"))
		return g_strdup("bfd-threadsafe");
	return option ? feature__stem(option) : NULL;
}

/* Does the entry turn on the feature with @stem, as LIBCAPSTONE_DLOPEN=1 does capstone? */
static bool asks_for(const struct build_test *entry, const char *stem)
{
	for_each_string(word, strings__strv(entry->arguments)) {
		g_autofree char *own = wanted_feature(word);

		if (own && g_str_has_prefix(own, stem))
			return true;
	}
	return false;
}

/* The message of the $(error) that stopped the job's make, or "". */
static const char *stop_message(const struct job *job)
{
	for_each(const struct cause, cause, job->record->causes) {
		if (strstr(cause->text, ": *** ") && g_str_has_suffix(cause->text, "Stop."))
			return strstr(cause->text, ": *** ");
	}
	return "";
}

static char *missing_library(const struct build_test *entry, const struct job *job)
{
	g_autoptr(GPtrArray) tests = feature_tests__read(job->output);
	bool too_old = strstr(stop_message(job), " or later is required");

	for_each(const struct feature_test, test, tests) {
		g_autofree char *stem = feature__stem(test->name);

		/* "all" is the first try at every feature together. */
		if ((test->lacks || (test->failure && too_old)) && strcmp(stem, "all") != 0 &&
		    (asks_for(entry, stem) || feature__is_named_in(stem, stop_message(job))))
			return g_strdup_printf("the image lacks %s: " FEATURE_TEST "%s", test->name,
					       test->failure);
	}
	return NULL;
}

static bool succeeds(struct job *job, const char *const *argv)
{
	return sandbox__run(job->sandbox, &(struct command){ .argv = argv, .shown = "" },
			    ASK_SECONDS, NULL) != 1;
}

/* The tool that the shell did not find, if the build's root cause is that; or NULL. */
static char *tool_not_found(const struct job *job)
{
	const struct cause *root = job->record->causes->len ? job->record->causes->pdata[0] : NULL;

	return root ? text__capture(
			      root->text,
			      "\\b(asciidoc|xmlto|[ce]tags|cscope): (?:(?:command )?not found|No such file)") :
		      NULL;
}

/*
 * Returns the program or file whose absence stopped make, once the container has confirmed that it
 * is missing.
 */
static char *missing_input(struct job *job)
{
	const char *stop = stop_message(job);
	g_autofree char *list = text__capture(stop, "need to install +(.+?) for");
	g_auto(GStrv) programs = NULL;

	if (!list)
		list = text__capture(stop, "(\\S+) (?:needed by \\S+ )?is missing on");
	if (!list)
		list = tool_not_found(job);
	programs = text__split(list, " ");
	for_each_string(program, programs) {
		if (!succeeds(job, STRV("sh", "-c", "command -v \"$0\" || exit 1", program)))
			return g_strconcat("the image has no ", program, NULL);
	}
	if (strstr(stop, "input for generating vmlinux.h") &&
	    !succeeds(job, STRV("test", "-r", "/sys/kernel/btf/vmlinux")))
		return g_strdup("the host's kernel has no BTF, from which to generate vmlinux.h");
	return NULL;
}

bool build_test__skip_if_unsupported(const struct build_test *entry, struct job *job)
{
	bool error = job->record->has_verdict && job->record->status == STATUS_ERROR;
	g_autofree char *lack = NULL;

	if (!error && sandbox__live(job->sandbox))
		lack = missing_library(entry, job) ?: missing_input(job);
	if (!lack)
		return false;
	g_ptr_array_set_size(job->record->causes, 0);
	record__set_verdict(job->record, STATUS_SKIP, "%s", lack);
	return true;
}

/*
 * The entry's check prints "failed to find" without failing. It also prints that for a file that
 * exists but is not executable, such as the bash completion, so look for each file again.
 */
static bool find_installed(struct job *job, const char *output)
{
	g_auto(GStrv) lines = text__lines(output);

	for_each_string(line, lines) {
		g_autofree char *file = text__capture(line, "^failed to find: (.+)");
		g_autofree char *path = g_strconcat(DEST_DIR "/", file, NULL);

		if (file && !succeeds(job, STRV("test", "-f", path)))
			job__fail(job, "make succeeded, but did not install %s", file);
	}
	return !job->record->has_verdict;
}

/* Its own check may be only "true". An entry with no goal, or "all", is one that makes perf. */
static bool has_made_something(const struct build_test *entry, struct job *job)
{
	g_autoptr(GTree) made = listing__new(job->output);
	bool has_goal = false, makes_files = false;

	for_each_string(word, strings__strv(entry->arguments)) {
		if (strchr(word, '=') || *word == '-')
			continue;
		if (!strcmp(word, "all"))
			return false;
		has_goal = true;
		makes_files |= !text__matches_any(STRV("help", "clean*", "*-clean"), word);
	}
	return has_goal && (!makes_files || entry->in_tree || g_tree_nnodes(made));
}

bool build_test__verify(struct build_test *entry, struct job *job)
{
	const struct command command = {
		.argv = STRV("sh", "-c", entry->check),
		.env = STRV("TMP_O=" OUTPUT_DIR, "TMP_DEST=" DEST_DIR),
		.dir = entry->in_tree ? SOURCE_COPY "/" PERF_DIR : SOURCE_DIR "/" PERF_DIR,
	};
	g_autofree char *output = NULL;
	g_autofree char *built = NULL;

	if (sandbox__run(job->sandbox, &command, ASK_SECONDS, &output)) {
		job__fail(job, "make succeeded, but the entry's own check failed: %s",
			  entry->check);
		return false;
	}
	if (!find_installed(job, output))
		return false;
	if (entry->in_tree && succeeds(job, STRV("test", "-f", SOURCE_COPY "/" PERF_DIR "/perf")) &&
	    !run_own(job, STRV("cp", SOURCE_COPY "/" PERF_DIR "/perf", PERF_BINARY)))
		return false;
	built = file__beneath(job->output, "perf");
	entry->makes_perf = built;
	if (built || has_made_something(entry, job))
		return true;
	job__fail(job, "make succeeded, but made no perf, nor any other goal of the entry");
	return false;
}
