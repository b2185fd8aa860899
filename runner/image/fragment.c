#include "image/fragment.h"

#include "image/recipe.h"
#include "model/cell.h"

#define SUFFIX ".config"
#define BASELINE "baseline"

void fragment__free(void *data)
{
	struct fragment *fragment = data;

	if (!fragment)
		return;
	g_free(fragment->name);
	g_strfreev(fragment->options);
	g_strfreev(fragment->optional);
	g_free(fragment);
}

/* Each name with its file, in the manner of an environment. The user's files win. */
static GStrv find_files(void)
{
	g_auto(GStrv) folders = recipes__folders();
	GStrv found = g_new0(char *, 1);

	for_each_string(folder, folders) {
		g_autofree char *dir = g_build_filename(folder, "kernels", NULL);
		g_auto(GStrv) files = file__list(dir);

		for_each_string(file, files) {
			g_autofree char *path = g_build_filename(dir, file, NULL);
			g_autofree char *stem = text__capture(file, "(?i)^(\\w.*)\\" SUFFIX "$");
			g_autofree char *name = stem ? kernel__name(stem) : NULL;

			if (name)
				found = g_environ_setenv(found, name, path, false);
		}
	}
	return found;
}

GPtrArray *fragments__list(void)
{
	g_auto(GStrv) files = find_files();
	GPtrArray *names = strings__new(NULL);

	for_each_string(file, files)
		strings__printf(names, "%.*s", (int)strcspn(file, "="), file);
	return names;
}

/* False if @line is neither an option nor a comment. */
static bool read_line(struct fragment *fragment, const char *line)
{
	g_auto(GStrv) groups = text__groups(
		REGEX("(?i)^(?|[?]?(CONFIG_\\w+)\\s*=\\s*(\\S.*)|#\\s*(CONFIG_\\w+) is (n)ot set)$"),
		line);

	if (!groups)
		return *line == '#';
	/* A few real names have small letters, so only a name that starts with one is changed. */
	if (!g_str_has_prefix(groups[1], "CONFIG_"))
		text__set(&groups[1], g_ascii_strup(groups[1], -1));
	if (!groups[2][1])
		groups[2][0] = g_ascii_tolower(groups[2][0]);
	fragment->options = g_environ_setenv(fragment->options, groups[1], groups[2], true);
	fragment->optional =
		*line == '?' ? g_environ_setenv(fragment->optional, groups[1], groups[2], true) :
			       g_environ_unsetenv(fragment->optional, groups[1]);
	return true;
}

static bool read_file(struct fragment *fragment, const char *path, GError **error)
{
	g_autofree char *text = file__read_text(path, error);
	g_auto(GStrv) lines = text ? text__split(text, "\n") : NULL;

	for_each_string(line, lines) {
		if (!read_line(fragment, line))
			return bad_input(error, "%s: \"%s\" is not \"CONFIG_NAME=VALUE\"", path,
					 line);
	}
	return lines;
}

struct fragment *fragment__load(const char *word, GError **error)
{
	g_autoptr(fragment_t) fragment = g_new0(struct fragment, 1);
	g_auto(GStrv) files = find_files();
	g_autofree char *stem = text__capture(word, "(?i)^(.*)\\" SUFFIX "$");
	const char *path;

	fragment->name = kernel__name(stem ?: word);
	path = stem || strchr(word, '/') ? word : g_environ_getenv(files, fragment->name);
	if (!path) {
		g_autoptr(GPtrArray) names = fragments__list();
		g_autofree char *choices = strings__join(names, ", ");

		return bad_input_ptr(
			error,
			"there is no kernel \"%s\"; choose from %s, or give a path; --kernel also takes distro and host",
			word, choices);
	}
	if (!read_file(fragment, g_environ_getenv(files, BASELINE) ?: BASELINE SUFFIX, error) ||
	    !read_file(fragment, path, error))
		return NULL;
	return g_steal_pointer(&fragment);
}

char *fragment__text(const struct fragment *fragment)
{
	GString *text = g_string_new(NULL);

	for_each_string(option, fragment->options)
		g_string_append_printf(text, "%s\n", option);
	return g_string_free(text, false);
}

bool fragment__is_in_config(const struct fragment *fragment, const char *config, GError **error)
{
	g_auto(GStrv) lines = text__lines(config);
	g_autoptr(GPtrArray) lost = strings__new(NULL);
	g_autofree char *list = NULL;

	for_each_string(option, fragment->options) {
		g_autofree char *name = g_strndup(option, strcspn(option, "="));

		if (!g_environ_getenv(fragment->optional, name) &&
		    strcmp(g_environ_getenv(lines, name) ?: "n", option + strlen(name) + 1) != 0)
			strings__add(lost, option);
	}
	list = strings__join(lost, ", ");
	return !lost->len ||
	       bad_input(error,
			 "%s did not survive into .config: this source has no such option, "
			 "or its dependencies are not met%s",
			 list, strstr(list, "_BTF=") ? "; BTF needs pahole in the image" : "");
}
