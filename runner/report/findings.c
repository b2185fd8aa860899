#include "report/findings.h"

#include "history/commits.h"

struct gathering {
	GPtrArray *findings;
	GHashTable *latest; /* a fault's key: its latest finding */
};

static void finding__free(void *data)
{
	struct finding *finding = data;

	g_ptr_array_unref(finding->cells);
	g_free(finding);
}

static void add(struct gathering *gathering, const struct cell *cell, const struct fault *fault)
{
	struct finding *finding = g_hash_table_lookup(gathering->latest, fault->key);

	if (!finding || finding->image != cell->image) {
		finding = g_new(struct finding, 1);
		*finding = (struct finding){
			.image = cell->image,
			.fault = fault,
			.first = cell,
			.cells = strings__new(NULL),
		};
		g_ptr_array_add(gathering->findings, finding);
		g_hash_table_insert(gathering->latest, fault->key, finding);
	}
	strings__add_once(finding->cells, cell->name);
}

/* Add each cell's unexpected fault number @rank. False if no cell has so many. */
static bool add_rank(struct gathering *gathering, const struct image_verdict *image,
		     unsigned int rank)
{
	bool any = false;

	for_each(const struct cell_verdict, cell, image->cells) {
		unsigned int seen = 0;

		for_each(const struct fault, fault, cell->faults) {
			if (!fault->expected && seen++ == rank) {
				add(gathering, cell->cell, fault);
				any = true;
				break;
			}
		}
	}
	return any;
}

GPtrArray *findings__gather(const struct verdict *verdict)
{
	g_autoptr(GHashTable) latest = g_hash_table_new(g_str_hash, g_str_equal);
	struct gathering gathering = { g_ptr_array_new_with_free_func(finding__free), latest };

	for_each(const struct image_verdict, image, verdict->images) {
		for (unsigned int rank = 0; add_rank(&gathering, image, rank); rank++)
			continue;
	}
	return gathering.findings;
}

char *finding__lead(const struct finding *finding)
{
	const struct fault *fault = finding->fault;

	return g_strjoin(
		" ", fault->result ? result_kind__name(fault->kind) : step_kind__name(fault->step),
		status__label(fault->status), "in", NULL);
}

char *cell__axes(const struct cell *cell, const struct plan *plan, bool tested, const char *name)
{
	g_autoptr(GPtrArray) args = strings__new(STRV("--cc", cell->compiler));
	g_autofree char *make = cell->make_args ? text__command(const_strv(cell->make_args)) : NULL;

	if (!plan->project)
		strings__add(args, "--lto", cell->lto ? "on" : "off");
	if (make && !strcmp(cell->variant, CUSTOM_VARIANT))
		strings__add(args, "--make", make);
	else if (!plan->project)
		strings__add(args, "--variant", cell->coverage ? DEFAULT_VARIANT : cell->variant);
	if (cell->kernel_option && tested)
		strings__add(args, "--kernel", cell->kernel_option);
	/* A list has commas, so a name that has one is chosen by its start. */
	if (name)
		strings__printf(args, "--tests=%.*s", (int)strcspn(name, ","), name);
	strings__add(args, cell->image->name);
	return text__command(strings__strv(args));
}

char *fault__rerun(const struct fault *fault, const struct cell *cell, const struct run *run)
{
	g_autofree char *start = run__rerun(run);
	g_autofree char *axes = cell__axes(cell, run->plan, fault->step == STEP_TEST,
					   fault->result ? fault->result->name : NULL);
	const char *tests = fault->result ? NULL : run->plan->test_options;

	return g_strconcat(start, tests ?: "", " ", axes, NULL);
}
