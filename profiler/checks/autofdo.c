/* A recording must become a profile that names the hot functions, and that clang then uses. */
#include "profiler/checks/check.h"
#include "profiler/checks/perf_data.h"

static const char *const hot_functions[] = { "hot_sum", "hot_mix", NULL };

/* The first hot function for which @text has no match of @before, its name and @after. */
static const char *first_missing(const char *text, const char *before, const char *after)
{
	for_each_string(function, hot_functions) {
		g_autofree char *found = text__capture(text, "%s(%s)%s", before, function, after);

		if (!found)
			return function;
	}
	return NULL;
}

/* clang silently accepts a profile that matches no function, so look for the counts in its IR. */
static bool clang_uses(struct check_run *check, const char *profile, const char *maker)
{
	g_autofree char *option = g_strconcat("-fprofile-sample-use=", profile, NULL);
	g_autofree char *code = check__run(check, STRV("clang", "-O2", "-gline-tables-only", option,
						       "-S", "-emit-llvm", "-o", "-", "hot.c"));

	if (!code)
		return false;
	for_each_string(function, hot_functions) {
		g_autofree char *node =
			text__capture(code, "^define .*@%s\\(.* !prof (!\\d+)", function);
		g_autofree char *count = text__capture(
			code, "^%s = !\\{!\"function_entry_count\", i64 (\\d+)", node ?: "none");

		if (!count)
			return check__set_verdict(check, STATUS_FAIL,
						  "clang found nothing for %s in %s's profile",
						  function, maker);
	}
	return true;
}

/* dump_gcov's text is LLVM's but for punctuation and indent. Inlined calls are left out. */
static char *convert(const char *dump)
{
	g_auto(GStrv) lines = g_strsplit_set(dump, "\n", -1);
	GString *profile = g_string_new(NULL);

	for_each_string(line, lines) {
		g_autoptr(GMatchInfo) head =
			text__match(REGEX("^(\\S+) total:(\\d+) head:(\\d+)"), line);
		g_autoptr(GMatchInfo) body =
			text__match(REGEX("^  (\\d+(?:\\.\\d+)?): (\\d+)"), line);
		g_autofree char *converted = NULL;

		if (head)
			converted = g_match_info_expand_references(head, "\\1:\\2:\\3\n", NULL);
		else if (body)
			converted = g_match_info_expand_references(body, " \\1: \\2\n", NULL);
		g_string_append(profile, converted ?: "");
	}
	return g_string_free(profile, false);
}

/* create_gcov exits 0 even when it could use no sample. */
static bool through_gcov(struct check_run *check)
{
	g_autofree char *messages =
		check__run(check, STRV("create_gcov", "--binary=hot", "--profile=hot.data",
				       "--gcov=hot.gcov", "--use_lbr=false"));
	g_autofree char *dump = messages ? check__run(check, STRV("dump_gcov", "hot.gcov")) : NULL;
	g_autofree char *profile = dump ? convert(dump) : NULL;
	const char *missing;

	if (!profile)
		return false;
	if (!*profile)
		return check__set_verdict(
			check, STATUS_FAIL,
			"create_gcov wrote an empty profile: it could match no sample of "
			"this perf's recording to the workload");
	missing = first_missing(profile, "^", ":[1-9]");
	if (missing)
		return check__set_verdict(check, STATUS_FAIL,
					  "create_gcov's profile does not name %s", missing);
	return check__write(check, "gcov.prof", profile, strlen(profile)) &&
	       (!image__has(check->job->cell->image, "clang") ||
		clang_uses(check, "gcov.prof", "create_gcov"));
}

/* Stacks of branches from each hot function's first instruction to itself. */
static bool generate_branches(struct check_run *check, const struct binary *workload)
{
	struct lbr_sample samples[G_N_ELEMENTS(hot_functions) - 1];
	g_autoptr(GByteArray) file = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
		const struct symbol *symbol = binary__symbol(workload, hot_functions[i]);

		if (!symbol)
			return check__set_verdict(check, STATUS_ERROR,
						  "dm's workload has lost a function");
		samples[i] = (struct lbr_sample){ .ip = symbol->address, .count = LBR_ENTRIES };
		for (unsigned int n = 0; n < LBR_ENTRIES; n++)
			samples[i].branches[n] =
				(struct branch){ .from = symbol->address, .to = symbol->address };
	}
	file = perf_data__generate(workload, WORK_DIR "/hot", DATA_BRANCHES, samples,
				   G_N_ELEMENTS(samples));
	return check__write(check, "branches.data", file->data, file->len);
}

/* llvm-profgen refuses samples that have no branch stacks, so those are generated. */
static bool through_profgen(struct check_run *check, const struct binary *workload,
			    const char *profgen)
{
	g_autofree char *script = NULL;
	g_autofree char *messages = NULL;
	g_autofree char *profile = NULL;
	const char *missing;

	if (generate_branches(check, workload))
		script = check__run(check, STRV("perf", "script", "-f", "-i", "branches.data", "-G",
						"--show-mmap-events", "-F", "ip,brstack"));
	if (script && check__write(check, "branches.txt", script, strlen(script)))
		messages =
			check__run(check, STRV(profgen, "--binary=hot", "--perfscript=branches.txt",
					       "--format=text", "--output=profgen.prof"));
	if (!messages)
		return false;
	profile = file__read_beneath(check->job->work, "profgen.prof");
	missing = first_missing(profile ?: "", "^", ":[1-9]");
	if (missing)
		return check__set_verdict(check, STATUS_FAIL,
					  "llvm-profgen's profile does not name %s", missing);
	return clang_uses(check, "profgen.prof", "llvm-profgen");
}

void check__autofdo(struct check_run *check)
{
	const struct image *image = check->job->cell->image;
	g_autoptr(binary_t) workload = NULL;
	g_autofree char *profgen = NULL;

	if (!check__needs_source(check, "builtin-record.c", NULL, "record command") ||
	    !check__needs_feature(check, STRV("libelf"), "libelf") ||
	    !check__needs_program(check, "create_gcov") ||
	    !check__needs_program(check, "dump_gcov") || !check__needs_events(check))
		return;
	/*
	 * create_gcov matches no sample unless code starts on a page of its own, as lld's does
	 * not.
	 */
	workload = check__build(check, "hot", "hot", STRV("-Wl,-z,separate-code"));
	if (!workload || !check__record(check, "hot", "hot.data", NULL) || !through_gcov(check))
		return;
	if (!image__has(image, "clang")) {
		check__set_verdict(check, STATUS_SKIP,
				   "the image has no clang to accept create_gcov's profile");
		return;
	}
	/* llvm-profgen reads x86 and Arm code only, and has not been tried on Arm. */
	if (g_str_has_prefix(image__fact(image, "target"), "x86_64"))
		profgen = check__find_program(check, "llvm-profgen*");
	if (!profgen || through_profgen(check, workload, profgen))
		check__set_verdict(check, STATUS_PASS, "%s hot_sum and hot_mix, and clang uses %s",
				   profgen ? "the profiles of create_gcov and llvm-profgen name" :
					     "create_gcov's profile names",
				   profgen ? "both" : "it");
}
