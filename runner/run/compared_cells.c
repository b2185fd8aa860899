#include "run/compared_cells.h"

#include "cache/cache.h"
#include "plan/expand.h"

#define RECORDINGS_MAX 100
#define RECORDINGS_MEGABYTES_MAX 1000

static bool add_recordings(struct planner *planner, const char *dir, guint64 *bytes, GError **error)
{
	const struct behaviour_rules *rules = planner->worker.project->behaviour_rules;
	g_auto(GStrv) names = file__list(dir);
	unsigned int before = planner->recordings->len;

	if (!g_file_test(dir, G_FILE_TEST_IS_DIR))
		return bad_input(error, "the recordings: %s is no folder", dir);
	for_each_string(name, rules ? names : NULL) {
		g_autofree char *path = g_canonicalize_filename(name, dir);
		g_autoptr(FILE) file = NULL;
		char start[64];
		struct stat st;

		if (stat(path, &st) || !S_ISREG(st.st_mode))
			continue;
		file = fopen(path, "re");
		if (!file)
			return bad_input(error, "the recordings: %s cannot be read", path);
		if (!rules->is_recording(start, fread(start, 1, sizeof(start), file)))
			continue;
		*bytes += st.st_size;
		strings__add(planner->recordings, path);
	}
	if (rules && planner->recordings->len == before)
		say("%s has no recording", dir);
	return true;
}

bool planner__find_recordings(struct planner *planner, const struct run_options *options,
			      GError **error)
{
	g_auto(GStrv) listed = json__to_strv(json_object_get(planner->matrix->json, "recordings"));
	g_autofree char *matrix = g_canonicalize_filename(planner->matrix->path, NULL);
	g_autofree char *beside = g_path_get_dirname(matrix);
	g_autoptr(GPtrArray) dirs = strings__new(NULL);
	guint64 bytes = 0;

	planner->recordings = strings__new(NULL);
	for_each_string(dir, options->recordings)
		g_ptr_array_add(dirs, g_canonicalize_filename(dir, NULL));
	for_each_string(dir, planner->series || planner->unattended ? listed : NULL)
		g_ptr_array_add(dirs, g_str_has_prefix(dir, "~/") ?
					      g_build_filename(g_get_home_dir(), dir + 2, NULL) :
					      g_canonicalize_filename(dir, beside));
	if (options->recordings && !planner->series && !planner->unattended)
		return bad_input(error, "--recordings is for a comparison, which only \"dm check\" "
					"and an unattended profile such as nightly make");
	for_each(const char, dir, dirs) {
		if (!add_recordings(planner, dir, &bytes, error))
			return false;
	}
	return (planner->recordings->len <= RECORDINGS_MAX &&
		bytes / 1000000 <= RECORDINGS_MEGABYTES_MAX) ||
	       bad_input(error, "the recordings are more than %d files or %d MB", RECORDINGS_MAX,
			 RECORDINGS_MEGABYTES_MAX);
}

/* A variant lacks some commands, which matters more here than LTO does. */
static bool is_fitter(const struct cell *cell, const struct cell *other)
{
	bool is_default = !strcmp(cell->variant, DEFAULT_VARIANT);

	if (is_default != !strcmp(other->variant, DEFAULT_VARIANT))
		return is_default;
	return cell__is_plainer(cell, other);
}

GPtrArray *compared_cells__find(const struct run *run)
{
	GPtrArray *chosen = g_ptr_array_new();

	for (int sanitized = false; sanitized <= true; sanitized++) {
		g_autoptr(GPtrArray) fit = g_ptr_array_new();
		struct cell *best = NULL;

		for_each(struct cell, cell, run->plan->cells) {
			const struct record *build = run->records[cell->build->index];

			if (cell->test && !cell->build_cell && !cell->packaged && !cell->coverage &&
			    image__is_native(cell->image) && !image__has(cell->image, "host") &&
			    cell__is_sanitized(cell) == sanitized && build &&
			    build->status == STATUS_PASS && build->binary)
				g_ptr_array_add(fit, cell);
		}
		cells__keep_newest(fit);
		for_each(struct cell, cell, fit) {
			if (!best || is_fitter(cell, best))
				best = cell;
		}
		if (best)
			g_ptr_array_add(chosen, best);
	}
	return chosen;
}

struct behaviour compared_cells__prepare(const struct planner *planner, const struct plan *plan,
					 const struct cell *cell, const struct disk_cache *disk)
{
	const struct worker *worker = &planner->worker;

	return (struct behaviour){
		.shell = { .engine = worker->engine,
			   .cell = cell,
			   .program = worker->project->binary,
			   .disk = disk,
			   .slots = planner->own_slots,
			   .seconds = plan->timeout },
		.rules = worker->project->behaviour_rules,
		.cache = worker->cache,
		.key_base = &worker->key_base,
		.images = plan->images,
		.recordings = planner->recordings,
		.thorough = true,
	};
}

/* It is kept as if it were a build, with its program alone, so that gc leaves that. */
static void keep_for_next(const struct run *run, const struct cell *cell, const char *name,
			  struct disk_cache *disk)
{
	const char *binary = run->records[cell->build->index]->binary;
	g_autoptr(GPtrArray) blobs = strings__new(NULL);
	g_auto(build_info_t) info = {
		.image_id = g_strdup(cell->image->id),
		.snapshot = g_strdup(""),
		.origin = g_strdup(run->id),
		.binary = g_strdup(binary),
	};

	strings__printf(blobs, CACHE_BLOBS "/%s", binary);
	info.entries = disk_cache__add_strings(disk, CACHE_BLOBS, blobs);
	if (disk_cache__touch(disk, blobs->pdata[0]))
		build_store__write(&info, disk, name, BUILD_GOOD);
}

static json_t *compare_cell(const struct planner *planner, const struct run *run,
			    const struct cell *cell, const struct build_info *last,
			    const struct disk_cache *disk)
{
	g_auto(behaviour_t) behaviour = compared_cells__prepare(planner, run->plan, cell, disk);
	g_autofree char *dir = g_build_filename(run->dir, RUN_RECORDINGS, NULL);
	json_t *differences = json_array();

	say("comparing the commands of %s with those of run %s", cell->name, last->origin);
	behaviour__compare(&behaviour, last->binary, run->records[cell->build->index]->binary);
	while (behaviour.old_crashes->len)
		g_ptr_array_add(behaviour.differences,
				g_ptr_array_steal_index(behaviour.old_crashes, 0));
	for_each(const struct difference, difference, behaviour.differences) {
		behaviour__save_inputs(&behaviour, difference, dir);
		json_array_append_new(differences, difference__to_json(difference));
	}
	return json_pack("{ss ss si si so ss*}", "cell", cell->name, "against", last->origin,
			 "commands", behaviour.compared, "left_out", behaviour.left_out,
			 "differences", differences, "problem",
			 behaviour.shell.error ? behaviour.shell.error->message : NULL);
}

/* A program of another image might not even start in this one. */
bool compared_cells__compare_with_last(const struct planner *planner, struct run *run)
{
	g_autoptr(GPtrArray) cells = compared_cells__find(run);
	struct disk_cache disk = { .dir = planner->worker.cache };
	g_autoptr(json_t) results = json_array();
	g_autoptr(GError) error = NULL;

	for_each(const struct cell, cell, cells) {
		g_autofree char *name = g_strjoin("\n", cell->name, run->plan->label ?: "", NULL);
		g_auto(build_info_t) last = { 0 };

		if (build_store__read(&last, &disk, name, BUILD_GOOD) && last.binary &&
		    last.origin && !strcmp(last.image_id, cell->image->id) &&
		    strcmp(last.binary, run->records[cell->build->index]->binary) != 0)
			json_array_append_new(results,
					      compare_cell(planner, run, cell, &last, &disk));
		if (interrupted(NULL))
			return true;
		keep_for_next(run, cell, name, &disk);
	}
	if (json_array_size(results) && !run__add_behaviour(run, json_incref(results), &error))
		say("the comparison could not be stored: %s", error->message);
	return !error;
}
