/*
 * The smoke test, for a variant that does not get the whole suite: does the binary run, record and
 * report? A cross-built perf runs under qemu-user, which has no perf_event_open, so it reports on a
 * generated recording instead. That is in the host's byte order, which perf may have to swap.
 */

#include "profiler/checks/check.h"
#include "profiler/checks/perf_data.h"

void check__smoke(struct check_run *check)
{
	g_autofree char *version = check__run(check, STRV("perf", "version"));
	g_autoptr(binary_t) workload = NULL;
	g_autofree char *report = NULL;

	if (!version)
		return;
	if (!check__needs_source(check, "builtin-record.c", NULL, "record command") ||
	    !check__needs_events(check)) {
		check__set_verdict(check, STATUS_SKIP, "perf runs; nothing was recorded: %s",
				   check->result->reason);
		return;
	}
	workload = check__build(check, "hot", "smoke", STRV("-DROUNDS=10"));
	if (!workload || !check__record(check, "smoke", "smoke.data", NULL))
		return;
	report = check__run(check, STRV("perf", "report", "-f", "-i", "smoke.data", "--stdio", "-q",
					"--sort=dso"));
	if (report && strstr(report, "%  smoke"))
		check__set_verdict(check, STATUS_PASS, "perf runs, records and reports");
	else if (report)
		check__set_verdict(check, STATUS_FAIL,
				   "perf report shows no sample of the workload");
}

static char *emulate(struct check_run *check, const char *const *words)
{
	g_autoptr(GPtrArray) args = strings__new(NULL);

	strings__split(args, image__fact(check->job->cell->image, "emulator"), NULL);
	strings__add(args, PERF_BINARY);
	strings__extend(args, words);
	return check__run(check, strings__strv(args));
}

static bool generate(struct check_run *check)
{
	g_autoptr(binary_t) workload = check__build(check, "hot", "smoke", NULL);
	const struct symbol *hot = workload ? binary__symbol(workload, "hot_sum") : NULL;
	g_autoptr(GByteArray) file = NULL;

	if (!hot)
		return workload &&
		       check__set_verdict(check, STATUS_ERROR, "dm's workload has lost a function");
	file = perf_data__generate(workload, WORK_DIR "/smoke", DATA_CALL_STACKS,
				   &(struct lbr_sample){ .ip = hot->address + 4 }, 1);
	return check__write(check, "smoke.data", file->data, file->len);
}

void check__foreign_smoke(struct check_run *check)
{
	const char *emulator = image__fact(check->job->cell->image, "emulator");
	int name = (int)strcspn(emulator, " ");
	bool symbols = json__flag(check->session->tests->built->features, "libelf");
	const char *wanted = symbols ? "hot_sum" : WORK_DIR "/smoke)";
	g_autofree char *version = emulate(check, STRV("version"));
	g_autofree char *script = NULL;

	if (!version)
		return;
	if (!check__needs_source(check, "builtin-script.c", NULL, "script command")) {
		check__set_verdict(check, STATUS_SKIP, "perf runs under %.*s; nothing was read: %s",
				   name, emulator, check->result->reason);
		return;
	}
	if (!generate(check))
		return;
	script = emulate(check, STRV("script", "-f", "-i", "smoke.data", "-G", "-F", "ip,sym,dso"));
	if (script && strstr(script, wanted))
		check__set_verdict(check, STATUS_PASS,
				   "perf runs under %.*s, and puts a generated sample in its %s",
				   name, emulator, symbols ? "function" : "program");
	else if (script)
		check__set_verdict(check, STATUS_FAIL,
				   "under %.*s, perf script misplaces a generated sample", name,
				   emulator);
}
