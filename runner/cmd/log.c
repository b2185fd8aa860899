#include "cmd/cmd.h"
#include "history/find.h"
#include "report/logs.h"

/* The run called @name or, if that is NULL, the latest one that has @cell. */
static struct run *find_run(const char *results, const char *name, const char *cell, GError **error)
{
	g_autoptr(run_t) latest = run__open(results, name, error);
	g_autofree char *choices = NULL;
	struct run *run;

	if (!latest || plan__cell(latest->plan, cell))
		return g_steal_pointer(&latest);
	run = name ? NULL : run__latest_with(results, cell);
	if (run) {
		say("the latest run has no such cell; this is from %s", run->id);
		return run;
	}
	choices = plan__cell_names(latest->plan);
	return bad_input_ptr(error, "no cell \"%s\" was run; run %s has %s", cell, latest->id,
			     choices);
}

static void print_span(GBytes *log, struct span span, FILE *out)
{
	gsize size;
	const char *text = g_bytes_get_data(log, &size);
	gsize offset = MIN((gsize)span.offset, size);
	gsize bytes = MIN((gsize)span.bytes, size - offset);
	g_autofree char *output = text__printable(text + offset, (gssize)bytes);

	fputs(output, out);
}

static void print_result(const struct result *result, GBytes *log, FILE *out)
{
	if (result->kind == RESULT_CHECK)
		fprintf(out, "=== check %s ===\n", result->name);
	for (unsigned int try = 0; try < result->tries; try++) {
		if (result->kind == RESULT_TEST)
			fprintf(out, "=== %s: %s, try %u ===\n", result->id, result->name, try + 1);
		print_span(log, result->output[try], out);
	}
	print_span(log, result->backtrace, out);
	fprintf(out, "=== %s%s%s ===\n", status__label(result->status), result->reason ? ": " : "",
		result->reason ?: "");
}

/* The results of @cell whose number or name, or whose suite's, is @wanted. */
static GPtrArray *find_tests(const struct run *run, const struct cell *cell, const char *wanted,
			     GError **error)
{
	const struct record *record = cell->test ? run->records[cell->test->index] : NULL;
	g_autoptr(GPtrArray) by_id = g_ptr_array_new();
	g_autoptr(GPtrArray) by_name = g_ptr_array_new();

	if (!record)
		return bad_input_ptr(error, "%s ran no tests", cell->name);
	for_each(struct result, test, record->results) {
		if (*wanted && g_str_has_prefix(test->id, wanted) &&
		    strchr(".", test->id[strlen(wanted)]))
			g_ptr_array_add(by_id, test);
		else if (test_word__names(wanted, test->suite, test->name))
			g_ptr_array_add(by_name, test);
	}
	if (by_id->len || by_name->len)
		return g_ptr_array_ref(by_id->len ? by_id : by_name);
	return bad_input_ptr(error, "%s ran no test or check \"%s\"", cell->name, wanted);
}

static bool print_tests(const struct run *run, const struct cell *cell, const char *wanted,
			GError **error)
{
	g_autoptr(GPtrArray) tests = find_tests(run, cell, wanted, error);
	g_autoptr(GBytes) log = tests ? run__read_log(run, cell->test, error) : NULL;
	g_autoptr(pager) out = NULL;

	if (!log)
		return false;
	out = pager__open();
	for_each(const struct result, test, tests)
		print_result(test, log, out);
	return true;
}

/* A script must not see failures twice in the log, so only a person gets their output first. */
static void print_cell(const struct run *run, const struct cell *cell, bool all)
{
	g_autoptr(pager) out = pager__open();

	logs__print_summary(run, cell, isatty(STDOUT_FILENO), out);
	logs__print(run, cell, all ? LOG_WHOLE : LOG_SHORT, out);
}

int cmd__log(struct invocation *call, GError **error)
{
	const char *name = invocation__value(call, "run");
	g_autoptr(run_t) run = find_run(call->results, name, call->operands[0], error);
	const struct cell *cell;

	if (!run)
		return EXIT_USAGE;
	cell = plan__cell(run->plan, call->operands[0]);
	if (!call->operands[1])
		print_cell(run, cell, invocation__has(call, "all"));
	else if (!print_tests(run, cell, call->operands[1], error))
		return EXIT_USAGE;
	return finish_output(error);
}
