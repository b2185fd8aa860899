/* The far end of run/remote_job.c. */
#include "cache/cache.h"
#include "cmd/cmd.h"
#include "image/fleet.h"
#include "run/scheduler.h"
#include "run/transfer.h"
#include "sandbox/capacity.h"

#define BEAT_SECONDS 1

/* Its threads last as long as the process. */
static struct wire wire;

static gpointer beat(gpointer unused G_GNUC_UNUSED)
{
	do {
		g_usleep(BEAT_SECONDS * G_TIME_SPAN_SECOND);
	} while (wire__send(&wire, json_object(), NULL));
	g_cancellable_cancel(interrupt__cancellable());
	return NULL;
}

/* Not through stdio, whose lock would hold up this process's exit. */
static gpointer await_hangup(gpointer unused G_GNUC_UNUSED)
{
	char byte;

	while (read(STDIN_FILENO, &byte, 1) > 0)
		continue;
	g_cancellable_cancel(interrupt__cancellable());
	return NULL;
}

/* Slurm need not bind a job to the CPUs that it gave it. */
static unsigned int own_slots(void)
{
	unsigned int given = g_ascii_strtoull(g_getenv("SLURM_CPUS_ON_NODE") ?: "", NULL, 10);

	return given ?: capacity__get()->slots;
}

static void tell_start(const struct step *step, unsigned int slots)
{
	wire__send(&wire, json_pack("{si si}", "started", step->index, "slots", slots), NULL);
}

static void tell_record(const struct run *run, const struct step *step)
{
	g_autofree char *log = run__log_path(run, step);

	wire__send(&wire, json_pack("{so}", "record", record__to_json(run->records[step->index])),
		   log);
}

static struct run *read_run(const json_t *request, const char *dir, GError **error)
{
	struct plan *plan = plan__from_json(json_object_get(request, "plan"));
	g_autoptr(run_t) run = plan ? run__new(plan) : NULL;
	g_autofree char *logs = g_build_filename(dir, "logs", NULL);

	if (!run || !json__string(request, "run"))
		return bad_input_ptr(error,
				     "that is no request; only dm itself starts \"dm worker\"");
	run->id = json__line(request, "run");
	run->dir = g_strdup(dir);
	for_each_json(json, json_object_get(request, "records")) {
		struct record *record = record__from_json(json);

		if (record && record->step < plan->steps->len && !run->records[record->step])
			run->records[record->step] = record;
		else
			record__free(record);
	}
	return file__make_dir(logs, error) ? g_steal_pointer(&run) : NULL;
}

static bool take_steps(struct planner *planner, const json_t *request, GError **error)
{
	struct worker *worker = &planner->worker;
	g_autoptr(scratch_dir) dir = scratch_dir__new(worker->cache, error);
	g_autoptr(run_t) run = dir ? read_run(request, dir, error) : NULL;
	g_autofree char *source =
		run ? cache__source_dir(worker->cache, run->plan->source.snapshot) : NULL;
	bool first = source && !g_file_test(source, G_FILE_TEST_EXISTS);

	if (run && plan__uses_host(run->plan))
		return bad_input(error, "a worker runs no tests as root on its host");
	if (!run || !transfer__request(&wire, worker, run->plan, error))
		return false;
	g_thread_unref(g_thread_new("hangup", await_hangup, NULL));
	worker->project = project_for(run->plan->project);
	worker__measure(worker);
	worker->gc.since -= json__integer(request, "age");
	cache__touch(source);
	if (run->plan->mounts && strcmp(run->plan->mounts, worker->key_base.mounts) != 0)
		return bad_machine(
			error, "it has not the same VMLINUX and PERF_SRC_DIR, at the same paths");
	if (json__flag(request, "audit") && run->plan->steps->len)
		worker->audited = run->plan->steps->pdata[0];
	planner->slots = json__integer(request, "slots") ?: own_slots();
	scheduler__relay(planner, run, &(struct relay){ tell_start, tell_record });
	if (interrupted(error))
		return false;
	if (first) /* once for each source is enough */
		cache_gc__run(&worker->gc);
	return wire__send(&wire, json_pack("{sb}", "done", true), NULL);
}

/* @wanted has names, each with whether it is to be built if it is missing. */
static bool send_images(const struct worker *worker, json_t *wanted, GError **error)
{
	g_autoptr(fleet_t) fleet = fleet__open(worker->engine, worker->cache, error);
	json_t *images;

	if (!fleet)
		return false;
	for (unsigned int i = fleet->images->len; i--;) {
		const struct image *image = fleet->images->pdata[i];
		const json_t *build = json_object_get(wanted, image->name);

		if (!build || (!image->id && !json_is_true(build)))
			g_ptr_array_remove_index(fleet->images, i);
	}
	fleet__prepare(fleet, true);
	images = json_array();
	for_each(const struct image, image, fleet->images)
		json_array_append_new(images, image__to_json(image));
	return wire__send(&wire, json_pack("{so}", "images", images), NULL);
}

static void serve(const struct invocation *call, const json_t *request, GError **error)
{
	g_auto(planner_t) planner = { 0 };

	for_each_member(name, value, json_object_get(request, "environment"))
		g_setenv(name, json_string_value(value) ?: "", true);
	interrupt__catch();
	g_thread_unref(g_thread_new("beat", beat, NULL));
	if (!planner__read_limits(&planner, &(struct run_options){ 0 }, call, error))
		return;
	planner.worker.engine = invocation__open_engine(call, error);
	if (planner.worker.engine && json_object_get(request, "images"))
		send_images(&planner.worker, json_object_get(request, "images"), error);
	else if (planner.worker.engine)
		take_steps(&planner, request, error);
}

int cmd__worker(struct invocation *call, GError **error)
{
	g_autoptr(json_t) request = NULL;

	wire__open(&wire, STDIN_FILENO, STDOUT_FILENO);
	wire__send(&wire,
		   json_pack("{ss ss ss si}", "dm", self__version(), "node",
			     g_getenv("SLURMD_NODENAME") ?: self__host()->nodename, "machine",
			     self__host()->machine, "cpus", own_slots()),
		   NULL);
	request = wire__receive(&wire);
	if (request)
		serve(call, request, error);
	if (*error && !interrupted(NULL))
		wire__send(&wire, json_pack("{ss}", "error", (*error)->message) ?: json_object(),
			   NULL);
	g_mutex_lock(&wire.writing); /* no beat may be half way when stdio is shut down */
	return EXIT_OK;
}
