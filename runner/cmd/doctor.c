#include <sys/statvfs.h>

#include "cmd/cmd.h"
#include "image/fleet.h"
#include "plan/matrix.h"
#include "profiler/perf.h"
#include "report/report.h"
#include "sandbox/capacity.h"
#include "sandbox/kvm.h"
#include "sandbox/sandbox.h"

#define GIGABYTES_WANTED 5
#define ANSWER_SECONDS 60

/* A skip is something that limits dm; an error, something that stops it. */
G_GNUC_PRINTF(4, 5)
static void tell(enum status *worst, enum status status, const char *subject, const char *format,
		 ...)
{
	g_autofree char *text = text__of_arguments(format);
	g_autofree char *line = text__one_line(text);

	report__status(stdout, status, status == STATUS_SKIP ? "Note" : status__label(status), 5);
	printf(" %-11s %s\n", subject, line);
	*worst = MAX(*worst, status);
}

static void examine_matrix(enum status *worst)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(matrix_t) matrix = load_matrix(NULL, &error);

	tell(worst, matrix ? STATUS_PASS : STATUS_ERROR, "matrix", "%s",
	     matrix ? matrix->path : error->message);
}

static void examine_folder(enum status *worst, const char *subject, const char *dir)
{
	g_autoptr(GError) error = NULL;
	struct statvfs disk = { 0 };
	double gigabytes;

	if (!file__make_dir(dir, &error) ||
	    ((access(dir, W_OK) || statvfs(dir, &disk)) && !file__error(dir, &error))) {
		tell(worst, STATUS_ERROR, subject, "%s", error->message);
		return;
	}
	gigabytes = (double)disk.f_bavail * (double)disk.f_frsize / 1e9;
	tell(worst, gigabytes < GIGABYTES_WANTED ? STATUS_SKIP : STATUS_PASS, subject,
	     "%s, %.1f GB free", dir, gigabytes);
}

static void examine_program(enum status *worst, const char *subject, const char *program,
			    const char *use)
{
	g_autofree char *path = g_find_program_in_path(program);

	if (path)
		tell(worst, STATUS_PASS, subject, "%s", path);
	else
		tell(worst, STATUS_SKIP, subject, "not installed; %s needs %s", use, program);
}

static void examine_kvm(enum status *worst)
{
	g_autofree char *problem = kvm__problem(machine__of_host());

	if (problem)
		tell(worst, STATUS_SKIP, "KVM",
		     "what containers skip runs only with --kernel distro, "
		     "and slowly: %s",
		     problem);
	else
		tell(worst, STATUS_PASS, "KVM", "what containers skip runs in a guest by default");
}

static void examine_capacity(enum status *worst)
{
	const struct capacity *capacity = capacity__get();

	tell(worst, STATUS_PASS, "slots", "%u, for %u CPUs and %.1f GB", capacity->slots,
	     capacity->cpus, (double)capacity->memory / 1e9);
	/* Tests would use two for each slot. */
	tell(worst, capacity->containers < 2 * capacity->slots ? STATUS_SKIP : STATUS_PASS,
	     "at once", "%u guests and %u containers; more containers would need more %s",
	     capacity->guests, capacity->containers, capacity->containers_limit);
}

static void examine_locked_memory(enum status *worst, const struct engine *engine)
{
	const struct capacity *capacity = capacity__get();
	guint64 wanted = RECORDINGS_WANTED * capacity->user_locked >> 10;

	if (!capacity__locked_memory_is_short())
		tell(worst, STATUS_PASS, "memlock", "each process may lock enough to record");
	else if (engine__has_spare_uids(engine))
		tell(worst,
		     capacity->process_locked < capacity->user_locked ? STATUS_SKIP : STATUS_PASS,
		     "memlock",
		     "each test container has its own user, so that all can record; for two "
		     "recordings in one test, raise \"ulimit -l\" to %" G_GUINT64_FORMAT,
		     wanted);
	else
		tell(worst, STATUS_SKIP, "memlock",
		     "test containers run one at a time; give yourself 65536 ids in /etc/subuid, or "
		     "raise \"ulimit -l\" to %" G_GUINT64_FORMAT,
		     wanted);
}

static void examine_paranoia(enum status *worst)
{
	g_autofree char *level = file__text("/proc/sys/kernel/perf_event_paranoid");

	if (level && g_ascii_strtoll(level, NULL, 10) > 2)
		tell(worst, STATUS_SKIP, "perf events",
		     "no container can record; type: sudo sysctl kernel.perf_event_paranoid=2");
}

/* Is a number in @files, as the cgroup of @sandbox has them in either version? */
static bool is_capped(struct sandbox *sandbox, const char *files)
{
	const struct command command = { .argv = STRV("sh", "-c", "cat $0", files),
					 .dir = "/sys/fs/cgroup" };
	g_autofree char *output = NULL;

	sandbox__run(sandbox, &command, ANSWER_SECONDS, &output);
	return g_regex_match_simple("^\\d{1,18}$", output, G_REGEX_MULTILINE, 0);
}

/* The container is asked, because an engine may accept a cap and ignore it. */
static void examine_caps(enum status *worst, const struct engine *engine, struct sandbox *sandbox)
{
	static const char why[] = "containers are not capped; rootless, that takes cgroup v2, "
				  "systemd as its manager, and the controller delegated";

	if (engine->memory && is_capped(sandbox, "memory.max memory/memory.limit_in_bytes"))
		tell(worst, STATUS_PASS, "memory", "a container is capped at %.1f GB",
		     (double)engine->memory / 1e9);
	else
		tell(worst, STATUS_SKIP, "memory", "%s", why);
	if (engine->processes && is_capped(sandbox, "pids.max pids/pids.max"))
		tell(worst, STATUS_PASS, "processes", "a container is capped at %u",
		     engine->processes);
	else
		tell(worst, STATUS_SKIP, "processes", "%s", why);
	tell(worst, STATUS_SKIP, "disk",
	     "each file of a build is capped, but not their sum; that takes a quota on the cache");
}

/* Start a container as a test step would, and measure what tests may do in it. */
static void examine_container(enum status *worst, const struct fleet *fleet,
			      const struct image *image)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(scratch_dir) work = scratch_dir__new(fleet->cache, &error);
	const struct container container = {
		.image = image, .perf_events = true, .output_read_only = true, .work = work
	};
	struct sandbox *sandbox = work ? sandbox__start(fleet->engine, &container,
							10 * ANSWER_SECONDS, NULL, &error) :
					 NULL;
	g_auto(GStrv) missing = sandbox ? perf__missing_abilities(sandbox, image, work) : NULL;

	if (sandbox) {
		examine_caps(worst, fleet->engine, sandbox);
		sandbox__stop(sandbox, &error);
	}
	if (error)
		tell(worst, STATUS_ERROR, "container", "%s: %s", image->name, error->message);
	else
		tell(worst, STATUS_PASS, "container", "%s starts, as a non-root user", image->name);
	for_each_string(ability, missing)
		tell(worst, STATUS_SKIP, "tests", "some are skipped, for want of %s", ability);
}

static void examine_images(enum status *worst, const struct engine *engine, const char *cache)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(fleet_t) fleet = fleet__open(engine, cache, &error);
	const struct image *sample = NULL;
	unsigned int count = 0;

	if (!fleet) {
		tell(worst, STATUS_ERROR, "images", "%s", error->message);
		return;
	}
	fleet__prepare(fleet, false);
	for_each(const struct image, image, fleet->images) {
		count += !!image->id;
		if (image->problem)
			tell(worst, STATUS_ERROR, "images", "%s: %s", image->name, image->problem);
		else if (image->id && (!sample || (image__has(image, "gcc") &&
						   !image__has(image, "CROSS_COMPILE"))))
			sample = image;
	}
	if (count)
		tell(worst, STATUS_PASS, "images", "%u present", count);
	else
		tell(worst, STATUS_SKIP, "images", "none yet; type: dm images build");
	if (sample)
		examine_container(worst, fleet, sample);
}

static void examine_engine(enum status *worst, const struct invocation *call)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(engine_t) engine = invocation__open_engine(call, &error);

	if (!engine) {
		tell(worst, STATUS_ERROR, "engine", "%s", error->message);
		return;
	}
	tell(worst, STATUS_PASS, "engine", "%s %s, %s%s%s", engine->podman ? "podman" : "docker",
	     engine->version ?: "", engine->rootless ? "rootless" : "as root",
	     engine->runtime ? ", with " : "", engine->runtime ?: "");
	if (!g_strcmp0(engine->storage_driver, "vfs"))
		tell(worst, STATUS_SKIP, "storage",
		     "the vfs driver copies an image for each container, which is slow; "
		     "see \"Your host\" in man dm");
	if (engine->rootless && !g_strcmp0(engine->cgroup_manager, "cgroupfs"))
		tell(worst, STATUS_SKIP, "cgroups",
		     "the manager is cgroupfs, as when there is no session bus; for systemd's, type: "
		     "loginctl enable-linger");
	else
		tell(worst, STATUS_PASS, "cgroups", "the manager is %s",
		     engine->cgroup_manager ?: "unknown");
	if (engine->confined)
		tell(worst, STATUS_PASS, "SELinux",
		     "it confines builds; tests run with label=disable, or they could not record");
	else
		tell(worst, STATUS_PASS, "SELinux", "it does not confine containers here");
	examine_locked_memory(worst, engine);
	examine_images(worst, engine, call->cache);
}

int cmd__doctor(struct invocation *call, GError **error G_GNUC_UNUSED)
{
	enum status worst = STATUS_PASS;

	interrupt__catch();
	examine_matrix(&worst);
	examine_folder(&worst, "results", call->results);
	examine_folder(&worst, "cache", call->cache);
	examine_program(&worst, "git", "git", "--rev");
	examine_program(&worst, "mmdebstrap", "mmdebstrap", "\"dm images build\"");
	for_each(const struct machine, machine, machines__all()) {
		g_autofree char *use = g_strdup_printf("--kernel on %s", machine->name);

		examine_program(&worst, "QEMU", machine->qemu[0], use);
	}
	examine_kvm(&worst);
	examine_capacity(&worst);
	examine_paranoia(&worst);
	examine_engine(&worst, call);
	return worst == STATUS_PASS ? EXIT_OK : EXIT_ERROR;
}
