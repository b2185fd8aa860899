#include "history/symptom.h"

#define LUCK_MIN 0.25

bool cell_summary__covers(const struct cell_summary *cell_summary, const struct cell_summary *other)
{
	return cell_summary->test == STATUS_PASS &&
	       (!strcmp(cell_summary->selection, SELECTION_ALL) ||
		!strcmp(cell_summary->selection, other->selection));
}

static bool has_kind(const struct cell_summary *cell_summary, enum result_kind kind)
{
	for_each_result(result, cell_summary) {
		if (result->kind == kind)
			return true;
	}
	return false;
}

/*
 * A failed build may have stopped before the symptom could appear: "make -k" compiles nothing that
 * needs a broken library, and links nothing. It got far enough if the run that showed the symptom
 * had all the same causes. Those of a known fault count as one, since a new failure can keep make
 * from meeting some of them.
 */
static bool build_got_that_far(const struct cell_summary *cell_summary,
			       const struct cell_summary *seen)
{
	bool has_known = false, shares_known = false;

	for_each_result(result, cell_summary) {
		bool shared = cell_summary__find(seen, result->key);

		if (result->kind == RESULT_BUILD_STEP ||
		    (result->kind == RESULT_CAUSE && !shared && !result->expected))
			return false;
		has_known |= result->kind == RESULT_CAUSE && result->expected;
		shares_known |= result->kind == RESULT_CAUSE && result->expected && shared;
	}
	return cell_summary->build == STATUS_FAIL && has_known == shares_known;
}

/* Did @cell_summary run far enough to show the symptom, had it been there? */
static bool would_show(const struct symptom *symptom, const struct cell_summary *cell_summary)
{
	switch (symptom->result->kind) {
	case RESULT_CAUSE:
		return cell_summary->build == STATUS_PASS ||
		       build_got_that_far(cell_summary, symptom->seen);
	case RESULT_WARNING:
		return cell_summary->whole_warnings;
	case RESULT_RACE:
	case RESULT_FEATURE:
		return has_kind(cell_summary, symptom->result->kind);
	case RESULT_SANITIZER:
		return has_kind(cell_summary, RESULT_SANITIZER) &&
		       cell_summary__covers(cell_summary, symptom->seen);
	case RESULT_TEST:
	case RESULT_CHECK:
		return cell_summary__covers(cell_summary, symptom->seen);
	default:
		return false;
	}
}

bool symptom__may_hide(const struct symptom *symptom, const struct cell_summary *cell_summary,
		       double *chance)
{
	const struct result_summary *failed = symptom->result;
	const struct result_summary *passed = cell_summary__find(cell_summary, failed->key);

	if (symptom->loss || failed->status != STATUS_FAIL || !result_summary__varied(failed) ||
	    !passed || passed->status != STATUS_PASS)
		return false;
	*chance *= pow((double)failed->passes / (failed->passes + failed->failures),
		       MAX(passed->passes, 1));
	return *chance >= LUCK_MIN;
}

enum presence symptom__in(const struct symptom *symptom, const struct cell_summary *cell_summary)
{
	const struct result_summary *result =
		cell_summary__find(cell_summary, symptom->result->key);

	if (!result && !would_show(symptom, cell_summary))
		return PRESENCE_UNKNOWN;
	if (!result)
		return symptom->loss ? PRESENCE_YES : PRESENCE_NO;
	if (result->status == STATUS_ERROR)
		return PRESENCE_UNKNOWN;
	if (symptom->loss && result->status == STATUS_FAIL &&
	    symptom->result->status != STATUS_FAIL)
		return PRESENCE_UNKNOWN;
	if (symptom->loss)
		return result->status == STATUS_SKIP ? PRESENCE_YES : PRESENCE_NO;
	if (result->status == STATUS_FAIL && !strcmp(result->gist, symptom->result->gist))
		return PRESENCE_YES;
	return PRESENCE_NO;
}

bool symptom__hidden_by_error(const struct symptom *symptom,
			      const struct cell_summary *cell_summary)
{
	for_each_result(result, cell_summary) {
		if (result->status == STATUS_ERROR && (result->kind == RESULT_BUILD_STEP ||
						       !strcmp(result->key, symptom->result->key) ||
						       (result->kind == RESULT_TEST_STEP &&
							symptom->result->kind >= RESULT_TEST_STEP)))
			return true;
	}
	return false;
}

const char *symptom__fault_key(const struct symptom *symptom)
{
	const struct result_summary *result = symptom->result;

	if (!result || symptom->loss)
		return NULL;
	if (result->kind == RESULT_CAUSE)
		return result->group;
	return result->kind >= RESULT_TEST ? result->name : result->reason;
}

char *symptom__describe(const struct symptom *symptom, const struct cell_summary *cell_summary)
{
	const struct result_summary *result =
		cell_summary__find(cell_summary, symptom->result->key);
	const char *verb = "";

	if (!result)
		return g_strconcat(symptom->result->name, " is gone", NULL);
	if (symptom->loss)
		verb = result->kind == RESULT_FEATURE ? " is off" : " is skipped";
	return g_strconcat(result->name, verb, *result->reason ? ": " : NULL, result->reason, NULL);
}
