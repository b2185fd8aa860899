/* What a build step and a test step have in common, as a project sees them. */
#pragma once

#include "model/plan.h"
#include "model/record.h"
#include "sandbox/sandbox.h"

struct job {
	const struct plan *plan;
	const struct cell *cell;
	unsigned int slots;
	/* The host's paths of SOURCE_DIR, OUTPUT_DIR and WORK_DIR. Nothing in them is trusted. */
	const char *source, *output, *work;
	struct sandbox *sandbox;
	struct log *log;
	struct record *record;
	char *shortage; /* what one of its containers has run out of, or NULL */
	bool cut_short;
};

static inline bool job__is_in_guest(const struct job *job)
{
	return job->cell->kernel && !job->cell->on_host;
}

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

/* How much of the engine's disk must be free for each verdict to count. */
#define MEGABYTES_TO_PASS 16
#define MEGABYTES_TO_FAIL 128

/*
 * Ask the job's sandbox, unless that is a guest, and set job->shortage if it is the first. Call
 * this before any container of the job ends. Returns whether there has been one.
 */
bool job__find_shortage(struct job *job, guint64 megabytes_needed);
