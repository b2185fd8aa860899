/* The kernel really profiles all branches, and does so in the code that writes perf's samples. */
#include "profiler/checks/check.h"

#define STATISTICS "/sys/kernel/tracing/trace_stat/branch_all"

struct counters {
	guint64 branches;
	guint64 sampling; /* the sum of those in the functions that write samples */
};

bool check__profiles_branches(const struct check_run *check)
{
	const char *headers = check->session->tests->headers;
	g_autofree char *config = headers ? file__read_beneath(headers, ".config") : NULL;

	return config && strstr(config, "\nCONFIG_PROFILE_ALL_BRANCHES=y\n");
}

/* A row is "MISSES HITS PERCENT FUNCTION FILE LINE", and there are some 100,000. */
static bool read_counters(struct check_run *check, struct counters *counters)
{
	static const char script[] =
		"cat " STATISTICS " >/tmp/branches && "
		"grep -c '[0-9]$' /tmp/branches && "
		"{ grep -E ' perf_(prepare|output)_sample ' /tmp/branches || :; }";
	g_autofree char *output = check__run(check, STRV("sh", "-c", script));
	g_auto(GStrv) lines = output ? text__lines(output) : NULL;

	*counters = (struct counters){ 0 };
	if (!lines)
		return false;
	counters->branches = g_ascii_strtoull(lines[0], NULL, 10);
	for_each_string(row, lines + 1) {
		char *hits;

		counters->sampling += g_ascii_strtoull(row, &hits, 10);
		counters->sampling += g_ascii_strtoull(hits, NULL, 10);
	}
	return true;
}

void check__branch_profile(struct check_run *check)
{
	g_autoptr(binary_t) workload = NULL;
	struct counters before, after;

	if (check__try(check, STRV("test", "-e", STATISTICS), NULL)) {
		if (check__profiles_branches(check))
			check__set_verdict(
				check, STATUS_FAIL,
				"the kernel's .config has PROFILE_ALL_BRANCHES, but there "
				"is no " STATISTICS);
		else
			check__set_verdict(check, STATUS_SKIP,
					   "this kernel has no PROFILE_ALL_BRANCHES");
		return;
	}
	if (!check__needs_source(check, "builtin-record.c", NULL, "record command") ||
	    !check__needs_events(check))
		return;
	workload = check__build(check, "hot", "branches", STRV("-DROUNDS=10"));
	if (!workload || !read_counters(check, &before) ||
	    !check__record(check, "branches", "branches.data", STRV("-F", "200")) ||
	    !read_counters(check, &after))
		return;
	check__set_verdict(check, after.sampling > before.sampling ? STATUS_PASS : STATUS_FAIL,
			   "%" G_GUINT64_FORMAT
			   " branches are profiled; while perf recorded, those "
			   "that write samples ran %" G_GUINT64_FORMAT " times",
			   after.branches, after.sampling - before.sampling);
}
