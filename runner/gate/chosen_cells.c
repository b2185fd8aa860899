/* The cells that are added for a change: builds that compile it, and a guest that can test it. */
#include "gate/choice.h"
#include "image/download.h"
#include "plan/expand.h"
#include "run/kernel_cells.h"
#include "sandbox/machine.h"

/* Each is a build of the base and one of the tip. */
#define ADDED_MAX 6

enum file_role choice__role(const struct choice *choice, const struct changed_file *file)
{
	return choice->rules->role(file->tip.exists ? choice->changes->tip_dir :
						      choice->changes->base_dir,
				   file->path);
}

json_t *changed_file__lines_left(const struct changed_file *file, const json_t *compiled)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	json_t *left = json_array();

	for_each_json(line, json_object_get(compiled, file->path))
		g_hash_table_add(seen, GINT_TO_POINTER(json_integer_value(line)));
	for_each_json(line, file->tip.lines) {
		if (!g_hash_table_contains(seen, GINT_TO_POINTER(json_integer_value(line))))
			json_array_append(left, line);
	}
	return left;
}

struct build_hint choice__hint(const struct choice *choice, const struct changed_file *file,
			       json_t *line)
{
	const char *dir = choice->changes->tip_dir;
	g_autofree char *text = line && json_object_get(choice->compiled, file->path) ?
					file__read_beneath(dir, file->path) :
					NULL;
	g_autoptr(c_source_t) source = c_source__new(text ?: "");

	return choice->rules->hint(dir, file->path, file->tip.lines,
				   c_source__branch(source, json_integer_value(line)));
}

static bool fits(const struct image *image, const struct build_hint *hint)
{
	return image->id && !image->problem && image__has(image, "gcc") &&
	       (hint->target ? text__matches(hint->target, image__fact(image, "target")) :
			       image__is_native(image));
}

/* Move the newest cross image that is present, and fits @hint, to the end of the plan's images. */
static const struct image *take_cross_image(const struct gate_run *gate_run,
					    const struct build_hint *hint)
{
	GPtrArray *images = gate_run->plan->images;
	g_autoptr(fleet_t) fleet =
		fleet__open(gate_run->planner.worker.engine, gate_run->call->cache, NULL);
	const struct fleet_choice cross = { .words = STRV("*-x-*"), .defaults = STRV("*") };
	unsigned int row = 0, at;

	if (!fleet || !fleet__choose(fleet, &cross, NULL))
		return NULL;
	fleet__prepare(fleet, false);
	for_each(const struct image, image, images)
		row = MAX(row, image->row);
	for (unsigned int i = fleet->images->len; i--;) {
		struct image *image = fleet->images->pdata[i];
		struct image *own = images__find(images, image->name);

		if (!fits(image, hint))
			continue;
		image = own && g_ptr_array_find(images, own, &at) ?
				g_ptr_array_steal_index(images, at) :
				g_ptr_array_steal_index(fleet->images, i);
		image->row = row + 1;
		g_ptr_array_add(images, image);
		return image;
	}
	return NULL;
}

static const struct image *find_image(const struct choice *choice, const struct gate_run *gate_run,
				      const struct build_hint *hint)
{
	const struct image *last = NULL;

	if (choice->cell && fits(choice->cell->image, hint))
		return choice->cell->image;
	for_each(const struct cell, cell, gate_run->plan->cells)
		last = fits(cell->image, hint) ? cell->image : last;
	if (last || !hint->target || gate_run->options.no_cross)
		return last;
	return take_cross_image(gate_run, hint);
}

static bool has_cell(const struct plan *plan, const struct image *image,
		     const struct build_hint *hint)
{
	for_each(const struct cell, cell, plan->cells) {
		g_autofree char *arguments = text__command(const_strv(cell->make_args));

		if (cell->image == image &&
		    (!strcmp(cell->variant, hint->variant ?: DEFAULT_VARIANT) ||
		     !g_strcmp0(arguments, hint->arguments)))
			return true;
	}
	return false;
}

/* This takes what @taken has. */
static void add_cell(struct choice *choice, struct gate_run *gate_run,
		     const struct changed_file *file, struct build_hint taken)
{
	struct plan *plan = gate_run->plan;
	g_auto(build_hint_t) hint = taken;
	const struct image *image =
		choice->added->len < ADDED_MAX && (hint.variant || hint.target) ?
			find_image(choice, gate_run, &hint) :
			NULL;
	struct cell *cell;

	if (!image || has_cell(plan, image, &hint))
		return;
	cell = cell__new(image, "gcc", false, hint.variant ?: DEFAULT_VARIANT);
	cell->is_build_test = hint.variant;
	profile__describe(gate_run->planner.profile, cell, plan->source.version);
	if (!cell->skip)
		cell->skip = gate_run->planner.worker.project->skip_reason(
			cell, choice->changes->tip_dir);
	plan__insert_cell(plan, cell);
	strings__printf(choice->added, "%s, for %s", cell->name, file->path);
}

void choice__add_cells(struct choice *choice, struct gate_run *gate_run)
{
	for_each(const struct changed_file, file, choice->changes->files) {
		g_autoptr(json_t) left = changed_file__lines_left(file, choice->compiled);
		bool read = json_object_get(choice->compiled, file->path);
		json_int_t previous = -1;

		if (file->tip.exists && !read)
			add_cell(choice, gate_run, file, choice__hint(choice, file, NULL));
		/* A line that follows another closely is seldom under another condition. */
		for_each_json(line, read ? left : NULL) {
			if (json_integer_value(line) != previous + 1)
				add_cell(choice, gate_run, file, choice__hint(choice, file, line));
			previous = json_integer_value(line);
		}
		if (choice__role(choice, file) != FILE_MAKEFILE)
			continue;
		choice->has_makefile = true;
		add_cell(choice, gate_run, file,
			 (struct build_hint){ .variant = g_strdup(choice->rules->in_tree_variant(
						      choice->changes->tip_dir)) });
	}
}

/* A guest is at hand if its kernel need not be downloaded. */
static struct cell *new_guest(const struct choice *choice, struct gate_run *gate_run)
{
	const struct worker *worker = &gate_run->planner.worker;
	const struct machine *machine = machine__of_image(choice->cell->image);
	g_autoptr(fleet_t) fleet = fleet__open(worker->engine, worker->cache, NULL);
	g_autoptr(GPtrArray) kernels =
		kernel_cells__find_kernels(STRV(DISTRO_KERNEL), worker->cache, NULL);
	g_autoptr(GPtrArray) cells = g_ptr_array_new();
	struct cell *cell;

	if (!fleet || !kernels || !machine || !machine__has_qemu(machine) ||
	    !download__has_kernel(fleet, choice->cell->image))
		return NULL;
	cell = cell__new_booted(choice->cell, DISTRO_KERNEL);
	profile__describe(gate_run->planner.profile, cell, gate_run->plan->source.version);
	cell->only_skipped = true;
	g_clear_pointer(&cell->test_names, g_strfreev);
	cell->tests = TESTS_SOME;
	g_ptr_array_add(cells, cell);
	kernel_cells__prepare(cells, &(struct kernel_choice){
					     .kernels = kernels, .fleet = fleet, .fetch = true });
	plan__insert_cell(gate_run->plan, cell);
	strings__printf(choice->added, "%s, for tests that skip in a container", cell->name);
	return cell;
}

/* A guest that the user has named also gets the tests that probably cover the change. */
void choice__add_guest(struct choice *choice, struct gate_run *gate_run)
{
	g_autoptr(GPtrArray) words = strings__new(NULL);
	struct cell *guest = NULL;

	if (!choice->cell)
		return;
	for_each(struct cell, cell, gate_run->plan->cells) {
		if (!guest && cell->kernel && !cell->skip && image__is_native(cell->image))
			guest = cell;
	}
	for_each(const struct changed_file, file, choice->changes->files) {
		enum file_role role = choice__role(choice, file);
		g_autoptr(GPtrArray) files = NULL;

		if (role != FILE_TEST_SCRIPT && role != FILE_TEST_CODE &&
		    !(guest && role == FILE_CODE))
			continue;
		files = choice->rules->test_files_for(choice->changes->tip_dir, file->path);
		for_each(const char, path, files) {
			if (guest || !strcmp(path, file->path))
				strings__printf(words, BY_FILE "%s", path);
		}
	}
	if (words->len && !guest && !gate_run->options.kernels && !gate_run->planner.hosts)
		guest = new_guest(choice, gate_run);
	if (words->len && guest && guest->tests == TESTS_SOME) {
		strings__extend(words, const_strv(guest->test_names));
		cell__set_tests(guest, strings__strv(words));
	}
}
