#include "cache/cache.h"
#include "cmd/cmd.h"
#include "gate/reply.h"
#include "report/publish.h"
#include "report/ran_anywhere.h"
#include "run/scheduler.h"

#define PROFILE "pre-merge"

/* The reply has nothing that only its sender could use. */
static void say_to_sender(const struct gate *gate)
{
	const struct run *run = gate->gate_run->run;
	g_autofree char *count = tests_left__describe(run);

	if (count)
		say("in %s, %s; to run more of them, as root in a guest, add --kernel distro",
		    run->plan->bootable, count);
	if (gate->has_recordings)
		say("the recordings that the reply names are in %s/" RUN_RECORDINGS, run->dir);
}

static bool run_series(struct gate_run *gate_run, struct choice *choice, GError **error)
{
	const struct series *series = gate_run->series;
	struct run *run = gate_run->run;
	g_autofree char *cite = commit__cite(series->tip);
	g_autofree char *patches = g_build_filename(run->dir, RUN_PATCHES, NULL);
	g_autoptr(report_t) report = NULL;
	g_auto(left_out_t) left_out = { 0 };
	g_auto(gate_t) gate = {
		.series = series,
		.plan = run->plan,
		.choice = choice,
		.gate_run = gate_run,
		.left_out = &left_out,
	};
	struct summary *base;

	if (series->mailbox && !series__keep_commits(series, patches, error))
		return false;
	gate_run__build_base(gate_run, run->plan, strings__strv(choice->unbuilt));
	stage__say(&gate_run->stage, "the tip, %s", cite);
	gate_run->stored &= scheduler__run(&gate_run->planner, run);
	gate_run->stage.number = STAGE_BASE;
	gate.base = base = gate_run__base(gate_run, error);
	if (!base) {
		g_prefix_error(error, "the base: ");
		return false;
	}
	report = report__new(run, base);
	gate.comparison = report->comparison;
	gate__judge(&gate);
	gate_run->stage.number = STAGE_LINES;
	choice__count_lines(choice, gate_run);
	if (interrupted(error))
		return false;
	left_out__find(&left_out, choice, run);
	gate.notes = style__notes(gate_run);
	say_to_sender(&gate);
	return run__add_gate(run, gate__to_json(&gate), error);
}

static void print_reply(const struct report *report, FILE *out)
{
	g_autofree char *reply = report__reply(report);

	fputs(reply ?: "", out);
}

static int check_series(struct gate_run *gate_run, report_writer *writer, gint64 start,
			GError **error)
{
	const struct invocation *call = gate_run->call;
	g_autoptr(scratch_dir) throwaway = scratch_dir__new(call->cache, error);
	g_auto(choice_t) choice = { 0 };
	g_autoptr(report_t) report = NULL;
	g_autoptr(run_t) run = NULL;

	if (!throwaway)
		return EXIT_ERROR;
	gate_run->planner.worker.throwaway = throwaway;
	gate_run__begin(gate_run, start);
	choice__make(&choice, gate_run);
	gate_run->run = run =
		run__create(call->results, g_steal_pointer(&gate_run->planner.plan), start, error);
	if (!run)
		return EXIT_ERROR;
	for_each(const char, line, choice.added)
		stage__say(&gate_run->stage, "added %s", line);
	say("its results go into %s", run->dir);
	publish__index(call->results); /* in case this run is killed */
	run_series(gate_run, &choice, error);
	gate_run->stored &= scheduler__end(run);
	report = report__new(run, NULL);
	publish__run(report);
	writer(report, stdout);
	fflush(stdout);
	planner__clean_up(&gate_run->planner, report, call->results);
	return exit_status(MAX(verdict__overall(report->verdict),
			       gate_run->stored ? STATUS_PASS : STATUS_ERROR));
}

static int plan_series(struct gate_run *gate_run, report_writer *writer, gint64 start,
		       GError **error)
{
	struct run_options *options = &gate_run->options;

	options->source = gate_run->series->repository;
	options->rev = gate_run->series->tip->hash;
	options->profile = options->profile ?: PROFILE;
	gate_run->trust_base = !options->untrusted;
	options->untrusted = true;
	gate_run->planner.series = gate_run->series;
	if (!planner__make(&gate_run->planner, options, gate_run->call, error))
		return EXIT_USAGE;
	gate_run->plan = gate_run->planner.plan;
	gate_run->plan->base = g_strdup(gate_run->series->base->hash);
	gate_run__name_source(gate_run, gate_run->plan);
	return options->dry_run ? print_cells(&gate_run->planner, error) :
				  check_series(gate_run, writer, start, error);
}

/* A word with ".." is a range, unless a file has that name. */
static struct series *read_series(const struct gate_run *gate_run, GError **error)
{
	const char *base = invocation__value(gate_run->call, "base");
	const char *word = gate_run->call->operands[0];
	const char *dir = gate_run->options.source ?: ".";

	if (!word)
		return bad_input_ptr(
			error,
			"no range is named; give BASE..TIP, as in origin/master..HEAD, or an mbox");
	interrupt__catch();
	if (!strcmp(word, "-") || g_file_test(word, G_FILE_TEST_EXISTS)) {
		cache__enter(gate_run->call->cache);
		return series__from_mail(dir, word, base, gate_run->call->cache, error);
	}
	if (!base)
		return series__read(dir, word, error);
	return bad_input_ptr(error, "--base is for mail, and there is no file \"%s\"", word);
}

int cmd__check(struct invocation *call, GError **error)
{
	static const struct format formats[] = {
		{ "text", print_reply },
		{ "mail", report__mail },
		{ "json", report__json },
		{},
	};
	gint64 start = g_get_monotonic_time();
	struct gate_run gate_run = { .call = call, .stored = true };
	const struct format *format = run_options__read(&gate_run.options, call, error) ?
					      choose_format(call, formats, error) :
					      NULL;
	g_autoptr(series_t) series = format ? read_series(&gate_run, error) : NULL;
	int status = EXIT_USAGE;

	if (series) {
		g_auto(GStrv) operands = call->operands;

		call->operands = g_strdupv(operands + 1);
		gate_run.series = series;
		status = plan_series(&gate_run, format->writer, start, error);
	}
	gate_run__clear(&gate_run);
	return status;
}
