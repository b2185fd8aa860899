/* The commands that read stored runs: report, diff, runs and merge. */
#include "cmd/cmd.h"

#include "history/find.h"
#include "report/publish.h"
#include "report/run_list.h"
#include "run/scheduler.h"
#include "store/shards.h"

/* The run called @name, else the latest with the --label, else the latest. */
static struct run *open_run(const struct invocation *call, const char *name, GError **error)
{
	const char *label = invocation__value(call, "label");

	if (label && name)
		return bad_input_ptr(error, "--label and %s both name the run; give one", name);
	return label ? run__open_label(call->results, label, error) :
		       run__open(call->results, name, error);
}

int cmd__report(struct invocation *call, GError **error)
{
	static const struct format formats[] = {
		{ "text", report__text },
		{ "markdown", report__markdown },
		{ "json", report__json },
		{ "junit", report__junit },
		{ "html", report__html },
		{ "mail", report__mail },
		{ "pull-request", report__pull_request },
		{},
	};
	const struct format *format = choose_format(call, formats, error);
	g_autoptr(run_t) run = format ? open_run(call, call->operands[0], error) : NULL;
	g_autoptr(report_t) report = run ? report__new(run, NULL) : NULL;

	if (!report)
		return EXIT_USAGE;
	report->all_features = invocation__has(call, "features");
	format->writer(report, stdout);
	return finish_output(error);
}

int cmd__diff(struct invocation *call, GError **error)
{
	static const struct format formats[] = {
		{ "text", changes__text },
		{ "markdown", changes__markdown },
		{ "json", changes__json },
		{},
	};
	const struct format *format = choose_format(call, formats, error);
	const char *name = call->operands[0];
	g_autoptr(run_t) old = format && name ? run__open(call->results, name, error) : NULL;
	g_autoptr(run_t) new = *error ? NULL : open_run(call, call->operands[!!old], error);
	g_autoptr(report_t) report = NULL;

	if (!format || !new)
		return EXIT_USAGE;
	report = report__new(new, old ? summary__new(old) : NULL);
	format->writer(report, stdout);
	if (finish_output(error))
		return EXIT_ERROR;
	if (!report__has_history(report) && !new->plan->problem)
		return EXIT_OK;
	return exit_status(report->comparison->status);
}

int cmd__runs(struct invocation *call, GError **error)
{
	run_list__text(call->results, invocation__value(call, "label"), stdout);
	return finish_output(error);
}

int cmd__merge(struct invocation *call, GError **error)
{
	g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)run__free);
	g_autofree char *folders = NULL;
	g_autoptr(run_t) run = NULL;
	g_autoptr(report_t) report = NULL;

	for_each_string(name, call->operands) {
		struct run *part = run__open(call->results, name, error);

		if (!part)
			return EXIT_USAGE;
		g_ptr_array_add(parts, part);
	}
	invocation__place_results(call, rules__are_here(NULL));
	folders = invocation__folders(call);
	run = shards__merge(parts, call->results, folders, error);
	if (!run || !scheduler__end(run))
		return EXIT_ERROR;
	report = report__new(run, NULL);
	publish__run(report);
	publish__index(call->results);
	report__text(report, stdout);
	return exit_status(report->verdict->status);
}
