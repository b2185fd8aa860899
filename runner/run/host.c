#include "run/host.h"

#include "model/image.h"
#include "sandbox/engine.h"

#define SLOTS_MAX 4096
#define SLURM_JOBS 128 /* that wait or run at once; each takes four descriptors */
#define END_SECONDS 5

/*
 * The command for the remote shell. If homes are shared, this binary's own path is the most likely
 * to be the same version.
 */
static char *worker_command(void)
{
	const char *own = g_getenv("DM_REMOTE");
	g_autofree char *binary = g_file_read_link("/proc/self/exe", NULL);

	if (own && *own)
		return g_strconcat(own, " worker", NULL);
	return text__command(STRV("sh", "-c", "[ -x \"$0\" ] && exec \"$0\" worker; exec dm worker",
				  binary ?: "dm"));
}

/* A worker that became the master of a shared connection would take the others with it. */
struct host *host__parse(const char *text, GError **error)
{
	g_autofree char *line = text__one_line(text);
	g_auto(GStrv) parts =
		text__groups(REGEX("^((?:\\w[\\w.+-]*@)?\\w[\\w.-]*)(?::(\\d+))?$"), line);
	g_autofree char *command = worker_command();
	guint64 slots = 0;
	struct host *host;

	if (!parts ||
	    (parts[2] && !g_ascii_string_to_unsigned(parts[2], 10, 1, SLOTS_MAX, &slots, NULL)))
		return bad_input_ptr(error,
				     "the host \"%s\" is not USER@NAME[:SLOTS], with 1 to %d slots",
				     line, SLOTS_MAX);
	host = g_new(struct host, 1);
	*host = (struct host){
		.name = g_strdup(parts[1]),
		.command = strings__new(
			g_ascii_strcasecmp(parts[1], "local") ?
				STRV("ssh", "-T", "-oControlMaster=no", "--", parts[1], command) :
				STRV("sh", "-c", command)),
		.slots = slots,
	};
	return host;
}

struct host *host__slurm(const char *options, GError **error)
{
	g_autoptr(GPtrArray) args = strings__new(STRV("srun", "--chdir=/"));
	g_autofree char *command = worker_command();
	g_autofree char *job = g_strdup_printf("dm-%08x", g_random_int());
	g_autoptr(GError) problem = NULL;
	struct host *host;

	if (!strings__split(args, options, &problem))
		return bad_input_ptr(error, "--slurm: %s", problem->message);
	strings__add(args, "--job-name", job, "--nodes=1", "--ntasks=1", "sh", "-c", command);
	host = g_new(struct host, 1);
	*host = (struct host){
		.name = g_strdup("Slurm"),
		.command = g_steal_pointer(&args),
		.slots = SLURM_JOBS,
		.queues = true,
		.job = g_steal_pointer(&job),
	};
	return host;
}

/* An srun that is stopped while it waits can leave its job in the queue. */
void host__cancel(const struct host *host)
{
	if (host->job)
		process__feed(STRV("scancel", "--name", host->job), stdin, END_SECONDS, NULL);
}

void host__free(void *data)
{
	struct host *host = data;

	g_ptr_array_unref(host->command);
	g_free(host->name);
	g_free(host->job);
	g_free(host->machine);
	g_free(host->problem);
	g_free(host);
}

/* As in struct host. */
static const char *connection__foreign_machine(const struct connection *connection)
{
	const char *machine = json__string(connection->hello, "machine");

	return g_strcmp0(machine, self__host()->machine) != 0 ? machine : NULL;
}

bool connection__open(struct connection *connection, const struct host *host, GError **error)
{
	unsigned int timeout;
	const char *version;

	*connection = (struct connection){ .stderr_file = tmpfile() };
	if (!connection->stderr_file)
		return file__error("a temporary file", error);
	if (!engine__read_timeout(&timeout, error))
		return false;
	connection->process =
		process__spawn(strings__strv(host->command),
			       G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDOUT_PIPE,
			       connection->stderr_file, ORPHAN_ASKED, error);
	if (!connection->process)
		return false;
	wire__open(&connection->wire,
		   process__pipe_fd(g_subprocess_get_stdout_pipe(connection->process)),
		   process__pipe_fd(g_subprocess_get_stdin_pipe(connection->process)));
	connection->wire.timeout = host->queues ? 0 : timeout;
	connection->hello = connection__receive(connection, error);
	connection->wire.timeout = timeout;
	if (!connection->hello)
		return false;
	if (host->queues && connection__foreign_machine(connection))
		return bad_input(error, "a node is %s; choose others with --slurm=--constraint=...",
				 connection__foreign_machine(connection));
	version = json__string(connection->hello, "dm") ?: "unknown";
	return !strcmp(version, self__version()) ||
	       bad_input(error,
			 "its dm is version %s, and this one is %s; install the same on both",
			 version, self__version());
}

bool connection__lost(struct connection *connection, GError **error)
{
	g_autofree char *error_line = NULL;

	if (connection->wire.late)
		return bad_machine(error, "it gave no sign of life for %u s",
				   connection->wire.timeout);
	process__wait(connection->process, 1);
	error_line = process__error_line_in(connection->stderr_file);
	return bad_machine(error, "%s: %s",
			   connection->hello ? "its worker was lost" : "no worker started",
			   error_line ?: "it was killed, or cut off");
}

json_t *connection__receive(struct connection *connection, GError **error)
{
	for (;;) {
		g_autoptr(json_t) message = wire__receive(&connection->wire);
		g_autofree char *problem = json__line(message, "error");

		if (!message)
			connection__lost(connection, error);
		else if (problem)
			bad_machine(error, "%s", problem);
		else if (!json_object_size(message))
			continue;
		return problem ? NULL : g_steal_pointer(&message);
	}
}

void connection__close(struct connection *connection)
{
	wire__close(&connection->wire);
	if (connection->process) {
		g_output_stream_close(g_subprocess_get_stdin_pipe(connection->process), NULL, NULL);
		process__end(connection->process,
			     connection->hello && !connection->wire.late ? END_SECONDS : 0);
	}
	g_clear_object(&connection->process);
	g_clear_pointer(&connection->stderr_file, fclose);
	g_clear_pointer(&connection->hello, json_decref);
}

struct query {
	struct host *host;
	const GPtrArray *images;
	GThread *thread;
	json_t *answer;
	GError *error;
};

/*
 * The host's existing images are used. It builds only the native counterpart of an image that
 * cross-compiles for it.
 */
static json_t *ask_for_images(const GPtrArray *images, const char *machine)
{
	json_t *wanted = json_object();

	for_each(const struct image, image, images) {
		const char *cross = strstr(image->name, "-x-");
		g_autofree char *name = g_strndup(
			image->name, cross ? (size_t)(cross - image->name) : strlen(image->name));

		if (cross && machine__runs(machine, image__fact(image, "target")))
			json_object_set_new(wanted, name, json_true());
		else if (!cross && !json_object_get(wanted, name))
			json_object_set_new(wanted, name, json_false());
	}
	return json_pack("{so}", "images", wanted);
}

static gpointer query_host(gpointer data)
{
	struct query *query = data;
	struct host *host = query->host;
	g_auto(connection_t) connection = { 0 };

	if (!connection__open(&connection, host, &query->error))
		return NULL;
	host->slots = host->slots ?: (unsigned int)MAX(json__integer(connection.hello, "cpus"), 1);
	if (connection__foreign_machine(&connection))
		host->machine = json__line(connection.hello, "machine");
	if (host->machine && query->images) {
		wire__send(&connection.wire, ask_for_images(query->images, host->machine), NULL);
		query->answer = connection__receive(&connection, &query->error);
	}
	return NULL;
}

static void add_images(GPtrArray *images, const struct host *host, const json_t *found)
{
	if (!json_array_size(found))
		say("%s is %s, and has none of these images; type \"dm images build\" there",
		    host->name, host->machine);
	for_each_json(json, found) {
		struct image *image = image__from_json(json);

		if (image)
			text__set(&image->name, g_strconcat(image->name, "-", host->machine, NULL));
		if (!image || images__find(images, image->name)) {
			image__free(image);
			continue;
		}
		image->row = ((struct image *)images->pdata[images->len - 1])->row + 1;
		json_object_set_new(image->facts, "host", json_string(host->name));
		g_ptr_array_add(images, image);
	}
}

bool hosts__query(const GPtrArray *hosts, GPtrArray *images, GError **error)
{
	g_autofree struct query *queries = g_new0(struct query, hosts->len + 1);
	struct query *query = queries;

	for_each(struct host, host, hosts) {
		if (host->queues)
			continue;
		*query = (struct query){ .host = host, .images = images };
		query->thread = g_thread_new("survey", query_host, query);
		query++;
	}
	for (query = queries; query->host; query++)
		g_thread_join(query->thread);
	for (query = queries; query->host; query++) {
		if (query->answer)
			add_images(images, query->host, json_object_get(query->answer, "images"));
		json_decref(query->answer);
		if (!query->error)
			continue;
		query->host->problem = text__one_line(query->error->message);
		if (!*error && g_error_matches(query->error, DM_ERROR, DM_ERROR_INPUT))
			bad_input(error, "%s: %s", query->host->name, query->host->problem);
		else if (!interrupted(NULL))
			say("%s is left out: %s", query->host->name, query->host->problem);
		g_error_free(query->error);
	}
	return !*error && !interrupted(error);
}
