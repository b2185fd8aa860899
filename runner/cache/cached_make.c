#include "cache/cached_make.h"

#include "cache/cache.h"

#define NAMES_SHOWN 20

static void end_try(struct cached_make *make)
{
	g_clear_pointer(&make->replay, replay__free);
	g_clear_pointer(&make->tracing, tracing__free);
	g_clear_pointer(&make->output, folder__close);
}

void cached_make__clear(struct cached_make *make)
{
	end_try(make);
	g_clear_pointer(&make->commands, g_ptr_array_unref);
	g_clear_pointer(&make->races, json_decref);
	g_clear_pointer(&make->make, g_free);
	g_clear_pointer(&make->no_reuse, g_free);
}

static void turn_reuse_off(struct cached_make *make, const char *effect, const char *reason)
{
	g_autofree char *text = g_strdup_printf("%s%.200s", effect, reason);

	text__set(&make->no_reuse, text__one_line(text));
	log__remark(make->log, "%s", make->no_reuse);
}

static void stop_tracing(struct cached_make *make, const char *reason)
{
	turn_reuse_off(make, "this build cannot be traced: ", reason);
	g_clear_pointer(&make->tracing, tracing__free);
	make->way = MAKE_PLAIN;
}

/* Neither the number of jobs nor -k changes what a build that passes makes. */
static bool sets_jobs_or_keep_going(const char *word)
{
	return g_str_has_prefix(word, "JOBS=") || !strcmp(word, "MAKE=make -k");
}

static char *digest_command_line(const char *const *argv)
{
	g_autoptr(GPtrArray) words = strings__new(NULL);

	for_each_string(word, argv) {
		if (!sets_jobs_or_keep_going(word) && strcmp(word, "-k") != 0)
			strings__add(words, word);
	}
	return digest__of(strings__strv(words));
}

static void log_names(const struct cached_make *make, const char *heading, const GPtrArray *paths)
{
	g_autoptr(GString) line = g_string_new(heading);
	g_autofree char *printable = NULL;

	for (unsigned int i = 0; i < MIN(paths->len, NAMES_SHOWN); i++)
		g_string_append_printf(line, "%s %s", i ? "," : ":", (char *)paths->pdata[i] + 1);
	if (paths->len > NAMES_SHOWN)
		g_string_append_printf(line, " and %u more", paths->len - NAMES_SHOWN);
	printable = text__one_line(line->str);
	log__remark(make->log, "%s", printable);
}

/* Add the paths that differ to @changed. Returns whether only regular files' contents do. */
static bool compare_sources(GTree *old, GTree *new, GPtrArray *changed)
{
	bool same_paths = true;

	for_each_listed(node, new) {
		const char *was = g_tree_lookup(old, g_tree_node_key(node));

		if (!g_strcmp0(was, g_tree_node_value(node)))
			continue;
		strings__add(changed, g_tree_node_key(node));
		same_paths &= was && state__blob(was) && state__blob(g_tree_node_value(node));
	}
	for_each_listed(node, old) {
		if (!g_tree_lookup(new, g_tree_node_key(node))) {
			strings__add(changed, g_tree_node_key(node));
			same_paths = false;
		}
	}
	return same_paths;
}

/* make's own lookups are not traced, so it must run if a file has come or gone. */
static struct replay *plan_replay(const struct cached_make *make)
{
	const struct disk_cache *disk = make->scope.disk;
	g_autoptr(GTree) source = make->good ? manifest__load(disk, make->good->source) : NULL;
	g_autoptr(GPtrArray) changed = strings__new(NULL);
	bool same_paths = source && compare_sources(source, make->source, changed);
	g_autoptr(GPtrArray) commands = NULL;
	g_autoptr(GTree) output = NULL;

	if (changed->len)
		log_names(make, "changed since the last good build", changed);
	if (!same_paths || g_strcmp0(make->good->make, make->make) != 0)
		return NULL;
	commands = commands__load(disk, make->good->commands);
	output = manifest__load(disk, make->good->output);
	if (!commands || !output)
		return NULL;
	return replay__plan(g_steal_pointer(&commands), g_steal_pointer(&output), changed);
}

static GPtrArray *begin_replay(struct cached_make *make, const char *const *argv, unsigned int jobs)
{
	g_autoptr(GPtrArray) replay = strings__new(STRV("env"));
	GPtrArray *words;

	for_each_string(word, argv)
		strings__add(replay, sets_jobs_or_keep_going(word) ? word : NULL);
	if (!make->needs_objects)
		replay__spare_intermediates(make->replay);
	if (!replay__stage(make->replay, make->scope.disk, make->output, make->tracing->dir, replay,
			   jobs, !make->keeps_going)) {
		log__remark(make->log,
			    "a part of the last good build is gone or damaged, so make is run");
		make->way = MAKE_TRACED;
		return NULL;
	}
	log__remark(make->log, "only the commands that the change affects are run, without make");
	words = tracing__start(make->tracing, jobs);
	strings__extend(words, strings__strv(replay));
	return words;
}

GPtrArray *cached_make__begin(struct cached_make *make, struct sandbox *sandbox,
			      const char *const *argv, unsigned int jobs)
{
	g_autofree char *problem = NULL;
	GPtrArray *words;

	text__set(&make->make, digest_command_line(argv));
	make->keeps_going = g_strv_contains(argv, "-k");
	make->output = folder__open(make->output_dir);
	if (make->way != MAKE_PLAIN)
		make->tracing = tracing__new(sandbox, make->work_dir, &make->scope, make->source,
					     make->output, &problem);
	if (problem)
		stop_tracing(make, problem);
	if (make->way == MAKE_PLAIN)
		return strings__new(argv);
	if (make->way == MAKE_REPLAY)
		make->replay = plan_replay(make);
	if (make->replay)
		return begin_replay(make, argv, jobs);
	make->way = MAKE_TRACED;
	words = tracing__start(make->tracing, jobs);
	strings__extend(words, argv);
	return words;
}

bool cached_make__is_in_vain(const struct cached_make *make)
{
	return make->tracing && tracing__has_failed(make->tracing);
}

/* The first file that @action has left whose name is not hidden, or NULL. */
static const char *main_output(const struct action *action)
{
	for_each_listed(node, action->outputs) {
		const char *path = g_tree_node_key(node);

		if (strrchr(path, '/')[1] != '.' && state__blob(g_tree_node_value(node)))
			return path;
	}
	return NULL;
}

static void log_work(const struct cached_make *make)
{
	const struct action_cache *cache = make->tracing->cache;
	g_autoptr(GPtrArray) made = strings__new(NULL);
	g_autofree char *heading = NULL;

	for_each(const struct action, action, cache->trace->actions) {
		if (!action->command && !action->hit &&
		    (action->tool_ran || action->is_tool || !action->has_tool))
			strings__add(made, main_output(action));
	}
	heading = g_strdup_printf(
		"hits: %u from this cell and %u from others; %u commands made a file anew",
		cache->own_hits, cache->other_hits, made->len);
	log_names(make, heading, made);
	log__remark(make->log,
		    "%.200s, dm's lookups %.2f s with %u runs of the preprocessor; "
		    "the commands whose output was new took %.2f s",
		    cache->trace->times, make->tracing->cpu_seconds, cache->preprocessor_runs,
		    (double)cache->needed_milliseconds / 1000);
}

/*
 * Only make shows all that a failed build gets to, and whether it ignores an error. But if it was
 * to stop at the first, and even ignoring errors gives no binary, make could only fail too.
 */
static bool failure_stands(struct cached_make *make, int status)
{
	g_autofree char *path = g_strconcat("/", make->binary, NULL);
	g_autofree char *binary = folder__state(make->output, path, NULL);

	return status == 2 && !make->keeps_going && !g_strcmp0(binary, ABSENT) &&
	       replay__can_prove_failure(make->replay, path);
}

static GPtrArray *confirm_replay(struct cached_make *make, int status)
{
	struct trace *trace = make->tracing->trace;
	g_autofree char *doubt = NULL;
	g_autofree char *line = NULL;
	GPtrArray *commands = NULL;

	if (trace->unknown || trace->void_reason)
		doubt = g_strconcat("a command ", trace->unknown ?: trace->void_reason, NULL);
	else if (status && !failure_stands(make, status))
		doubt = g_strdup("a command failed");
	else
		commands = replay__confirm(make->replay, trace, &doubt);
	line = doubt ? text__one_line(doubt) : NULL;
	if (line)
		log__remark(make->log, "the source's own make is run, since %s", line);
	return commands;
}

enum make_outcome cached_make__end(struct cached_make *make, int status, GError **error)
{
	const struct action_cache *cache = make->tracing ? make->tracing->cache : NULL;
	struct trace *trace = cache ? cache->trace : NULL;

	if (!cache)
		return MAKE_STANDS;
	tracing__stop(make->tracing);
	if (cache->fault)
		bad_machine(error, "%s", cache->fault);
	if (cache->fault || status == EXIT_UNKNOWN)
		return MAKE_STANDS;
	if (trace->not_loaded || !trace->times) {
		g_autofree char *reason =
			trace->not_loaded ?
				g_strconcat(trace->not_loaded, " cannot load dm's library", NULL) :
				g_strdup(trace->void_reason ?: "the tracer did not get to its end");

		stop_tracing(make, reason);
		log__remark(make->log, "that may have changed its result, so it is made again");
		return MAKE_AGAIN;
	}
	make->commands = make->replay ? confirm_replay(make, status) : commands__new(trace);
	if (!make->commands) {
		make->way = MAKE_TRACED;
		return MAKE_AGAIN;
	}
	make->races = make->replay ? json_loads(make->good->races ?: "", 0, NULL) :
				     races__find(trace, make->tracing->dir);
	log_work(make);
	make->incremental = make->replay || cache->own_hits;
	make->shared = cache->other_hits;
	make->is_fully_traced = !trace->unknown && !trace->void_reason;
	if (trace->void_reason)
		turn_reuse_off(make, "nothing of this build can be reused, since it ",
			       trace->void_reason);
	else if (trace->unknown)
		turn_reuse_off(
			make,
			"make and one of its commands run in every build, since that command ",
			trace->unknown);
	return MAKE_STANDS;
}

void cached_make__publish(struct cached_make *make)
{
	if (make->tracing && make->tracing->trace->times)
		action_cache__publish(make->tracing->cache);
}

void cached_make__clean_up(struct cached_make *make)
{
	end_try(make);
	g_clear_pointer(&make->commands, g_ptr_array_unref);
	g_clear_pointer(&make->races, json_decref);
	make->is_fully_traced = false;
	for_each_string(dir, STRV(make->output_dir, make->work_dir)) {
		g_auto(GStrv) names = file__list(dir);

		for_each_string(name, names) {
			g_autofree char *path = g_build_filename(dir, name, NULL);

			file__remove_tree(path);
		}
	}
}

bool cached_make__store(struct cached_make *make, struct build_info *info)
{
	struct disk_cache *disk = make->scope.disk;
	g_autoptr(GPtrArray) entries = strings__new(NULL);
	g_autoptr(GTree) manifest = NULL;
	struct stat owner = { 0 };
	bool whole;

	make->output = make->output ?: folder__open(make->output_dir);
	manifest = folder__manifest(make->output, disk, &whole);
	if (make->replay)
		replay__complete_manifest(make->replay, manifest);
	stat(make->output_dir, &owner);
	info->uid = owner.st_uid;
	info->gid = owner.st_gid;
	info->output = manifest__save(manifest, disk, CACHE_BLOBS);
	for_each_listed(node, manifest)
		strings__add(entries, state__blob(g_tree_node_value(node)));
	if (make->commands && make->is_fully_traced && whole) {
		info->source = manifest__save(make->source, disk, CACHE_BLOBS);
		info->commands = commands__save(make->commands, disk);
		info->make = g_strdup(make->make);
		info->races = json_dumps(make->races, 0);
	}
	for (unsigned int i = 0; make->commands && i < make->commands->len; i++)
		strings__extend(
			entries,
			strings__strv(((struct build_command *)make->commands->pdata[i])->entries));
	strings__add(entries, info->output, info->source, info->commands);
	info->entries = disk_cache__add_strings(disk, CACHE_BLOBS, entries);
	return whole && info->output;
}
