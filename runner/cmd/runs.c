#include "cmd/cmd.h"
#include "report/run_list.h"

static int runs_main(const struct subcommand *self, char **argv, GError **error)
{
	g_autofree char *label = NULL;
	const GOptionEntry options[] = {
		TEXT_OPTION("label", 0, &label, "NAME", "Only the runs with that label"),
		{},
	};
	g_auto(invocation_t) call = { 0 };

	if (!invocation__parse(&call, self, argv, options, 0, 0, error))
		return EXIT_USAGE;
	run_list__text(call.results, label, stdout);
	return finish_output(error);
}

const struct subcommand cmd_runs = {
	.name = "runs",
	.operands = "",
	.summary = "List the stored runs, the latest first.",
	.examples = "Examples:\n"
		    "  dm runs\n"
		    "  dm runs --label nightly\n",
	.main = runs_main,
};
