/* The tests that can see a change, by the coverage maps of the base and the tip. */
#include "coverage/map.h"
#include "gate/choice.h"
#include "util/text.h"

bool changed_file__makes_object(const struct changed_file *file)
{
	return text__matches_any(STRV("*.[cs]", "*.cpp", "*.cc", "*.rs"), file->path);
}

enum file_role choice__role(const struct choice *choice, const struct changed_file *file)
{
	return choice->rules->role(file->tip.exists ? choice->changes->tip_dir :
						      choice->changes->base_dir,
				   file->path);
}

static void add_word(GPtrArray *words, const char *prefix, const char *text)
{
	g_autofree char *word = g_strconcat(prefix, text, NULL);

	if (!g_strv_contains(strings__strv(words), word))
		strings__add(words, word);
}

static const char *text_at(const json_t *function, enum map_function member)
{
	return json_string_value(json_array_get(function, member)) ?: "";
}

/* The functions of @path. *@exports_data says whether any of their objects does. */
static GPtrArray *functions_of(const json_t *map, const char *path, bool *exports_data)
{
	json_t *objects = json_object_get(map, "objects");
	GPtrArray *functions = g_ptr_array_new();
	json_t *object, *function;
	const char *key;
	size_t i;

	*exports_data = false;
	json_object_foreach(objects, key, object) {
		json_array_foreach(json_object_get(object, "functions"), i, function) {
			if (strcmp(text_at(function, FUNCTION_FILE), path) != 0)
				continue;
			g_ptr_array_add(functions, function);
			*exports_data |= json_is_true(json_object_get(object, "exports_data"));
		}
	}
	return functions;
}

static bool has_line(const json_t *function, json_int_t line)
{
	return line >= json_integer_value(json_array_get(function, FUNCTION_FIRST)) &&
	       line <= json_integer_value(json_array_get(function, FUNCTION_LAST));
}

/* Add the names of the functions that have @lines of @path. Returns false if any is in no function.
 */
static bool add_functions(GHashTable *names, const json_t *map, const char *path,
			  const json_t *lines)
{
	bool all = true, exports_data;
	g_autoptr(GPtrArray) functions = functions_of(map, path, &exports_data);
	json_t *line;
	size_t i;

	json_array_foreach(lines, i, line) {
		bool found = false;

		for_each(const json_t, function, functions) {
			if (has_line(function, json_integer_value(line))) {
				g_hash_table_add(names, (char *)text_at(function, FUNCTION_NAME));
				found = true;
			}
		}
		all &= found;
	}
	return all;
}

/* Does @path make an object that has functions, and whose data only they can use? */
static bool is_reached_by_functions(const json_t *map, const char *path)
{
	bool exports_data;
	g_autoptr(GPtrArray) functions = functions_of(map, path, &exports_data);

	return functions->len && !exports_data;
}

/* Add all the functions of the objects that @other has not as @map has. Returns one that has none.
 */
static const char *add_changed_objects(GHashTable *names, const json_t *map, const json_t *other)
{
	json_t *objects = json_object_get(map, "objects");
	json_t *object, *function;
	const char *key;
	size_t i;

	json_object_foreach(objects, key, object) {
		const char *digest = json__string(object, "digest");
		const json_t *functions = json_object_get(object, "functions");

		if (digest &&
		    !g_strcmp0(digest,
			       json__string(json_object_get(json_object_get(other, "objects"), key),
					    "digest")))
			continue;
		if (!json_array_size(functions))
			return key;
		json_array_foreach(functions, i, function)
			g_hash_table_add(names, (char *)text_at(function, FUNCTION_NAME));
	}
	return NULL;
}

static bool reaches(const json_t *map, size_t suite, GHashTable *names)
{
	GHashTableIter iter;
	void *name;

	for (g_hash_table_iter_init(&iter, names); g_hash_table_iter_next(&iter, &name, NULL);) {
		const json_t *marks = json_object_get(json_object_get(map, "reach"), name);

		if (suite < json_string_length(marks) && json_string_value(marks)[suite] == '1')
			return true;
	}
	return false;
}

static bool has_status(const json_t *suite, enum status status)
{
	return !g_strcmp0(json__string(suite, "status"), status__name(status));
}

/* The base's own are named too, so that one that has vanished is missed. */
static void add_own_tests(struct choice *choice, const struct changed_file *file)
{
	g_autoptr(GPtrArray) suites = choice->rules->suites_of(
		choice->changes->base_dir, file->path, json_object_get(choice->base_map, "suites"));

	add_word(choice->tests, BY_FILE, file->path);
	for_each_string(name, strings__strv(suites))
		add_word(choice->tests, BY_SUITE, name);
}

struct search {
	const json_t *layout;
	GHashTable *functions; /* that have changed, by name */
	bool by_objects; /* something has changed that is in no function */
};

/* Returns why the whole suite must be run for @file, or NULL. */
static char *search_file(struct choice *choice, struct search *search,
			 const struct changed_file *file)
{
	enum file_role role = choice__role(choice, file);
	bool compiled = !file->tip.exists || json_object_get(choice->compiled, file->path);
	bool inside;

	if (role == FILE_MANUAL || role == FILE_UNUSED)
		return NULL;
	if (role == FILE_OTHER || role == FILE_MAKEFILE)
		return g_strconcat("the coverage map cannot tell what uses ", file->path, NULL);
	if (!choice->base_map || !search->layout || !choice->compiled)
		return g_strdup(choice->why_no_map ?: "the tip's build could not be traced");
	if (role != FILE_CODE)
		add_own_tests(choice, file);
	if (role == FILE_TEST_SCRIPT || !compiled)
		return NULL;
	inside = add_functions(search->functions, choice->base_map, file->path, file->base.lines);
	inside &= add_functions(search->functions, search->layout, file->path, file->tip.lines);
	search->by_objects |= !inside || !c_source__is_named(file->path);
	if (inside || !changed_file__makes_object(file))
		return NULL;
	if (role == FILE_CODE &&
	    is_reached_by_functions(file->tip.exists ? search->layout : choice->base_map,
				    file->path))
		return NULL;
	return g_strconcat("the coverage map cannot tell what uses all of ", file->path, NULL);
}

void choice__find_tests(struct choice *choice, const json_t *layout)
{
	g_autoptr(GHashTable) functions = g_hash_table_new(g_str_hash, g_str_equal);
	struct search search = { .layout = layout, .functions = functions };
	const char *object = NULL;
	json_t *suite;
	size_t i;

	for_each(const struct changed_file, file, choice->changes->files)
		choice->why_all = choice->why_all ?: search_file(choice, &search, file);
	if (search.by_objects && !choice->why_all)
		object = add_changed_objects(functions, layout, choice->base_map) ?:
				 add_changed_objects(functions, choice->base_map, layout);
	if (object)
		choice->why_all =
			g_strdup_printf("the object %.*s.o has changed, and has only data",
					(int)(strlen(object) - strlen("/.gcno")), object + 1);
	/* A suite that failed with counters may have stopped short of what it runs without. */
	json_array_foreach(json_object_get(choice->base_map, "suites"), i, suite) {
		if (reaches(choice->base_map, i, functions) ||
		    (has_status(suite, STATUS_FAIL) && g_hash_table_size(functions)))
			add_word(choice->tests, BY_SUITE, json__string(suite, "name"));
	}
}

/* Those of the functions that @file changes which only suites that skip have reached, if any has.
 */
static GHashTable *unreached_functions(const json_t *map, const struct changed_file *file)
{
	GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
	GHashTableIter iter;
	json_t *suite;
	void *name;
	size_t i;

	add_functions(names, map, file->path, file->tip.lines);
	for (g_hash_table_iter_init(&iter, names); g_hash_table_iter_next(&iter, &name, NULL);) {
		const char *marks = json__string(json_object_get(map, "reach"), name);
		bool reached = false;

		json_array_foreach(json_object_get(map, "suites"), i, suite)
			reached |= marks && marks[i] == '1' && !has_status(suite, STATUS_SKIP);
		if (reached)
			g_hash_table_iter_remove(&iter);
	}
	return names;
}

static void add_skipped(GPtrArray *words, const struct choice *choice, const json_t *map,
			const struct changed_file *file, GHashTable *unreached)
{
	const json_t *suites = json_object_get(map, "suites");
	g_autoptr(GPtrArray) own =
		choice->rules->suites_of(choice->changes->tip_dir, file->path, suites);
	json_t *suite;
	size_t i;

	json_array_foreach(suites, i, suite) {
		const char *name = json__string(suite, "name");

		if (has_status(suite, STATUS_SKIP) &&
		    (reaches(map, i, unreached) || g_strv_contains(strings__strv(own), name)))
			add_word(words, BY_SUITE, name);
	}
}

GPtrArray *choice__guest_tests(const struct choice *choice)
{
	GPtrArray *words = strings__new(NULL);

	for_each(const struct changed_file, file, choice->changes->files) {
		enum file_role role = choice__role(choice, file);
		g_autoptr(GHashTable) unreached = unreached_functions(choice->tip_map, file);

		if (!g_hash_table_size(unreached) && role != FILE_TEST_CODE &&
		    role != FILE_TEST_SCRIPT)
			continue;
		add_skipped(words, choice, choice->tip_map, file, unreached);
		add_skipped(words, choice, choice->base_map, file, unreached);
	}
	return words;
}
