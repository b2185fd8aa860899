#include "sandbox/owner.h"

#include <sys/file.h>

#define LABEL "dm.process"
#define REAP_SECONDS 20
#define CLIENT_SECONDS 5

static char *token, *marker;
static int abandoned;

/* A home may be shared among hosts, and an engine's containers are one host's. */
static char *owners_dir(void)
{
	return g_build_filename(g_get_user_state_dir(), "dm", "owners", g_get_host_name(), NULL);
}

/* The lock survives an exec, for "dm shell". If the file cannot be made, dm goes on without it. */
static void enter(const struct engine *engine, const char *name)
{
	g_autofree char *dir = owners_dir();
	g_autoptr(file_lock) turn = file__make_dir(dir, NULL) ? file__lock(dir) : NULL;
	int fd;

	marker = g_build_filename(dir, name, NULL);
	fd = turn ? open(marker, O_WRONLY | O_CREAT | O_EXCL, 0600) : -1;
	if (fd >= 0 && !flock(fd, LOCK_EX))
		dprintf(fd, "%s", engine->program);
}

void owner__label(const struct engine *engine, GPtrArray *args)
{
	if (g_once_init_enter(&token)) {
		char *name = g_uuid_string_random();

		enter(engine, name);
		g_once_init_leave(&token, name);
	}
	strings__printf(args, "--label=dm.owner=%s:%d", g_get_host_name(), getpid());
	strings__printf(args, "--label=" LABEL "=%s", token);
}

void owner__abandon(void)
{
	g_atomic_int_set(&abandoned, true);
}

void owner__leave(void)
{
	if (marker && !g_atomic_int_get(&abandoned))
		unlink(marker);
}

/* Send @signal to the engine's clients that have the label @name, and count them. */
static unsigned int signal_clients(const char *name, int signal)
{
	g_autofree char *option = g_strconcat("--label=" LABEL "=", name, NULL);

	return processes__signal(option, signal);
}

/* True once the engine has none. */
static bool remove_containers(const char *program, const char *name)
{
	g_autofree char *filter = g_strconcat("label=" LABEL "=", name, NULL);
	g_autofree char *listing = process__ask(
		STRV(program, "ps", "--all", "--quiet", "--filter", filter), REAP_SECONDS, NULL);
	g_auto(GStrv) ids = listing ? text__lines(listing) : NULL;
	g_autoptr(GPtrArray) remove = strings__new(STRV(program, "rm", "--force"));

	if (!ids || !ids[0])
		return ids;
	strings__extend(remove, const_strv(ids));
	g_free(process__ask(strings__strv(remove), REAP_SECONDS, NULL));
	return false;
}

/* An engine client that the dead dm had just started may not have created its container yet. */
static bool reap(const char *program, const char *name)
{
	gint64 deadline = seconds_from_now(CLIENT_SECONDS);

	signal_clients(name, SIGCONT);
	while (signal_clients(name, 0) && clock__now() < deadline) {
		if (remove_containers(program, name))
			g_usleep(G_USEC_PER_SEC / 20);
	}
	signal_clients(name, SIGKILL);
	for (int try = 0;
	     try < 2 && clock__now() < deadline + REAP_SECONDS * G_TIME_SPAN_SECOND / 2; try++) {
		if (remove_containers(program, name))
			return true;
	}
	return false;
}

/* The folder's lock ensures that no live dm has created its file and not yet locked it. */
static FILE *claim(const char *dir, const char *path)
{
	g_autoptr(file_lock) turn G_GNUC_UNUSED = file__lock(dir);
	g_autoptr(FILE) file = fopen(path, "r+e");

	return file && !flock(fileno(file), LOCK_EX | LOCK_NB) ? g_steal_pointer(&file) : NULL;
}

void owners__reap(void)
{
	g_autofree char *dir = owners_dir();
	g_auto(GStrv) names = file__list(dir);

	for_each_string(name, names) {
		g_autofree char *path = g_build_filename(dir, name, NULL);
		g_autoptr(FILE) file = g_uuid_string_is_valid(name) ? claim(dir, path) : NULL;
		g_autofree char *program = file ? file__text(path) : NULL;
		g_autofree char *found = NULL;

		if (program)
			found = g_find_program_in_path(*program ? program : "podman");
		if (!found)
			continue;
		if (!reap(found, name))
			return; /* the engine would fail for the rest too */
		unlink(path);
	}
}
