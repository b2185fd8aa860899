#include "store/shards.h"

#define SHARDS_MAX 4096

bool shard__parse(struct shard *shard, const char *text, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(text, "/", -1);
	guint64 number, count;

	if (g_strv_length(parts) != 2 ||
	    !g_ascii_string_to_unsigned(g_strstrip(parts[1]), 10, 1, SHARDS_MAX, &count, NULL) ||
	    !g_ascii_string_to_unsigned(g_strstrip(parts[0]), 10, 1, count, &number, NULL))
		return bad_input(error,
				 "--shard: \"%s\" is not I/N, with I from 1 to N, and N up to %d",
				 text, SHARDS_MAX);
	*shard = (struct shard){ number, count };
	return true;
}

/*
 * Each build, with its kernel cells, goes to the shard with the fewest cells. Of equals, the first
 * choice moves on with each image, or one shard would get every LTO build.
 */
struct plan *shard__cut(struct shard shard, const struct plan *plan, GError **error)
{
	g_autofree unsigned int *loads = g_new0(unsigned int, shard.count);
	g_autofree unsigned int *owners = g_new0(unsigned int, plan->steps->len);
	g_autoptr(GPtrArray) names = strings__new(NULL);
	const struct image *image = NULL;
	unsigned int first = shard.count - 1;
	struct plan *part;

	for_each(const struct cell, cell, plan->cells) {
		unsigned int *owner = &owners[cell->build->index];

		if (!cell->build_cell) {
			first = (first + (cell->image != image)) % shard.count;
			image = cell->image;
			*owner = first;
			for (unsigned int i = 0; i < shard.count; i++) {
				if (loads[(first + i) % shard.count] < loads[*owner])
					*owner = (first + i) % shard.count;
			}
			loads[*owner] += 1 + cell->build->test_steps->len - !!cell->test;
		}
		strings__add(names, *owner + 1 == shard.number ? cell->name : NULL);
	}
	if (!names->len)
		return bad_input_ptr(error,
				     "--shard: there are too few builds for shard %u to have one",
				     shard.number);
	part = plan__subset(plan, strings__strv(names), true);
	part->shard = g_strdup_printf("%u/%u", shard.number, shard.count);
	part->whole = plan__to_json(plan);
	return part;
}

/* Each machine may have built its own images and kernels. All else must be the same. */
static json_t *comparable_plan(const struct plan *plan)
{
	json_t *cells = json_deep_copy(json_object_get(plan->whole, "cells"));

	for_each_json(cell, cells) {
		for_each_string(key,
				STRV("kernel_id", "kernel_option", "root_id", "problem", "skip"))
			json_object_del(cell, key);
	}
	return json_pack("[b i i i s s s? s? o?]", plan->network, plan->repeat, plan->timeout,
			 plan->test_timeout, strchr(plan->shard, '/') ?: "", plan->label ?: "",
			 plan->project, plan->mounts, cells);
}

static bool belongs(const struct run *run, const GPtrArray *runs, GError **error)
{
	const struct run *first = runs->pdata[0];
	const struct source *ours = &run->plan->source, *theirs = &first->plan->source;
	g_autoptr(json_t) our_shape = run->plan->shard ? comparable_plan(run->plan) : NULL;
	g_autoptr(json_t) their_shape = our_shape ? comparable_plan(first->plan) : NULL;

	if (!our_shape)
		return bad_input(error, "run %s is no shard; it was made without --shard", run->id);
	if (strcmp(ours->sha256, theirs->sha256) != 0 || g_strcmp0(ours->head, theirs->head) != 0)
		return bad_input(error, "runs %s and %s are of different sources", first->id,
				 run->id);
	if (!json_equal(our_shape, their_shape))
		return bad_input(error, "runs %s and %s are shards of different plans", first->id,
				 run->id);
	for_each(const struct run, other, runs) {
		if (other == run)
			break;
		if (!strcmp(other->plan->shard, run->plan->shard))
			return bad_input(error, "runs %s and %s are both shard %s", other->id,
					 run->id, run->plan->shard);
	}
	return true;
}

/*
 * The merged run names the images and kernels that the shards really used. An image has one id, so
 * any others are listed in a fact.
 */
static void take_image_ids(struct plan *whole, const struct plan *part, GHashTable *settled)
{
	whole->untrusted |= part->untrusted;
	if (g_strcmp0(whole->dm, part->dm) != 0)
		say("shard %s was run by dm %s, and the first by %s", part->shard,
		    part->dm ?: "1.0", whole->dm ?: "1.0");
	for_each(const struct image, used, part->images) {
		struct image *image = images__find(whole->images, used->name);

		if (image && g_hash_table_add(settled, image)) {
			text__set(&image->id, g_strdup(used->id));
			json_object_clear(image->facts);
			json_object_update(image->facts, used->facts);
			json_object_clear(image->packages);
			json_object_update(image->packages, used->packages);
		} else if (image && used->id && g_strcmp0(image->id, used->id) != 0) {
			json_object_set_new(image->facts, "other_ids",
					    json_sprintf("%s%s%s", image__fact(image, "other_ids"),
							 image__has(image, "other_ids") ? " " : "",
							 used->id));
			if (!json_equal(image->packages, used->packages))
				say("shard %s had other packages in %s than a shard before it",
				    part->shard, image->name);
		}
	}
	for_each(const struct cell, used, part->cells) {
		struct cell *cell = (struct cell *)plan__cell(whole, used->name);

		if (cell) {
			text__set(&cell->kernel_id, g_strdup(used->kernel_id));
			text__set(&cell->root_id, g_strdup(used->root_id));
			text__set(&cell->problem, g_strdup(used->problem));
			text__set(&cell->skip, g_strdup(used->skip));
		}
	}
}

static bool copy_log(const struct run *part, const struct step *step, const char *copy,
		     GError **error)
{
	g_autoptr(GError) problem = NULL;
	g_autoptr(GBytes) log = run__read_log(part, step, &problem);

	if (!log && !g_error_matches(problem, G_FILE_ERROR, G_FILE_ERROR_NOENT))
		say("%s", problem->message);
	return !log || g_file_set_contents(copy, g_bytes_get_data(log, NULL),
					   (gssize)g_bytes_get_size(log), error);
}

static bool copy_records(struct run *whole, const struct run *part, GError **error)
{
	for_each(const struct step, from, part->plan->steps) {
		const struct cell *cell = plan__cell(whole->plan, from->cell->name);
		const struct step *to = NULL;
		g_autofree char *copy = NULL;
		g_autoptr(json_t) json = NULL;

		if (cell)
			to = from->kind == STEP_TEST ? cell->test : cell->build;
		if (!to || !part->records[from->index] || whole->records[to->index])
			continue;
		copy = run__log_path(whole, to);
		json = record__to_json(part->records[from->index]);
		json_object_set_new(json, "step", json_integer(to->index));
		if (!copy_log(part, from, copy, error) ||
		    !run__add(whole, record__from_json(json), error))
			return false;
	}
	return true;
}

static void say_missing(const GPtrArray *runs)
{
	struct shard first = { 0 };

	shard__parse(&first, ((struct run *)runs->pdata[0])->plan->shard, NULL);
	for (unsigned int number = 1; number <= first.count; number++) {
		g_autofree char *name = g_strdup_printf("%u/%u", number, first.count);
		bool given = false;

		for_each(const struct run, run, runs)
			given |= !strcmp(run->plan->shard, name);
		if (!given)
			say("shard %s is missing, so any cells of its are not run", name);
	}
}

struct run *shards__merge(const GPtrArray *runs, const char *results, const char *folders,
			  GError **error)
{
	g_autoptr(GHashTable) settled = g_hash_table_new(NULL, NULL);
	g_autoptr(run_t) whole = NULL;
	struct plan *plan;
	double seconds = 0;

	for_each(const struct run, run, runs) {
		if (!belongs(run, runs, error))
			return NULL;
		seconds = MAX(seconds, MIN(run->seconds, G_MAXINT));
	}
	plan = plan__from_json(((struct run *)runs->pdata[0])->plan->whole);
	if (!plan)
		return bad_input_ptr(error, "the first run's plan is damaged");
	g_free(plan->folders);
	plan->folders = g_strdup(folders);
	say_missing(runs);
	for_each(const struct run, run, runs)
		take_image_ids(plan, run->plan, settled);
	whole = run__create(results, plan,
			    g_get_monotonic_time() - (gint64)(seconds * G_USEC_PER_SEC), error);
	for_each(const struct run, run, runs) {
		if (!whole || !copy_records(whole, run, error))
			return NULL;
	}
	return g_steal_pointer(&whole);
}
