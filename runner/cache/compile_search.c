#include "cache/compile_search.h"

#include "cache/cache.h"
#include "cache/compilation.h"
#include "cache/inputs.h"

/* Each costs a fifth of a compilation. */
#define PREPROCESSED_MAX 3

/* What the action has been asked to do. */
enum stage {
	STAGE_NEW,
	STAGE_COPYING,
	STAGE_OWN_TEXT,
	STAGE_RECORDS_TEXT, /* of the first candidate */
};

/* A file that a compiler has listed among its dependencies. */
struct dependency {
	char *path; /* absolute, and spelt as the compiler did */
	const struct traced *file; /* NULL unless it is in the source or the output */
	char *id; /* for words.h: its blob, or for a file of the image its path */
};

struct candidate {
	const struct action_record *record;
	GStrv arguments;
	GPtrArray *dependencies; /* NULL unless they are all the files that it read */
};

struct compile_search {
	struct search_scope scope;
	struct action *action;
	enum stage stage;
	GPtrArray *records, *candidates;
	GPtrArray *copying; /* the dependencies whose words are not known */
	char *own_text; /* a digest */
};

static void dependency__free(void *data)
{
	g_free(((struct dependency *)data)->path);
	g_free(((struct dependency *)data)->id);
	g_free(data);
}

static void candidate__free(void *data)
{
	struct candidate *candidate = data;

	g_strfreev(candidate->arguments);
	g_clear_pointer(&candidate->dependencies, g_ptr_array_unref);
	g_free(candidate);
}

/* Has @record read no file of the source or the output that is not in the set @files? */
static bool reads_only(struct trace *trace, const struct action_record *record, GHashTable *files)
{
	for_each(const char, input, record->inputs) {
		const struct traced *file =
			*input == INPUT_FILE ? trace__file(trace, input + 1) : NULL;
		g_autofree char *state = NULL;

		if (!file || g_hash_table_contains(files, file) ||
		    (file->in_output && g_tree_lookup(record->outputs, file->in_output)))
			continue;
		state = trace__state(trace, file);
		if (state && *state)
			return false;
	}
	return true;
}

static struct dependency *dependency__new(struct trace *trace, const char *folder, const char *name)
{
	struct dependency *dependency = g_new(struct dependency, 1);
	g_autofree char *real = g_canonicalize_filename(name, folder);
	const struct traced *file = trace__file(trace, real);
	g_autofree char *state = file ? trace__state(trace, file) : NULL;

	dependency->path = *name == '/' ? g_strdup(name) : g_strconcat(folder, "/", name, NULL);
	dependency->file = state ? file : NULL;
	dependency->id =
		state ? g_strdup(state__blob(state) ?: ABSENT) : g_strdup(dependency->path);
	return dependency;
}

static GPtrArray *load_dependencies(const struct compile_search *search,
				    const struct action_record *record)
{
	const struct spawn *spawn = search->action->spawn;
	struct trace *trace = search->scope.trace;
	g_autofree char *path = compilation__dependency_file(spawn);
	const struct traced *list = path ? trace__file(trace, path) : NULL;
	const char *state =
		list && list->in_output ? g_tree_lookup(record->outputs, list->in_output) : NULL;
	g_autoptr(GBytes) text = disk_cache__get(search->scope.disk, state__blob(state ?: ""));
	g_autoptr(GPtrArray) names = text ? compilation__dependencies(text) : strings__new(NULL);
	g_autoptr(GPtrArray) dependencies = g_ptr_array_new_with_free_func(dependency__free);
	g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);

	for_each(const char, name, names) {
		struct dependency *dependency =
			dependency__new(trace, spawn->words[SPAWN_FOLDER], name);

		g_ptr_array_add(dependencies, dependency);
		g_hash_table_add(files, (void *)dependency->file);
	}
	return names->len && reads_only(trace, record, files) ? g_steal_pointer(&dependencies) :
								NULL;
}

struct compile_search *compile_search__new(const struct search_scope *scope, struct action *action,
					   GPtrArray *records)
{
	struct compile_search *search = g_new(struct compile_search, 1);

	*search = (struct compile_search){
		.scope = *scope,
		.action = action,
		.records = records,
		.candidates = g_ptr_array_new_with_free_func(candidate__free),
		.copying = g_ptr_array_new(),
	};
	for_each(const struct action_record, record, records) {
		const struct candidate candidate = {
			.record = record,
			.arguments = g_strsplit(record->arguments, SEPARATOR, -1),
			.dependencies = load_dependencies(search, record),
		};

		array__add_copy(search->candidates, candidate);
	}
	return search;
}

void compile_search__free(struct compile_search *search)
{
	if (!search)
		return;
	g_ptr_array_unref(search->copying);
	g_ptr_array_unref(search->candidates);
	g_ptr_array_unref(search->records);
	g_free(search->own_text);
	g_free(search);
}

/* Tasks. */

static enum answer_kind set_task(struct compile_search *search, enum stage stage,
				 const GPtrArray *words)
{
	g_autofree char *name = g_strdup_printf(TASK_FILE, search->action->number);
	g_autofree char *text = strings__join(words, SEPARATOR);

	search->stage = stage;
	if (!folder__write_text(search->scope.tracer_dir, name, text))
		return ANSWER_RUN;
	return stage == STAGE_COPYING ? ANSWER_COPY : ANSWER_SPAWN;
}

static GBytes *take_result(const struct compile_search *search, unsigned int index)
{
	g_autofree char *name = g_strdup_printf(RESULT_FILE, search->action->number, index);
	GBytes *contents = folder__read(search->scope.tracer_dir, name);

	folder__remove(search->scope.tracer_dir, name);
	return contents;
}

/* By words. */

/* Only the action can read the image's headers. Returns the paths for it to copy. */
static GPtrArray *find_unknown_files(struct compile_search *search)
{
	g_autoptr(GHashTable) ids = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *paths = strings__new(NULL);

	for_each(const struct candidate, candidate, search->candidates) {
		if (!candidate->dependencies)
			continue;
		for_each(struct dependency, dependency, candidate->dependencies) {
			if (words__find_file(search->scope.words, dependency->id) ||
			    !g_hash_table_add(ids, dependency->id))
				continue;
			g_ptr_array_add(search->copying, dependency);
			strings__add(paths, dependency->path);
		}
	}
	return paths;
}

static void take_copies(const struct compile_search *search)
{
	for (unsigned int i = 0; i < search->copying->len; i++) {
		const struct dependency *dependency = search->copying->pdata[i];
		g_autoptr(GBytes) contents = take_result(search, i);
		g_autofree char *blob = contents ? disk_cache__name(CACHE_BLOBS, contents) : NULL;

		if (contents && (!dependency->file || !strcmp(blob, dependency->id)))
			words__add_file(search->scope.words, dependency->id, contents);
	}
}

/* A candidate's files, as sets of the handles of words.h. */
struct files {
	GHashTable *all;
	GHashTable *own; /* those that are not the image's */
};

static bool find_files(struct words *words, const struct candidate *candidate,
		       const struct files *files)
{
	/* A macro's value may name another. With no star, no part of it is taken for a comment. */
	char *line = g_strdelimit(g_strdup(candidate->record->arguments), "*", ' ');
	g_autoptr(GBytes) command_line = g_bytes_new_take(line, strlen(line));

	g_hash_table_add(files->all, (void *)words__add_file(words, line, command_line));
	for_each(const struct dependency, dependency, candidate->dependencies) {
		void *file = (void *)words__find_file(words, dependency->id);

		if (!file)
			return false;
		g_hash_table_add(files->all, file);
		if (dependency->file)
			g_hash_table_add(files->own, file);
	}
	return true;
}

static char *macro_name(const char *option)
{
	return option[1] == 'I' ? NULL : g_strndup(option + 2, strcspn(option + 2, "="));
}

/* Is a macro that is among @these options and not @those named in @files? */
static bool names_a_difference(const struct words *words, GHashTable *files,
			       const char *const *these, const char *const *those)
{
	for_each_string(option, these) {
		g_autofree char *name = g_strv_contains(those, option) ? NULL : macro_name(option);

		if (name && words__has(words, files, name))
			return true;
	}
	return false;
}

/* The inputs are equal, so a folder that is absent now was absent or unused then. */
static bool is_unused_folder(struct trace *trace, const struct action_record *record,
			     const char *option)
{
	const struct traced *folder = option__include_folder(option, trace);
	g_autofree char *state = folder ? trace__state(trace, folder) : NULL;

	return state && (!*state || strings__has(record->unused_folders, folder->path));
}

/*
 * Are the action's options those of the record, less some that can have had no effect? To add one
 * could be an error by itself, and one that is taken away may have caused a warning.
 */
static bool lacks_only_unused(const struct compile_search *search,
			      const struct candidate *candidate, GHashTable *files)
{
	const struct words *words = search->scope.words;
	const char *const *own = search->action->spawn->arguments;

	for_each_string(option, candidate->arguments) {
		g_autofree char *name = NULL;

		if (!g_strcmp0(option, *own)) {
			own++;
			continue;
		}
		if (!option__shows_in_text(option) || option[1] == 'U')
			return false;
		name = macro_name(option);
		if (name ? words__may_spell(words, files, name) :
			   !is_unused_folder(search->scope.trace, candidate->record, option))
			return false;
	}
	return !*own && !*candidate->record->printed &&
	       spawn__is_rule_command(search->action->spawn);
}

/*
 * The assembler searches each -I too, and what it finds is not in the preprocessor's text. So the
 * action must have the record's -I options, in their order, less some that found nothing.
 */
static bool has_same_folders(const struct compile_search *search, const struct candidate *candidate)
{
	const struct action_record *record = candidate->record;
	g_autoptr(GPtrArray) own = g_ptr_array_new();
	unsigned int next = 0;

	for_each_string(option, search->action->spawn->arguments) {
		if (g_str_has_prefix(option, "-I"))
			g_ptr_array_add(own, (char *)option);
	}
	for_each_string(option, candidate->arguments) {
		if (!g_str_has_prefix(option, "-I"))
			continue;
		if (next < own->len && !strcmp(option, own->pdata[next]))
			next++;
		else if (!is_unused_folder(search->scope.trace, record, option) &&
			 !strings__has(record->unused_folders, option + 2))
			return false;
	}
	return next == own->len;
}

enum likeness {
	LIKENESS_SAME,
	LIKENESS_UNSURE,
	LIKENESS_UNLIKELY, /* the preprocessor cannot show it, or is not worth its time */
};

static enum likeness compare_by_words(const struct compile_search *search,
				      const struct candidate *candidate)
{
	const char *const *own = search->action->spawn->arguments;
	const char *const *other = const_strv(candidate->arguments);
	g_autoptr(GHashTable) all_files = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) own_files = g_hash_table_new(NULL, NULL);
	const struct files files = { all_files, own_files };
	struct words *words = search->scope.words;

	if (!has_same_folders(search, candidate))
		return LIKENESS_UNLIKELY;
	if (!candidate->dependencies || !find_files(words, candidate, &files))
		return LIKENESS_UNSURE;
	if (lacks_only_unused(search, candidate, all_files))
		return LIKENESS_SAME;
	if (names_a_difference(words, own_files, own, other) ||
	    names_a_difference(words, own_files, other, own))
		return LIKENESS_UNLIKELY;
	return LIKENESS_UNSURE;
}

/* Returns a hit, or else leaves only the candidates that are to be compared by text. */
static const struct action_record *sift_by_words(struct compile_search *search)
{
	for (unsigned int i = 0; i < search->candidates->len;) {
		const struct candidate *candidate = search->candidates->pdata[i];
		enum likeness likeness = compare_by_words(search, candidate);

		if (likeness == LIKENESS_SAME)
			return candidate->record;
		if (likeness == LIKENESS_UNSURE && i < PREPROCESSED_MAX)
			i++;
		else
			g_ptr_array_remove_index(search->candidates, i);
	}
	return NULL;
}

/* By text. */

static enum answer_kind preprocess(struct compile_search *search, enum stage stage)
{
	const struct spawn *spawn = search->action->spawn;
	const struct candidate *candidate =
		search->candidates->len ? search->candidates->pdata[0] : NULL;
	g_autoptr(GPtrArray) words = strings__new(STRV(spawn->words[SPAWN_PROGRAM]));
	g_autofree char *path =
		g_strdup_printf(TRACER_DIR "/" RESULT_FILE, search->action->number, 0);

	if (!candidate)
		return ANSWER_RUN;
	if (stage == STAGE_OWN_TEXT)
		compilation__only_preprocess(words, spawn->arguments, path);
	else
		compilation__only_preprocess(words, const_strv(candidate->arguments), path);
	return set_task(search, stage, words);
}

static char *take_text(const struct compile_search *search)
{
	g_autoptr(GBytes) text = take_result(search, 0);

	return text ? compilation__digest_text(text) : NULL;
}

static bool has_equal_text(const struct compile_search *search, const struct action_record *record)
{
	g_autofree char *text = take_text(search);

	return !g_strcmp0(text, search->own_text) &&
	       reads_only(search->scope.trace, record, search->action->reads);
}

enum answer_kind compile_search__step(struct compile_search *search,
				      const struct action_record **hit)
{
	g_autoptr(GPtrArray) paths = NULL;

	switch (search->stage) {
	case STAGE_NEW:
		paths = find_unknown_files(search);
		if (paths->len)
			return set_task(search, STAGE_COPYING, paths);
		G_GNUC_FALLTHROUGH;
	case STAGE_COPYING:
		take_copies(search);
		*hit = sift_by_words(search);
		return *hit ? ANSWER_HIT : preprocess(search, STAGE_OWN_TEXT);
	case STAGE_OWN_TEXT:
		search->own_text = take_text(search);
		return search->own_text ? preprocess(search, STAGE_RECORDS_TEXT) : ANSWER_RUN;
	case STAGE_RECORDS_TEXT:
		*hit = ((struct candidate *)search->candidates->pdata[0])->record;
		if (has_equal_text(search, *hit))
			return ANSWER_HIT;
		g_ptr_array_remove_index(search->candidates, 0);
		return preprocess(search, STAGE_RECORDS_TEXT);
	}
	return ANSWER_RUN;
}
