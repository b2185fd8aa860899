/*
 * Usage: httpd DIR LOG [PEM]
 * Serves DIR on a loopback port, which it prints, and logs "METHOD PATH STATUS" for each request.
 * It is its own proxy. A folder in a path asks for a behaviour: /moved/, /cut/, /busy/, /nohead/.
 * A symbolic link is a redirect to its target. A GET of FILE is a 404 for each byte of FILE.faults.
 *
 * With PEM, a key and its certificate, it speaks https, and logs "TLS FAULT" for each connection.
 * Each takes a byte of DIR/faults: "h" hangs up in the handshake, and "r" resets an HTTP/2 stream.
 */
#include <gio/gio.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct request {
	char method[16], path[1024], since[64];
};

static bool read_request(GInputStream *stream, struct request *request)
{
	g_autoptr(GDataInputStream) input = g_data_input_stream_new(stream);
	g_autofree char *first = g_data_input_stream_read_line(input, NULL, NULL, NULL);

	g_filter_input_stream_set_close_base_stream(G_FILTER_INPUT_STREAM(input), false);
	if (!first || sscanf(first, "%15s %1023s", request->method, request->path) != 2)
		return false;
	for (;;) {
		g_autofree char *line = g_data_input_stream_read_line(input, NULL, NULL, NULL);

		if (!line || strlen(line) <= 1)
			return true;
		sscanf(line, "If-Modified-Since: %63[^\r]", request->since);
	}
}

/* Remove the last byte of the file @path, and return it, or "-" if there is none. */
static char take_fault(const char *path)
{
	g_autofree char *faults = NULL;
	gsize size;

	if (!g_file_get_contents(path, &faults, &size, NULL) || !size ||
	    truncate(path, (off_t)size - 1))
		return '-';
	return faults[size - 1];
}

static int choose_status(const struct request *request, const char *modified, bool is_link)
{
	static unsigned int busy_gets;
	bool head = !strcmp(request->method, "HEAD");

	if (is_link || strstr(request->path, "/moved/"))
		return 302;
	if (strstr(request->path, "/busy/") && (head || !busy_gets++))
		return 503;
	if (strstr(request->path, "/nohead/") && head)
		return 501;
	if (!modified)
		return 404;
	return strcmp(request->since, modified) != 0 ? 200 : 304;
}

static char *http_date(time_t time)
{
	g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(time);

	return g_date_time_format(date, "%a, %d %b %Y %T GMT");
}

/* The whole path counts if DIR has it, and otherwise only its last part, @name. */
static char *find_file(const char *dir, const char *wanted, const char *name)
{
	g_autofree char *whole = g_build_filename(dir, wanted, NULL);

	if (!strstr(wanted, "..") && g_file_test(whole, G_FILE_TEST_EXISTS))
		return g_steal_pointer(&whole);
	return g_build_filename(dir, name, NULL);
}

static void respond(GOutputStream *output, const struct request *request, const char *dir,
		    FILE *log)
{
	g_autofree char *name = g_path_get_basename(request->path);
	g_autofree char *path = find_file(dir, request->path, name);
	g_autofree char *faults = g_strconcat(path, ".faults", NULL);
	g_autofree char *now = http_date(time(NULL));
	g_autofree char *target = g_file_read_link(path, NULL);
	g_autofree char *modified = NULL;
	g_autofree char *body = NULL;
	gsize size = 0;
	struct stat st;
	int status;

	if (!stat(path, &st) && g_file_get_contents(path, &body, &size, NULL))
		modified = http_date(st.st_mtime);
	status = choose_status(request, modified, target);
	if (!strcmp(request->method, "GET") && take_fault(faults) != '-')
		status = 404;
	fprintf(log, "%s %s %d\n", request->method, request->path, status);
	fflush(log);
	size = status == 200 ? size : 0;
	g_output_stream_printf(output, NULL, NULL, NULL,
			       "HTTP/1.0 %d Status\r\nDate: %s\r\nLast-Modified: %s\r\n"
			       "%s: /%s\r\nContent-Length: %zu\r\n\r\n",
			       status, now, modified ?: now,
			       status == 302 ? "Location" : "Content-Location", target ?: name,
			       size);
	if (size && !strcmp(request->method, "GET"))
		g_output_stream_write_all(output, body,
					  strstr(request->path, "/cut/") ? size / 2 : size, NULL,
					  NULL, NULL);
}

static void serve(GIOStream *client, const char *dir, FILE *log)
{
	struct request request = { 0 };

	if (read_request(g_io_stream_get_input_stream(client), &request))
		respond(g_io_stream_get_output_stream(client), &request, dir, log);
}

/* Wait for the request's HEADERS frame, and answer that its stream has had an internal error. */
static void reset_stream(GIOStream *client)
{
	enum {
		PREFACE_BYTES = 24,
		HEADERS = 1,
		RST_STREAM = 3,
		SETTINGS = 4,
		INTERNAL_ERROR = 2
	};
	static const guint8 settings[] = { 0, 0, 0, SETTINGS, 0, 0, 0, 0, 0 };
	static const guint8 reset[] = {
		0, 0, 4, RST_STREAM, 0, 0, 0, 0, 1, 0, 0, 0, INTERNAL_ERROR
	};
	GInputStream *input = g_io_stream_get_input_stream(client);
	GOutputStream *output = g_io_stream_get_output_stream(client);
	guint8 frame[9] = { 0 }, ignored[G_MAXUINT16];
	gsize length = PREFACE_BYTES, got;

	while (frame[3] != HEADERS) {
		if (!g_input_stream_read_all(input, ignored, length, &got, NULL, NULL) ||
		    !g_input_stream_read_all(input, frame, sizeof(frame), &got, NULL, NULL) || !got)
			return;
		length = frame[1] << 8 | frame[2];
	}
	g_output_stream_write_all(output, settings, sizeof(settings), NULL, NULL, NULL);
	g_output_stream_write_all(output, reset, sizeof(reset), NULL, NULL, NULL);
	while (g_input_stream_read(input, ignored, sizeof(ignored), NULL, NULL) > 0)
		continue;
}

static void serve_tls(GIOStream *client, GTlsCertificate *certificate, const char *dir, FILE *log)
{
	g_autofree char *faults = g_build_filename(dir, "faults", NULL);
	g_autoptr(GIOStream) tls = g_tls_server_connection_new(client, certificate, NULL);
	char fault = take_fault(faults);
	const char *protocols[] = { fault == 'r' ? "h2" : "http/1.1", NULL };

	fprintf(log, "TLS %c\n", fault);
	fflush(log);
	g_tls_connection_set_advertised_protocols(G_TLS_CONNECTION(tls), protocols);
	if (fault == 'h' || !g_tls_connection_handshake(G_TLS_CONNECTION(tls), NULL, NULL))
		return;
	if (fault == 'r')
		reset_stream(tls);
	else
		serve(tls, dir, log);
}

int main(int argc, char **argv)
{
	g_autoptr(GSocketListener) listener = g_socket_listener_new();
	g_autoptr(GSocketAddress) wanted = g_inet_socket_address_new_from_string("127.0.0.1", 0);
	g_autoptr(GSocketAddress) bound = NULL;
	g_autoptr(GTlsCertificate) certificate = NULL;
	g_autoptr(GError) error = NULL;
	FILE *log;

	if (argc > 3)
		certificate = g_tls_certificate_new_from_file(argv[3], &error);
	if (error) {
		fprintf(stderr, "httpd: %s\n", error->message);
		return 1;
	}
	log = argc >= 3 ? fopen(argv[2], "ae") : NULL;
	if (!log || !g_socket_listener_add_address(listener, wanted, G_SOCKET_TYPE_STREAM,
						   G_SOCKET_PROTOCOL_TCP, NULL, &bound, NULL))
		return 1;
	printf("%u\n", g_inet_socket_address_get_port(G_INET_SOCKET_ADDRESS(bound)));
	fflush(stdout);
	for (;;) {
		g_autoptr(GSocketConnection) client =
			g_socket_listener_accept(listener, NULL, NULL, NULL);

		if (client && certificate)
			serve_tls(G_IO_STREAM(client), certificate, argv[1], log);
		else if (client)
			serve(G_IO_STREAM(client), argv[1], log);
	}
}
