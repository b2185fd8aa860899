/* How the tip's program behaves differently, and which commit makes it do so. */
#include "gate/regression.h"

#include "cache/cache.h"
#include "run/compared_cells.h"

struct search {
	struct gate *gate;
	struct behaviour *behaviour;
	GHashTable *transcripts; /* of the commits in between, by their programs' digests */
	/* What is sought: a command that differs from how it is at @from. */
	const char *command;
	const struct commit *from;
	const struct difference *regression; /* if not NULL, only one of this kind counts */
};

void blamed_difference__free(void *data)
{
	struct blamed_difference *blamed = data;

	difference__free(blamed->difference);
	g_free(blamed);
}

/* The digest of its program, or NULL. If another host has built that, this one must too. */
static const char *program_at(struct gate *gate, const struct commit *commit, const char *cell,
			      const struct disk_cache *disk)
{
	const struct cell_summary *built = gate__summary_of(gate, commit, cell, DEPTH_BUILD);
	g_autofree char *blob = g_strconcat(CACHE_BLOBS "/", built ? built->binary : "", NULL);

	if (built && built->build == STATUS_PASS && !disk_cache__touch(disk, blob))
		built = gate__summary_of(gate, commit, cell, DEPTH_HERE | DEPTH_AGAIN);
	return built && built->build == STATUS_PASS && *built->binary ? built->binary : NULL;
}

/* Each commit runs all the commands that differ, the first time that it is asked for one. */
static const struct transcript *transcript_at(const struct search *search,
					      const struct commit *commit)
{
	struct behaviour *behaviour = search->behaviour;
	struct shell *shell = &behaviour->shell;
	const char *program = program_at(search->gate, commit, shell->cell->name, shell->disk);
	struct transcript *transcript;

	if (!program)
		return NULL;
	if (!strcmp(program, behaviour->old->binary))
		return behaviour->old;
	if (!strcmp(program, behaviour->new->binary))
		return behaviour->new;
	if (!g_hash_table_contains(search->transcripts, program)) {
		transcript = transcript__new(shell, program, behaviour->old);
		transcript->version = g_strdup(behaviour->new->version);
		g_hash_table_insert(search->transcripts, transcript->binary, transcript);
		transcript__run(transcript, behaviour->differing, 2, false);
		shell__pause(shell); /* a build may come next */
	}
	return g_hash_table_lookup(search->transcripts, program);
}

static struct difference *difference_at(const struct search *search, const struct commit *commit)
{
	return behaviour__judge(search->behaviour, transcript_at(search, search->from),
				transcript_at(search, commit), search->command);
}

static enum presence differs_at(void *context, const struct commit *commit)
{
	const struct search *search = context;
	const struct transcript *transcript;
	g_autoptr(difference_t) difference = NULL;

	if (commit == search->from ||
	    (!search->from->outside && commit->index < search->from->index))
		return PRESENCE_NO;
	transcript = transcript_at(search, commit);
	if (!transcript || !transcript__find(transcript, search->command))
		return PRESENCE_UNKNOWN;
	difference = difference_at(search, commit);
	if (!difference || difference->kind == DIFFERENCE_OLD_CRASH)
		return PRESENCE_NO;
	return !search->regression || difference->kind == search->regression->kind ? PRESENCE_YES :
										     PRESENCE_NO;
}

/* The differences that one commit is the first to show. */
struct culprit {
	GPtrArray *suspects; /* it is the last of them */
	GPtrArray *differences;
};

/* Several commits may each change what one command prints. A regression has only one cause. */
static void trace_command(struct search *search, struct culprit *culprits)
{
	const struct series *series = search->gate->series;
	g_autoptr(difference_t) whole = NULL;

	search->from = series->base;
	whole = difference_at(search, series->tip);
	search->regression = whole && difference__regresses(whole) ? whole : NULL;
	while (differs_at(search, series->tip) == PRESENCE_YES) {
		g_autoptr(GPtrArray) suspects = bisect(series, series->tip, differs_at, search);
		const struct commit *commit = suspects->pdata[suspects->len - 1];
		struct difference *difference = difference_at(search, commit);
		struct culprit *culprit = &culprits[commit->index];

		if (!culprit->suspects)
			*culprit = (struct culprit){
				g_steal_pointer(&suspects),
				g_ptr_array_new_with_free_func(difference__free),
			};
		if (!search->regression && difference__regresses(difference))
			difference->kind = DIFFERENCE_OUTPUT; /* the tip has mended it */
		g_ptr_array_add(culprit->differences, difference);
		if (search->regression || commit->outside)
			break;
		search->from = commit;
	}
}

/* This takes @difference. @suspects is NULL for one that the base has too. */
static void add_difference(const struct search *search, struct difference *difference,
			   GPtrArray *suspects)
{
	struct gate *gate = search->gate;
	g_autofree char *dir = g_build_filename(gate->gate_run->run->dir, RUN_RECORDINGS, NULL);
	struct regression regression = {
		.cell = search->behaviour->shell.cell,
		.difference = difference,
		.seen = suspects ? suspects->pdata[suspects->len - 1] : NULL,
		.suspects = suspects,
	};
	struct blamed_difference blamed = { .difference = difference };

	regression.doubt = suspects ? regression__doubt(&regression) : NULL;
	blamed.commit = regression.doubt ? NULL : regression.seen;
	array__add_copy(gate->differences, blamed);
	gate->has_recordings |= behaviour__save_inputs(search->behaviour, difference, dir);
	if (!difference__regresses(difference))
		return;
	regression.text = difference__describe(difference);
	regression.cells = strings__new(STRV(regression.cell->name));
	g_ptr_array_ref(suspects);
	gate__add_regression(gate, regression);
}

static void blame(struct gate *gate, struct behaviour *behaviour)
{
	const GPtrArray *commits = gate->series->commits;
	g_autofree struct culprit *culprits = g_new0(struct culprit, commits->len);
	g_autoptr(GHashTable) transcripts =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, transcript__free);
	struct search search = { .gate = gate, .behaviour = behaviour, .transcripts = transcripts };

	if (behaviour->differing->len)
		gate__announce_bisection(gate, "the commands that differ");
	for_each(const char, command, behaviour->differing) {
		search.command = command;
		trace_command(&search, culprits);
	}
	for (struct culprit *culprit = culprits; culprit < culprits + commits->len; culprit++) {
		if (!culprit->suspects)
			continue;
		judge__group(culprit->differences);
		while (culprit->differences->len)
			add_difference(&search, g_ptr_array_steal_index(culprit->differences, 0),
				       culprit->suspects);
		g_ptr_array_unref(culprit->differences);
		g_ptr_array_unref(culprit->suspects);
	}
	while (behaviour->old_crashes->len)
		add_difference(&search, g_ptr_array_steal_index(behaviour->old_crashes, 0), NULL);
}

/* A sanitizer makes each command some five times as slow, so the gate gives it only a part. */
static void compare_cell(struct gate *gate, const struct cell *cell)
{
	const struct gate_run *gate_run = gate->gate_run;
	const struct worker *worker = &gate_run->planner.worker;
	const struct disk_cache disk = { .dir = worker->throwaway, .trusted = worker->cache };
	const char *old = program_at(gate, gate->series->base, cell->name, &disk);
	const char *new = old ? program_at(gate, gate->series->tip, cell->name, &disk) : NULL;
	g_auto(behaviour_t) behaviour =
		compared_cells__prepare(&gate_run->planner, gate->plan, cell, &disk);

	if (!new || !strcmp(old, new))
		return;
	behaviour.reuses = !gate->plan->clean;
	behaviour.keeps = gate_run->trust_base && !gate->plan->network;
	behaviour.thorough = !cell__is_sanitized(cell);
	stage__say(&gate_run->stage, "the base and the tip, to compare their commands in %s",
		   cell->name);
	behaviour__compare(&behaviour, old, new);
	if (!behaviour.shell.error)
		blame(gate, &behaviour);
	if (behaviour.shell.error)
		gate__add_error(gate, gate->series->tip, cell->name,
				behaviour.shell.error->message);
	else
		g_ptr_array_add(gate->compared, behaviour__describe(&behaviour));
}

void differences__find(struct gate *gate)
{
	g_autoptr(GPtrArray) cells = compared_cells__find(gate->gate_run->run);

	for_each(const struct cell, cell, cells)
		compare_cell(gate, cell);
}
