#include "sandbox/capacity.h"

#include <sched.h>
#include <sys/resource.h>

#define CGROUPS "/sys/fs/cgroup"
#define SLOT_BYTES ((guint64)1 << 30) /* for a compiler, at its largest */
#define CONTAINER_BYTES ((guint64)64 << 20) /* for the engine's client and monitor, and a shell */
#define CONTAINER_FILES 12 /* pipes, logs and leases, with some to spare for the rest of dm */
#define FILES_WANTED 16384
#define SPARE_KEYS 16 /* the kernel frees a keyring some time after its container */
#define CONTAINERS_LEAST 2
#define CONTAINERS_MOST 1024 /* podman has 2,048 locks for all its containers and volumes */

/* The number that is the first group of @pattern in the file @path, or else @otherwise. */
static guint64 read_number(const char *path, const char *pattern, guint64 otherwise)
{
	g_autofree char *text = file__text(path);
	g_autofree char *number = text__capture(text, "%s", pattern);

	return number ? g_ascii_strtoull(number, NULL, 10) : otherwise;
}

/* A Slurm job or a CI runner has less than its machine, by its cgroup or one above that. */
static void apply_cgroups(struct capacity *capacity)
{
	g_autofree char *text = file__text("/proc/self/cgroup");
	g_autofree char *own = text__capture(text, "^0::(.*)");
	g_autofree char *dir = g_strconcat(CGROUPS, own, NULL);

	for (; g_str_has_prefix(dir, CGROUPS); text__set(&dir, g_path_get_dirname(dir))) {
		g_autofree char *memory = g_build_filename(dir, "memory.max", NULL);
		g_autofree char *cpu = g_build_filename(dir, "cpu.max", NULL);
		guint64 quota = read_number(cpu, "^(\\d+) ", 0);
		guint64 period = read_number(cpu, " ([1-9]\\d*)$", 1);

		capacity->memory =
			MIN(capacity->memory, read_number(memory, "^(\\d+)", G_MAXUINT64));
		if (quota)
			capacity->cpus = MIN(capacity->cpus, (quota + period - 1) / period);
	}
}

static unsigned int count_cpus(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return g_get_num_processors();
	return CPU_COUNT(&allowed);
}

/* Each container takes a keyring from its user's quota. */
static guint64 count_free_keys(void)
{
	g_autofree char *pattern = g_strdup_printf("^ *%u: +\\d+ \\S+ (\\d+)/", geteuid());
	guint64 used = read_number("/proc/key-users", pattern, 0) + SPARE_KEYS;
	guint64 quota = read_number(geteuid() ? "/proc/sys/kernel/keys/maxkeys" :
						"/proc/sys/kernel/keys/root_maxkeys",
				    "^(\\d+)", G_MAXUINT);

	return quota - MIN(quota, used);
}

static guint64 raise_file_limit(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = MAX(limit.rlim_cur, MIN(limit.rlim_max, FILES_WANTED));
	setrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur;
}

static void limit_containers(struct capacity *capacity, guint64 count, const char *what)
{
	if (count >= capacity->containers)
		return;
	capacity->containers = MAX(count, CONTAINERS_LEAST);
	capacity->containers_limit = what;
}

static gpointer measure(gpointer data)
{
	struct capacity *capacity = data;
	struct rlimit locked = { 0 };

	capacity->cpus = count_cpus();
	capacity->memory = (guint64)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	apply_cgroups(capacity);
	capacity->slots = CLAMP(capacity->memory / SLOT_BYTES, 1, capacity->cpus);
	capacity->guests = MAX((capacity->memory * 3 / 4 >> 30) / GUEST_GIGABYTES, 1);

	capacity->containers = CONTAINERS_MOST;
	capacity->containers_limit = "of the engine's locks";
	limit_containers(capacity, capacity->memory / 2 / CONTAINER_BYTES, "memory");
	limit_containers(capacity, count_free_keys(), "keyrings (kernel.keys.maxkeys)");
	limit_containers(capacity, raise_file_limit() / CONTAINER_FILES, "open files (ulimit -Hn)");

	getrlimit(RLIMIT_MEMLOCK, &locked);
	capacity->process_locked = locked.rlim_cur;
	capacity->user_locked = read_number("/proc/sys/kernel/perf_event_mlock_kb", "^(\\d+)", 0) *
				1024 * sysconf(_SC_NPROCESSORS_ONLN);
	return capacity;
}

const struct capacity *capacity__get(void)
{
	static struct capacity capacity;
	static GOnce once = G_ONCE_INIT;

	return g_once(&once, measure, &capacity);
}

bool capacity__locked_memory_is_short(void)
{
	const struct capacity *capacity = capacity__get();

	return capacity->process_locked < RECORDINGS_WANTED * capacity->user_locked;
}
