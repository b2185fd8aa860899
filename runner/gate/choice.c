#include "gate/choice.h"

#include "cache/cache.h"
#include "coverage/gcov.h"
#include "plan/expand.h"

void choice__clear(struct choice *choice)
{
	changes__free(choice->changes);
	g_clear_pointer(&choice->added, g_ptr_array_unref);
	g_clear_pointer(&choice->unbuilt, g_ptr_array_unref);
	json_decref(choice->compiled);
	json_decref(choice->counts);
	json_decref(choice->counted);
	g_free(choice->problem);
	g_free(choice->why_uncounted);
}

static bool is_plainer(const struct cell *cell, const struct cell *other,
		       const struct image *preferred)
{
	if ((cell->image == preferred) != (other->image == preferred))
		return cell->image == preferred;
	return cell__is_plainer(cell, other);
}

static struct cell *plainest_cell(const struct plan *plan, enum test_level tests)
{
	const struct image *preferred = cells__coverage_image(plan->cells);
	struct cell *best = NULL;

	for_each(struct cell, cell, plan->cells) {
		if (cell->tests >= tests && !cell->kernel && !cell->coverage && !cell->packaged &&
		    !cell->skip && !cell->image->problem && image__is_native(cell->image) &&
		    (!best || is_plainer(cell, best, preferred)))
			best = cell;
	}
	return best;
}

/* The base is built first, since its build is kept and the tip's starts from it. */
static void find_compiled(struct choice *choice, struct gate_run *gate_run)
{
	const struct cell *cell = choice->cell ?: plainest_cell(gate_run->plan, TESTS_NONE);
	g_autoptr(run_t) run = NULL;
	unsigned int at;

	if (!cell || image__has(cell->image, "host"))
		return;
	gate_run__build_base(gate_run, gate_run->plan, STRV(cell->name));
	if (!gate_run->planner.hosts &&
	    g_ptr_array_find_with_equal_func(choice->unbuilt, cell->name, g_str_equal, &at))
		g_ptr_array_remove_index(choice->unbuilt, at);
	run = gate_run__commit(gate_run, gate_run->series->tip,
			       plan__subset(gate_run->plan, STRV(cell->name), false), DEPTH_BUILD,
			       NULL);
	if (run && run->records[0])
		choice->compiled = json_incref(run->records[0]->compiled_lines);
}

static bool has_code(const struct choice *choice)
{
	for_each(const struct changed_file, file, choice->changes->files) {
		if (file_role__is_code(choice__role(choice, file)) &&
		    json_array_size(file->tip.lines) + json_array_size(file->base.lines))
			return true;
	}
	return false;
}

static bool read_changes(struct choice *choice, struct gate_run *gate_run)
{
	const char *cache = gate_run->call->cache;
	g_autofree char *tip_dir = cache__source_dir(cache, gate_run->plan->source.snapshot);
	g_autofree char *base_dir = NULL;
	g_autoptr(GError) error = NULL;
	const struct source *base = gate_run__source(gate_run, gate_run->series->base, &error);

	if (base) {
		base_dir = cache__source_dir(cache, base->snapshot);
		choice->changes = changes__read(gate_run->series, base_dir, tip_dir, &error);
	}
	choice->problem = error ? text__one_line(error->message) : NULL;
	return choice->changes;
}

void choice__make(struct choice *choice, struct gate_run *gate_run)
{
	struct plan *plan = gate_run->plan;

	choice->rules = gate_run->planner.worker.project->change_rules;
	choice->added = strings__new(NULL);
	choice->unbuilt = strings__new(NULL);
	for_each(const struct cell, cell, plan->cells)
		strings__add(choice->unbuilt, cell->build_cell ? NULL : cell->name);
	if (!choice->rules || !read_changes(choice, gate_run))
		return;
	plan->changed_lines = changes__tip_lines(choice->changes);
	choice->cell = gate_run->options.tests ? NULL : plainest_cell(plan, TESTS_SOME);
	if (choice->cell)
		cell__set_tests(choice->cell, NULL);
	if (has_code(choice))
		find_compiled(choice, gate_run);
	choice__add_cells(choice, gate_run);
	choice__add_guest(choice, gate_run);
}

/* Is there a changed line that the tests' own build has compiled, and that may be a statement? */
static bool has_lines_to_count(const struct choice *choice, const struct record *build)
{
	for_each(const struct changed_file, file, choice->changes->files) {
		if (file_role__is_code(choice__role(choice, file)) &&
		    (!build->compiled_lines ||
		     json_array_size(json_object_get(build->compiled_lines, file->path))))
			return true;
	}
	return false;
}

static char *why_it_failed(const struct run *run, const GError *error)
{
	for (unsigned int i = 0; run && i < run->plan->steps->len; i++) {
		const struct record *record = run->records[i];

		if (!i && record && record->status == STATUS_FAIL)
			return g_strdup("the series does not build with gcc --coverage");
		if (record && record->status != STATUS_PASS)
			return g_strconcat("the run with gcc --coverage failed: ", record->reason,
					   NULL);
	}
	return g_strdup(error ? error->message : "the run with gcc --coverage did not finish");
}

static void count_in(struct choice *choice, struct gate_run *gate_run)
{
	g_autoptr(plan_t) plan = plan__subset(gate_run->plan, STRV(choice->cell->name), false);
	struct cell *cell = cell__new_coverage(plan->images->pdata[0]);
	g_autoptr(GError) error = NULL;
	g_autoptr(run_t) run = NULL;

	cell__set_tests(cell, NULL);
	plan__insert_cell(plan, cell);
	gate_run__build_base(gate_run, plan, STRV(cell->name));
	run = gate_run__commit(gate_run, gate_run->series->tip,
			       plan__subset(plan, STRV(cell->name), true), DEPTH_TESTS, &error);
	if (run && run->records[1] && run->records[1]->status == STATUS_PASS) {
		choice->counts = json_incref(run->records[1]->line_counts);
		choice->counted = json_incref(run->records[0]->compiled_lines);
	}
	if (!choice->counts)
		choice->why_uncounted = why_it_failed(run, error);
}

void choice__count_lines(struct choice *choice, struct gate_run *gate_run)
{
	const struct cell *cell = choice->cell;
	const struct record *build = cell ? gate_run->run->records[cell->build->index] : NULL;

	if (!choice->changes)
		return;
	if (gate_run->options.tests)
		choice->why_uncounted = g_strdup("only some tests were asked for");
	else if (!cell)
		choice->why_uncounted = g_strdup("perf test was not run");
	else if (!build || build->status != STATUS_PASS)
		choice->why_uncounted = g_strdup("the series does not build");
	else if (!has_lines_to_count(choice, build))
		choice->counts = json_object();
	else if (cell->image != cells__coverage_image(gate_run->plan->cells))
		choice->why_uncounted = g_strdup("no image has gcc " GCOV_OLDEST_GCC " or later");
	else
		count_in(choice, gate_run);
}
