#include "image/dockerfile.h"

#include "image/catalog.h"

char *dockerfile__path(const char *dir)
{
	for_each_string(name, STRV("Dockerfile", "Containerfile")) {
		g_autofree char *path = g_build_filename(dir, name, NULL);

		if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
			return g_steal_pointer(&path);
	}
	return NULL;
}

char *dockerfile__image_name(const char *dir, GError **error)
{
	g_autofree char *path = dockerfile__path(dir);
	g_autofree char *bytes = NULL;
	g_autofree char *text = NULL;
	g_autofree char *name = NULL;

	if (!path)
		return bad_input_ptr(error, "there is no Dockerfile in \"%s\"", dir);
	if (!g_file_get_contents(path, &bytes, NULL, error))
		return NULL;
	text = text__printable(bytes, -1);
	name = text__capture(text, "(?i)^\\s*#\\s*(?:localhost/)?" CLASSIC_PREFIX
				   "([\\w.-]+(?::[\\w.-]+)?\?)(?::latest)?(?:\\s|$)");
	if (!name)
		return bad_input_ptr(
			error, "%s has no \"# " CLASSIC_PREFIX "NAME\" comment to name its image",
			path);
	return g_ascii_strdown(name, -1);
}

void dockerfile__find(const char *dir, GPtrArray *found)
{
	g_autofree char *file = dockerfile__path(dir);
	g_auto(GStrv) names = file__list(dir);

	if (file)
		strings__add(found, dir);
	for_each_string(name, names) {
		g_autofree char *path = g_build_filename(dir, name, NULL);

		if (name[0] != '.' && strcmp(name, "end-of-life") != 0 &&
		    !g_file_test(path, G_FILE_TEST_IS_SYMLINK))
			dockerfile__find(path, found);
	}
}
