#include "cmd/cmd.h"
#include "report/report.h"

static int report_main(const struct subcommand *self, char **argv, GError **error)
{
	static report_writer *const writers[] = {
		report__text, report__markdown, report__json,	      report__junit,
		report__html, report__mail,	report__pull_request,
	};
	g_autofree char *format = NULL;
	g_autofree char *label = NULL;
	gboolean features = false;
	const GOptionEntry options[] = {
		LABEL_OPTION(&label),
		TEXT_OPTION("format", 'f', &format, "FORMAT",
			    "text, markdown, json, junit, html, mail or pull-request"),
		FLAG_OPTION("features", 0, &features, "List each feature that is off, and why"),
		{},
	};
	g_auto(invocation_t) call = { 0 };
	g_autoptr(run_t) run = NULL;
	g_autoptr(report_t) report = NULL;
	int chosen;

	if (!invocation__parse(&call, self, argv, options, 0, 1, error))
		return EXIT_USAGE;
	chosen = choose_format(
		format, STRV("text", "markdown", "json", "junit", "html", "mail", "pull-request"),
		error);
	run = chosen < 0 ? NULL : invocation__open_run(&call, call.operands[0], label, error);
	if (!run)
		return EXIT_USAGE;
	report = report__new(run, NULL, false);
	report->all_features = features;
	writers[chosen](report, stdout);
	return finish_output(error);
}

const struct subcommand cmd_report = {
	.name = "report",
	.operands = "[RUN]",
	.summary = "Print the table of the latest run, or of the one with that id, path or label.",
	.examples =
		"Examples:\n"
		"  dm report\n"
		"  dm report --label nightly\n"
		"  dm report --format html >perf.html\n"
		"  dm report --format pull-request perf-tools-next\n"
		"  dm report --format mail | msmtp me@example.org\n"
		"  dm report --format json | jq -r '.cells[] | select(.status == \"fail\") | .name'\n",
	.main = report_main,
};
