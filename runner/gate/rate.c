#include "gate/rate.h"

/* Five failures against five passes is the least that rules out chance. */
static const unsigned int batches[] = { 5, 10, 20, 40 };

/* A test that fails three times in ten passes this often in a row once in 200 trials. */
#define PASSES_TO_CLEAR 15

/* A commit that lacks the test, or skips it, does not fail it. False if the batch cannot tell. */
static bool add_batch(const struct rate_test *test, const struct commit *commit, unsigned int batch,
		      struct tries *tries)
{
	const struct cell_summary *run = test->run(test->context, commit, batch, batches[batch]);
	const struct result_summary *result =
		run ? cell_summary__find(run, test->symptom->result->key) : NULL;

	if (!run || symptom__in(test->symptom, run) == PRESENCE_UNKNOWN)
		return false;
	tries->all += batches[batch];
	tries->failed += result ? result->failures : 0;
	return true;
}

enum presence rate_test__compare_ends(struct rate_test *test)
{
	const struct series *series = test->series;

	for (unsigned int batch = 0; batch < G_N_ELEMENTS(batches); batch++) {
		if (!add_batch(test, series->tip, batch, &test->tip) ||
		    !add_batch(test, series->base, batch, &test->base))
			return PRESENCE_UNKNOWN;
		if (tries__fail_more(test->tip, test->base))
			return PRESENCE_YES;
		if (test->tip.all >= PASSES_TO_CLEAR && test->tip.failed <= test->base.failed)
			break;
	}
	return PRESENCE_NO;
}

/*
 * The ends have only just enough tries to differ from each other, so they get more if a commit is
 * like neither.
 */
enum presence rate_test__at(const struct rate_test *test, const struct commit *commit)
{
	struct tries tries = { 0 }, base = test->base, tip = test->tip;

	for (unsigned int batch = 0; batch < G_N_ELEMENTS(batches); batch++) {
		if (!add_batch(test, commit, batch, &tries))
			break;
		if (tries.all > tip.all && (!add_batch(test, test->series->tip, batch, &tip) ||
					    !add_batch(test, test->series->base, batch, &base)))
			break;
		if (tries__fail_more(tries, base))
			return PRESENCE_YES;
		if (tries__fail_more(tip, tries))
			return PRESENCE_NO;
	}
	return PRESENCE_UNKNOWN;
}

const struct cell_summary *rate_test__failure(const struct rate_test *test,
					      const struct commit *commit)
{
	for (unsigned int batch = 0;; batch++) {
		const struct cell_summary *run =
			test->run(test->context, commit, batch, batches[batch]);
		const struct result_summary *result =
			cell_summary__find(run, test->symptom->result->key);

		if ((result && result->failures) || batch + 1 == G_N_ELEMENTS(batches))
			return run;
	}
}
