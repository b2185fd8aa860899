#include "run/wire.h"

static bool await(struct wire *wire, int fd, GIOCondition condition)
{
	GPollFD fds[2] = { { fd, condition, 0 } };
	int ready;

	g_cancellable_make_pollfd(interrupt__cancellable(), &fds[1]);
	do {
		ready = g_poll(fds, 2,
			       wire->timeout ? (int)MIN(wire->timeout, G_MAXINT / 1000) * 1000 :
					       -1);
	} while (ready < 0 && errno == EINTR);
	g_cancellable_release_fd(interrupt__cancellable());
	if (!ready)
		wire->late = true;
	return ready > 0 && !fds[1].revents;
}

static ssize_t read_some(void *cookie, char *buffer, size_t size)
{
	struct wire *wire = cookie;

	return await(wire, wire->in, G_IO_IN) ? read(wire->in, buffer, size) : -1;
}

/* A pipe that is ready takes PIPE_BUF bytes without blocking. */
static ssize_t write_all(void *cookie, const char *buffer, size_t size)
{
	struct wire *wire = cookie;

	for (ssize_t done = 0, more; (size_t)done < size; done += more) {
		more = await(wire, wire->out, G_IO_OUT) ?
			       write(wire->out, buffer + done, MIN(size - done, PIPE_BUF)) :
			       -1;
		if (more < 0)
			return 0;
	}
	return (ssize_t)size;
}

void wire__open(struct wire *wire, int in, int out)
{
	*wire = (struct wire){
		.in = in,
		.out = out,
		.reader = fopencookie(wire, "r", (cookie_io_functions_t){ .read = read_some }),
		.writer = fopencookie(wire, "w", (cookie_io_functions_t){ .write = write_all }),
	};
}

void wire__close(struct wire *wire)
{
	g_clear_pointer(&wire->reader, fclose);
	g_clear_pointer(&wire->writer, fclose);
}

/* Read all of the data even if writing to @to fails, so that the next message can be read. */
static bool copy(FILE *from, FILE *to, gint64 bytes)
{
	char block[1 << 16];

	for (size_t got; bytes > 0; bytes -= (gint64)got) {
		got = fread(block, 1, MIN((gint64)sizeof(block), bytes), from);
		if (!got)
			return false;
		if (to && !ferror(to))
			fwrite(block, 1, got, to);
	}
	return true;
}

bool wire__send(struct wire *wire, json_t *message, const char *path)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&wire->writing);
	g_autoptr(FILE) file = path ? fopen(path, "re") : NULL;
	g_autoptr(json_t) own = message;
	struct stat st = { 0 };

	if (file && !fstat(fileno(file), &st))
		json_object_set_new(own, "bytes", json_integer(st.st_size));
	json_dumpf(own, wire->writer, JSON_COMPACT);
	fputc('\n', wire->writer);
	if (file && (!copy(file, wire->writer, st.st_size) || fputc('\n', wire->writer) == EOF))
		return false;
	return !fflush(wire->writer) && !ferror(wire->writer);
}

json_t *wire__receive(struct wire *wire)
{
	g_autofree char *line = NULL;
	size_t size = 0;

	while (!ferror(wire->reader) && getline(&line, &size, wire->reader) > 0) {
		json_t *message = *line == '{' ? json_loads(line, 0, NULL) : NULL;

		if (message)
			return message;
	}
	return NULL;
}

bool wire__receive_file(struct wire *wire, const json_t *message, const char *path, GError **error)
{
	json_t *bytes = json_object_get(message, "bytes");
	bool whole, written;
	FILE *file;

	if (!bytes)
		return true;
	unlink(path); /* it may be the cache's file too */
	file = fopen(path, "we");
	whole = copy(wire->reader, file, json_integer_value(bytes));
	written = file && !ferror(file);
	written &= file && !fclose(file);
	return whole && (written || file__error(path, error));
}
