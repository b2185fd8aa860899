#include "history/history.h"

struct history {
	const struct summary *run;
	char *results;
	guint64 sequence; /* of that run */
	GStrv ids;
	unsigned int read; /* how many of those */
	GPtrArray *summaries;
	struct summary *only_previous; /* or NULL */
};

struct history *history__before(const struct summary *run)
{
	struct history *history = g_new(struct history, 1);
	g_autofree char *dir = g_canonicalize_filename(run->dir, NULL);
	char *results = g_path_get_dirname(dir);

	*history = (struct history){
		.run = run,
		.results = results,
		.sequence = run__sequence(dir),
		.ids = runs__list(results),
		.summaries = g_ptr_array_new_with_free_func(summary__free),
	};
	return history;
}

struct history *history__of(const struct run *run, const struct summary *summary,
			    struct summary *old)
{
	const char *id = json__string(run->gate, "base_run") ?: "";
	g_autofree char *dir = g_build_filename(run->dir, RUN_SERIES, id, NULL);
	struct history *history = history__before(summary);

	history->only_previous = !old && run__is_id(id) ? summary__open(dir, NULL) : old;
	if (!run->plan->base)
		return history;
	history->read = g_strv_length(history->ids);
	if (history->only_previous)
		g_ptr_array_add(history->summaries, g_steal_pointer(&history->only_previous));
	return history;
}

void history__free(struct history *history)
{
	if (!history)
		return;
	g_ptr_array_unref(history->summaries);
	summary__free(history->only_previous);
	g_strfreev(history->ids);
	g_free(history->results);
	g_free(history);
}

/* A merged run is not compared with its own shards, since it would then never show anything new. */
static void read_one(struct history *history, const char *id)
{
	const struct summary *run = history->run;
	g_autofree char *dir = g_build_filename(history->results, id, NULL);
	g_autoptr(GError) error = NULL;
	g_autoptr(summary_t) summary = NULL;
	guint64 sequence = run__sequence(dir);

	if (!run__is_id(id) || sequence > history->sequence ||
	    (sequence == history->sequence && strcmp(id, run->id) >= 0))
		return;
	summary = summary__open(dir, &error);
	if (!summary)
		say("%s; that run is left out of the history", error->message);
	else if (!summary->untrusted && (!*summary->shard || *run->shard) &&
		 !strcmp(summary->project, run->project) &&
		 !g_ascii_strcasecmp(summary->label, run->label))
		g_ptr_array_add(history->summaries, g_steal_pointer(&summary));
}

const struct summary *history__at(struct history *history, unsigned int index)
{
	while (index >= history->summaries->len && history->ids[history->read])
		read_one(history, history->ids[history->read++]);
	return index < history->summaries->len ? history->summaries->pdata[index] : NULL;
}

/* One-off builds share a name, but are each other's history only if their arguments are equal. */
static const struct cell_summary *find_same_cell(const struct history *history,
						 const struct summary *run, const char *cell)
{
	const struct cell_summary *found = summary__cell(run, cell);
	const struct cell_summary *own = summary__cell(history->run, cell);

	if (found && own && strcmp(found->make, own->make) != 0 &&
	    text__matches_any(STRV("*/" CUSTOM_VARIANT, "*/" CUSTOM_VARIANT "@*"), cell))
		return NULL;
	return found;
}

const struct cell_summary *history__next(struct history *history, const char *cell,
					 unsigned int *index)
{
	const struct cell_summary *cell_summary = NULL;
	const struct summary *run;

	while (!cell_summary && (run = history__at(history, (*index)++)))
		cell_summary = find_same_cell(history, run, cell);
	return cell_summary;
}

const struct cell_summary *history__previous(struct history *history, const char *cell,
					     unsigned int *index)
{
	if (!history->only_previous)
		return history__next(history, cell, index);
	return (*index)++ ? NULL : summary__cell(history->only_previous, cell);
}
