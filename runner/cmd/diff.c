#include "cmd/cmd.h"
#include "report/report.h"
#include "store/outline.h"

static int diff_main(const struct subcommand *self, char **argv, GError **error)
{
	static report_writer *const writers[] = { changes__text, changes__markdown, changes__json };
	g_autofree char *format = NULL;
	g_autofree char *label = NULL;
	const GOptionEntry options[] = {
		LABEL_OPTION(&label),
		TEXT_OPTION("format", 'f', &format, "FORMAT", "text, markdown or json"),
		{},
	};
	g_auto(invocation_t) call = { 0 };
	g_autoptr(run_t) old = NULL;
	g_autoptr(run_t) new = NULL;
	g_autoptr(report_t) report = NULL;
	int chosen;

	if (!invocation__parse(&call, self, argv, options, 0, 2, error))
		return EXIT_USAGE;
	chosen = choose_format(format, STRV("text", "markdown", "json"), error);
	if (chosen >= 0 && call.operands[0])
		old = run__open(call.results, call.operands[0], error);
	if (*error)
		return EXIT_USAGE;
	new = invocation__open_run(&call, old ? call.operands[1] : NULL, label, error);
	if (!new)
		return EXIT_USAGE;
	report = report__new(new, old ? summary__new(old) : NULL, false);
	writers[chosen](report, stdout);
	if (finish_output(error))
		return EXIT_ERROR;
	return exit_status(report__has_history(report) || new->plan->problem ?
				   report->comparison->status :
				   STATUS_PASS);
}

const struct subcommand cmd_diff = {
	.name = "diff",
	.operands = "[OLD [NEW]]",
	.summary =
		"Say what changed: by default, each cell of the latest run against its previous result.",
	.examples =
		"Examples:\n"
		"  dm diff\n"
		"  dm diff --label nightly          of the latest run with that label\n"
		"  dm diff perf-tools perf-tools-next     the latest runs with those labels\n"
		"  dm diff 20261201-020000-000      that run against the latest\n\n"
		"Exit status: 0 no regression, 1 a regression, 3 none but an error of the machine.\n",
	.main = diff_main,
};
