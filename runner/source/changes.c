#include "source/changes.h"

#include "coverage/c_source.h"
#include "source/git.h"

static void changed_file__free(void *data)
{
	struct changed_file *file = data;

	json_decref(file->base.lines);
	json_decref(file->tip.lines);
	g_free(file->path);
	g_free(file);
}

void changes__free(struct changes *changes)
{
	if (!changes)
		return;
	g_ptr_array_unref(changes->files);
	g_ptr_array_unref(changes->outside);
	g_free(changes->base_dir);
	g_free(changes->tip_dir);
	g_free(changes);
}

/* @sign is "-" for the old side of the @diff, and "+" for the new one. */
static struct file_version read_version(const char *dir, const char *path, const char *diff,
					char sign)
{
	g_autofree char *real = file__beneath(dir, path);
	g_autofree char *text = c_source__is_named(path) ? file__read_beneath(dir, path) : NULL;
	g_autoptr(c_source_t) source = text ? c_source__new(text) : NULL;
	struct file_version version = { .exists = real, .lines = json_array() };
	unsigned int number = 0;

	for (const char *at = strstr(diff, "\n@@ "); at; at = strchr(at + 1, '\n')) {
		const char *line = at + 1;

		if (*line == '@')
			number = g_ascii_strtoull(strchr(line, sign) + 1, NULL, 10);
		if (*line == ' ' || *line == '\n') /* $GIT_DIFF_OPTS outranks -U0 */
			number++;
		if (*line != sign)
			continue;
		if (source ? c_source__has_code(source, number) :
			     !strchr("\n", line[1 + strspn(line + 1, " \t\r")]))
			json_array_append_new(version.lines, json_integer(number));
		number++;
	}
	return version;
}

static bool add_file(struct changes *changes, const struct series *series, const char *path,
		     GError **error)
{
	g_autofree char *old = file__beneath(changes->base_dir, path);
	g_autofree char *new = file__beneath(changes->tip_dir, path);
	g_autofree char *shown = text__one_line(path);
	g_autofree char *diff = NULL;
	struct changed_file file;

	if ((!old && !new) || strcmp(shown, path) != 0) {
		strings__add(changes->outside, shown);
		return true;
	}
	diff = git__ask(series->repository,
			STRV("diff-tree", "-p", "-U0", "--text", "--no-renames", series->base->hash,
			     series->tip->hash, "--", path),
			error);
	if (!diff)
		return false;
	file = (struct changed_file){
		.path = g_strdup(path),
		.base = read_version(changes->base_dir, path, diff, '-'),
		.tip = read_version(changes->tip_dir, path, diff, '+'),
	};
	array__add_copy(changes->files, file);
	return true;
}

struct changes *changes__read(const struct series *series, const char *base_dir,
			      const char *tip_dir, GError **error)
{
	g_autoptr(changes_t) changes = g_new(struct changes, 1);
	g_autoptr(GPtrArray) paths = git__changed_files(series->repository, series->base->hash,
							series->tip->hash, error);

	*changes = (struct changes){
		.base_dir = g_strdup(base_dir),
		.tip_dir = g_strdup(tip_dir),
		.files = g_ptr_array_new_with_free_func(changed_file__free),
		.outside = strings__new(NULL),
	};
	if (!paths)
		return NULL;
	for_each_string(path, strings__strv(paths)) {
		if (!add_file(changes, series, path, error))
			return NULL;
	}
	return g_steal_pointer(&changes);
}

json_t *changes__tip_lines(const struct changes *changes)
{
	json_t *lines = json_object();

	for_each(const struct changed_file, file, changes->files) {
		if (file->tip.exists)
			json_object_set(lines, file->path, file->tip.lines);
	}
	return lines;
}
