#include "history/input_diff.h"

static const struct {
	const char *name, *phrase;
} names[INPUTS] = {
	[INPUT_SOURCE] = { "source", "the source" },
	[INPUT_IMAGE] = { "image", "the image" },
	[INPUT_KERNEL] = { "kernel", "the kernel" },
	[INPUT_DM] = { "recipe", "dm or make's arguments" },
	[INPUT_MOUNTS] = { "mounts", "VMLINUX or PERF_SRC_DIR" },
	[INPUT_HOST] = { "host", "the host" },
};

const char *input__name(enum input input)
{
	return names[input].name;
}

static void input_difference__free(void *data)
{
	g_free(((struct input_difference *)data)->text);
	g_free(data);
}

void input_diff__init(struct input_diff *diff, const struct plan *plan)
{
	*diff = (struct input_diff){
		.plan = plan,
		.differences = g_ptr_array_new_with_free_func(input_difference__free),
		.seen = string_table__new(NULL),
		.plans = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)plan__free),
	};
}

void input_diff__clear(struct input_diff *diff)
{
	g_ptr_array_unref(diff->differences);
	g_hash_table_unref(diff->seen);
	g_hash_table_unref(diff->plans);
}

static const struct image *old_image(struct input_diff *diff, const struct cell_summary *was)
{
	const struct plan *plan;

	if (!g_hash_table_contains(diff->plans, was->run))
		g_hash_table_insert(diff->plans, (void *)was->run,
				    run__read_plan(was->run->dir, NULL));
	plan = g_hash_table_lookup(diff->plans, was->run);
	return plan ? images__find(plan->images, was->image) : NULL;
}

static char *describe_packages(const struct image *old, const struct image *new)
{
	g_autoptr(GPtrArray) changes = strings__new(NULL);

	if (!old || !new || !json_object_size(old->packages) || !json_object_size(new->packages))
		return g_strdup("its packages are not known");
	for_each_member(name, version, old->packages) {
		if (!json_object_get(new->packages, name))
			strings__printf(changes, "%s removed", name);
	}
	for_each_member(name, version, new->packages) {
		const char *was = json__string(old->packages, name);
		const char *is = json_string_value(version) ?: "";

		if (!was)
			strings__printf(changes, "%s %s added", name, is);
		else if (strcmp(was, is) != 0)
			strings__printf(changes, "%s %s -> %s", name, was, is);
	}
	return !changes->len ? g_strdup("its packages are the same") : strings__join(changes, ", ");
}

static char *describe(struct input_diff *diff, enum input input, const struct cell_summary *was,
		      const struct cell_summary *is)
{
	g_autofree char *old = NULL;
	g_autofree char *new = NULL;

	switch (input) {
	case INPUT_SOURCE:
		old = summary__source(was->run);
		new = summary__source(is->run);
		if (!strcmp(old, new))
			return g_strdup_printf("the source: the files of %s", new);
		return g_strdup_printf("the source: %s -> %s", old, new);
	case INPUT_IMAGE:
		new = describe_packages(old_image(diff, was),
					images__find(diff->plan->images, is->image));
		return g_strdup_printf("the image %s: %.12s -> %.12s: %s", is->image, was->image_id,
				       is->image_id, new);
	case INPUT_KERNEL:
		return g_strdup_printf("the kernel: %s -> %s", was->kernel, is->kernel);
	case INPUT_DM:
		if (strcmp(was->make, is->make) != 0)
			return g_strdup_printf("make's arguments: %s -> %s", was->make, is->make);
		return g_strdup("dm: it is another build of dm");
	case INPUT_HOST:
		return g_strdup_printf("the host: %s -> %s", was->host, is->host);
	case INPUT_MOUNTS:
		return g_strdup("what VMLINUX or PERF_SRC_DIR names");
	}
	g_assert_not_reached();
}

/* What a run did not record is not said to differ. */
static bool differ(const char *was, const char *is)
{
	return *was && *is && strcmp(was, is) != 0;
}

unsigned int input_diff__compare(struct input_diff *diff, const struct cell_summary *was,
				 const struct cell_summary *is)
{
	const bool differs[INPUTS] = {
		[INPUT_SOURCE] = differ(was->run->sha256, is->run->sha256),
		[INPUT_IMAGE] = differ(was->image_id, is->image_id),
		[INPUT_KERNEL] = differ(was->kernel, is->kernel),
		[INPUT_DM] = differ(was->run->dm_digest, is->run->dm_digest) ||
			     strcmp(was->make, is->make) != 0,
		[INPUT_MOUNTS] = differ(was->run->mounts, is->run->mounts),
		[INPUT_HOST] = differ(was->host, is->host),
	};
	unsigned int bits = 0;

	for (enum input input = 0; input < INPUTS; input++) {
		struct input_difference new = { .input = input };

		bits |= differs[input] << input;
		if (!differs[input] ||
		    (input == INPUT_IMAGE &&
		     !g_hash_table_add(diff->seen, g_strconcat(was->image, was->image_id, NULL))))
			continue;
		new.text = describe(diff, input, was, is);
		if (g_hash_table_add(diff->seen, g_strdup(new.text)))
			array__add_copy(diff->differences, new);
		else
			g_free(new.text);
	}
	return bits;
}

char *inputs__describe(unsigned int bits)
{
	g_autoptr(GPtrArray) phrases = strings__new(NULL);
	g_autofree char *list = NULL;

	for (enum input input = 0; input < INPUTS; input++)
		strings__add(phrases, bits & 1U << input ? names[input].phrase : NULL);
	list = strings__join(phrases, " and ");
	if (!bits)
		return g_strdup("the source, image, kernel and dm are all the same");
	return bits & (bits - 1) ? g_strdup_printf("%s differ", list) :
				   g_strdup_printf("only %s differs", list);
}
