#include "model/image.h"

const char *const image_variables[] = {
	"ARCH",	      "CROSS_COMPILE",	   "EXTRA_CFLAGS",
	"EXTRA_PATH", "EXTRA_MAKE_ARGS",   "EXTRA_MAKE_ARGS_CLANG",
	"NO_CLANG",   "NO_BUILD_BPF_SKEL", NULL,
};

static const struct field fields[] = {
	FIELD(image, name, "name", FIELD_REQUIRED),
	FIELD(image, id, "id", FIELD_REQUIRED),
	FIELD(image, row, "row", FIELD_REQUIRED),
	FIELD(image, facts, "facts", FIELD_REQUIRED),
	FIELD(image, packages, "packages", 0),
	FIELD(image, problem, "problem", 0),
	{},
};

struct image *image__new(const char *name, const char *id)
{
	struct image *image = g_new0(struct image, 1);

	image->name = g_strdup(name);
	image->id = g_strdup(id);
	image->facts = json_object();
	image->packages = json_object();
	return image;
}

void image__free(void *image)
{
	if (image)
		fields__clear(fields, image);
	g_free(image);
}

int image__compare(const void *a, const void *b)
{
	const char *left = (*(struct image *const *)a)->name;
	const char *right = (*(struct image *const *)b)->name;
	g_autofree char *left_distro = g_strndup(left, strcspn(left, ":"));
	g_autofree char *right_distro = g_strndup(right, strcspn(right, ":"));

	return strverscmp(left_distro, right_distro) ?: strverscmp(left, right);
}

struct image *images__find(const GPtrArray *images, const char *name)
{
	for_each(struct image, image, images) {
		if (!g_ascii_strcasecmp(image->name, name))
			return image;
	}
	return NULL;
}

const char *image__fact(const struct image *image, const char *name)
{
	return json__string(image->facts, name) ?: "";
}

bool image__has(const struct image *image, const char *name)
{
	return *image__fact(image, name);
}

bool machine__runs(const char *machine, const char *target)
{
	if (!strcmp(machine, "x86_64") && g_pattern_match_simple("i?86-*", target))
		return true;
	if (g_str_has_prefix(machine, "ppc") && g_str_has_prefix(target, "powerpc"))
		return g_str_has_prefix(target + strlen("powerpc"), machine + strlen("ppc"));
	return g_str_has_prefix(target, machine);
}

bool image__is_native(const struct image *image)
{
	return !strcmp(image__fact(image, "native"), "yes");
}

const char *image__tool_fact(const struct image *image, const char *tool, const char *suffix)
{
	g_autofree char *name = g_strconcat(tool, "_", suffix, NULL);

	return image__fact(image, name);
}

char *image__program(const struct image *image, const char *tool)
{
	return g_strconcat(image__fact(image, "CROSS_COMPILE"), tool, NULL);
}

bool compiler__is_valid(const char *name)
{
	return g_regex_match_simple("^(gcc|clang)(-[0-9][0-9.]*)?\\z", name, G_REGEX_RAW, 0);
}

bool compiler__is_clang(const char *name)
{
	return g_str_has_prefix(name, "clang");
}

int version__compare(const char *version, const char *bound)
{
	while (g_ascii_isdigit(*bound)) {
		char *version_end, *bound_end;
		guint64 have = g_ascii_strtoull(version, &version_end, 10);
		guint64 want = g_ascii_strtoull(bound, &bound_end, 10);

		if (have != want)
			return have < want ? -1 : 1;
		version = *version_end == '.' ? version_end + 1 : "";
		bound = *bound_end == '.' ? bound_end + 1 : "";
	}
	return 0;
}

json_t *image__to_json(const struct image *image)
{
	return fields__to_json(fields, image);
}

struct image *image__from_json(json_t *json)
{
	struct image *image = image__new(NULL, NULL);

	if (!fields__read(fields, image, json))
		g_clear_pointer(&image, image__free);
	else if (!*image->id)
		g_clear_pointer(&image->id, g_free);
	return image;
}
