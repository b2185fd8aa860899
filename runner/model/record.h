/* What one step found out. All of its strings are printable single lines. */
#pragma once

#include "model/result.h"

/* One distinct error in a build's log. */
struct cause {
	char *text;
	char *file; /* NULL if the log names none */
	unsigned int line;
};

/* How the reason of a test step starts if the chosen names match no test. */
#define NO_TEST_MATCHES "no test ran: none has "

struct record {
	unsigned int step; /* its index in the plan */
	/*
	 * The status of the step itself. A test step passes if it ran all of its tests, even if
	 * some failed.
	 */
	enum status status;
	char *reason; /* set unless it passed */
	bool has_verdict; /* until then it is an error, for the step has not finished */
	bool timed_out; /* another try would too; it is not stored */
	double seconds;
	unsigned int slots;
	char *guest; /* "Linux 6.12.0, emulated", if one booted; else NULL */
	bool cached; /* nothing ran for it */
	char *origin; /* the id of the run that did run it, if it is cached; else NULL */
	bool shared; /* some of its commands took their files from another build */
	bool incremental; /* not every command ran, so its log may lack warnings */
	char *no_reuse; /* why a build, or the one before it, cannot be built on; may be NULL */
	char *source_id; /* of a build: the source's snapshot, or source__headless() */
	char *binary; /* a digest of what a build made, or tests ran; may be NULL */
	char *differs; /* how it is at odds with what the cache had for it, or NULL */
	char *kernel; /* the release of its host's; may be NULL */
	char *host; /* where it ran; may be NULL */
	gint64 size; /* of the binary that a build made; 0 if that is not known */
	GPtrArray *causes; /* the root cause first */
	GPtrArray *warnings; /* as causes; NULL unless they are all of a whole build's */
	/* Of a build that was made again without -Werror: the causes of its first try. */
	GPtrArray *werror_causes;
	/*
	 * Faults that fail nothing, so that only a new one counts: a build's races, or what a
	 * sanitizer reported during tests. It is a text for each key, or NULL if none were sought.
	 */
	json_t *hazards;
	GPtrArray *results; /* of its tests, then of its checks */
	json_t *features; /* name: bool */
	json_t *features_off; /* name: why it is off */
	GStrv unknown_options; /* make variables that a build was given, and its source lacks */
	GStrv unmatched; /* those of the cell's test_names that name no test or check */
	json_t *compiled_lines; /* of a build: the plan's changed_lines that it compiled, or NULL */
	json_t *line_counts; /* of a coverage cell's tests: as in gcov.h, or NULL */
	char *by_hand; /* of a build: the command that repeats it without dm; may be NULL */
	GStrv lacks; /* of tests: what their place did not allow, such as "no root"; may be NULL */
};

/* In by_hand, the variable of the shell that names the output folder. */
#define BY_HAND_OUTPUT "out"

/* What a step depends on. Both are NULL for a build. */
struct earlier {
	const struct record *build;
	const struct record *followed; /* that of step->follows; may be NULL */
};

/* How a feature's reason starts if the image is at fault, and not the build's arguments. */
#define FEATURE_TEST "its feature test "

struct cause *cause__new(const char *text, const char *file, unsigned int line);
void cause__free(void *cause);

/* Its text, after its place if the tool gave that on another line. */
char *cause__describe(const struct cause *cause);

/* A key that is equal for two messages about one fault, such as gcc's and clang's. */
char *cause__key(const struct cause *cause);

struct record *record__new(unsigned int step);
void record__free(void *record);
void record__set_verdict(struct record *record, enum status status, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
/* Call this when the step's work is done. It passes, unless it has another verdict already. */
void record__pass(struct record *record);
/* The worst of its own status, its tests' and its checks'. */
enum status record__worst(const struct record *record);
/*
 * Make the step an error. Its failed tests and checks become errors too, since the same fault may
 * have caused them.
 */
void record__set_error(struct record *record, const char *reason);
/* Make the causes of a failed build its werror_causes, and take its verdict back. */
void record__set_aside_causes(struct record *record);
/* Add those of @hazards, which may be NULL, that it does not have yet. */
void record__add_hazards(struct record *record, json_t *hazards);
/* How many of its results are of @kind. */
unsigned int record__count(const struct record *record, enum result_kind kind);

/* Did the same test or check as @like pass or fail in @record, which may be NULL? */
bool record__ran(const struct record *record, const struct result *like);

/* In the shape of the JSON report. */
json_t *causes__to_json(const GPtrArray *causes);

json_t *record__to_json(const struct record *record);
/* NULL if @json is not a record. */
struct record *record__from_json(json_t *json);
