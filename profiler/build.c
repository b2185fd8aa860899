/* How perf is built. */
#include "profiler/perf.h"

#include "profiler/build_test.h"
#include "profiler/features.h"
#include "profiler/makefiles.h"

/*
 * The name of LLVM's @tool that has the version of the cell's clang, or else its unversioned name;
 * NULL if the image has neither.
 */
static char *llvm_tool(const struct cell *cell, const char *tool)
{
	g_autofree char *own = g_strconcat(tool, cell->compiler + strlen("clang"), NULL);

	if (image__has(cell->image, own))
		return g_steal_pointer(&own);
	return image__has(cell->image, tool) ? g_strdup(tool) : NULL;
}

char *perf__skip_reason(const struct cell *cell, const char *dir)
{
	g_autofree char *compiler = cell__missing_compiler(cell);
	bool needs_lld = cell->lto && compiler__is_clang(cell->compiler);
	g_autofree char *lld = needs_lld ? llvm_tool(cell, "ld.lld") : NULL;
	g_autoptr(GPtrArray) reasons = strings__new(STRV(compiler));

	if (cell->packaged && !image__has(cell->image, PACKAGED_FACT))
		strings__add(reasons, "the image has no packaged perf");
	if (!cell->packaged && !image__has(cell->image, "make"))
		strings__add(reasons, "the image has no make");
	if (needs_lld && !lld)
		strings__add(reasons, "the image has no ld.lld, which clang needs for LTO");
	if (cell->lto && !cell->packaged && dir && !makefiles__know_lto(dir))
		strings__add(reasons, IGNORES_LTO);
	return !reasons->len ? NULL : strings__join(reasons, "; ");
}

/* The Makefiles take nothing but the C compiler from CC. */
static void add_clang_tools(GPtrArray *args, const struct cell *cell)
{
	const char *version = cell->compiler + strlen("clang");
	g_autofree char *cxx = g_strconcat("clang++", version, NULL);
	g_autofree char *config = llvm_tool(cell, "llvm-config");

	if (image__has(cell->image, cxx))
		strings__printf(args, "CXX=%s%s", image__fact(cell->image, "CROSS_COMPILE"), cxx);
	if (!*version || image__has(cell->image, "CROSS_COMPILE"))
		return;
	strings__printf(args, "CLANG=%s", cell->compiler); /* for the BPF programs */
	if (config)
		strings__printf(args, "LLVM_CONFIG=%s", config);
}

/* perf joins objects with "ld -r" and ar, which must then understand LLVM's bitcode. */
static void add_bitcode_tools(GPtrArray *args, const struct cell *cell)
{
	g_autofree char *lld = llvm_tool(cell, "ld.lld");
	g_autofree char *ar = llvm_tool(cell, "llvm-ar");

	strings__printf(args, "HOSTCC=%s", cell->compiler);
	for_each_string(prefix, STRV("", "HOST")) {
		strings__printf(args, "%sLD=%s", prefix, lld ?: "ld.lld");
		if (ar)
			strings__printf(args, "%sAR=%s", prefix, ar);
	}
}

/* perf's Makefile stops if one of these is missing, unless it is told to do without. */
static void disable_missing_libraries(GPtrArray *args, const struct image *image)
{
	g_auto(GStrv) lacks = text__split(image__fact(image, "lacks"), " ");

	for_each_string(package, lacks) {
		if (text__matches("*libelf-dev*", package))
			strings__add(args, "NO_LIBELF=1");
		if (text__matches("*libtraceevent*", package))
			strings__add(args, "NO_LIBTRACEEVENT=1");
	}
}

/* What dm itself tells make, for the cell's machine, compiler and LTO setting. */
static GPtrArray *toolchain_options(const struct job *job)
{
	const struct cell *cell = job->cell;
	g_autofree char *cc = image__program(cell->image, cell->compiler);
	GPtrArray *args = strings__new(NULL);

	strings__printf(args, "JOBS=%u", job->slots);
	strings__printf(args, "CC=%s", cc);
	for_each_string(name, STRV("ARCH", "CROSS_COMPILE", "EXTRA_CFLAGS")) {
		if (image__has(cell->image, name))
			strings__printf(args, "%s=%s", name, image__fact(cell->image, name));
	}
	/* Another version's g++ would want a libstdc++, and write LTO code, that this gcc lacks. */
	if (g_str_has_prefix(cell->compiler, "gcc-"))
		strings__printf(args, "CXX=%sg++%s", image__fact(cell->image, "CROSS_COMPILE"),
				cell->compiler + strlen("gcc"));
	if (compiler__is_clang(cell->compiler))
		add_clang_tools(args, cell);
	disable_missing_libraries(args, cell->image);
	if (cell->lto)
		strings__add(args, "LTO=1");
	if (cell->lto && compiler__is_clang(cell->compiler))
		add_bitcode_tools(args, cell);
	return args;
}

/*
 * Add the image's arguments and then the @variant's, so that each wins over those before. The
 * record gets the options that the source does not know. One after a "?" is left out instead.
 */
static bool add_chosen_options(GPtrArray *args, struct job *job, const char *const *variant)
{
	const struct image *image = job->cell->image;
	g_autoptr(GStrvBuilder) unknown = g_strv_builder_new();
	g_autoptr(GPtrArray) words = strings__new(NULL);
	g_autofree char *makefiles = NULL;

	if (!job__image_words(job, "EXTRA_MAKE_ARGS", words) ||
	    (compiler__is_clang(job->cell->compiler) &&
	     !job__image_words(job, "EXTRA_MAKE_ARGS_CLANG", words)))
		return false;
	for_each_string(word, variant) {
		/* The image's flags may choose the machine. */
		if (g_str_has_prefix(word, "EXTRA_CFLAGS=") && image__has(image, "EXTRA_CFLAGS"))
			strings__printf(words, "%s %s", word, image__fact(image, "EXTRA_CFLAGS"));
		else
			strings__add(words, word);
	}
	makefiles = !words->len ? NULL : makefiles__read(job->source);
	for_each_string(word, strings__strv(words)) {
		g_autofree char *option = text__capture(word, "\\A[?]?(\\w+)[:+?]?=");
		bool known = !option || makefiles__mention(makefiles, option);
		bool optional = option && *word == '?';

		if (known || !optional)
			strings__add(args, word + optional);
		if (!known && !optional)
			g_strv_builder_add(unknown, option);
	}
	job->record->unknown_options = g_strv_builder_end(unknown);
	return true;
}

/*
 * If even an empty program does not link with @flags, the image lacks something, and the cell is a
 * Skip.
 */
static bool can_link(struct job *job, const char *flags)
{
	static const char link[] = "echo 'int main(void) { return 0; }' | "
				   "\"$0\" $EXTRA_CFLAGS \"$@\" -xc - -o " WORK_DIR "/empty";
	const struct cell *cell = job->cell;
	g_autofree char *cc = image__program(cell->image, cell->compiler);
	g_autoptr(GPtrArray) args = strings__new(STRV("sh", "-c", link, cc));
	g_autofree char *output = NULL;
	g_auto(GStrv) lines = NULL;
	bool is_error;
	int status;

	strings__split(args, flags, NULL);
	status = sandbox__run(job->sandbox, &(struct command){ .argv = strings__strv(args) },
			      job->plan->timeout, &output);
	if (status <= 0)
		return true;
	lines = text__lines(output);
	is_error = status > 128 || strstr(output, "No space left") || strstr(output, "Killed");
	record__set_verdict(job->record, is_error ? STATUS_ERROR : STATUS_SKIP,
			    "the image's %s cannot link with %s: %s", cc, flags,
			    lines[0] ?: "it gave no reason");
	return false;
}

/* A failure that is expected must not hide another, even with --fail-fast. */
static bool keeps_going(const struct job *job)
{
	for_each(const struct expectation, expectation, job->cell->expectations) {
		if (expectation->kind == RESULT_CAUSE)
			return true;
	}
	return !job->plan->fail_fast;
}

static char *make_by_hand(const GPtrArray *options, bool in_tree)
{
	g_autoptr(GPtrArray) words = strings__new(NULL);
	g_autofree char *quoted = NULL;

	for_each(const char, option, options)
		strings__add(words, g_str_has_prefix(option, "JOBS=") ? NULL : option);
	quoted = text__command(strings__strv(words));
	return g_strconcat(in_tree ? BY_HAND_OUTPUT "=$PWD/" PERF_DIR "\nmake -C " PERF_DIR " " :
				     BY_HAND_OUTPUT "=$(mktemp -d)\nmake -C " PERF_DIR
						    " O=$" BY_HAND_OUTPUT " ",
			   quoted, NULL);
}

/* Run make with @options: on the read-only source, or @in_tree on a copy of it. */
static bool run_make(struct build_job *build, const GPtrArray *options, bool in_tree)
{
	const struct job *job = build->job;
	g_autoptr(GPtrArray) make = strings__new(STRV("make", keeps_going(job) ? "-k" : NULL));

	if (in_tree)
		strings__add(make, "-C", SOURCE_COPY "/" PERF_DIR);
	else
		strings__add(make, "-C", SOURCE_DIR "/" PERF_DIR, "O=" OUTPUT_DIR);
	if (keeps_going(job)) /* perf's first Makefile does not pass its flags on */
		strings__add(make, "MAKE=make -k");
	strings__extend(make, strings__strv(options));
	text__set(&job->record->by_hand, make_by_hand(options, in_tree));
	return build_job__make(build, strings__strv(make));
}

static bool build_from_tests_make(struct build_job *build, GPtrArray *options)
{
	struct job *job = build->job;
	g_auto(build_test_t) entry = { 0 };
	bool made;

	if (!build_test__prepare(&entry, build, options) ||
	    !add_chosen_options(options, job, strings__strv(entry.arguments)) ||
	    (entry.link_flags && !can_link(job, entry.link_flags)))
		return false;
	made = run_make(build, options, entry.in_tree);
	return !build_test__skip_if_unsupported(&entry, job) && made &&
	       build_test__verify(&entry, job) &&
	       (!entry.makes_perf || features__record(job, build->make_warnings));
}

static bool failed_by_known_warnings(const struct job *job)
{
	bool by_werror = false;

	for_each(const struct cause, cause, job->record->causes) {
		g_autofree char *text = cause__describe(cause);

		if (!cell__expected(job->cell, RESULT_CAUSE, text, STATUS_FAIL, text))
			return false;
		by_werror |= strstr(text, "[-Werror") != NULL;
	}
	return by_werror && job->record->status == STATUS_FAIL && job->cell->build->test_steps->len;
}

/* The verdict stays, but the tests get a perf. Whatever else stops this build is a cause too. */
static bool make_without_werror(struct build_job *build, GPtrArray *options)
{
	struct job *job = build->job;
	g_autofree char *makefiles = makefiles__read(job->source);

	if (!makefiles__mention(makefiles, "WERROR") || !build_job__start_again(build))
		return false;
	log__remark(job->log, "it failed only for warnings that are expected, so it is made again "
			      "without -Werror, to be tested");
	record__set_aside_causes(job->record);
	strings__add(options, "WERROR=0");
	/* "ld -r" cannot see that an LTO object needs the Rust workload, and leaves that out. */
	if (job->cell->lto && makefiles__mention(makefiles, "NO_RUST"))
		strings__add(options, "NO_RUST=1");
	return run_make(build, options, false);
}

static bool build_variant(struct build_job *build, GPtrArray *options)
{
	/*
	 * Without optimization, each function and statement keeps counters of its own. With a fixed
	 * seed, an object changes only if its source does.
	 */
	const char *const *coverage = STRV(
		"EXTRA_CFLAGS=--coverage -O0 -fno-inline -fprofile-update=prefer-atomic -frandom-seed=dm",
		"?LDFLAGS=--coverage", "?DEBUG=1", "?WERROR=0");
	struct job *job = build->job;
	const struct cell *cell = job->cell;

	return add_chosen_options(options, job,
				  cell->coverage ? coverage : const_strv(cell->make_args)) &&
	       (!cell->link_flags || can_link(job, cell->link_flags)) &&
	       (run_make(build, options, false) ||
		(failed_by_known_warnings(job) && make_without_werror(build, options))) &&
	       features__record(job, build->make_warnings);
}

/* It goes where a build's would, so that tests, guests and "dm shell" need not tell them apart. */
static bool copy_packaged(struct build_job *build)
{
	static const char copy[] =
		"cp " PACKAGED_PROGRAM " " PERF_BINARY " || exit; "
		"[ ! -d " PACKAGED_DIR "/python ] || cp -R " PACKAGED_DIR "/python " OUTPUT_DIR;

	if (build_job__run(build, &(struct command){ .argv = STRV("sh", "-c", copy) }))
		return features__record(build->job, build->make_warnings);
	build->job->record->status = STATUS_ERROR;
	return false;
}

bool perf__build(struct build_job *build)
{
	const struct cell *cell = build->job->cell;
	g_autoptr(GPtrArray) options = toolchain_options(build->job);

	if (cell->packaged)
		return copy_packaged(build);
	if (cell->is_build_test)
		return build_from_tests_make(build, options);
	return build_variant(build, options);
}

/* It removes files in the source too, so it gets a copy. */
bool perf__clean(struct build_job *build)
{
	static const char clean[] = "mkdir -p \"$0\" && exec make -C " WORK_DIR "/source/" PERF_DIR
				    " O=\"$0\" \"$@\" clean";
	g_autoptr(GPtrArray) options = toolchain_options(build->job);

	if (!add_chosen_options(options, build->job, const_strv(build->job->cell->make_args)) ||
	    !build_job__copy_source(build, WORK_DIR "/source"))
		return false;
	for_each_string(dir, STRV(OUTPUT_DIR, WORK_DIR "/empty")) {
		g_autoptr(GPtrArray) args = strings__new(STRV("sh", "-c", clean, dir));

		strings__extend(args, strings__strv(options));
		if (!build_job__run(build, &(struct command){ .argv = strings__strv(args) }))
			return false;
	}
	return true;
}
