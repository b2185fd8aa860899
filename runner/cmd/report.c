#include "cmd/cmd.h"
#include "report/report.h"

static int report_main(const struct subcommand *self, char **argv, GError **error)
{
	static void (*const writers[])(const struct verdict *, FILE *) = {
		report__text,
		report__markdown,
		report__json,
	};
	g_autofree char *format = NULL;
	const GOptionEntry options[] = {
		TEXT_OPTION("format", 'f', &format, "FORMAT", "text, markdown or json"),
		{},
	};
	g_auto(invocation_t) call = { 0 };
	g_autoptr(run_t) run = NULL;
	g_autoptr(verdict_t) verdict = NULL;
	int chosen;

	if (!invocation__parse(&call, self, argv, options, 0, 1, error))
		return EXIT_USAGE;
	chosen = choose_format(format, STRV("text", "markdown", "json"), error);
	run = chosen < 0 ? NULL : run__open(call.results, call.operands[0], error);
	if (!run)
		return EXIT_USAGE;
	verdict = verdict__new(run);
	writers[chosen](verdict, stdout);
	return finish_output(error);
}

const struct subcommand cmd_report = {
	"report",
	"[RUN]",
	"Print the table of the latest run, or of the one with that id or path.",
	"Examples:\n"
	"  dm report\n"
	"  dm report --format json | jq -r '.cells[] | select(.status == \"fail\") | .name'\n",
	report_main,
};
