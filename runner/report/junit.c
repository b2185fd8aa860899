/* A suite for each cell; a case for its build, and for each test and check. */
#include "report/report.h"

#include "report/logs.h"
#include "report/page.h"

#define DETAIL_BYTES 4096
#define DETAIL_BYTES_ALL (8 << 20) /* GitLab takes up to 30 MB */

struct suite {
	const char *name;
	GHashTable *names;
	unsigned int count[STATUS_COUNT];
	size_t *budget; /* for details */
	char *text;
	size_t size;
	FILE *cases;
};

struct test_case {
	const char *name;
	enum status status;
	const char *message, *detail; /* may be NULL */
	double seconds;
};

/* GitLab drops a second case of the same name. */
static void add_case(struct suite *suite, struct test_case one)
{
	static const char *const tags[STATUS_COUNT] = {
		[STATUS_SKIP] = "skipped",
		[STATUS_ERROR] = "error",
		[STATUS_FAIL] = "failure",
	};
	const char *tag = tags[one.status], *detail = one.detail;
	char *name = g_strdup(one.name);

	for (int n = 2; g_hash_table_contains(suite->names, name); n++)
		text__set(&name, g_strdup_printf("%s (%d)", one.name, n));
	g_hash_table_add(suite->names, name);
	suite->count[one.status]++;
	if (!detail || strlen(detail) > *suite->budget)
		detail = one.message ?: "";
	else
		*suite->budget -= strlen(detail);
	markup(suite->cases, "  <testcase classname=\"%s\" name=\"%s\" time=\"%.3f\">", suite->name,
	       name, one.seconds);
	if (tag)
		markup(suite->cases, "<%s message=\"%s\">%s</%s>", tag, one.message ?: "",
		       one.status == STATUS_SKIP ? "" : detail, tag);
	fputs("</testcase>\n", suite->cases);
}

static char *name_case(const struct result *result)
{
	if (result->kind == RESULT_CHECK)
		return g_strconcat("check ", result->name, NULL);
	if (!*result->suite || !strcmp(result->suite, result->name))
		return g_strdup(result->name);
	return g_strconcat(result->suite, ": ", result->name, NULL);
}

/* Neither GitLab nor Jenkins knows an expected failure, and it must not fail the job. */
static void add_result(struct suite *suite, const struct cell *cell, const struct result *result,
		       const char *output)
{
	const struct expectation *expected = cell__expects(cell, result);
	g_autofree char *why =
		expected ? g_strconcat("expected failure: ", expected->reason, NULL) : NULL;
	g_autofree char *name = name_case(result);

	add_case(suite, (struct test_case){ .name = name,
					    .status = why ? STATUS_SKIP : result->status,
					    .message = why ?: result->reason,
					    .detail = output });
}

static void add_step(struct suite *suite, const struct run *run, const struct cell_verdict *cell,
		     const struct step *step)
{
	const struct record *record = run->records[step->index];
	bool expected = step->kind == STEP_BUILD && cell_verdict__build_is_expected(cell);
	enum status status = record ? record->status : STATUS_ERROR;
	const char *reason = record ? record->reason : "not run";
	g_autofree char *log =
		status > STATUS_PASS && !expected ? excerpt__step(run, step, DETAIL_BYTES) : NULL;
	g_autofree char *message =
		g_strconcat(expected ? "expected failure: " : "", reason ?: cell->reason, NULL);

	add_case(suite, (struct test_case){
				.name = step->kind == STEP_BUILD ? "build" : "test step",
				.status = expected ? STATUS_SKIP : status,
				.message = message,
				.detail = log,
				.seconds = record && step->cell == cell->cell ? record->seconds : 0,
			});
}

static void add_cell(struct suite *suite, const struct run *run, const struct cell_verdict *cell)
{
	if (!cell->cell->build_cell || cell->build_status != STATUS_PASS)
		add_step(suite, run, cell, cell->cell->build);
	if (cell->cell->test && cell->built)
		add_step(suite, run, cell, cell->cell->test);
	if (!cell->test)
		return;
	for_each(const struct result, test, cell->test->results) {
		g_autofree char *output =
			test->status > STATUS_PASS ?
				excerpt__result(run, cell->cell, test, DETAIL_BYTES) :
				NULL;

		add_result(suite, cell->cell, test, output);
	}
}

static void suite__begin(struct suite *suite, const char *name, size_t *budget)
{
	*suite = (struct suite){
		.name = name,
		.names = string_table__new(NULL),
		.budget = budget,
	};
	suite->cases = open_memstream(&suite->text, &suite->size);
}

static void suite__end(struct suite *suite, double seconds, FILE *out)
{
	fclose(suite->cases);
	markup(out,
	       " <testsuite name=\"%s\" tests=\"%u\" failures=\"%u\" errors=\"%u\" skipped=\"%u\" time=\"%.3f\">\n",
	       suite->name, g_hash_table_size(suite->names), suite->count[STATUS_FAIL],
	       suite->count[STATUS_ERROR], suite->count[STATUS_SKIP], seconds);
	fprintf(out, "%s </testsuite>\n", suite->text);
	g_hash_table_unref(suite->names);
	g_free(suite->text);
}

void report__junit(const struct report *report, FILE *out)
{
	g_autofree char *subject = report__subject(report->run);
	g_autofree char *verdict = report__verdict(report);
	g_autofree char *reply = report__reply(report);
	size_t budget = DETAIL_BYTES_ALL;
	struct suite suite;

	markup(out,
	       "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"%s\" time=\"%.3f\">\n",
	       subject, report->run->seconds);
	if (report->run->plan->base || report->run->plan->problem) {
		suite__begin(&suite, report->run->plan->base ? "dm check" : "dm", &budget);
		add_case(&suite,
			 (struct test_case){ .name = report->run->plan->base ? "series" : "start",
					     .status = verdict__overall(report->verdict),
					     .message = verdict,
					     .detail = reply });
		suite__end(&suite, 0, out);
	}
	for_each(const struct cell_verdict, cell, report->verdict->cells) {
		suite__begin(&suite, cell->cell->name, &budget);
		add_cell(&suite, report->run, cell);
		suite__end(&suite, cell->seconds, out);
	}
	fputs("</testsuites>\n", out);
}
