/* A run's folder: its plan, a journal of records, and logs. docs/formats.md has the format. */
#pragma once

#include "model/plan.h"
#include "model/record.h"

#define RUN_FORMAT 2

/* In the run of a "dm check": the runs of its other commits. */
#define RUN_SERIES "series"
/* Likewise, if the series came by mail: a git repository with the commits that it made. */
#define RUN_PATCHES "patches"
/* The recordings that a comparison of behaviour has made, if it shows a command that reads one. */
#define RUN_RECORDINGS "recordings"

struct run {
	char *id, *dir;
	struct plan *plan;
	struct record **records; /* by step index; NULL for a step that has not finished */
	double seconds; /* wall time, up to the journal's last entry */
	bool complete;
	bool live; /* another dm was writing it when it was read */
	json_t *gate; /* what "dm check" concluded, or NULL */
	json_t *behaviour; /* of each cell that was compared with an earlier run's; or NULL */
	gint64 journal_bytes; /* how much of the journal all that is from */
	struct unpacked_log *unpacked; /* the compressed log that was read last */
	/* Only while it is being written. */
	int journal;
	gint64 started;
};

/* A run that is nowhere on disk. It takes @plan. */
struct run *run__new(struct plan *plan);

/* Make a new run in @results, which takes @plan. Its clock began at the monotonic time @started. */
struct run *run__create(const char *results, struct plan *plan, gint64 started, GError **error);

/* Go on with the run in @dir. Its errors become steps that have not finished. */
struct run *run__reopen(const char *dir, gint64 started, GError **error);

/* Take @record, and put it on disk. A pass that cannot be stored becomes an error. */
bool run__add(struct run *run, struct record *record, GError **error);
bool run__add_gate(struct run *run, json_t *gate, GError **error);
bool run__add_behaviour(struct run *run, json_t *behaviour, GError **error);

/* The logs of a @complete run are then compressed. */
bool run__end(struct run *run, bool complete, GError **error);

/* How many steps have no record, though they could be run now. */
unsigned int run__steps_due(const struct run *run);

/* Has it steps that --resume would run? */
bool run__is_resumable(const struct run *run);

/* The path of that repository, if @run is of such a commit; or NULL. */
char *run__patches(const struct run *run);

/* A command for the source and matrix of @run, to which a cell's axes can be added. */
char *run__rerun(const struct run *run);

/* When the run with this @id began, or NULL if that is no id. */
GDateTime *run__start(const char *id);

/* The same for people, as "Thu 31 Dec 2026, 03:47 UTC"; or else the @id itself. */
char *run__date(const char *id);

/* Is @name such as run__create() gives? */
bool run__is_id(const char *name);

/* Runs are in the order of these numbers, and then of their ids. One of an older dm has 0. */
guint64 run__sequence(const char *dir);

/* The run in @dir, and its plan alone. */
struct run *run__read(const char *dir, GError **error);
struct plan *run__read_plan(const char *dir, GError **error);

/* Is there a run in @dir? */
bool run__is_in(const char *dir);

/* The ids of the runs in @results, the latest first. */
GStrv runs__list(const char *results);

/* Remove the run in @dir. */
void run__remove(const char *dir);

void run__free(struct run *run);
typedef struct run run_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(run_t, run__free)

/* Where @step's log is written. It may be compressed later, so read it with the next function. */
char *run__log_path(const struct run *run, const struct step *step);

/* The text of @step's log, so far. NULL if there is none, or it is damaged. Not for threads. */
GBytes *run__read_log(const struct run *run, const struct step *step, GError **error);

#define PLAN_FILE "plan.json"
#define JOURNAL_FILE "journal.jsonl"

/* Apply one line of a journal to @run. A line that cannot be read is ignored. */
void journal__take(struct run *run, const char *line);

/* Has the run in @dir a writer? */
bool journal__is_live(const char *dir);

/* The records that @run has of the steps that @step depends on. */
struct earlier run__earlier(const struct run *run, const struct step *step);
