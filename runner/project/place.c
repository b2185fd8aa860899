#include "project/place.h"

#include "image/root.h"
#include "store/cache.h"
#include "util/file.h"
#include "util/interrupt.h"
#include "util/text.h"

static void stop(struct job *job, enum step_kind kind, unsigned int seconds, GError **error)
{
	enum sandbox_state state = sandbox__stop(g_steal_pointer(&job->sandbox), error);

	if (state == SANDBOX_TIMED_OUT)
		record__conclude(job->record, STATUS_FAIL, "the %s step timed out after %u s",
				 step_kind__name(kind), seconds);
	else if (state == SANDBOX_FLOODED)
		record__conclude(job->record, STATUS_FAIL,
				 "the %s step printed more than %d MB or %d lines",
				 step_kind__name(kind), FLOOD_MEGABYTES, FLOOD_LINES);
	job->cut_short = state == SANDBOX_TIMED_OUT || state == SANDBOX_FLOODED;
}

/* What the kernel has killed says nothing of why. Its cgroup does, in either version. */
static void settle_memory(const struct engine *engine, struct job *job)
{
	const struct command command = {
		.argv = STRV("cat", "/sys/fs/cgroup/memory.events",
			     "/sys/fs/cgroup/memory/memory.oom_control"),
		.shown = "",
	};
	g_autofree char *output = NULL;
	g_autofree char *kills = NULL;
	g_autofree char *reason = NULL;

	if (record__worst(job->record) <= STATUS_PASS || !engine->memory)
		return;
	sandbox__mute(job->sandbox);
	sandbox__run(job->sandbox, &command, engine->patience, &output);
	kills = text__capture("^oom_kill ([1-9]\\d*)", output);
	reason = g_strdup_printf(
		"out of memory: the kernel killed a process; a container may have %.1f GB (DM_MEMORY_LIMIT)",
		(double)engine->memory / 1e9);
	if (kills)
		record__spoil(job->record, reason);
}

void place__container(const struct worker *worker, enum step_kind kind, struct job *job)
{
	const struct project *project = worker->project;
	bool testing = kind == STEP_TEST;
	const struct container container = {
		.image = job->cell->image,
		.network = worker->plan->network && !testing,
		.perf_events = testing || project->build_uses_perf_events,
		.source = job->source,
		.output = job->output,
		.old_output = !testing && job->rebuild->way == REBUILD_REMAKE ?
				      job->rebuild->old_output :
				      NULL,
		.output_read_only = testing,
		.work = job->work,
	};
	g_autoptr(GError) error = NULL;

	if (file__make_dir(job->output, &error) && file__make_dir(job->work, &error))
		job->sandbox = sandbox__start(worker->engine, &container, worker->plan->timeout,
					      job->log, &error);
	if (job->sandbox) {
		(testing ? project->test : project->build)(job);
		settle_memory(worker->engine, job);
		stop(job, kind, worker->plan->timeout, &error);
	}
	if (error)
		job__blame_machine(job, error);
	else if (!testing && project->verify && job->record->status == STATUS_PASS &&
		 !interrupted(NULL))
		project->verify(job);
}

/* The guest is asked, so that the record names the kernel that really ran. */
static void describe_guest(struct job *job, const struct guest *guest)
{
	const struct command command = { .argv = STRV("cat", "/proc/sys/kernel/osrelease") };
	g_autofree char *output = NULL;
	g_autofree char *release = NULL;

	sandbox__run(job->sandbox, &command, job->test_timeout, &output);
	release = text__one_line(output);
	if (!job->record->guest)
		job->record->guest = g_strdup_printf("Linux %s, %s", release,
						     guest->kvm ? "with KVM" : "emulated");
}

static void test_in_guest(const struct worker *worker, struct guest *guest, struct job *job,
			  GError **error)
{
	const struct plan *plan = worker->plan;
	unsigned int seconds;

	guest->kvm = guest__probe_kvm(guest);
	seconds = guest->kvm ? plan->timeout : plan->emulated_timeout;
	job->test_timeout = guest->kvm ? plan->test_timeout : plan->emulated_test_timeout;
	job->headers = guest->headers;
	job->sandbox = sandbox__boot(guest, image__fact(job->cell->image, "path"), seconds,
				     job->log, error);
	if (!job->sandbox)
		return;
	describe_guest(job, guest);
	worker->project->test(job);
	describe_guest(job, guest); /* to see that the kernel has outlived the last test */
	job__settle_panic(job);
	stop(job, STEP_TEST, seconds, error);
}

void place__guest(const struct worker *worker, struct job *job)
{
	g_autofree char *dir = cache__kernel_dir(worker->cache, job->cell->kernel_id);
	g_autofree char *kernel = g_build_filename(dir, KERNEL_FILE, NULL);
	g_autofree char *headers = g_build_filename(dir, KERNEL_HEADERS, NULL);
	g_autofree char *console = g_strconcat(job->work, ".console", NULL);
	g_autoptr(GError) error = NULL;
	g_autofree char *root =
		root__export(job->cell->image, worker->engine, worker->cache, &error);
	struct guest guest = {
		.kernel = kernel,
		.headers = g_file_test(headers, G_FILE_TEST_IS_DIR) ? headers : NULL,
		.root = root,
		.source = job->source,
		.output = job->output,
		.work = job->work,
		.console = console,
	};

	if (root && file__make_dir(job->work, &error))
		test_in_guest(worker, &guest, job, &error);
	if (error)
		job__blame_machine(job, error);
}
