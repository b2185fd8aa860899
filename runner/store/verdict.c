#include "store/verdict.h"

unsigned int tally__total(const struct tally *tally)
{
	unsigned int total = tally->expected;

	for (enum status status = 0; status < STATUS_COUNT; status++)
		total += tally->count[status];
	return total;
}

char *tally__describe(const struct tally *tally)
{
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%u pass", tally->count[STATUS_PASS]);
	if (tally->flaky)
		g_string_append_printf(text, " (%u flaky)", tally->flaky);
	g_string_append_printf(text, ", %u skip, %u fail", tally->count[STATUS_SKIP],
			       tally->count[STATUS_FAIL]);
	if (tally->count[STATUS_ERROR])
		g_string_append_printf(text, ", %u error", tally->count[STATUS_ERROR]);
	if (tally->expected)
		g_string_append_printf(text, ", %u xfail", tally->expected);
	if (tally->cached)
		g_string_append_printf(text, " (%u cached)", tally->cached);
	return g_string_free(text, false);
}

char *tally__in_words(const struct tally *tally)
{
	g_autoptr(GPtrArray) parts = strings__new(NULL);

	strings__printf(parts, "%u passed", tally->count[STATUS_PASS]);
	strings__printf(parts, "%u failed", tally->count[STATUS_FAIL]);
	if (tally->expected)
		strings__printf(parts, "%u failed for a known reason", tally->expected);
	if (tally->count[STATUS_ERROR])
		strings__printf(parts, "%u gave no result", tally->count[STATUS_ERROR]);
	strings__printf(parts, "%u %s skipped", tally->count[STATUS_SKIP],
			tally->count[STATUS_SKIP] == 1 ? "was" : "were");
	return text__list(strings__strv(parts));
}

void tally__count(struct tally *tally, enum status status, bool expected)
{
	if (expected)
		tally->expected++;
	else
		tally->count[status]++;
}

void tally__add(struct tally *sum, const struct tally *more)
{
	for (enum status status = 0; status < STATUS_COUNT; status++)
		sum->count[status] += more->count[status];
	sum->expected += more->expected;
	sum->flaky += more->flaky;
	sum->cached += more->cached;
}

static void fault__free(void *data)
{
	struct fault *fault = data;

	g_free(fault->text);
	g_free(fault->key);
	g_free(fault);
}

/* It takes the strings of @fault. */
static void add_fault(struct cell_verdict *verdict, struct fault fault)
{
	fault.key = fault.key ?: g_strdup(fault.text);
	array__add_copy(verdict->faults, fault);
	verdict->status = MAX(verdict->status, fault.status);
	verdict->effect = MAX(verdict->effect, fault.expected ? STATUS_PASS : fault.status);
}

static void judge_cause(struct cell_verdict *verdict, enum step_kind step,
			const struct cause *cause)
{
	char *text = cause__describe(cause);
	const struct fault fault = {
		.kind = RESULT_CAUSE,
		.status = STATUS_FAIL,
		.step = step,
		.text = text,
		.key = cause__key(cause),
		.cause = cause,
		.expected = cell__expected(verdict->cell, RESULT_CAUSE, text, STATUS_FAIL, text),
	};

	add_fault(verdict, fault);
}

/* An error's causes are its symptoms, so only its reason is a fault. */
static void judge_step(struct cell_verdict *verdict, enum step_kind step,
		       const struct record *record)
{
	const struct cause *root = record && record->causes->len ? record->causes->pdata[0] : NULL;
	struct fault whole = {
		.kind = step == STEP_BUILD ? RESULT_BUILD_STEP : RESULT_TEST_STEP,
		.status = record ? record->status : STATUS_ERROR,
		.step = step,
	};

	verdict->seconds += record ? record->seconds : 0;
	for (unsigned int i = 0; record && i < record->werror_causes->len; i++)
		judge_cause(verdict, step, record->werror_causes->pdata[i]);
	if (whole.status <= STATUS_PASS)
		return;
	if (!record && verdict->under_way) {
		verdict->status = MAX(verdict->status, STATUS_ERROR);
		verdict->effect = MAX(verdict->effect, STATUS_ERROR);
		return;
	}
	if (whole.status == STATUS_ERROR || !root || strcmp(root->text, record->reason) != 0) {
		whole.text = g_strdup(record ? record->reason :
					       "not run: the run stopped before it was done");
		add_fault(verdict, whole);
	}
	if (!root || whole.status == STATUS_ERROR)
		return;
	for_each(const struct cause, cause, record->causes)
		judge_cause(verdict, step, cause);
}

static void judge_result(struct cell_verdict *verdict, const struct result *result)
{
	const struct expectation *expected = cell__expects(verdict->cell, result);
	struct tally *tally = result->kind == RESULT_TEST ? &verdict->tests : &verdict->checks;

	tally__count(tally, result->status, expected);
	tally->flaky += result->flaky;
	tally->cached += !!result->cached_from;
	if (result->status > STATUS_PASS)
		add_fault(verdict,
			  (struct fault){
				  .kind = result->kind,
				  .status = result->status,
				  .step = STEP_TEST,
				  .text = g_strconcat(result->name, result->reason ? ": " : NULL,
						      result->reason, NULL),
				  .key = g_strconcat(result_kind__name(result->kind), " ",
						     result->name, NULL),
				  .result = result,
				  .expected = expected,
			  });
}

static void judge_tests(struct cell_verdict *verdict)
{
	judge_step(verdict, STEP_TEST, verdict->test);
	if (!verdict->test)
		return;
	for_each(const struct result, result, verdict->test->results)
		judge_result(verdict, result);
}

/* The first fault that decides the cell's effect, else any; else why a step was skipped. */
static char *find_reason(const struct cell_verdict *verdict)
{
	const struct record *last = verdict->test ?: verdict->build;

	if (verdict->under_way)
		return g_strdup("not run yet: the run is under way");
	for_each(const struct fault, fault, verdict->faults) {
		if (!verdict->expected && (fault->expected || fault->status != verdict->effect))
			continue;
		if (fault->result)
			return g_strconcat(result_kind__name(fault->kind), " ", fault->text, NULL);
		return g_strdup(fault->text);
	}
	return last ? g_strdup(last->reason) : NULL;
}

static const char *find_under_way(const struct run *run, const struct cell *cell)
{
	const struct record *build = run->records[cell->build->index];
	const struct step *due = !build ? cell->build : cell->test;
	g_autofree char *log = NULL;

	if (!run->live || !due || run->records[due->index] ||
	    (build && build->status != STATUS_PASS))
		return NULL;
	log = run__log_path(run, due);
	return g_file_test(log, G_FILE_TEST_EXISTS) ? "running" : "waiting";
}

struct cell_verdict *cell_verdict__new(const struct run *run, const struct cell *cell)
{
	struct cell_verdict *verdict = g_new0(struct cell_verdict, 1);

	verdict->cell = cell;
	verdict->under_way = find_under_way(run, cell);
	verdict->faults = g_ptr_array_new_with_free_func(fault__free);
	verdict->build = run->records[cell->build->index];
	verdict->build_status = verdict->build ? verdict->build->status : STATUS_ERROR;
	verdict->built = verdict->build_status == STATUS_PASS;
	if (verdict->built && verdict->build->werror_causes->len && !cell->build_cell)
		verdict->build_status = STATUS_FAIL;
	if (!verdict->built || !cell->build_cell)
		judge_step(verdict, STEP_BUILD, verdict->build);
	if (cell->build_cell)
		verdict->seconds = 0;
	if (verdict->built) {
		verdict->test = cell->test ? run->records[cell->test->index] : NULL;
		/*
		 * A kernel cell's status is that of its tests. The shared build passing does not
		 * make it Ok.
		 */
		if (!cell->build_cell || (verdict->test && verdict->test->status != STATUS_SKIP)) {
			verdict->status = MAX(verdict->status, STATUS_PASS);
			verdict->effect = MAX(verdict->effect, STATUS_PASS);
		}
		if (cell->test)
			judge_tests(verdict);
	}
	verdict->expected = verdict->status == STATUS_FAIL && verdict->effect == STATUS_PASS;
	if (!verdict->expected)
		verdict->status = verdict->effect;
	/* Tests may be cached while their build is made again, for another cell's sake. */
	if (cell->test && verdict->built)
		verdict->cached = verdict->test && verdict->test->cached &&
				  (cell->build_cell || verdict->build->cached);
	else
		verdict->cached = verdict->build && verdict->build->cached;
	verdict->reason = find_reason(verdict);
	return verdict;
}

bool cell_verdict__build_is_expected(const struct cell_verdict *verdict)
{
	for_each(const struct fault, fault, verdict->faults) {
		if (fault->step == STEP_BUILD && !fault->expected)
			return false;
	}
	return verdict->build_status == STATUS_FAIL;
}

void cell_verdict__free(void *data)
{
	struct cell_verdict *verdict = data;

	g_ptr_array_unref(verdict->faults);
	g_free(verdict->reason);
	g_free(verdict);
}

static void image_verdict__free(void *data)
{
	struct image_verdict *verdict = data;

	g_ptr_array_unref(verdict->cells);
	g_free(verdict);
}

static void add_to_image(struct image_verdict *image, struct cell_verdict *cell)
{
	g_ptr_array_add(image->cells, cell);
	image->status = MAX(image->status, cell->effect);
	image->seconds += cell->seconds;
	image->cached += cell->cached;
	image->under_way += !!cell->under_way;
	if (!cell->cell->build_cell && (cell->build || !cell->under_way))
		tally__count(&image->builds, cell->build_status,
			     cell_verdict__build_is_expected(cell));
	tally__add(&image->tests, &cell->tests);
	tally__add(&image->checks, &cell->checks);
}

struct verdict *verdict__new(const struct run *run)
{
	struct verdict *verdict = g_new0(struct verdict, 1);
	struct image_verdict *image = NULL;

	verdict->run = run;
	verdict->status = run->plan->problem ? STATUS_ERROR : STATUS_SKIP;
	verdict->images = g_ptr_array_new_with_free_func(image_verdict__free);
	verdict->cells = g_ptr_array_new_with_free_func(cell_verdict__free);
	for_each(const struct cell, planned, run->plan->cells) {
		struct cell_verdict *cell = cell_verdict__new(run, planned);

		if (!image || image->image != planned->image) {
			image = g_new(struct image_verdict, 1);
			*image = (struct image_verdict){
				.image = planned->image,
				.cells = g_ptr_array_new(),
			};
			g_ptr_array_add(verdict->images, image);
		}
		g_ptr_array_add(verdict->cells, cell);
		add_to_image(image, cell);
		verdict->under_way += !!cell->under_way;
		verdict->status = MAX(verdict->status, cell->effect);
	}
	return verdict;
}

void verdict__free(struct verdict *verdict)
{
	if (!verdict)
		return;
	g_ptr_array_unref(verdict->images);
	g_ptr_array_unref(verdict->cells);
	g_free(verdict);
}

enum status verdict__overall(const struct verdict *verdict)
{
	enum status status = verdict->run->plan->base ? STATUS_ERROR : verdict->status;

	status__parse(json__string(verdict->run->gate, "status"), &status);
	return status;
}
