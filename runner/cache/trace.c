#include "cache/trace.h"

#include <stdlib.h>

#include "cache/tracer/events.h"
#include "util/file.h"
#include "util/process.h"
#include "util/self.h"
#include "util/text.h"

#define PROGRAM TRACER_DIR "/tracer"
#define BUILD_SECONDS 300

/* The tracer is compiled with no header of dm's but its own, so it names these again. */
_Static_assert(
	!__builtin_strcmp(TRACER_DIR TRACER_SOURCE TRACER_OUTPUT TRACER_OLD_OUTPUT TRACER_DONOR,
			  WORK_DIR SOURCE_DIR OUTPUT_DIR OLD_OUTPUT_DIR DONOR_DIR),
	"the tracer's paths are a container's");

/* With the compiler of the image's own programs, not the cell's. A make and a command try it. */
static const char build_script[] =
	"[ -z \"$LD_PRELOAD\" ] || { echo the image sets LD_PRELOAD; exit 1; }; "
	"for cc in gcc cc clang; do command -v $cc >/dev/null && break; done; "
	"cc=\"$cc -std=gnu11 -D_GNU_SOURCE -U_FORTIFY_SOURCE -pipe -xc\"; "
	"names=$(echo '#include <sys/syscall.h>' | $cc -dM -E - | "
	"sed -n 's/^#define __NR_\\([a-z0-9_]*\\) .*/[__NR_\\1]=\"\\1\",/p' | tr -d '\\n'); "
	"cat tracer.c paths.c sockets.c | $cc \"-DCALL_NAMES=$names\" - -pthread -o " PROGRAM " & "
	"cat preload.c restore.c share.c | $cc -fPIC -shared - -ldl -o " TRACER_LIBRARY
	" && wait $! || exit; "
	"said=$(LD_PRELOAD=" TRACER_LIBRARY " " PROGRAM
	" 1 sh -c 'make -v && :' 2>&1 >/dev/null) && "
	"[ -z \"$said\" ] && [ ! -e " NOT_LOADED_FILE " ] && rm " EVENTS_FILE " " TIMES_FILE
	" || { echo \"$said\"; false; }";

static bool stage_tracer(const char *work, GError **error)
{
	g_autofree char *sources = self__shipped(TRACER_SOURCES);
	g_auto(GStrv) names = file__list(sources);

	for_each_string(name, names) {
		g_autofree char *shipped = g_build_filename(TRACER_SOURCES, name, NULL);

		if (!file__put_shipped(work, shipped, error))
			return false;
	}
	return true;
}

GPtrArray *tracing__prepare(struct sandbox *sandbox, const char *work, unsigned int jobs,
			    char **problem)
{
	const struct command command = {
		.argv = STRV("sh", "-c", build_script),
		.dir = TRACER_DIR,
		.shown = "",
	};
	g_autofree char *messages = NULL;
	g_autoptr(GError) error = NULL;
	GPtrArray *words;

	if (!stage_tracer(work, &error) ||
	    sandbox__run(sandbox, &command, BUILD_SECONDS, &messages)) {
		*problem = tracing__not_loaded(work);
		if (!*problem)
			*problem = process__error_line(error ? error->message : messages);
		return NULL;
	}
	/* A build may run a program that it made with ASan, which would insist on being first. */
	words = strings__new(STRV("env", "LD_PRELOAD=" TRACER_LIBRARY,
				  "ASAN_OPTIONS=verify_asan_link_order=0", PROGRAM));
	strings__printf(words, "%u", jobs);
	return words;
}

char *tracing__events(const char *work)
{
	return file__beneath(work, EVENTS_FILE);
}

static char *read_line(const char *work, const char *name)
{
	g_autofree char *text = file__read_beneath(work, name);

	return text ? text__one_line(text) : NULL;
}

char *tracing__not_loaded(const char *work)
{
	return read_line(work, NOT_LOADED_FILE);
}

char *tracing__times(const char *work)
{
	return read_line(work, TIMES_FILE);
}

/* Some twenty times perf's. */
#define MEGABYTES_MAX 512

struct reader {
	struct trace *trace;
	const struct trace *old, *donor;
	GHashTable *by_number; /* the latest action of each: the numbers are process ids */
	const char *unknown; /* the first thing that an action did, and the tracer did not know */
	bool ended;
};

static void action__free(void *data)
{
	struct action *action = data;

	g_free(action->key);
	g_free(action->script);
	g_free(action->share_key);
	g_free(action->account);
	g_string_free(action->printed, true);
	g_ptr_array_unref(action->reads);
	g_ptr_array_unref(action->writes);
	g_string_free(action->names, true);
	g_free(action);
}

static void traced__free(void *data)
{
	g_ptr_array_unref(((struct traced *)data)->readers);
	g_free(data);
}

void trace__free(struct trace *trace)
{
	if (!trace)
		return;
	g_hash_table_unref(trace->by_key);
	g_hash_table_unref(trace->by_share_key);
	g_hash_table_unref(trace->files);
	g_ptr_array_unref(trace->actions);
	g_free(trace);
}

struct traced *trace__file(const struct trace *trace, const char *folder, const char *below)
{
	g_autofree char *path = g_strconcat(folder, below, NULL);

	return g_hash_table_lookup(trace->files, path);
}

const char *traced__in_output(const struct traced *file)
{
	const char *rest = g_str_has_prefix(file->path, TRACER_OUTPUT) ?
				   file->path + strlen(TRACER_OUTPUT) :
				   NULL;

	return rest && (*rest == '/' || !*rest) ? rest : NULL;
}

bool action__looked_up(const struct action *action, const char *path)
{
	g_autofree char *name = g_strconcat(strrchr(path, '/'), "/", NULL);

	return strstr(action->names->str, name);
}

bool action__sought_in_output(const struct action *action, const char *path)
{
	g_autofree char *name = g_strconcat("/" OUTPUT_MARK, strrchr(path, '/') + 1, NULL);
	g_autofree char *folder = g_strdup_printf("/" FOLDER_MARK, hash_folder(path));

	return action__looked_up(action, name) && action__looked_up(action, folder);
}

bool action__is_reusable(const struct action *action)
{
	return *action->key && action->passed && !action->steers && !action->pinned;
}

static struct traced *find_file(struct trace *trace, const char *path)
{
	struct traced *file = g_hash_table_lookup(trace->files, path);

	if (!file) {
		file = g_malloc0(sizeof(*file) + strlen(path) + 1);
		g_stpcpy(file->path, path);
		file->readers = g_ptr_array_new();
		g_hash_table_insert(trace->files, file->path, file);
	}
	return file;
}

/*
 * Only files in the output folder are kept, so an action that reads another's file elsewhere cannot
 * be reused.
 */
static void add_read(struct trace *trace, struct action *action, const char *path)
{
	struct traced *file = find_file(trace, path);
	GPtrArray *readers = file->readers;

	if (file->writer == action || (readers->len && readers->pdata[readers->len - 1] == action))
		return;
	if (file->writer && !traced__in_output(file))
		action->pinned = file->writer->pinned = true;
	g_ptr_array_add(readers, action);
	g_ptr_array_add(action->reads, file);
}

static void pin_readers(const struct traced *file, const struct action *writer)
{
	if (!file)
		return;
	for_each(struct action, action, file->readers)
		action->pinned |= action != writer;
}

static void add_write(struct trace *trace, struct action *action, const char *path, bool removed)
{
	struct traced *file = find_file(trace, path);
	g_autofree char *folder = g_path_get_dirname(path);

	file->removed = removed;
	action->private |= file == action->object;
	pin_readers(file, action);
	pin_readers(trace__file(trace, folder, ""), action);
	if (file->writer == action)
		return;
	if (file->writer)
		action->pinned = file->writer->pinned = true;
	file->writer = action;
	g_ptr_array_add(action->writes, file);
}

/* What a command read of dm's own files, such as a replay's script, says nothing of the next. */
static void add_inputs(struct trace *trace, struct action *action, const struct action *like)
{
	for_each(const struct traced, file, like->reads) {
		if (file->writer != like && !g_str_has_prefix(file->path, WORK_DIR "/"))
			add_read(trace, action, file->path);
	}
	g_string_append(action->names, like->names->str + 1);
}

/* A key becomes the name of a file on the host. */
static bool is_key(const char *key)
{
	return *key && !key[strspn(key, "0123456789abcdef")];
}

static void set_share_key(struct trace *trace, struct action *action, const char *key)
{
	text__set(&action->share_key, g_strdup(key));
	if (key)
		g_hash_table_replace(trace->by_share_key, g_strdup(key), action);
}

/* A compilation is found by its object, whose path is the first line of its @account. */
static void set_account(struct trace *trace, struct action *action, const char *account)
{
	g_autofree char *object = account ? g_strndup(account, strcspn(account, "\n")) : NULL;
	g_autofree char *key =
		object ? g_strdup_printf(KEY_FORMAT, hash(HASH_START, object)) : NULL;

	text__set(&action->account, g_strdup(account));
	action->object = object ? trace__file(trace, object, "") : NULL;
	if (key)
		set_share_key(trace, action, key);
}

void trace__update(struct trace *trace, struct action *action, const struct action *again)
{
	for_each(struct traced, file, action->reads)
		g_ptr_array_remove(file->readers, action);
	g_ptr_array_set_size(action->reads, 0);
	g_string_assign(action->names, "/");
	add_inputs(trace, action, again);
	g_string_assign(action->printed, again->printed->str);
	action->private = again->private || (action->account && !again->account);
	set_account(trace, action, again->account);
}

static struct action *add_action(struct trace *trace)
{
	struct action *action = g_new(struct action, 1);

	*action = (struct action){
		.index = trace->actions->len,
		.key = g_strdup(""),
		.reads = g_ptr_array_new(),
		.writes = g_ptr_array_new(),
		.names = g_string_new("/"),
		.printed = g_string_new(NULL),
	};
	g_ptr_array_add(trace->actions, action);
	return action;
}

static bool set_key(struct trace *trace, struct action *action, const char *key)
{
	if (*action->key || !is_key(key))
		return false;
	text__set(&action->key, g_strdup(key));
	g_hash_table_replace(trace->by_key, action->key, action);
	return true;
}

static bool restore(struct reader *reader, struct action *action)
{
	const struct action *old =
		reader->old ? g_hash_table_lookup(reader->old->by_key, action->key) : NULL;

	if (!old)
		return false;
	set_share_key(reader->trace, action, old->share_key);
	trace__update(reader->trace, action, old);
	return action->restored = true;
}

static bool share(struct reader *reader, struct action *action, const char *key)
{
	const struct action *like =
		reader->donor ? g_hash_table_lookup(reader->donor->by_share_key, key) : NULL;

	if (like)
		add_inputs(reader->trace, action, like);
	action->shared = true;
	return like;
}

/*
 * Another cell takes only the object and the list of its sources. So the compiler must have made
 * nothing else, and read nothing that its own action had made.
 */
static void end_compilation(struct trace *trace, struct action *action, const char *account)
{
	unsigned int made = 0;

	for_each(const struct traced, file, action->writes)
		made += !file->removed;
	action->private |= action->compiling && made != 2;
	action->compiling = false;
	set_account(trace, action, account);
}

static bool apply_event(struct reader *reader, enum event event, struct action *action,
			const char *text)
{
	switch (event) {
	case EVENT_KEY:
		return set_key(reader->trace, action, text);
	case EVENT_SCRIPT:
		g_free(action->script);
		action->script = g_strdup(text);
		return true;
	case EVENT_SILENT:
		return action->silent = true;
	case EVENT_SHARE_KEY:
		set_share_key(reader->trace, action, text);
		return is_key(text);
	case EVENT_COMPILING:
		action->private |= action->writes->len || action->compiling;
		return action->compiling = true;
	case EVENT_COMPILED:
		end_compilation(reader->trace, action, text);
		return true;
	case EVENT_PRINTED:
		action->private |= action->compiling;
		g_string_append(action->printed, text);
		return true;
	case EVENT_PRIVATE:
		return action->private = true;
	case EVENT_SHARED:
		return share(reader, action, text);
	case EVENT_STEERS:
		return action->steers = true;
	case EVENT_PINNED:
		return action->pinned = true;
	case EVENT_PASSED:
		return action->passed = true;
	case EVENT_RESTORED:
		return restore(reader, action);
	case EVENT_READ:
		add_read(reader->trace, action, text);
		return *text == '/';
	case EVENT_WRITE:
	case EVENT_REMOVE:
		add_write(reader->trace, action, text, event == EVENT_REMOVE);
		return *text == '/';
	case EVENT_NAME:
		g_string_append_c(g_string_append(action->names, text), '/');
		return true;
	case EVENT_UNKNOWN:
		reader->unknown = reader->unknown ?: text;
		return true;
	case EVENT_END:
		return reader->ended = true;
	default:
		return false;
	}
}

static bool take_event(struct reader *reader, const char *event)
{
	char *text = NULL;
	gint64 number = *event ? g_ascii_strtoll(event + 1, &text, 10) : 0;
	struct action *action = g_hash_table_lookup(reader->by_number, &number);

	if (!text || *text != ' ')
		return false;
	text++;
	if (*event == EVENT_BEGIN) {
		g_hash_table_insert(reader->by_number, g_memdup2(&number, sizeof(number)),
				    add_action(reader->trace));
		return true;
	}
	return action && apply_event(reader, *event, action, text);
}

/* Files outside the output folder are not kept, so the action that wrote one must always run. */
static void pin_writer_outside_output(void *path G_GNUC_UNUSED, void *data,
				      void *unused G_GNUC_UNUSED)
{
	const struct traced *file = data;

	if (file->writer && !file->removed && !traced__in_output(file))
		file->writer->pinned = true;
}

static bool take_events(struct reader *reader, const char *path, GError **error)
{
	g_autoptr(GMappedFile) file = path ? g_mapped_file_new(path, false, NULL) : NULL;
	size_t size = file ? g_mapped_file_get_length(file) : 0;
	const char *bytes = size ? g_mapped_file_get_contents(file) : NULL;
	bool sound = file && size >> 20 < MEGABYTES_MAX && !(size && bytes[size - 1]);

	for (size_t at = 0; sound && at < size; at += strlen(bytes + at) + 1)
		sound = take_event(reader, bytes + at);
	g_hash_table_foreach(reader->trace->files, pin_writer_outside_output, NULL);
	if (reader->unknown)
		return bad_input(error, "it %.100s", reader->unknown);
	return (sound && reader->ended) ||
	       bad_input(error, "its trace is missing, damaged or too large");
}

struct trace *trace__read(const char *path, const struct trace *old, const struct trace *donor,
			  GError **error)
{
	g_autoptr(GHashTable) by_number =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	g_autoptr(trace_t) trace = g_new(struct trace, 1);
	struct reader reader = {
		.trace = trace, .old = old, .donor = donor, .by_number = by_number
	};

	*trace = (struct trace){
		.actions = g_ptr_array_new_with_free_func(action__free),
		.files = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, traced__free),
		.by_key = g_hash_table_new(g_str_hash, g_str_equal),
		.by_share_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
	return take_events(&reader, path, error) ? g_steal_pointer(&trace) : NULL;
}

static void put(FILE *out, enum event event, const char *text)
{
	fprintf(out, "%c1 %s%c", event, text, '\0');
}

static void put_action(FILE *out, const struct action *action)
{
	put(out, EVENT_BEGIN, "");
	if (*action->key)
		put(out, EVENT_KEY, action->key);
	if (action->script)
		put(out, EVENT_SCRIPT, action->script);
	for_each(const struct traced, file, action->writes) {
		if (traced__in_output(file))
			put(out, EVENT_WRITE, file->path);
	}
	for_each(const struct traced, file, action->reads) {
		if (file->writer != action)
			put(out, EVENT_READ, file->path);
	}
	if (action->names->len > 2)
		fprintf(out, "%c1 %.*s%c", EVENT_NAME, (int)action->names->len - 2,
			action->names->str + 1, '\0');
	if (action->share_key)
		put(out, EVENT_SHARE_KEY, action->share_key);
	if (action->account && !action->private)
		put(out, EVENT_COMPILED, action->account);
	if (action->printed->len && !action->private)
		put(out, EVENT_PRINTED, action->printed->str);
	if (action->private)
		put(out, EVENT_PRIVATE, "");
	if (action->silent)
		put(out, EVENT_SILENT, "");
	if (action->steers)
		put(out, EVENT_STEERS, "");
	if (action->pinned)
		put(out, EVENT_PINNED, "");
	if (action->passed)
		put(out, EVENT_PASSED, "");
}

bool trace__save(const struct trace *trace, const char *path)
{
	g_autoptr(FILE) out = fopen(path, "we");

	if (!out)
		return false;
	for_each(const struct action, action, trace->actions)
		put_action(out, action);
	put(out, EVENT_END, "");
	return !fflush(out) && !ferror(out);
}
