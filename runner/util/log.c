#include "util/log.h"

#include "util/file.h"

struct log {
	FILE *file;
	char *path, *echo;
	int error; /* the errno of the first write that failed */
	gint64 size, section;
	size_t keep;
	GQueue tail; /* lines held back, since more may follow */
	size_t tail_bytes, dropped;
	GMutex lock; /* for its branches */
	struct log *trunk; /* only a branch has one, and has no file */
	GQueue held; /* a branch's lines of the current section */
};

struct log *log__open(const char *path, const char *echo, GError **error)
{
	FILE *file = fopen(path, "we");
	struct log *log;

	if (!file) {
		file__error(path, error);
		return NULL;
	}
	setvbuf(file, NULL, _IOLBF, 0); /* for "dm log" and "tail -f" during a run */
	log = g_new(struct log, 1);
	*log = (struct log){
		.file = file,
		.path = g_strdup(path),
		.echo = g_strdup(echo),
		.keep = LOG_KEEP_BUILD,
	};
	return log;
}

struct log *log__branch(struct log *trunk)
{
	return g_memdup2(&(struct log){ .trunk = trunk, .keep = LOG_KEEP_BUILD }, sizeof(*trunk));
}

static void put(struct log *log, const char *line)
{
	if (log->trunk)
		g_queue_push_tail(&log->held, g_strdup(line));
	else if (fprintf(log->file, "%s\n", line) < 0 && !log->error)
		log->error = errno;
	log->size += (gint64)strlen(line) + 1;
	if (log->echo)
		fprintf(stderr, "%s: %s\n", log->echo, line);
}

void log__line(struct log *log, const char *line)
{
	if (!log)
		return;
	if ((size_t)(log->size - log->section) < log->keep) {
		put(log, line);
		return;
	}
	g_queue_push_tail(&log->tail, g_strdup(line));
	log->tail_bytes += strlen(line) + 1;
	while (log->tail_bytes > log->keep) {
		g_autofree char *oldest = g_queue_pop_head(&log->tail);

		log->tail_bytes -= strlen(oldest) + 1;
		log->dropped++;
	}
}

static struct span add_to_trunk(struct log *branch)
{
	struct log *trunk = branch->trunk;
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&trunk->lock);

	for (char *line; (line = g_queue_pop_head(&branch->held)); g_free(line))
		put(trunk, line);
	return log__section(trunk, trunk->keep);
}

struct span log__section(struct log *log, size_t keep)
{
	gint64 start = log->section;

	if (log->dropped)
		g_queue_push_head(&log->tail,
				  g_strdup_printf("[%zu lines left out]", log->dropped));
	for (char *line; (line = g_queue_pop_head(&log->tail)); g_free(line))
		put(log, line);
	log->tail_bytes = 0;
	log->dropped = 0;
	log->section = log->size;
	log->keep = keep;
	return log->trunk ? add_to_trunk(log) : (struct span){ start, log->size - start };
}

bool log__close(struct log *log, GError **error)
{
	bool ok;

	log__section(log, 0);
	if (log->file && fclose(log->file) && !log->error)
		log->error = errno;
	errno = log->error;
	ok = !log->error || file__error(log->path, error);
	g_free(log->path);
	g_free(log->echo);
	g_free(log);
	return ok;
}

void log__remark(struct log *log, const char *format, ...)
{
	g_autoptr(GString) line = g_string_new("=== dm: ");
	va_list args;

	va_start(args, format);
	g_string_append_vprintf(line, format, args);
	va_end(args);
	log__line(log, g_string_append(line, " ===")->str);
}
