#include "gate/choice.h"

#include "cache/build_store.h"
#include "cache/cache.h"
#include "coverage/gcov.h"
#include "coverage/map.h"
#include "plan/expand.h"
#include "util/file.h"
#include "util/text.h"

void choice__clear(struct choice *choice)
{
	changes__free(choice->changes);
	g_clear_pointer(&choice->tests, g_ptr_array_unref);
	g_clear_pointer(&choice->added, g_ptr_array_unref);
	json_decref(choice->base_map);
	json_decref(choice->tip_map);
	json_decref(choice->compiled);
	g_free(choice->problem);
	g_free(choice->why_all);
	g_free(choice->why_no_map);
}

const struct cell *choice__widened(const struct choice *choice)
{
	return choice->why_all || choice->tests->len ? choice->cell : NULL;
}

static struct cell *plainest_cell(const struct plan *plan, const struct image *preferred,
				  enum test_level tests)
{
	struct cell *best = NULL;
	int best_score = -1;

	for_each(struct cell, cell, plan->cells) {
		int score = 8 * (preferred && cell->image == preferred) + 4 * !cell->lto +
			    2 * !strcmp(cell->variant, DEFAULT_VARIANT) +
			    !compiler__is_clang(cell->compiler);

		if (cell->tests >= tests && !cell->kernel && !cell->coverage && !cell->packaged &&
		    !cell->skip && !cell->image->problem && image__is_native(cell->image) &&
		    score > best_score) {
			best = cell;
			best_score = score;
		}
	}
	return best;
}

/* A plan whose one cell maps the coverage of the tests @words, or of all if that is NULL. */
static struct plan *coverage_plan(const struct choice *choice, const struct gate_run *gate_run,
				  const char *const *words, bool with_tests)
{
	g_autoptr(plan_t) plan = plan__subset(gate_run->plan, STRV(choice->cell->name), false);
	struct cell *cell = cell__new_coverage(plan->images->pdata[0]);

	cell__set_tests(cell, words);
	plan__insert_cell(plan, cell);
	return plan__subset(plan, STRV(cell->name), with_tests);
}

static json_t *load_map(const struct gate_run *gate_run, const struct plan *plan, const char *cache)
{
	g_autofree char *path =
		worker__map_path(&gate_run->planner.worker, plan, plan->cells->pdata[0], cache);

	cache__touch(path);
	return json__load(path, NULL);
}

static char *why_it_failed(const struct run *run, const GError *error, const char *whose)
{
	for (unsigned int i = 0; run && i < run->plan->steps->len; i++) {
		const struct record *record = run->records[i];

		if (!i && record && record->status == STATUS_FAIL)
			return g_strdup_printf("the %s does not build with coverage", whose);
		if (record && record->status != STATUS_PASS)
			return g_strdup_printf("the %s's coverage run did not pass: %s", whose,
					       record->reason);
	}
	return g_strdup_printf("the %s has no coverage map%s%s", whose, error ? ": " : "",
			       error ? error->message : "");
}

/* Run the coverage @plan, which this takes, and return its map or set choice->why_no_map. */
static json_t *make_map(struct choice *choice, struct gate_run *gate_run,
			const struct commit *commit, struct plan *plan)
{
	const struct worker *worker = &gate_run->planner.worker;
	g_autoptr(GError) error = NULL;
	g_autoptr(run_t) run = gate_run__commit(gate_run, commit, plan, DEPTH_TESTS, &error);
	json_t *map = run && run->records[1] && run->records[1]->status == STATUS_PASS ?
			      load_map(gate_run, run->plan,
				       run->plan->untrusted ? worker->throwaway : worker->cache) :
			      NULL;

	if (!map)
		text__set(&choice->why_no_map,
			  why_it_failed(run, error,
					commit == gate_run->series->base ? "base" : "tip"));
	return map;
}

static void find_base_map(struct choice *choice, struct gate_run *gate_run)
{
	const struct commit *base = gate_run->series->base;
	g_autoptr(plan_t) plan = coverage_plan(choice, gate_run, NULL, true);

	if (!plan->clean && gate_run__acquire(gate_run, base, &plan->source, NULL))
		choice->base_map = load_map(gate_run, plan, gate_run->call->cache);
	if (!choice->base_map)
		choice->base_map = make_map(choice, gate_run, base, g_steal_pointer(&plan));
}

/* Build the tip by @plan, which this takes, to see what that compiles. Returns a map of it. */
static json_t *probe(struct choice *choice, struct gate_run *gate_run, struct plan *plan)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(run_t) run =
		gate_run__commit(gate_run, gate_run->series->tip, plan, DEPTH_BUILD, &error);
	const struct cell *cell = run ? run->plan->cells->pdata[0] : NULL;
	const struct record *record = run ? run->records[0] : NULL;
	const struct worker *worker = &gate_run->planner.worker;
	const struct disk_cache disk = { .dir = worker->throwaway, .trusted = worker->cache };
	g_autoptr(scratch_dir) output = g_build_filename(worker->throwaway, "probed", NULL);
	g_auto(build_info_t) info = { 0 };
	json_t *layout = NULL;

	if (cell && cell->coverage && record && record->status == STATUS_PASS &&
	    build_store__read(&info, &disk, cell->name, BUILD_LATEST) &&
	    build_store__restore(&info, &disk, output))
		layout = coverage_map__read(output, NULL, NULL, run->plan->changed_lines, &error);
	choice->compiled = record ? json_incref(record->compiled_lines) : NULL;
	if (!layout && !choice->why_no_map)
		choice->why_no_map = why_it_failed(run, error, "tip");
	return layout;
}

/* The base is built first, since its build is kept and the tip's starts from it. */
static void probe_without_coverage(struct choice *choice, struct gate_run *gate_run)
{
	const struct cell *cell = plainest_cell(gate_run->plan, NULL, TESTS_NONE);

	if (!cell || image__has(cell->image, "host"))
		return;
	run__free(gate_run__commit(gate_run, gate_run->series->base,
				   plan__subset(gate_run->plan, STRV(cell->name), false),
				   DEPTH_BUILD, NULL));
	probe(choice, gate_run, plan__subset(gate_run->plan, STRV(cell->name), false));
}

/* A script is chosen by the name that dm reads in it, and perf may read another. */
static void check_scripts_ran(struct choice *choice)
{
	for_each(const struct changed_file, file, choice->changes->files) {
		g_autoptr(GPtrArray) suites =
			!choice->why_all && file->tip.exists &&
					choice__role(choice, file) == FILE_TEST_SCRIPT ?
				choice->rules->suites_of(
					choice->changes->tip_dir, file->path,
					json_object_get(choice->tip_map, "suites")) :
				NULL;

		if (suites && !suites->len)
			choice->why_all =
				g_strconcat("no test is known to come from ", file->path, NULL);
	}
}

/* Would a run of the tests tell more than @layout does: of a changed statement, or of a test? */
static bool is_worth_counting(const struct choice *choice, const json_t *layout)
{
	for_each(const struct changed_file, file, choice->changes->files) {
		const json_t *counters =
			json_object_get(json_object_get(layout, "lines"), file->path);
		enum file_role role = choice__role(choice, file);
		json_t *line;
		size_t i;

		if (role == FILE_TEST_SCRIPT || role == FILE_TEST_CODE)
			return true;
		json_array_foreach(file->tip.lines, i, line) {
			if (coverage__counter(counters, line))
				return true;
		}
	}
	return false;
}

static void choose_by_coverage(struct choice *choice, struct gate_run *gate_run)
{
	g_autoptr(json_t) layout = NULL;

	find_base_map(choice, gate_run);
	layout = probe(choice, gate_run, coverage_plan(choice, gate_run, NULL, false));
	choice__find_tests(choice, layout);
	if (layout && !(choice__widened(choice) && is_worth_counting(choice, layout)))
		choice->tip_map = g_steal_pointer(&layout);
	else if (layout)
		choice->tip_map = make_map(
			choice, gate_run, gate_run->series->tip,
			coverage_plan(choice, gate_run,
				      choice->why_all ? NULL : strings__strv(choice->tests), true));
	check_scripts_ran(choice);
}

static bool has_code_or_tests(const struct choice *choice)
{
	for_each(const struct changed_file, file, choice->changes->files) {
		enum file_role role = choice__role(choice, file);

		if (file_role__is_code(role) || role == FILE_TEST_SCRIPT)
			return true;
	}
	return false;
}

static bool read_changes(struct choice *choice, const struct gate_run *gate_run)
{
	const char *cache = gate_run->call->cache;
	g_autofree char *tip_dir = cache__source_dir(cache, gate_run->plan->source.snapshot);
	g_autofree char *base_dir = NULL;
	g_auto(source_t) base = { 0 };
	g_autoptr(GError) error = NULL;

	if (gate_run__acquire(gate_run, gate_run->series->base, &base, &error)) {
		base_dir = cache__source_dir(cache, base.snapshot);
		choice->changes = changes__read(gate_run->series, base_dir, tip_dir, &error);
	}
	choice->problem = error ? text__one_line(error->message) : NULL;
	return choice->changes;
}

static void amend_tests(const struct choice *choice)
{
	struct cell *cell = choice->cell;
	g_autoptr(GPtrArray) words = strings__new(const_strv(cell->test_names));

	strings__extend(words, strings__strv(choice->tests));
	cell__set_tests(cell,
			choice->why_all || cell->tests == TESTS_ALL ? NULL : strings__strv(words));
}

void choice__make(struct choice *choice, struct gate_run *gate_run)
{
	struct plan *plan = gate_run->plan;
	const struct image *image = cells__coverage_image(plan->cells);

	choice->rules = gate_run->planner.worker.project->change_rules;
	choice->tests = strings__new(NULL);
	choice->added = strings__new(NULL);
	if (!choice->rules || !read_changes(choice, gate_run))
		return;
	plan->changed_lines = changes__tip_lines(choice->changes);
	choice->cell = gate_run->options.tests ? NULL : plainest_cell(plan, image, TESTS_SOME);
	if (!choice->cell || choice->cell->image != image)
		choice->why_no_map =
			g_strdup(gate_run->options.tests ? "--tests names the tests" :
				 choice->cell ? "no image of this host has gcc " GCOV_OLDEST_GCC
						" or later" :
						"no cell runs the suite");
	if (choice->cell && !choice->why_no_map && has_code_or_tests(choice)) {
		choose_by_coverage(choice, gate_run);
	} else {
		if (has_code_or_tests(choice))
			probe_without_coverage(choice, gate_run);
		if (choice->cell)
			choice__find_tests(choice, NULL);
	}
	if (choice->cell)
		amend_tests(choice);
	choice__add_cells(choice, gate_run);
	choice__add_guest(choice, gate_run);
}
