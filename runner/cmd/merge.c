#include "cmd/cmd.h"
#include "report/publish.h"
#include "run/rules.h"
#include "run/scheduler.h"
#include "store/outline.h"
#include "store/shards.h"

static int merge_main(const struct subcommand *self, char **argv, GError **error)
{
	g_auto(invocation_t) call = { 0 };
	g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)run__free);
	g_autofree char *folders = NULL;
	g_autoptr(run_t) run = NULL;
	g_autoptr(report_t) report = NULL;

	if (!invocation__parse(&call, self, argv, NULL, 1, G_MAXUINT, error))
		return EXIT_USAGE;
	for_each_string(name, call.operands) {
		struct run *part = run__open(call.results, name, error);

		if (!part)
			return EXIT_USAGE;
		g_ptr_array_add(parts, part);
	}
	invocation__place_results(&call, rules__are_here(NULL));
	folders = invocation__folders(&call);
	run = shards__merge(parts, call.results, folders, error);
	if (!run || !scheduler__end(run))
		return EXIT_ERROR;
	report = report__new(run, NULL, true);
	publish__run(report);
	publish__index(call.results);
	report__text(report, stdout);
	return exit_status(report->verdict->status);
}

const struct subcommand cmd_merge = {
	.name = "merge",
	.operands = "RUN...",
	.summary = "Join the shards of a plan into one run, and print its table.",
	.examples = "Examples:\n"
		    "  dm --shard 1/3 --results one        and 2/3 and 3/3, each on any machine\n"
		    "  dm merge one/2* two/2* three/2*\n\n"
		    "The exit status is as that of a run.\n",
	.main = merge_main,
};
