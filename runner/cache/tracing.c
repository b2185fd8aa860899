#include "cache/tracing.h"

#include <poll.h>

#include "cache/cache.h"

#define COMPILE_SECONDS 300
/* Each is some ten times perf's, or more. */
#define EVENTS_BYTES_MAX (512 << 20)
#define ACTIONS_MAX 100000
#define PATHS_MAX 2000000
#define TRACER_FOLDER "/dm"

/* The tracer is compiled with no header of dm's but its own, so it names these again. */
_Static_assert(!__builtin_strcmp(TRACER_DIR TRACER_SOURCE TRACER_OUTPUT,
				 WORK_DIR TRACER_FOLDER SOURCE_DIR OUTPUT_DIR),
	       "the tracer's paths are a container's");

struct tracing_server {
	int events, questions, answers;
	int stop[2]; /* a pipe */
	GString *unread; /* the start of an event */
	size_t events_bytes;
	GThread *thread;
	gint failed;
};

/* With the compiler of the image's own programs, not the cell's. */
static const char compile_script[] =
	"for cc in gcc cc clang; do command -v $cc >/dev/null && break; done; "
	"cc=\"$cc -std=gnu11 -D_GNU_SOURCE -U_FORTIFY_SOURCE -pipe -xc\"; "
	"names=$(echo '#include <sys/syscall.h>' | $cc -dM -E - | "
	"sed -n 's/^#define __NR_\\([a-z0-9_]*\\) .*/[__NR_\\1]=\"\\1\",/p' | tr -d '\\n'); "
	"cat tracer.c actions.c paths.c sockets.c | "
	"$cc \"-DCALL_NAMES=$names\" - -pthread -o " TRACER_PROGRAM " & "
	"cat preload.c lookup.c headers.c rules.c | "
	"$cc -O1 -fPIC -shared - -ldl -o " TRACER_LIBRARY " && wait $!";

/* Returns why @script failed, or NULL. */
static char *run_script(struct sandbox *sandbox, const char *script)
{
	const struct command command = {
		.argv = STRV("sh", "-c", script),
		.dir = TRACER_DIR,
		.shown = "",
	};
	g_autofree char *messages = NULL;

	if (sandbox__run(sandbox, &command, COMPILE_SECONDS, &messages))
		return process__error_line(messages);
	return NULL;
}

static char *compile_tracer(struct sandbox *sandbox, struct folder *dir)
{
	g_autofree char *sources = self__shipped(TRACER_SOURCES);
	g_auto(GStrv) names = file__list(sources);

	for_each_string(name, names) {
		g_autofree char *path = g_build_filename(sources, name, NULL);
		g_autofree char *text = file__text(path);

		if (text && !folder__write_text(dir, name, text))
			return g_strdup_printf("%s cannot be written", name);
	}
	return run_script(sandbox, compile_script);
}

/* The tracer is compiled once for each image. Returns what is wrong, or NULL. */
static char *install_tracer(struct sandbox *sandbox, struct folder *dir,
			    const struct cache_scope *scope)
{
	g_autofree char *key = g_build_filename(CACHE_ACTIONS, scope->key, NULL);
	g_autoptr(GPtrArray) names = disk_cache__list(scope->disk, key);
	g_autoptr(GTree) files = manifest__load(scope->disk, strings__strv(names)[0]);
	char *problem =
		run_script(sandbox, "[ -z \"$LD_PRELOAD\" ] || ! echo the image sets LD_PRELOAD");
	bool whole;

	if (problem)
		return problem;
	if (files && disk_cache__touch(scope->disk, names->pdata[0]) &&
	    folder__restore(dir, scope->disk, files, NULL))
		return NULL;
	problem = compile_tracer(sandbox, dir);
	if (problem)
		return problem;
	g_clear_pointer(&files, g_tree_unref);
	files = folder__manifest(dir, scope->disk, &whole);
	if (whole)
		g_free(manifest__save(files, scope->disk, key));
	return NULL;
}

static bool open_channels(struct tracing_server *server, struct folder *dir)
{
	if (!folder__write_text(dir, EVENTS_FILE, "") || !folder__make_fifo(dir, QUESTIONS_FILE) ||
	    !folder__make_fifo(dir, ANSWERS_FILE))
		return false;
	server->events = folder__open_file(dir, EVENTS_FILE, O_RDONLY);
	server->questions = folder__open_file(dir, QUESTIONS_FILE, O_RDWR);
	server->answers = folder__open_file(dir, ANSWERS_FILE, O_RDWR);
	return server->events >= 0 && server->questions >= 0 && server->answers >= 0 &&
	       !pipe2(server->stop, O_CLOEXEC);
}

struct tracing *tracing__new(struct sandbox *sandbox, const char *work,
			     const struct cache_scope *scope, GTree *source, struct folder *output,
			     char **problem)
{
	g_autofree char *path = g_strconcat(work, TRACER_FOLDER, NULL);
	g_autoptr(folder_t) parent = folder__open(work);
	struct tracing *tracing = g_new0(struct tracing, 1);

	folder__write(parent, TRACER_FOLDER, "40755 ", NULL);
	tracing->dir = folder__open(path);
	tracing->server = g_new(struct tracing_server, 1);
	*tracing->server = (struct tracing_server){
		.events = -1,
		.questions = -1,
		.answers = -1,
		.stop = { -1, -1 },
		.unread = g_string_new(NULL),
	};
	*problem = install_tracer(sandbox, tracing->dir, scope);
	if (!*problem && !open_channels(tracing->server, tracing->dir))
		*problem = g_strdup("the cache's file system has no FIFOs, or no room");
	if (*problem) {
		tracing__free(tracing);
		return NULL;
	}
	tracing->trace = trace__new(source, output);
	tracing->cache = action_cache__new(scope, tracing->trace, tracing->dir);
	return tracing;
}

void tracing__free(struct tracing *tracing)
{
	struct tracing_server *server = tracing ? tracing->server : NULL;

	if (!tracing)
		return;
	close(server->events);
	close(server->questions);
	close(server->answers);
	close(server->stop[0]);
	close(server->stop[1]);
	g_string_free(server->unread, true);
	g_free(server);
	action_cache__free(tracing->cache);
	trace__free(tracing->trace);
	folder__close(tracing->dir);
	g_free(tracing);
}

static bool is_too_large(const struct tracing *tracing)
{
	return tracing->server->events_bytes >= EVENTS_BYTES_MAX ||
	       tracing->trace->actions->len >= ACTIONS_MAX ||
	       g_hash_table_size(tracing->trace->files) >= PATHS_MAX;
}

/* A trace that is too large is not read to its end, and so is not relied on. */
static void read_events(struct tracing *tracing)
{
	struct tracing_server *server = tracing->server;
	GString *unread = server->unread;
	char block[1 << 16];
	ssize_t got;

	while (!is_too_large(tracing) && (got = read(server->events, block, sizeof(block))) > 0) {
		const char *line, *end;

		server->events_bytes += got;
		g_string_append_len(unread, block, got);
		for (line = unread->str; (end = strchr(line, '\0')) < unread->str + unread->len;
		     line = end + 1)
			trace__add_line(tracing->trace, line);
		g_string_erase(unread, 0, line - unread->str);
	}
	if (tracing->trace->not_loaded || is_too_large(tracing))
		g_atomic_int_set(&server->failed, true);
}

static void *serve(void *data)
{
	struct tracing *tracing = data;
	const struct tracing_server *server = tracing->server;
	struct pollfd fds[] = { { server->stop[0], POLLIN, 0 }, { server->questions, POLLIN, 0 } };
	struct question question;
	struct timespec took;

	while (poll(fds, G_N_ELEMENTS(fds), -1) < 0 || !fds[0].revents) {
		struct answer answer = { .kind = ANSWER_RUN };

		if (read(server->questions, &question, sizeof(question)) != sizeof(question))
			continue;
		read_events(tracing);
		answer.id = question.id;
		answer.question_kind = question.kind;
		if (!tracing__has_failed(tracing))
			answer.kind = action_cache__answer(tracing->cache, &question);
		if (write(server->answers, &answer, sizeof(answer)) < 0)
			break;
	}
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &took);
	tracing->cpu_seconds = (double)took.tv_sec + (double)took.tv_nsec / 1e9;
	return NULL;
}

GPtrArray *tracing__start(struct tracing *tracing, unsigned int jobs)
{
	/* A build may run a program that it made with ASan, which would insist on being first. */
	GPtrArray *words =
		strings__new(STRV("env", "LD_PRELOAD=" TRACER_LIBRARY,
				  "ASAN_OPTIONS=verify_asan_link_order=0", TRACER_PROGRAM));

	strings__printf(words, "%u", jobs);
	trace__scan_output(tracing->trace); /* a replay has filled it by now */
	disk_cache__write_behind(tracing->cache->scope.disk);
	tracing->server->thread = g_thread_new("tracing", serve, tracing);
	return words;
}

bool tracing__has_failed(const struct tracing *tracing)
{
	return g_atomic_int_get(&tracing->server->failed);
}

void tracing__stop(struct tracing *tracing)
{
	struct tracing_server *server = tracing->server;

	if (write(server->stop[1], "", 1) == 1)
		g_thread_join(server->thread);
	disk_cache__flush(tracing->cache->scope.disk);
	read_events(tracing);
	action_cache__check_outputs(tracing->cache);
}
