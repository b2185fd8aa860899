#include <sys/statvfs.h>
#include <unistd.h>

#include "cmd/cmd.h"
#include "image/fleet.h"
#include "plan/matrix.h"
#include "profiler/perf.h"
#include "report/report.h"
#include "sandbox/sandbox.h"
#include "util/file.h"
#include "util/interrupt.h"
#include "util/text.h"

#define GIGABYTES_WANTED 5

/* A skip is something that limits dm; an error, something that stops it. */
G_GNUC_PRINTF(4, 5)
static void tell(enum status *worst, enum status status, const char *subject, const char *format,
		 ...)
{
	g_autofree char *text = NULL;
	g_autofree char *line = NULL;
	va_list args;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	line = text__one_line(text);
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

/* Start a container as a test step would, and measure what tests may do in it. */
static void examine_container(enum status *worst, const struct fleet *fleet,
			      const struct image *image)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(scratch_dir) work = scratch_dir__new(fleet->cache, &error);
	const struct container container = { .image = image, .perf_events = true, .work = work };
	struct sandbox *sandbox =
		work ? sandbox__start(fleet->engine, &container, 60, NULL, &error) : NULL;
	g_auto(GStrv) missing = sandbox ? perf__missing_abilities(sandbox, image, work) : NULL;

	if (sandbox)
		sandbox__stop(sandbox, &error);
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

static void examine_caps(enum status *worst, const struct engine *engine)
{
	static const char why[] =
		"are not capped; rootless, that takes cgroup v2 with the controller delegated";

	if (engine->memory)
		tell(worst, STATUS_PASS, "memory", "a container is capped at %.1f GB",
		     (double)engine->memory / 1e9);
	else
		tell(worst, STATUS_SKIP, "memory", "containers %s", why);
	if (engine->processes)
		tell(worst, STATUS_PASS, "processes", "a container is capped at %u",
		     engine->processes);
	else
		tell(worst, STATUS_SKIP, "processes", "containers %s", why);
	tell(worst, STATUS_SKIP, "disk",
	     "each file of a build is capped, but not their sum; that takes a quota on the cache");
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
		     "see \"Rootless podman\" in docs/images.md");
	examine_caps(worst, engine);
	examine_images(worst, engine, call->cache);
}

static int doctor_main(const struct subcommand *self, char **argv, GError **error)
{
	g_auto(invocation_t) call = { 0 };
	enum status worst = STATUS_PASS;

	if (!invocation__parse(&call, self, argv, NULL, 0, 0, error))
		return EXIT_USAGE;
	interrupt__catch();
	examine_matrix(&worst);
	examine_folder(&worst, "results", call.results);
	examine_folder(&worst, "cache", call.cache);
	examine_program(&worst, "git", "git", "--rev");
	examine_program(&worst, "mmdebstrap", "mmdebstrap", "\"dm images build\"");
	for_each(const struct machine, machine, machines__all()) {
		g_autofree char *use = g_strdup_printf("--kernel on %s", machine->name);

		examine_program(&worst, "QEMU", machine->qemu[0], use);
	}
	examine_engine(&worst, &call);
	return worst == STATUS_PASS ? EXIT_OK : EXIT_ERROR;
}

const struct subcommand cmd_doctor = {
	.name = "doctor",
	.operands = "",
	.summary = "Say whether this host is ready, and what its containers can test.",
	.examples = "Examples:\n"
		    "  dm doctor\n"
		    "  DM_ENGINE=docker dm doctor\n",
	.main = doctor_main,
};
