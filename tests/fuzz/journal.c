#include "report/report.h"
#include "store/run.h"
#include "tests/fuzz/fuzz.h"

#define STORED CHECKOUT "/tests/stored/format-2"

/* Whatever is read must make every report, against the run that it is a mutant of. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static report_writer *const writers[] = {
		report__text, report__markdown, report__json,	      report__junit,
		report__html, report__mail,	report__pull_request, changes__json,
	};
	g_autofree char *text = g_strndup((const char *)data, size);
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	g_autoptr(run_t) run = run__new(run__read_plan(STORED, NULL));
	g_autoptr(run_t) stored = run__read(STORED, NULL);
	g_autoptr(report_t) report = NULL;
	g_autofree char *output = NULL;

	run->id = g_strdup("20000101-000000-000");
	run->dir = g_strdup(STORED);
	for_each_string(line, lines)
		journal__take(run, line);
	report = report__new(run, summary__new(stored));
	output = report__render(report, writers[size % G_N_ELEMENTS(writers)]);
	assert_printable(output, false);
	return 0;
}
