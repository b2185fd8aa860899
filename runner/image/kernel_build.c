#include "image/kernel_build.h"

#include "cache/cache.h"
#include "image/kernel_store.h"

#define BUILD_SECONDS (4 * 3600)
#define LANDMARK "init/Kconfig"
#define KEPT "kernel"
#define BUILT_KERNEL "arch/x86/boot/bzImage"

/*
 * The headers come with as much of kbuild as a module needs, for perf asks it for its flags. perf
 * also looks for vmlinux there.
 */
static const char collect[] =
	"mkdir -p " KEPT "/" KERNEL_HEADERS " && cd " KEPT " && to=$PWD/" KERNEL_HEADERS " && "
	"cp \"$1/" BUILT_KERNEL "\" " KERNEL_FILE " && "
	"cd \"$0\" && cp -R --parents Makefile arch/x86/Makefile* arch/x86/include include scripts "
	"\"$to\" && cd \"$1\" && cp -R --parents .config vmlinux arch/x86/include include scripts \"$to\"";

static bool select_tree(const char *top, struct selection *selection G_GNUC_UNUSED, GError **error)
{
	g_autofree char *landmark = file__beneath(top, LANDMARK);

	return landmark ||
	       bad_input(error, "it is not a whole kernel's source: " LANDMARK " is missing");
}

const struct project kernel_project = { .landmark = LANDMARK, .select = select_tree };

static bool run(struct job *job, const char *const *argv)
{
	g_autoptr(GPtrArray) make_warnings = strings__new(NULL);
	struct build_job build = { .job = job,
				   .make_warnings = make_warnings,
				   .printed_error = true };

	return build_job__run(&build, &(struct command){ .argv = argv, .dir = WORK_DIR });
}

static bool make(struct job *job, const char *target)
{
	g_autofree char *jobs = g_strdup_printf("-j%u", job->slots);

	return run(job, STRV("make", "-C", SOURCE_DIR, "O=" OUTPUT_DIR, "ARCH=x86", jobs, target));
}

/* Kconfig drops an option that it cannot grant, without a word. */
static void compile(struct job *job, const struct fragment *fragment, GError **error)
{
	g_autofree char *options = fragment__text(fragment);
	g_autofree char *config = NULL;

	if (!make(job, "tinyconfig") ||
	    !run(job, STRV("sh", "-c", "printf %s \"$0\" >>" OUTPUT_DIR "/.config", options)) ||
	    !make(job, "olddefconfig"))
		return;
	config = file__read_beneath(job->output, ".config");
	if (fragment__is_in_config(fragment, config ?: "", error) && make(job, "bzImage") &&
	    run(job, STRV("sh", "-c", collect, SOURCE_DIR, OUTPUT_DIR)))
		record__pass(job->record);
}

static bool run_container(const struct kernel_builder *builder, const struct fragment *fragment,
			  struct job *job, GError **error)
{
	const struct container container = {
		.image = builder->image,
		.source = builder->source_dir,
		.output = job->output,
		.work = job->work,
	};
	g_autoptr(GError) lost = NULL;
	enum sandbox_state state;

	job->sandbox = sandbox__start(builder->engine, &container, BUILD_SECONDS, job->log, error);
	if (!job->sandbox)
		return false;
	compile(job, fragment, &lost);
	state = sandbox__stop(job->sandbox, lost ? NULL : &lost);
	if (lost) {
		g_propagate_error(error, g_steal_pointer(&lost));
		return false;
	}
	return !interrupted(error) &&
	       (state == SANDBOX_LIVE || bad_machine(error, "the build timed out")) &&
	       (job->record->status != STATUS_ERROR ||
		bad_machine(error, "%s", job->record->reason));
}

static bool build_into(const struct kernel_builder *builder, const struct fragment *fragment,
		       struct job *job, const char *dir, GError **error)
{
	g_autoptr(scratch_dir) scratch = scratch_dir__new(builder->cache, error);
	g_autofree char *output = scratch ? g_build_filename(scratch, "output", NULL) : NULL;
	g_autofree char *work = scratch ? g_build_filename(scratch, "work", NULL) : NULL;
	g_autofree char *kept = scratch ? g_build_filename(work, KEPT, NULL) : NULL;

	job->output = output;
	job->work = work;
	if (!scratch || !file__make_dir(output, error) || !file__make_dir(work, error) ||
	    !run_container(builder, fragment, job, error))
		return false;
	if (job->record->status != STATUS_PASS)
		return true;
	/* QEMU would follow a link that the source's Makefile had left here. */
	for_each_string(name, STRV(KEPT "/" KERNEL_FILE, KEPT "/" KERNEL_RELEASE)) {
		g_autofree char *path = file__beneath(work, name);

		if (!path)
			return bad_input(error, "the build left no %s", name);
	}
	return cache__publish(kept, dir, error);
}

bool kernel__build(const struct kernel_builder *builder, const struct fragment *fragment,
		   const char *log_path, struct record *record, GError **error)
{
	g_autofree char *options = fragment__text(fragment);
	g_autofree char *inputs = g_strjoin("\n", builder->source->sha256, builder->image->id,
					    collect, options, NULL);
	g_autofree char *id = g_compute_checksum_for_string(G_CHECKSUM_SHA256, inputs, -1);
	g_autofree char *dir = cache__kernel_dir(builder->cache, id);
	g_autofree char *kept = file__beneath(dir, KERNEL_FILE);
	struct job job = { .slots = builder->slots, .record = record };
	bool built;

	if (kept) {
		record__pass(record);
		return kernel__store(fragment, id, builder->cache, error);
	}
	say("building the kernel %s, which takes some minutes; its log is %s", fragment->name,
	    log_path);
	file__remove_tree(dir);
	job.log = log__open(log_path, builder->verbose ? fragment->name : NULL, error);
	if (!job.log)
		return false;
	built = build_into(builder, fragment, &job, dir, error);
	log__close(job.log, NULL);
	return built && (record->status != STATUS_PASS ||
			 kernel__store(fragment, id, builder->cache, error));
}
