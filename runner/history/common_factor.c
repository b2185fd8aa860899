/* What the failing cells have in common, and the passing ones do not. */
#include "history/symptom.h"

/* What a cell has along one axis. Either may be NULL. */
struct trait {
	char *name; /* "glibc" */
	const char *version;
};

static void trait__clear(void *data)
{
	g_free(((struct trait *)data)->name);
}

static struct trait from_fact(const struct cell *cell, const char *fact, const char *suffix,
			      const char *version)
{
	const char *value = image__fact(cell->image, fact);
	g_autofree char *word = g_ascii_strdown(value, (gssize)strcspn(value, "-"));

	return (struct trait){ *value ? g_strconcat(word, suffix, NULL) : NULL,
			       image__fact(cell->image, version) };
}

enum axis {
	COMPILER,
	LTO,
	VARIANT,
	KERNEL,
	LIBC,
	BITS,
	ENDIAN,
	TARGET,
	BINUTILS,
};

#define AXES (BINUTILS + 1)

static struct trait trait_of(const struct cell *cell, enum axis axis)
{
	switch (axis) {
	case COMPILER:
		return (struct trait){ g_strdup(compiler__is_clang(cell->compiler) ? "clang" :
										     "gcc"),
				       image__fact(cell->image, cell->compiler) };
	case LTO:
		return (struct trait){ .name = g_strdup(cell->lto ? "with LTO" : "without LTO") };
	case VARIANT:
		return (struct trait){ .name = g_strconcat("the variant ", cell->variant, NULL) };
	case KERNEL:
		return (struct trait){ .name = g_strconcat(cell->kernel ? "the kernel " :
									  "in containers",
							   cell->kernel, NULL) };
	case LIBC:
		return from_fact(cell, "libc", "", "libc_version");
	case BITS:
		return from_fact(cell, "bits", "-bit", "");
	case ENDIAN:
		return from_fact(cell, "endian", "-endian", "");
	case TARGET:
		return from_fact(cell, "target", "", "");
	case BINUTILS:
		return (struct trait){ g_strdup("binutils"), image__fact(cell->image, "binutils") };
	}
	g_assert_not_reached();
}

struct range {
	const char *low, *high;
	bool some, unknown;
};

/* The versions of those of @traits that are called @name. */
static struct range range_of(const GArray *traits, const char *name)
{
	struct range range = { 0 };

	for (unsigned int i = 0; i < traits->len; i++) {
		const struct trait *trait = &g_array_index(traits, struct trait, i);

		range.unknown |= !trait->name;
		if (g_strcmp0(trait->name, name) != 0)
			continue;
		range.some = true;
		range.unknown |= !trait->version || !*trait->version;
		if (!range.unknown && (!range.low || strverscmp(trait->version, range.low) < 0))
			range.low = trait->version;
		if (!range.unknown && (!range.high || strverscmp(trait->version, range.high) > 0))
			range.high = trait->version;
	}
	return range;
}

static GArray *traits_of(const GPtrArray *cells, enum axis axis)
{
	GArray *traits = g_array_new(false, false, sizeof(struct trait));

	g_array_set_clear_func(traits, trait__clear);
	for_each(const struct cell, cell, cells) {
		struct trait trait = trait_of(cell, axis);

		g_array_append_val(traits, trait);
	}
	return traits;
}

static void try_axis(GPtrArray *facts, const GPtrArray *bad_cells, const GPtrArray *good_cells,
		     enum axis axis)
{
	g_autoptr(GArray) bads = traits_of(bad_cells, axis);
	g_autoptr(GArray) goods = traits_of(good_cells, axis);
	const char *name = g_array_index(bads, struct trait, 0).name;
	struct range bad = range_of(bads, name), good = range_of(goods, name);

	for (unsigned int i = 0; i < bads->len; i++) {
		if (!name || g_strcmp0(g_array_index(bads, struct trait, i).name, name) != 0)
			return;
	}
	if (good.unknown || (good.some && (bad.unknown || !bad.high || !good.high)))
		return;
	if (!good.some)
		strings__printf(facts, "only %s", name);
	else if (strverscmp(bad.high, good.low) < 0)
		strings__printf(facts, "only %s before %s", name, good.low);
	else if (strverscmp(bad.low, good.high) > 0)
		strings__printf(facts, "only %s after %s", name, good.high);
}

/* Another compiler has other words for a cause. A test that did not run has not passed. */
static enum presence presence_in(const struct symptom *symptom,
				 const struct cell_summary *cell_summary)
{
	const struct result_summary *same = cell_summary__find(cell_summary, symptom->result->key);

	if (symptom->result->kind != RESULT_CAUSE) {
		if (same && same->status == STATUS_PASS)
			return PRESENCE_NO;
		return symptom__in(symptom, cell_summary) == PRESENCE_YES ? PRESENCE_YES :
									    PRESENCE_UNKNOWN;
	}
	for_each_result(result, cell_summary) {
		if (result->kind == RESULT_CAUSE && !strcmp(result->group, symptom->result->group))
			return PRESENCE_YES;
	}
	return cell_summary->build == STATUS_PASS ? PRESENCE_NO : PRESENCE_UNKNOWN;
}

char *common_factor(const struct plan *plan, const struct summary *summary,
		    const struct symptom *symptom)
{
	g_autoptr(GPtrArray) bad = g_ptr_array_new();
	g_autoptr(GPtrArray) good = g_ptr_array_new();
	g_autoptr(GPtrArray) facts = strings__new(NULL);

	for (unsigned int i = 0; i < plan->cells->len; i++) {
		const struct cell *cell = plan->cells->pdata[i];
		enum presence presence = presence_in(symptom, summary__cell_at(summary, i));

		if (presence != PRESENCE_UNKNOWN &&
		    (!cell->build_cell || symptom->result->kind >= RESULT_TEST_STEP))
			g_ptr_array_add(presence == PRESENCE_YES ? bad : good, (void *)cell);
	}
	for (enum axis axis = 0; bad->len && good->len && axis < AXES; axis++)
		try_axis(facts, bad, good, axis);
	return !facts->len ? NULL : strings__join(facts, ", or ");
}
