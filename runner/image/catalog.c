#include "image/catalog.h"

/* @line is "ID REPOSITORY:TAG". NULL if that is none of dm's business. */
static struct image *read_line(const char *line)
{
	g_auto(GStrv) groups = text__groups(REGEX("^(?:sha256:)?(\\w+) (?:" OWN_PREFIX
						  "|((?:localhost/)?" CLASSIC_PREFIX "))"
						  "([\\w.-]+(?::[\\w.-]+)?\?)(?::latest)?$"),
					    line);
	struct image *image;

	if (!groups)
		return NULL;
	image = image__new(groups[3], groups[1]);
	image->classic = *groups[2];
	return image;
}

GPtrArray *catalog__local(const struct engine *engine, GError **error)
{
	g_autofree char *listing = engine__ask(
		engine,
		STRV("images", "--no-trunc", "--format", "{{.ID}} {{.Repository}}:{{.Tag}}"),
		error);
	g_auto(GStrv) lines = listing ? text__lines(listing) : NULL;
	GPtrArray *images = listing ? g_ptr_array_new_with_free_func(image__free) : NULL;

	for_each_string(line, lines) {
		struct image *image = read_line(line);
		struct image *namesake = image ? images__find(images, image->name) : NULL;

		if (namesake && image->classic)
			g_ptr_array_remove(images, namesake);
		else if (namesake)
			g_clear_pointer(&image, image__free);
		if (image)
			g_ptr_array_add(images, image);
	}
	if (images)
		g_ptr_array_sort(images, image__compare);
	return images;
}
