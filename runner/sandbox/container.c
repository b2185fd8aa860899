#include "sandbox/container.h"

#include "sandbox/owner.h"

#define NOBODY 65534

static const struct {
	const char *variable, *inside;
	bool exported;
} user_mounts[] = {
	{ "VMLINUX", "/tmp/vmlinux", true },
	{ "PERF_SRC_DIR", "/tmp/perf_src_dir", false },
};

bool container__validate_environment(GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(user_mounts); i++) {
		const char *path = g_getenv(user_mounts[i].variable);

		if (path && *path && (access(path, R_OK) || strchr(path, ':')))
			return bad_input(error, "%s: %s %s", user_mounts[i].variable, path,
					 strchr(path, ':') ? "has a colon, and cannot be mounted" :
							     "cannot be read");
	}
	return true;
}

json_t *container__environment(void)
{
	json_t *variables = json_object();

	for (size_t i = 0; i < G_N_ELEMENTS(user_mounts); i++) {
		const char *path = g_getenv(user_mounts[i].variable);
		g_autofree char *absolute =
			path && *path ? g_canonicalize_filename(path, NULL) : NULL;

		json_object_set_new(variables, user_mounts[i].variable,
				    json_string(absolute ?: ""));
	}
	return variables;
}

char *container__digest_environment(void)
{
	g_autoptr(digest_t) sum = digest__new();

	for (size_t i = 0; i < G_N_ELEMENTS(user_mounts); i++) {
		const char *path = g_getenv(user_mounts[i].variable);

		if (!path || !*path)
			continue;
		digest__text(sum, user_mounts[i].variable);
		listing__digest(sum, path);
	}
	return digest__finish(sum);
}

static bool add_mount(GPtrArray *args, const char *host, const char *inside, const char *options,
		      GError **error)
{
	g_autofree char *absolute = host ? g_canonicalize_filename(host, NULL) : NULL;

	if (!host)
		return true;
	if (strchr(absolute, ':'))
		return bad_machine(error, "%s has a colon, and cannot be mounted", absolute);
	strings__printf(args, "--volume=%s:%s:%s", absolute, inside, options);
	return true;
}

/*
 * SELinux must be told to let a container see the user's files, which are never relabelled. Nor
 * does Fedora's policy let one open a perf event.
 */
static bool add_user_mounts(GPtrArray *args, const struct engine *engine,
			    const struct container *container, GError **error)
{
	bool unlabelled = container->live_source || (container->perf_events && engine->confined);

	for (size_t i = 0; i < G_N_ELEMENTS(user_mounts); i++) {
		const char *path = g_getenv(user_mounts[i].variable);

		if (!path || !*path || (!container->source && !container->live_source))
			continue;
		if (!add_mount(args, path, user_mounts[i].inside, "ro", error))
			return false;
		if (user_mounts[i].exported)
			strings__printf(args, "--env=%s=%s", user_mounts[i].variable,
					user_mounts[i].inside);
		unlabelled = true;
	}
	if (unlabelled)
		strings__add(args, "--security-opt=label=disable");
	return add_mount(args, container->live_source, SOURCE_DIR, "ro", error);
}

static unsigned int id_fact(const struct image *image, const char *name)
{
	return g_ascii_strtoull(image__fact(image, name), NULL, 10);
}

/* Whatever the caller's umask, a spare user reaches these folders through the builder's group. */
static bool open_to_group(const struct container *container, GError **error)
{
	if (container->output && chmod(container->output, 0755))
		return file__error(container->output, error);
	return !container->work || !chmod(container->work, 0775) ||
	       file__error(container->work, error);
}

/* Whoever the container runs as, the caller must be able to remove what it leaves. */
static bool add_builder(GPtrArray *args, const struct engine *engine,
			const struct container *container, GError **error)
{
	unsigned int own = id_fact(container->image, "uid");
	unsigned int uid = own ?: NOBODY;
	unsigned int gid = own ? id_fact(container->image, "gid") : NOBODY;

	if (engine->rootless && !engine->podman)
		return bad_machine(error, "rootless docker cannot map a non-root user to you; "
					  "use podman");
	if (engine->rootless) {
		strings__printf(args, "--userns=keep-id:uid=%u,gid=%u", uid, gid);
	} else if (geteuid()) {
		uid = geteuid();
		gid = getegid();
	} else {
		if (container->output && chown(container->output, uid, gid))
			return file__error(container->output, error);
		if (container->work && chown(container->work, uid, gid))
			return file__error(container->work, error);
	}
	if (container->spare_uid && !open_to_group(container, error))
		return false;
	uid = container->spare_uid ?: uid;
	strings__printf(args, "--user=%u:%u", uid, gid);
	if (uid != own || !image__has(container->image, "writable_home"))
		strings__add(args, "--env=HOME=/tmp");
	if (uid != own || !image__has(container->image, "writable_git"))
		strings__add(args, "--tmpfs=/git:exec,mode=1777");
	strings__add(args, "--security-opt=no-new-privileges");
	return true;
}

/*
 * docker has no profile on disk to amend. From version 23, its built-in one allows perf_event_open
 * to a container that may have CAP_PERFMON, which a non-root user does not get. Before that it
 * takes CAP_SYS_ADMIN, which opens far more, so there the tests go without.
 */
static void add_perf_events(GPtrArray *args, const struct engine *engine)
{
	if (engine->seccomp)
		strings__printf(args, "--security-opt=seccomp=%s", engine->seccomp);
	else if (!engine->podman && version__compare(engine->version ?: "", "23") >= 0)
		strings__add(args, "--cap-add=PERFMON");
}

/*
 * It keeps its own process ids even so, for a sandbox ends by killing every process that it sees.
 * perf finds the symbols of the kernel and of its modules in the host's folders.
 */
static void add_privileges(GPtrArray *args, const struct engine *engine)
{
	strings__add(args, "--privileged", engine->podman ? "--pid=private" : NULL);
	for_each_string(dir, STRV("/boot", "/lib/modules", "/usr/lib/debug")) {
		if (g_file_test(dir, G_FILE_TEST_IS_DIR))
			strings__printf(args, "--volume=%s:%s:ro", dir, dir);
	}
}

GPtrArray *container__command(const struct engine *engine, const struct container *container,
			      GError **error)
{
	g_autoptr(GPtrArray) args = engine__command(engine, "run");

	strings__add(args, "--rm", "--interactive", "--pull=never", "--log-driver=none",
		     "--stop-timeout=0", "--entrypoint=sh");
	owner__label(engine, args);
	strings__printf(args, "--network=%s", container->network ? "host" : "none");
	if (engine->podman && !container->network)
		strings__add(args, "--http-proxy=false"); /* a proxy's URL may hold a password */
	engine__add_limits(engine, args);
	engine__add_caps(engine, args);
	if (container->privileged)
		add_privileges(args, engine);
	else if (container->perf_events)
		add_perf_events(args, engine);
	if (container->user == USER_ROOT)
		strings__add(args, "--user=0:0");
	if ((container->user == USER_BUILDER && !add_builder(args, engine, container, error)) ||
	    !add_mount(args, container->source, SOURCE_DIR, "ro,z", error) ||
	    !add_mount(args, container->output, OUTPUT_DIR,
		       container->output_read_only ? "ro,z" : "z", error) ||
	    !add_mount(args, container->work, WORK_DIR, "z", error) ||
	    !add_user_mounts(args, engine, container, error))
		return NULL;
	return g_steal_pointer(&args);
}
