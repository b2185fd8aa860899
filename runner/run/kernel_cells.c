#include "run/kernel_cells.h"

#include "image/download.h"
#include "image/kernel_store.h"
#include "plan/expand.h"

GPtrArray *kernel_cells__find_kernels(const char *const *words, const char *cache, GError **error)
{
	g_autoptr(GPtrArray) kernels = g_ptr_array_new_with_free_func(kernel__free);

	for_each_string(word, words) {
		struct kernel *kernel = kernel__find(word, cache, error);

		if (!kernel)
			return NULL;
		g_ptr_array_add(kernels, kernel);
	}
	return g_steal_pointer(&kernels);
}

static bool is_bootable(const struct cell *cell, enum test_level level, const struct fleet *fleet)
{
	g_autofree char *no_kernel = NULL;

	if (cell->tests < (strcmp(cell->variant, DEFAULT_VARIANT) != 0 ? TESTS_ALL : level) ||
	    cell->skip || cell->coverage || !cell->image->id || cell->image->problem ||
	    image__has(cell->image, "host") || !image__is_native(cell->image) ||
	    !machine__of_image(cell->image))
		return false;
	no_kernel = download__skip_reason(fleet, cell->image, false);
	return !no_kernel;
}

GPtrArray *kernel_cells__find_bootable(const GPtrArray *cells, enum test_level level,
				       const struct fleet *fleet)
{
	GPtrArray *bootable = g_ptr_array_new();

	for (int lto = 0; lto <= 1 && !bootable->len; lto++) {
		for_each(struct cell, cell, cells) {
			if (cell->lto == lto && is_bootable(cell, level, fleet))
				g_ptr_array_add(bootable, cell);
		}
	}
	cells__keep_newest(bootable);
	return bootable;
}

void kernel_cells__add_optional(GPtrArray *cells, const GPtrArray *bootable,
				const struct profile *profile, const char *version)
{
	for_each(struct cell, build_cell, bootable) {
		struct cell *cell = cell__new_booted(build_cell, DISTRO_KERNEL);
		unsigned int at = 0;

		if (profile__excludes_kernel(profile, cell, version)) {
			cell__free(cell);
			continue;
		}
		profile__describe(profile, cell, version);
		cell__set_tests(cell, NULL);
		cell__set_tests(build_cell, NULL);
		cell->optional = cell->only_skipped = true;
		g_ptr_array_find(cells, build_cell, &at);
		g_ptr_array_insert(cells, (int)at + 1, cell);
	}
}

/* A kernel whose machine cannot be told is tried where the cell is native. */
static char *skip_reason(const struct cell *cell, const struct kernel *kernel,
			 const struct kernel_choice *choice)
{
	const struct fleet *fleet = choice->fleet;
	const struct image *image = cell->image;
	const char *target = image__fact(image, "target");
	const struct machine *machine = machine__of_image(image);
	bool native = image__is_native(image);
	char *reason = NULL;

	if (kernel->kind == KERNEL_HOST)
		return native ? NULL :
				g_strdup_printf("this host cannot run a perf for %s", target);
	if (!machine)
		return g_strdup_printf("dm knows no guest that can run a perf for %s", target);
	if (image__has(image, "host") && (kernel->kind == KERNEL_DISTRO || !native))
		reason = g_strdup_printf(
			"guests are downloaded here, and this image runs only on %s",
			image__fact(image, "host"));
	else if (kernel->kind == KERNEL_DISTRO && choice->optional && !machine__has_qemu(machine))
		reason = g_strdup_printf("%s is not installed", machine->qemu[0]);
	else if (kernel->kind == KERNEL_DISTRO)
		reason = download__skip_reason(fleet, image, false);
	else if (kernel->missing)
		reason = g_strdup_printf("the kernel %s is %s", kernel->name, kernel->missing);
	else if (kernel->machine ? kernel->machine != machine : !native)
		reason = g_strdup_printf("the kernel %s is %s %s, and this perf is for %s",
					 kernel->name,
					 kernel->machine ? "for" : "not known to be for",
					 (kernel->machine ?: machine)->name, target);
	return reason || native ? reason : download__skip_reason(fleet, image, true);
}

/* An image's cells are together, so @last may show that its download has failed already. */
static void download(struct cell *cell, const struct kernel *kernel, const struct fleet *fleet,
		     const struct cell *last)
{
	g_autoptr(GError) error = NULL;

	if (last && last->image == cell->image && !strcmp(last->kernel, cell->kernel)) {
		cell->problem = g_strdup(last->problem);
		return;
	}
	if (kernel->kind == KERNEL_DISTRO)
		cell->kernel_id = download__kernel(fleet, cell->image, &error);
	if (!error && !image__is_native(cell->image))
		cell->root_id = download__root(fleet, cell->image, &error);
	if (error)
		cell->problem = text__one_line(error->message);
}

static void prepare(struct cell *cell, const struct kernel *kernel,
		    const struct kernel_choice *choice)
{
	cell->kernel_id = g_strdup(kernel->id);
	cell->kernel_option = g_strdup(kernel->option);
	if (kernel->kind == KERNEL_HOST) {
		cell->on_host = true;
		cell->only_skipped = false;
	}
	if (cell->build_cell->skip)
		cell->skip = g_strdup(cell->build_cell->skip);
	else if (cell->image->id && !cell->image->problem)
		cell->skip = skip_reason(cell, kernel, choice);
}

void kernel_cells__prepare(const GPtrArray *cells, const struct kernel_choice *choice)
{
	const struct cell *failed = NULL;

	for_each(struct cell, cell, cells) {
		for_each(const struct kernel, kernel, choice->kernels) {
			if (g_strcmp0(kernel->name, cell->kernel) != 0)
				continue;
			prepare(cell, kernel, choice);
			if (choice->fetch && !cell->skip && cell->image->id &&
			    !cell->image->problem && !interrupted(NULL))
				download(cell, kernel, choice->fleet, failed);
			failed = cell->problem ? cell : failed;
		}
	}
	for_each(struct cell, cell, cells) {
		if (cell->optional && cell->problem)
			cell->skip = g_steal_pointer(&cell->problem);
	}
}
