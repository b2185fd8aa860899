#include "sandbox/engine.h"

#include <stdint.h>
#include <sys/resource.h>

#include "sandbox/capacity.h"

#define PERF_SYSCALL "perf_event_open"
#define ANSWER_SECONDS 120
/* Rootless podman copies a whole image at its first start, and at every start under vfs. */
#define START_FACTOR 8
#define MEMORY_LEAST ((guint64)4 << 30) /* for a link with LTO */
#define PROCESSES_LEAST 4096
#define FILE_BYTES_MAX ((guint64)16 << 30)
#define TURNS 8
#define TURN_SECONDS 60

static const char *find_program(GError **error)
{
	const char *wanted = g_getenv("DM_ENGINE");

	if (wanted && *wanted) {
		if (process__is_installed(wanted))
			return wanted;
		return bad_machine_ptr(
			error, "DM_ENGINE is \"%s\", which is not installed; use podman or docker",
			wanted);
	}
	for_each_string(program, STRV("podman", "docker")) {
		if (process__is_installed(program))
			return program;
	}
	return bad_machine_ptr(
		error, "neither podman nor docker is installed; \"make deps\" installs podman");
}

/* The default profile denies the call by name, and a denial wins over an added rule. */
static void allow_perf_events(json_t *profile)
{
	json_t *rules = json_object_get(profile, "syscalls");

	for_each_json(rule, rules) {
		json_t *names = json_object_get(rule, "names");

		for (size_t n = json_array_size(names); n--;) {
			if (!g_strcmp0(json_string_value(json_array_get(names, n)), PERF_SYSCALL))
				json_array_remove(names, n);
		}
	}
	json_array_append_new(
		rules, json_pack("{s[s] ss}", "names", PERF_SYSCALL, "action", "SCMP_ACT_ALLOW"));
}

static bool write_seccomp(struct engine *engine, const char *usual, const char *cache,
			  GError **error)
{
	g_autoptr(json_t) profile = json__load(usual, error);

	if (!profile)
		return false;
	allow_perf_events(profile);
	engine->seccomp = g_build_filename(cache, "seccomp.json", NULL);
	return file__make_dir(cache, error) && json__save(profile, engine->seccomp, error);
}

char *engine__ask(const struct engine *engine, const char *const *words, GError **error)
{
	g_autoptr(GPtrArray) args = strings__new(STRV(engine->program));
	char *answer;

	strings__extend(args, words);
	answer = process__ask(strings__strv(args), engine->timeout, NULL);
	return answer ?: process__ask(strings__strv(args), engine->timeout, error);
}

/* The pool changes with the time, so that a dm which is stopped or hangs cannot keep its turns. */
struct lease *engine__wait_for_turn(GCancellable *cancellable, GError **error)
{
	GError *problem = NULL;

	for (;;) {
		g_autofree char *pool =
			g_strdup_printf("engine-%u-%" G_GINT64_FORMAT, geteuid(),
					g_get_monotonic_time() / G_USEC_PER_SEC / TURN_SECONDS);
		struct lease *turn = lease__try(pool, TURNS, &problem);

		if (turn)
			return turn;
		if (problem || g_cancellable_set_error_if_cancelled(cancellable, &problem))
			break;
		g_usleep(G_USEC_PER_SEC / 50);
	}
	g_propagate_error(error, problem);
	return NULL;
}

bool engine__read_timeout(unsigned int *seconds, GError **error)
{
	const char *text = g_getenv("DM_ENGINE_TIMEOUT");
	guint64 value = ANSWER_SECONDS;

	if (text && *text &&
	    !g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT / START_FACTOR, &value, NULL))
		return bad_input(error, "DM_ENGINE_TIMEOUT: \"%s\" is no number of seconds", text);
	*seconds = value;
	return true;
}

static bool read_limits(struct engine *engine, GError **error)
{
	const char *memory = g_getenv("DM_MEMORY_LIMIT");
	guint64 all = capacity__get()->memory;

	if (!engine__read_timeout(&engine->timeout, error))
		return false;
	engine->start_timeout = START_FACTOR * engine->timeout;
	engine->processes = MAX(PROCESSES_LEAST, 64 * g_get_num_processors());
	engine->memory = MAX(all / 2, MIN(all, MEMORY_LEAST));
	return !memory || !*memory ||
	       size__parse("DM_MEMORY_LIMIT", memory, &engine->memory, error);
}

static void drop_caps(struct engine *engine, bool has_memory, bool has_pids)
{
	engine->memory *= has_memory;
	engine->processes *= has_pids;
}

/* podman keeps to the runtime folder of its first use, and without it blames the OCI runtime. */
static void blame_missing_session(GError **error)
{
	g_autofree char *dir = g_strdup_printf("/run/user/%u", geteuid());

	if (geteuid() && g_file_test("/run/systemd/system", G_FILE_TEST_IS_DIR) &&
	    !g_file_test(dir, G_FILE_TEST_IS_DIR))
		g_prefix_error(
			error,
			"you have no login session, and so no %s, which rootless podman needs; "
			"\"loginctl enable-linger\" keeps one: ",
			dir);
}

static json_t *ask_info(const struct engine *engine, GError **error)
{
	g_autofree char *text = engine__ask(engine, STRV("info", "--format", "{{json .}}"), error);
	json_t *info = text ? json_loads(text, 0, NULL) : NULL;

	if (!text && !strstr(engine->program, "docker"))
		blame_missing_session(error);
	if (text && !info)
		bad_machine(error, "\"%s info\" printed no JSON; is it podman or docker?",
			    engine->program);
	return info;
}

/* Labels alone restrict nothing: the host's policy must be enforced too. */
static bool selinux_enforces(void)
{
	g_autofree char *mode = file__text("/sys/fs/selinux/enforce");

	return mode && *mode == '1';
}

static guint64 count_user_ids(const json_t *host)
{
	json_t *ranges = json_object_get(json_object_get(host, "idMappings"), "uidmap");
	guint64 count = 0;

	for_each_json(range, ranges)
		count += json__integer(range, "size");
	return count;
}

/*
 * Rootless podman can make a cgroup only through the user's systemd, and with version 2. If it
 * finds no session bus, as under cron or Slurm, it falls back to cgroupfs but still lists the
 * controllers.
 */
static bool has_controller(const struct engine *engine, const json_t *host, const char *name)
{
	g_auto(GStrv) controllers = json__to_strv(json_object_get(host, "cgroupControllers"));

	if (engine->rootless && (g_strcmp0(json__string(host, "cgroupVersion"), "v2") != 0 ||
				 g_strcmp0(engine->cgroup_manager, "systemd") != 0))
		return false;
	return controllers && g_strv_contains(const_strv(controllers), name);
}

static bool read_podman(struct engine *engine, json_t *info, const char *cache, GError **error)
{
	json_t *host = json_object_get(info, "host");
	json_t *security = json_object_get(host, "security");
	const char *seccomp = json__string(security, "seccompProfilePath");

	engine->podman = true;
	engine->version = g_strdup(json__string(json_object_get(info, "version"), "Version"));
	engine->storage_driver =
		g_strdup(json__string(json_object_get(info, "store"), "graphDriverName"));
	engine->rootless = json__flag(security, "rootless");
	engine->confined = json__flag(security, "selinuxEnabled") && selinux_enforces();
	engine->cgroup_manager = json__line(host, "cgroupManager");
	if (engine->rootless)
		engine->user_ids = count_user_ids(host);
	drop_caps(engine, has_controller(engine, host, "memory"),
		  has_controller(engine, host, "pids"));
	/* crun refuses a host that mounts both versions of cgroups. */
	if (g_file_test("/sys/fs/cgroup/unified", G_FILE_TEST_IS_DIR) &&
	    process__is_installed("runc") &&
	    !g_strcmp0(json__string(json_object_get(host, "ociRuntime"), "name"), "crun"))
		engine->runtime = "runc";
	return !seccomp || !*seccomp || write_seccomp(engine, seccomp, cache, error);
}

static bool read_docker(struct engine *engine, json_t *info, GError **error)
{
	g_auto(GStrv) options = json__to_strv(json_object_get(info, "SecurityOptions"));
	const char *problem =
		json_string_value(json_array_get(json_object_get(info, "ServerErrors"), 0));

	engine->version = g_strdup(json__string(info, "ServerVersion"));
	engine->storage_driver = g_strdup(json__string(info, "Driver"));
	engine->rootless = options && g_strv_contains(const_strv(options), "name=rootless");
	engine->confined = options && g_strv_contains(const_strv(options), "name=selinux") &&
			   selinux_enforces();
	engine->cgroup_manager = json__line(info, "CgroupDriver");
	drop_caps(engine, json__flag(info, "MemoryLimit"), json__flag(info, "PidsLimit"));
	return !problem || bad_machine(error, "%s: %s", engine->program, problem);
}

struct engine *engine__open(const char *cache, GError **error)
{
	g_autoptr(engine_t) engine = g_new0(struct engine, 1);
	g_autoptr(json_t) info = NULL;

	engine->program = g_strdup(find_program(error));
	engine->user_ids = G_MAXUINT32;
	info = engine->program && read_limits(engine, error) ? ask_info(engine, error) : NULL;
	if (!info)
		return NULL;
	/* Go by the answer, not the name: "docker" is often podman. */
	if (json_object_get(info, "host") ? !read_podman(engine, info, cache, error) :
					    !read_docker(engine, info, error))
		return NULL;
	return g_steal_pointer(&engine);
}

void engine__free(struct engine *engine)
{
	if (!engine)
		return;
	g_free(engine->program);
	g_free(engine->version);
	g_free(engine->storage_driver);
	g_free(engine->cgroup_manager);
	g_free(engine->seccomp);
	g_free(engine);
}

GPtrArray *engine__command(const struct engine *engine, const char *verb)
{
	GPtrArray *args = strings__new(STRV(engine->program));

	if (engine->runtime)
		strings__add(args, "--runtime", engine->runtime);
	strings__add(args, verb);
	return args;
}

static void add_limit(GPtrArray *args, const char *name, int resource, rlim_t wanted)
{
	struct rlimit limit = { wanted, wanted };

	getrlimit(resource, &limit);
	wanted = MIN(wanted, limit.rlim_max);
	strings__printf(args, "--ulimit=%s=%ju:%ju", name, (uintmax_t)wanted, (uintmax_t)wanted);
}

/* As root, podman asks for more than the hard limits, which fails without CAP_SYS_RESOURCE. */
void engine__add_limits(const struct engine *engine, GPtrArray *args)
{
	if (!engine->podman || engine->rootless)
		return;
	add_limit(args, "nofile", RLIMIT_NOFILE, 65536);
	add_limit(args, "nproc", RLIMIT_NPROC, 32768);
}

void engine__add_caps(const struct engine *engine, GPtrArray *args)
{
	if (engine->memory) {
		strings__printf(args, "--memory=%ju", (uintmax_t)engine->memory);
		strings__printf(args, "--memory-swap=%ju", (uintmax_t)engine->memory);
	}
	if (engine->processes)
		strings__printf(args, "--pids-limit=%u", engine->processes);
	add_limit(args, "fsize", RLIMIT_FSIZE, FILE_BYTES_MAX);
}
