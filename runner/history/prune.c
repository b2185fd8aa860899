#include "history/prune.h"

#include "history/summary.h"
#include "store/run.h"

#define DAYS_MAX 36500
#define RUNS_LEAST 30

bool prune__read_days(unsigned int *days, GError **error)
{
	g_autofree char *text = text__one_line(g_getenv("DM_KEEP_DAYS") ?: "");
	guint64 value = G_MAXUINT;

	if (*text && g_ascii_strcasecmp(text, "forever") != 0 &&
	    !g_ascii_string_to_unsigned(text, 10, 1, DAYS_MAX, &value, NULL))
		return bad_input(
			error,
			"DM_KEEP_DAYS: \"%s\" is neither \"forever\" nor a number from 1 to %d",
			text, DAYS_MAX);
	*days = value;
	return true;
}

/* What has been seen of a cell, from its latest run back. */
struct trail {
	const char *first_bad; /* the id of the earliest failing run so far */
	bool begun, ended;
};

static void follow(GHashTable *trails, GHashTable *kept, const char *id,
		   const struct cell_summary *cell_summary)
{
	g_autofree char *label = g_ascii_strdown(cell_summary->run->label, -1);
	char *key = g_strjoin("\n", cell_summary->run->project, label, cell_summary->cell,
			      cell_summary->selection, NULL);
	struct trail *trail = g_hash_table_lookup(trails, key);

	if (trail)
		g_free(key);
	else
		g_hash_table_insert(trails, key, trail = g_new0(struct trail, 1));
	if (trail->ended || cell_summary->effect == STATUS_ERROR)
		return;
	if (!trail->begun || cell_summary->effect == STATUS_PASS)
		g_hash_table_add(kept, (char *)id);
	trail->begun = true;
	trail->ended = cell_summary->effect == STATUS_PASS;
	if (cell_summary->effect == STATUS_FAIL)
		trail->first_bad = id;
}

/*
 * The latest runs are kept whatever their age, since the clock may be wrong. Untrusted runs are
 * counted separately, so that they do not push out the history.
 */
static bool is_among_latest(GHashTable *counts, const struct summary *run)
{
	g_autofree char *label = g_ascii_strdown(run->label, -1);
	char *key = g_strdup_printf("%d\n%s\n%s", run->untrusted, run->project, label);
	unsigned int count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, key)) + 1;

	g_hash_table_insert(counts, key, GUINT_TO_POINTER(count));
	return count <= RUNS_LEAST;
}

static GHashTable *choose_kept(const char *results, char *const *ids)
{
	g_autoptr(GHashTable) trails = string_table__new(g_free);
	g_autoptr(GHashTable) counts = string_table__new(NULL);
	GHashTable *kept = g_hash_table_new(g_str_hash, g_str_equal);
	GHashTableIter each;
	gpointer trail;

	for_each_string(id, ids) {
		g_autofree char *dir = g_build_filename(results, id, NULL);
		g_autoptr(summary_t) run = run__is_id(id) ? summary__open(dir, NULL) : NULL;

		if (!run || is_among_latest(counts, run) || journal__is_live(dir))
			g_hash_table_add(kept, (char *)id);
		for (unsigned int i = 0; run && !run->untrusted && i < run->cell_list->len; i++)
			follow(trails, kept, id, summary__cell_at(run, i));
	}
	for (g_hash_table_iter_init(&each, trails); g_hash_table_iter_next(&each, NULL, &trail);)
		g_hash_table_add(kept, (char *)(((struct trail *)trail)->first_bad ?: ""));
	return kept;
}

unsigned int prune(const char *results, unsigned int days)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autoptr(GDateTime) then = g_date_time_add_days(now, -(int)MIN(days, DAYS_MAX));
	g_autofree char *oldest = g_date_time_format(then, "%Y%m%d-%H%M%S");
	g_auto(GStrv) ids = runs__list(results);
	g_autoptr(GHashTable) kept = NULL;
	unsigned int removed = 0;

	if (days == G_MAXUINT)
		return 0;
	for_each_string(id, ids) {
		g_autofree char *dir = g_build_filename(results, id, NULL);

		if (!run__is_id(id) || strcmp(id, oldest) >= 0)
			continue;
		kept = kept ?: choose_kept(results, ids);
		if (g_hash_table_contains(kept, id))
			continue;
		run__remove(dir);
		removed++;
	}
	return removed;
}
