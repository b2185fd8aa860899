/* The verdict on one test or check. All of its strings are printable single lines. */
#pragma once

#include "util/util.h"

/* From best to worst, so that MAX() of two is their joint status. */
enum status {
	STATUS_SKIP,
	STATUS_PASS,
	STATUS_ERROR, /* the machine, engine or network is at fault */
	STATUS_FAIL, /* the source is */
};

#define STATUS_COUNT (STATUS_FAIL + 1)

/* As in JSON: "pass". */
const char *status__name(enum status status);

/* @status is left alone unless @name, which may be NULL, is that of one. */
bool status__parse(const char *name, enum status *status);

/* As in a table: "Ok". */
const char *status__label(enum status status);

/* The parts of a cell that can pass or fail, in the order in which they are run. */
enum result_kind {
	RESULT_BUILD_STEP, /* the step as a whole, as when it times out */
	RESULT_CAUSE,
	RESULT_WARNING,
	RESULT_RACE,
	RESULT_FEATURE, /* one that is off counts as a skip */
	RESULT_TEST_STEP,
	RESULT_SANITIZER, /* one of its reports */
	RESULT_TEST, /* one leaf of the project's own suite */
	RESULT_CHECK, /* one of dm's own checks of the binary */
};

static inline bool result_kind__is_hazard(enum result_kind kind)
{
	return kind == RESULT_RACE || kind == RESULT_SANITIZER;
}

/* "cause", "test" or "check", for the kinds that can be expected to fail. NULL for the others. */
const char *result_kind__name(enum result_kind kind);

struct result {
	enum result_kind kind;
	char *id; /* "4.2"; it shifts between versions, so compare suite and name */
	char *suite; /* a check has "" for this and for its id */
	char *name;
	GStrv other_names; /* those that it has in other versions; may be NULL */
	enum status status;
	char *reason; /* may be NULL; a check has one even if it passes */
	bool has_perf_status;
	enum status perf_status; /* what perf itself said, in the try that gave the verdict */
	bool flaky; /* it failed, then passed */
	char *cached_from; /* the id of the run that ran it, if that is not its step's; else NULL */
	double seconds; /* of its first try; 0 if that is not known */
	unsigned int tries;
	unsigned int passes, failures; /* among those */
	unsigned int telling_try; /* the index of the last that failed, or else of the last */
	bool too_slow; /* it failed only for want of speed, and so is a Skip */
	bool final; /* it hung, crashed or took the kernel down, so has no retry; not stored */
	bool by_evidence; /* its words would excuse it, so its calls decided; not stored */
	bool crashed; /* in any try; not stored */
	struct span *output; /* of each try, in the step's log */
	struct span backtrace; /* likewise, of one more try after a crash; else it is empty */
};

/* Each is an error until it gets a verdict. */
struct result *result__new_test(const char *id, const char *suite, const char *name);
struct result *result__new_check(const char *name);
void result__free(void *result);

void result__add_try(struct result *result, enum status status, struct span output);

/* Add the one try of @again to @result, which gets the worse of their verdicts. */
void result__add_repeat(struct result *result, const struct result *again);

/* After the last try of a failure that sometimes passed, add the counts to its reason. */
void result__state_rate(struct result *result);
/* A pattern for the words that this adds. */
#define STATED_RATE " \\(it (?:failed|passed in only) \\d+ of \\d+ tries\\)$"

void result__set_verdict(struct result *result, enum status status, const char *reason);

/* Give @result the verdict of its @try. */
void result__take_verdict(struct result *result, const struct result *try);

/* It is the same for one test in any version of the source. */
char *result__key(const struct result *result);

/* The reason of the Skip of a test that is among its plan's unasked ones. */
#define NOT_ASKED "not run: the tip of the series passed it"

/* Did it run far enough to pass or fail? */
bool result__ran(const struct result *result);

/* May a later run take it from the cache? A failure, a flaky pass or a slow try is run again. */
bool result__is_reusable(const struct result *result);

/* Those of @results that are of @kind, as the journal and the JSON report have them. */
json_t *results__to_json(const GPtrArray *results, enum result_kind kind);
json_t *result__to_json(const struct result *result);

/* NULL if @json is no result of that @kind. */
struct result *result__from_json(json_t *json, enum result_kind kind);
