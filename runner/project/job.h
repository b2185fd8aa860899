/* One step, as a project sees it. */
#pragma once

#include "cache/last_results.h"
#include "cache/rebuild.h"
#include "model/plan.h"
#include "model/record.h"
#include "sandbox/sandbox.h"

/* Where job__copy_source() puts a writable copy of the source. */
#define SOURCE_COPY WORK_DIR "/source"

struct job {
	const struct plan *plan;
	const struct cell *cell;
	unsigned int slots;
	/* The host's paths of SOURCE_DIR, OUTPUT_DIR and WORK_DIR. Nothing in them is trusted. */
	const char *source, *output, *work;
	const char *headers; /* likewise of HEADERS_DIR, in a guest that has it; else NULL */
	unsigned int test_timeout;
	bool emulated; /* it is in a guest without KVM */
	const struct record *built; /* in a test step, the build's record */
	const struct record *followed; /* what ran there is left out here; may be NULL */
	/* In a test step, the cached record of the same tests of the same binary, and its log. */
	const struct record *cached_tests; /* may be NULL */
	GBytes *cached_log;
	const json_t *last_results; /* in a test step, for last_results__find() */
	struct rebuild *rebuild; /* in a build step */
	struct sandbox *sandbox;
	struct sandbox *toolchain; /* the same, or beside a guest a container with its WORK_DIR */
	struct log *log;
	struct record *record;
	GPtrArray *make_warnings; /* unless NULL, it gets the text of each $(warning) of a build */
	char *shortage; /* what one of its containers has run out of, or NULL */
	bool cut_short;
	bool printed_error; /* the build's first is on the terminal */
	bool stopped; /* by --fail-fast, so the remaining tests and checks are not run */
};

/* Run a build command. If it fails, so does the job, with the causes in its output. */
bool job__build(struct job *job, const struct command *command);

/* The same for a make that writes only to OUTPUT_DIR, of which only what is needed is done. */
bool job__make(struct job *job, const char *const *argv);

/* If this fails, the job is an error. */
bool job__copy_source(struct job *job);

/*
 * If @result, which is from cached_tests, is reusable, add a copy of it and its output to the job.
 */
bool job__reuse_result(struct job *job, const struct result *result);

/* The reason of each test and check that a job which has stopped did not get to. */
#define NOT_REACHED "not run: --fail-fast stopped the step"

/* Is @result a failure that is not expected, in a run with --fail-fast? */
bool job__would_stop_at(const struct job *job, const struct result *result);

/* If so, fail the step, so that its results are neither cached nor taken for a whole suite's. */
void job__stop_if_failed(struct job *job, const struct result *result);

/* Fail with a cause that no log shows. */
void job__fail(struct job *job, const char *format, ...) G_GNUC_PRINTF(2, 3);

void job__set_error(struct job *job, const GError *error);

/* If the guest's kernel has panicked and no test was blamed, fail the step. */
void job__report_panic(struct job *job);

/*
 * Make the step an error if the disk of @dir is full. Even a build that passed may have lost a
 * feature, because its feature test could not be compiled.
 */
void job__report_full_disk(struct job *job, const char *dir);

/* Add the words of the image's variable @name to @args, or end the job with an error. */
bool job__image_words(struct job *job, const char *name, GPtrArray *args);

/* Is there such a regular file in the source? */
bool job__source_has(const struct job *job, const char *name);

/* Why the image cannot run the cell's compiler, or NULL. */
char *cell__missing_compiler(const struct cell *cell);
