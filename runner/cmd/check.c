#include "cache/cache.h"
#include "cmd/cmd.h"
#include "gate/reply.h"
#include "gate/style.h"
#include "report/publish.h"
#include "report/ran_anywhere.h"
#include "run/scheduler.h"
#include "util/interrupt.h"
#include "util/text.h"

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
	gate_run__enter(gate_run, STAGE_BASE);
	gate.base = base = gate_run__base(gate_run, error);
	if (!base) {
		g_prefix_error(error, "the base: ");
		return false;
	}
	report = report__new(run, base, false);
	gate.comparison = report->comparison;
	gate__judge(&gate);
	gate_run__enter(gate_run, STAGE_LINES);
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
	report = report__new(run, NULL, true);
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

	text__set(&options->source, g_strdup(gate_run->series->repository));
	options->rev = g_strdup(gate_run->series->tip->hash);
	options->profile = options->profile ?: g_strdup(PROFILE);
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
static struct series *read_series(const struct gate_run *gate_run, const char *base, GError **error)
{
	const char *word = gate_run->call->operands[0];
	const char *dir = gate_run->options.source ?: ".";

	if (!word) {
		g_set_error(
			error, DM_ERROR, DM_ERROR_INPUT,
			"no range is named; give BASE..TIP, as in origin/master..HEAD, or an mbox");
		return NULL;
	}
	interrupt__catch();
	if (!strcmp(word, "-") || g_file_test(word, G_FILE_TEST_EXISTS)) {
		cache__enter(gate_run->call->cache);
		return series__from_mail(dir, word, base, gate_run->call->cache, error);
	}
	if (!base)
		return series__read(dir, word, error);
	g_set_error(error, DM_ERROR, DM_ERROR_INPUT,
		    "--base is for mail, and there is no file \"%s\"", word);
	return NULL;
}

static int check_main(const struct subcommand *self, char **argv, GError **error)
{
	static report_writer *const writers[] = { print_reply, report__mail, report__json };
	gint64 start = g_get_monotonic_time();
	g_auto(invocation_t) call = { 0 };
	struct gate_run gate_run = { .call = &call, .stored = true };
	g_autofree char *base = NULL;
	g_autofree char *format = NULL;
	const GOptionEntry options[] = {
		TEXT_OPTION("source", 's', &gate_run.options.source, "DIR",
			    "The git tree (the one that this is run in)"),
		TEXT_OPTION("base", 0, &base, "REV",
			    "What mail is applied to (its base-commit, or HEAD)"),
		TEXT_OPTION("format", 'f', &format, "FORMAT", "text, mail or json"),
		{},
		{},
	};
	int chosen = run_options__parse(&gate_run.options, &call, self, argv, options, error) ?
			     choose_format(format, STRV("text", "mail", "json"), error) :
			     -1;
	g_autoptr(series_t) series = chosen < 0 ? NULL : read_series(&gate_run, base, error);
	int status = EXIT_USAGE;

	if (series) {
		g_auto(GStrv) operands = call.operands;

		call.operands = g_strdupv(operands + 1);
		gate_run.series = series;
		status = plan_series(&gate_run, writers[chosen], start, error);
	}
	gate_run__clear(&gate_run);
	return status;
}

const struct subcommand cmd_check = {
	.name = "check",
	.operands = "BASE..TIP|MBOX|FOLDER|- [IMAGE...]",
	.summary =
		"The pre-merge gate: say what a series of commits breaks, and which commit does it.",
	.examples =
		"Examples:\n"
		"  dm check origin/master..HEAD\n"
		"  dm check HEAD~5.. debian:13 >reply.txt\n"
		"  mkdir series && b4 am -o series MESSAGE-ID\n"
		"  dm check --format mail series >reply.eml\n"
		"  dm check -p default -s ~/linux v6.12..perf-next\n\n"
		"Exit status: 0 no regression, 1 a regression, 2 bad usage, 3 an error of the machine.\n",
	.main = check_main,
};
