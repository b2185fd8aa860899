#include "cache/inputs.h"

/* The state of each path outside the source and the output that the build has not changed. */
#define AS_IN_IMAGE "image"

static void add_input(GPtrArray *inputs, enum input input, const char *text)
{
	g_ptr_array_add(inputs, g_strconcat((char[]){ (char)input, '\0' }, text, NULL));
}

GPtrArray *inputs__of(const struct action *action)
{
	GPtrArray *inputs = strings__new(NULL);

	for_each_key(const struct traced, file, action->reads) {
		if (g_hash_table_contains(action->writes, file))
			continue;
		if (traced__is_listing(file))
			add_input(inputs, INPUT_LISTING, file->folder->path);
		else
			add_input(inputs, file->is_folder ? INPUT_FOLDER : INPUT_FILE, file->path);
		if (g_hash_table_contains(action->opened, file))
			add_input(inputs, INPUT_OPENED, file->path);
	}
	for_each_key(const struct traced, file, action->writes)
		add_input(inputs, INPUT_FILE, file->path);
	for_each_key(const struct traced, file, action->absent) {
		if (!g_hash_table_contains(action->writes, file))
			add_input(inputs, INPUT_ABSENT, file->path);
	}
	for_each_key(const char, name, action->header_names)
		add_input(inputs, INPUT_HEADER_NAME, name);
	for_each_key(const struct traced, folder, action->searched)
		add_input(inputs, INPUT_SEARCHED, folder->path);
	for_each_key(const char, name, action->variables)
		add_input(inputs, INPUT_VARIABLE, name);
	if (action->unwatched)
		add_input(inputs, INPUT_VARIABLE, EVERY_VARIABLE);
	strings__sort(inputs);
	return inputs;
}

/* What an action finds of a build. Its own files count as absent, as they were when it started. */
struct view {
	struct trace *trace;
	const struct action *action;
	struct digest *sum;
};

static bool is_own(const struct view *view, const struct traced *file)
{
	return g_hash_table_contains(view->action->writes, file);
}

/* NULL if that cannot be told. */
static char *state_of(const struct view *view, const struct traced *file)
{
	if (file->in_output && is_own(view, file))
		return g_strdup(ABSENT);
	if (file->in_source || file->in_output)
		return trace__state(view->trace, file);
	return !file->writer || file->removed || is_own(view, file) ? g_strdup(AS_IN_IMAGE) : NULL;
}

static bool add_file(const struct view *view, const struct traced *file)
{
	g_autofree char *state = state_of(view, file);

	if (state)
		digest__text(view->sum, state);
	return state;
}

static void add_source_listing(const struct view *view, const struct traced *listing)
{
	for (GTreeNode *node = g_tree_lower_bound(view->trace->source, listing->in_source);
	     node && g_str_has_prefix(g_tree_node_key(node), listing->in_source);
	     node = g_tree_node_next(node)) {
		const char *name = (char *)g_tree_node_key(node) + strlen(listing->in_source);
		const char *state = g_tree_node_value(node);

		if (!strchr(name, '/')) {
			digest__text(view->sum, name);
			digest__bytes(view->sum, state, strcspn(state, " "));
		}
	}
}

static void add_output_listing(const struct view *view, const struct traced *listing)
{
	g_autoptr(GPtrArray) names = folder__list(view->trace->output, listing->folder->in_output);

	for_each(const char, name, names) {
		g_autofree char *path = g_strconcat(listing->path, name + 1, NULL);

		if (!is_own(view, g_hash_table_lookup(view->trace->files, path)))
			digest__text(view->sum, name);
	}
}

static bool add_listing(const struct view *view, const struct traced *folder)
{
	g_autofree char *path = g_strconcat(folder->path, "/", NULL);
	const struct traced *listing = trace__file(view->trace, path);

	if (!listing || !add_file(view, folder))
		return false;
	if (is_own(view, folder))
		return true;
	if (folder->in_source)
		add_source_listing(view, listing);
	else if (folder->in_output)
		add_output_listing(view, listing);
	return folder->in_source || folder->in_output || !listing->writer;
}

static void add_variable(const struct view *view, const char *name)
{
	for_each_string(assignment, view->action->spawn->environment) {
		if (!strcmp(name, EVERY_VARIABLE) ||
		    (g_str_has_prefix(assignment, name) && assignment[strlen(name)] == '='))
			digest__text(view->sum, assignment);
	}
}

/* This spares the file system most questions: compilers search many folders that never exist. */
static bool has_never_existed(const struct view *view, const struct traced *file)
{
	return view->trace->scanned && !file->changed_at;
}

/* If a link has come to be on the way to @folder, a search there would be in another folder. */
static bool is_real_folder(const struct view *view, const struct traced *folder)
{
	g_autofree char *state = NULL;

	if (folder->in_output) {
		while (*folder->in_output && has_never_existed(view, folder))
			folder = folder->folder;
		if (view->trace->scanned && folder->is_folder)
			return true;
		state = state_of(view, folder);
		return state && !state__is_link(state);
	}
	for (; folder; folder = folder->folder) {
		if (folder->writer && !folder->removed && !is_own(view, folder))
			return false;
	}
	return true;
}

/* A file that appeared while the action ran may have come too late for it, so it is left out. */
static bool would_be_found(const struct view *view, const struct traced *file)
{
	g_autofree char *state = NULL;

	if (is_own(view, file) ||
	    (view->action->ended_at && !traced__is_settled(file, view->action)))
		return false;
	if (!file->in_output)
		return file->changed_at && !file->removed;
	if (*file->in_output && has_never_existed(view, file))
		return false;
	state = state_of(view, file);
	return g_strcmp0(state, ABSENT) != 0;
}

static bool add_absent(const struct view *view, const struct traced *file)
{
	digest__text(view->sum, would_be_found(view, file) ? "found" : ABSENT);
	return !file->folder || is_real_folder(view, file->folder);
}

/* Add the paths that exist, of all the headers that the action may have looked for in vain. */
static bool add_found(const struct view *view, const GPtrArray *inputs)
{
	g_autoptr(GHashTable) searched = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) found = g_ptr_array_new();

	for_each(const char, input, inputs) {
		struct traced *folder;

		if (*input != INPUT_SEARCHED)
			continue;
		folder = trace__file(view->trace, input + 1);
		if (!folder || !is_real_folder(view, folder))
			return false;
		g_hash_table_add(searched, folder);
	}
	trace__scan_output(view->trace);
	for_each(const char, input, inputs) {
		const GPtrArray *files =
			*input == INPUT_HEADER_NAME ?
				g_hash_table_lookup(view->trace->by_name, input + 1) :
				NULL;

		for (unsigned int i = 0; files && i < files->len; i++) {
			struct traced *file = files->pdata[i];

			if (file->in_source || (g_hash_table_contains(searched, file->folder) &&
						would_be_found(view, file)))
				g_ptr_array_add(found, file->path);
		}
	}
	strings__sort(found);
	for_each(const char, path, found)
		digest__text(view->sum, path);
	return true;
}

static bool add_path(const struct view *view, enum input input, const char *path)
{
	const struct traced *file = trace__file(view->trace, path);

	digest__text(view->sum, path);
	if (!file)
		return false;
	if (input == INPUT_ABSENT)
		return add_absent(view, file);
	return input == INPUT_LISTING ? add_listing(view, file) : add_file(view, file);
}

char *inputs__digest(const GPtrArray *inputs, struct trace *trace, const struct action *action)
{
	g_autoptr(digest_t) sum = digest__new();
	const struct view view = { trace, action, sum };

	if (!action->spawn)
		return NULL;
	for_each(const char, input, inputs) {
		switch ((enum input)input[0]) {
		case INPUT_FILE:
		case INPUT_FOLDER:
		case INPUT_LISTING:
		case INPUT_ABSENT:
			if (!add_path(&view, (enum input)input[0], input + 1))
				return NULL;
			break;
		case INPUT_VARIABLE:
			digest__text(sum, input);
			add_variable(&view, input + 1);
			break;
		default:
			break;
		}
	}
	return add_found(&view, inputs) ? digest__finish(sum) : NULL;
}

void inputs__inherit(const GPtrArray *inputs, struct trace *trace, struct action *action)
{
	for_each(const char, input, inputs) {
		if (*input == INPUT_HEADER_NAME)
			trace__add_search(trace, action, input + 1, NULL);
		else if (*input == INPUT_SEARCHED)
			trace__add_search(trace, action, NULL, trace__file(trace, input + 1));
		else
			trace__add_event(trace, action, (enum event)input[0], input + 1);
	}
}
