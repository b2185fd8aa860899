#include "coverage/map.h"

#include <gelf.h>

#include "cache/cache.h"
#include "coverage/gcov.h"
#include "sandbox/container.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/listing.h"
#include "util/strings.h"
#include "util/text.h"

#define COUNTS_FOLDER "counts"

/* The tests of one suite share a folder, since one call runs them all. */
static char *counts_folder(const struct result *result)
{
	if (result->kind == RESULT_CHECK)
		return g_strconcat(COUNTS_FOLDER "/", result->name, NULL);
	return g_strdup_printf(COUNTS_FOLDER "/%.*s", (int)strcspn(result->id, "."), result->id);
}

void coverage__add_environment(GPtrArray *env, const struct result *result)
{
	g_autofree char *folder = counts_folder(result);

	strings__printf(env, "GCOV_PREFIX=" WORK_DIR "/%s", folder);
}

char *coverage_map__path(const char *cache, const char *key)
{
	return g_build_filename(cache, CACHE_COVERAGE, key, NULL);
}

struct reader {
	const char *output, *work;
	const json_t *changed_lines;
	GPtrArray *folders; /* of each suite's counts */
	json_t *objects, *suites, *reach, *lines;
};

/* A suite has passed only if all of its tests did, and so has run all that it can. */
static void add_suite(struct reader *reader, const struct result *result)
{
	g_autofree char *folder = counts_folder(result);
	enum status status = result->status;
	unsigned int index;
	json_t *suite;

	if (!g_ptr_array_find_with_equal_func(reader->folders, folder, g_str_equal, &index)) {
		index = reader->folders->len;
		strings__add(reader->folders, folder);
		json_array_append_new(reader->suites,
				      json_pack("{ss ss}", "name",
						*result->suite ? result->suite : result->name,
						"test", result->name));
	}
	suite = json_array_get(reader->suites, index);
	status__parse(json__string(suite, "status") ?: "", &status);
	status = MAX(status, result->status) > STATUS_PASS ? STATUS_FAIL :
							     MIN(status, result->status);
	json_object_set_new(suite, "status", json_string(status__name(status)));
}

static GBytes *read_beneath(const char *dir, const char *name)
{
	g_autofree char *path = file__beneath(dir, name);

	return path ? file__bytes(path) : NULL;
}

/* Other objects can use such data without running any function of this one. */
static bool exports_data(const char *path)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
	Elf *elf = file && elf_version(EV_CURRENT) ? elf_memory(g_mapped_file_get_contents(file),
								g_mapped_file_get_length(file)) :
						     NULL;
	bool found = false;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		GElf_Sym symbol;

		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
			continue;
		for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++)
			found |= GELF_ST_TYPE(symbol.st_info) == STT_OBJECT &&
				 GELF_ST_BIND(symbol.st_info) != STB_LOCAL;
	}
	elf_end(elf);
	return found;
}

static void mark_reached(struct reader *reader, const char *function, unsigned int suite)
{
	const char *old = json__string(reader->reach, function);
	g_autofree char *marks = old ? g_strdup(old) : g_strnfill(reader->folders->len, '0');

	marks[suite] = '1';
	json_object_set_new(reader->reach, function, json_string(marks));
}

/* Counts that are damaged may hide any function, so the suite is then taken to run them all. */
static void add_counts(struct reader *reader, struct gcov *gcov, const char *stem)
{
	for (unsigned int i = 0; i < reader->folders->len; i++) {
		g_autofree char *name =
			g_strconcat(reader->folders->pdata[i], OUTPUT_DIR, stem, ".gcda", NULL);
		g_autoptr(GBytes) bytes = read_beneath(reader->work, name);
		g_autoptr(GPtrArray) ran = g_ptr_array_new();

		if (bytes && !gcov__add_counts(gcov, bytes, ran))
			g_ptr_array_extend(ran, gcov->functions, NULL, NULL);
		for_each(const struct gcov_function, function, ran)
			mark_reached(reader, function->name, i);
	}
}

/* A header's function is in many objects, and the one that ran most of the line counts. */
static void add_line(void *lines, unsigned int line, enum line_run run)
{
	g_autofree char *key = g_strdup_printf("%u", line);

	json_object_set_new(lines, key,
			    json_integer(MAX((json_int_t)run,
					     json_integer_value(json_object_get(lines, key)))));
}

static json_t *read_function(struct reader *reader, const struct gcov_function *function)
{
	const char *file =
		function->file +
		(g_str_has_prefix(function->file, SOURCE_DIR "/") ? strlen(SOURCE_DIR "/") : 0);

	if (json_object_get(reader->changed_lines, file)) {
		if (!json_object_get(reader->lines, file))
			json_object_set_new(reader->lines, file, json_object());
		gcov_function__visit_lines(function, add_line,
					   json_object_get(reader->lines, file));
	}
	return json_pack("[ssII]", function->name, file, (json_int_t)function->first_line,
			 (json_int_t)function->last_line);
}

static bool read_object(struct reader *reader, const char *notes, GError **error)
{
	g_autofree char *stem = g_strndup(notes, strlen(notes) - strlen(".gcno"));
	g_autofree char *name = g_strconcat(stem, ".o", NULL);
	g_autofree char *path = file__beneath(reader->output, name);
	g_autofree char *digest = path ? digest__of_file(path) : NULL;
	g_autoptr(GBytes) bytes = read_beneath(reader->output, notes);
	g_autoptr(gcov_t) gcov = bytes ? gcov__new(bytes) : NULL;
	json_t *functions;

	if (!gcov)
		return bad_machine(error, "%s cannot be read", notes + 1);
	add_counts(reader, gcov, stem);
	functions = json_array();
	for_each(const struct gcov_function, function, gcov->functions)
		json_array_append_new(functions, read_function(reader, function));
	json_object_set_new(reader->objects, notes,
			    json_pack("{ss? sb so}", "digest", digest, "exports_data",
				      path && exports_data(path), "functions", functions));
	return true;
}

json_t *coverage_map__read(const char *output, const char *work, const struct record *tested,
			   const json_t *changed_lines, GError **error)
{
	g_autoptr(GTree) listing = listing__new(output);
	g_autoptr(GPtrArray) folders = strings__new(NULL);
	struct reader reader = {
		.output = output,
		.work = work,
		.changed_lines = changed_lines,
		.folders = folders,
		.objects = json_object(),
		.suites = json_array(),
		.reach = json_object(),
		.lines = json_object(),
	};
	g_autoptr(json_t) map = json_pack("{so so so so ss*}", "objects", reader.objects, "suites",
					  reader.suites, "reach", reader.reach, "lines",
					  reader.lines, "binary", tested ? tested->binary : NULL);

	for (unsigned int i = 0; tested && i < tested->results->len; i++)
		add_suite(&reader, tested->results->pdata[i]);
	for_each_listed(node, listing) {
		const char *path = g_tree_node_key(node);

		if (g_str_has_suffix(path, ".gcno") && !strstr(path, "/feature/") &&
		    !read_object(&reader, path, error))
			return NULL;
	}
	if (!json_object_size(reader.objects) || (tested && !json_object_size(reader.reach))) {
		g_set_error(error, DM_ERROR, DM_ERROR_MACHINE, "the %s left no coverage data",
			    json_object_size(reader.objects) ? "tests" : "build");
		return NULL;
	}
	return g_steal_pointer(&map);
}

const json_t *coverage__counter(const json_t *counters, const json_t *line)
{
	g_autofree char *key = g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(line));

	return json_object_get(counters, key);
}

char *coverage_map__describe(const json_t *map)
{
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
	json_t *objects = json_object_get(map, "objects");
	json_t *object, *function;
	const char *path;
	size_t i;

	json_object_foreach(objects, path, object) {
		json_array_foreach(json_object_get(object, "functions"), i, function)
			g_hash_table_add(names, (char *)json_string_value(
							json_array_get(function, FUNCTION_NAME)));
	}
	return g_strdup_printf("%zu of %u functions ran, in %zu suites",
			       json_object_size(json_object_get(map, "reach")),
			       g_hash_table_size(names),
			       json_array_size(json_object_get(map, "suites")));
}
