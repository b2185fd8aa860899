/* Starts the container or guest of a step, has the project work in it, and stops it. */
#include "run/step.h"

#include "cache/cache.h"
#include "image/root.h"
#include "project/job.h"
#include "sandbox/initramfs.h"

/* Returns whether the sandbox lived to the end. */
static bool stop_sandbox(struct job *job, enum step_kind kind, unsigned int seconds, bool emulated,
			 GError **error)
{
	enum sandbox_state state = sandbox__stop(g_steal_pointer(&job->sandbox), error);

	/* Each test has a time-out of its own, so here they have only been slow. */
	if (state == SANDBOX_TIMED_OUT && emulated)
		record__set_verdict(job->record, STATUS_ERROR,
				    "the guest is emulated, and did not finish in %u s", seconds);
	else if (state == SANDBOX_TIMED_OUT)
		record__set_verdict(job->record, STATUS_FAIL, "the %s step timed out after %u s",
				    step_kind__name(kind), seconds);
	else if (state == SANDBOX_FLOODED)
		record__set_verdict(job->record, STATUS_FAIL,
				    "the %s step printed more than %d MB or %d lines",
				    step_kind__name(kind), FLOOD_MEGABYTES, FLOOD_LINES);
	job->record->timed_out = state == SANDBOX_TIMED_OUT;
	job->cut_short = state == SANDBOX_TIMED_OUT || state == SANDBOX_FLOODED;
	return state == SANDBOX_LIVE;
}

static unsigned int container_seconds(const struct job *job, enum step_kind kind)
{
	return plan__step_seconds(job->plan, kind, job->plan->timeout);
}

/* This adds the job's image and folders to @container. Returns whether work can begin in it. */
static bool start_container(const struct worker *worker, struct job *job, enum step_kind kind,
			    struct container container)
{
	g_autoptr(GError) error = NULL;

	container.image = job->cell->image;
	container.source = job->source;
	container.output = job->output;
	container.work = job->work;
	if (file__make_dir(job->output, &error) && file__make_dir(job->work, &error))
		job->sandbox = sandbox__start(worker->engine, &container,
					      container_seconds(job, kind), job->log, &error);
	if (error)
		job__set_error(job, error);
	return job->sandbox && !job__find_shortage(job, MEGABYTES_TO_PASS);
}

/*
 * A step that passes in a shortage may have lost a feature, whose test could not be compiled. One
 * that fails may have filled the disk and then removed its files, so it needs more to spare.
 * Returns whether the container lived to the end.
 */
static bool stop_container(struct job *job, enum step_kind kind)
{
	bool failed = record__worst(job->record) == STATUS_FAIL, lived;
	g_autoptr(GError) error = NULL;

	if (!job->sandbox)
		return false;
	if (job__find_shortage(job, failed ? MEGABYTES_TO_FAIL : MEGABYTES_TO_PASS))
		record__set_error(job->record, job->shortage);
	g_clear_pointer(&job->shortage, g_free);
	lived = stop_sandbox(job, kind, container_seconds(job, kind), false, &error);
	if (error)
		job__set_error(job, error);
	return lived;
}

void place__build(const struct worker *worker, struct job *job, struct cached_make *make)
{
	const struct project *project = worker->project;
	const struct container container = {
		.network = worker->plan->network,
		.perf_events = project->build_uses_perf_events,
	};
	g_autoptr(GPtrArray) make_warnings = strings__new(NULL);
	struct build_job build = {
		.job = job,
		.make = make,
		.make_warnings = make_warnings,
		.printed_error = worker->old_build, /* its errors are not those of a clean build */
	};
	bool done = start_container(worker, job, STEP_BUILD, container) &&
		    (worker->cleans ? project->clean : project->build)(&build);

	done &= stop_container(job, STEP_BUILD);
	make->is_fully_traced &= !build.copy;
	if (done && !worker->cleans && project->verify && !job->record->has_verdict)
		project->verify(job);
	if (done)
		record__pass(job->record);
}

static void test_in_container(const struct worker *worker, struct test_job *tests, bool on_host)
{
	const struct container container = {
		.user = on_host ? USER_ROOT : USER_BUILDER,
		.privileged = on_host,
		.perf_events = true,
		.output_read_only = true,
	};
	struct job *job = tests->job;
	bool done = start_container(worker, job, STEP_TEST, container);

	tests->toolchain = job->sandbox;
	if (job->sandbox && on_host)
		job->record->guest =
			g_strdup_printf("Linux %s, as root on this host", worker->key_base.kernel);
	done = done && worker->project->test(tests);
	if (stop_container(job, STEP_TEST) && done)
		record__pass(job->record);
}

/* The guest is asked, so that the record names the kernel that really ran. */
static void describe_guest(const struct test_job *tests, const struct guest *guest)
{
	struct job *job = tests->job;
	const struct command command = { .argv = STRV("cat", "/proc/sys/kernel/osrelease") };
	g_autofree char *output = NULL;
	g_autofree char *release = NULL;

	sandbox__run(job->sandbox, &command, tests->timeout, &output);
	release = text__one_line(output);
	if (!job->record->guest)
		job->record->guest =
			g_strdup_printf("Linux %s on %s, %s", release, guest->machine->name,
					guest->kvm ? "with KVM" : "emulated");
}

/* Workloads are compiled in a container, which is quicker, and has the cell's own compiler. */
static bool test_with_toolchain(const struct worker *worker, unsigned int seconds,
				struct test_job *tests, GError **error)
{
	const struct job *job = tests->job;
	const struct container container = { .image = job->cell->image, .work = job->work };
	bool done;

	tests->toolchain = sandbox__start(worker->engine, &container, seconds, job->log, error);
	if (!tests->toolchain)
		return false;
	done = worker->project->test(tests);
	return sandbox__stop(g_steal_pointer(&tests->toolchain), error) != SANDBOX_LOST && done;
}

static void test_in_guest(const struct worker *worker, struct guest *guest, struct test_job *tests,
			  GError **error)
{
	struct job *job = tests->job;
	const struct plan *plan = worker->plan;
	unsigned int seconds;
	bool done;

	if (!machine__has_qemu(guest->machine)) {
		bad_machine(error, "the guest did not boot: %s is not installed",
			    guest->machine->qemu[0]);
		return;
	}
	guest->kvm = guest__probe_kvm(guest);
	if (job->cell->optional && !guest->kvm) {
		bad_machine(error, "KVM did not start the kernel; with DM_KVM=no, dm does not try");
		return;
	}
	seconds = plan__step_seconds(plan, STEP_TEST,
				     guest->kvm ? plan->timeout : plan->emulated_timeout);
	tests->timeout = guest->kvm ? plan->test_timeout : plan->emulated_test_timeout;
	tests->emulated = !guest->kvm;
	tests->headers = guest->headers;
	job->sandbox = sandbox__boot(guest, image__fact(job->cell->image, "path"), seconds,
				     job->log, error);
	if (!job->sandbox)
		return;
	describe_guest(tests, guest);
	done = test_with_toolchain(worker, seconds, tests, error);
	describe_guest(tests, guest); /* to see that the kernel has outlived the last test */
	job__report_panic(job);
	if (stop_sandbox(job, STEP_TEST, seconds, tests->emulated, *error ? NULL : error) && done)
		record__pass(job->record);
}

/* The path of @name in @dir, or NULL if there is no such folder. */
static char *find_folder(const char *dir, const char *name)
{
	g_autofree char *path = g_build_filename(dir, name, NULL);

	return g_file_test(path, G_FILE_TEST_IS_DIR) ? g_steal_pointer(&path) : NULL;
}

static bool write_initramfs(const struct guest *guest, const char *modules, GError **error)
{
	g_autofree char *init = file__beneath(guest->root, GUEST_INITRAMFS_INIT);

	if (!init)
		return bad_machine(error, "this kernel needs an initramfs, whose init the image "
					  "cannot link: it has no static libc");
	return initramfs__write(guest->initramfs, init, modules, error);
}

static void run_in_guest(const struct worker *worker, struct test_job *tests)
{
	struct job *job = tests->job;
	const struct cell *cell = job->cell;
	g_autofree char *dir = cache__kernel_dir(worker->cache, cell->kernel_id);
	g_autofree char *kernel = g_build_filename(dir, KERNEL_FILE, NULL);
	g_autofree char *headers = find_folder(dir, KERNEL_HEADERS);
	g_autofree char *modules = find_folder(dir, KERNEL_MODULES);
	g_autofree char *boot_modules = find_folder(dir, KERNEL_BOOT_MODULES);
	g_autoptr(scratch_dir) scratch = g_strconcat(job->work, ".guest", NULL);
	g_autofree char *initramfs = g_build_filename(scratch, "initramfs", NULL);
	g_autoptr(GError) error = NULL;
	g_autofree char *root =
		cell->root_id ? cache__root_dir(worker->cache, cell->root_id) :
				root__export(cell->image, worker->engine, worker->cache, &error);
	struct guest guest = {
		.machine = machine__of_image(cell->image),
		.kernel = kernel,
		.initramfs = boot_modules ? initramfs : NULL,
		.modules = modules,
		.headers = headers,
		.root = root,
		.source = job->source,
		.output = job->output,
		.work = job->work,
		.scratch = scratch,
	};

	file__remove_tree(scratch); /* a killed dm's */
	if (!guest.machine)
		record__set_error(job->record, "this dm knows no guest for the cell's machine");
	else if (root && !(g_file_test(kernel, G_FILE_TEST_EXISTS) &&
			   g_file_test(root, G_FILE_TEST_EXISTS)))
		record__set_error(job->record,
				  "its kernel or root has left the cache; start a new run");
	else if (root && file__make_dir(job->work, &error) && file__make_dir(scratch, &error) &&
		 (!boot_modules || write_initramfs(&guest, boot_modules, &error)))
		test_in_guest(worker, &guest, tests, &error);
	if (error)
		job__set_error(job, error);
}

void place__test(const struct worker *worker, const struct step *step, struct test_job *tests)
{
	/* Probes and counters are the whole machine's, so these steps take turns, among all dms. */
	g_autoptr(GError) error = NULL;
	g_autoptr(lease_t) turn G_GNUC_UNUSED =
		step->place == PLACE_HOST ? lease__wait("host-kernel", 1, &error) : NULL;

	if (error)
		job__set_error(tests->job, error);
	else if (step->place == PLACE_GUEST)
		run_in_guest(worker, tests);
	else
		test_in_container(worker, tests, step->place == PLACE_HOST);
}
