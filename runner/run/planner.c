#include "run/planner.h"

#include "cache/cache.h"
#include "history/prune.h"
#include "image/fleet.h"
#include "image/kernel_store.h"
#include "plan/expand.h"
#include "report/publish.h"
#include "run/compared_cells.h"
#include "run/host.h"
#include "run/kernel_cells.h"
#include "run/rules.h"
#include "sandbox/kvm.h"
#include "source/source.h"

#define STEP_SECONDS 3600
#define TEST_SECONDS 300
#define EMULATION_SLOWDOWN 5
#define REPEAT_MAX 1000

void planner__clear(struct planner *planner)
{
	engine__free(planner->worker.engine);
	key_base__clear(&planner->worker.key_base);
	plan__free(planner->plan);
	profile__free(planner->profile);
	matrix__free(planner->matrix);
	g_strfreev(planner->test_names);
	g_clear_pointer(&planner->recordings, g_ptr_array_unref);
	g_clear_pointer(&planner->hosts, g_ptr_array_unref);
}

/* A project that has no tests has no variants, LTO or kernels either. */
static bool choose_project(struct planner *planner, const struct run_options *options,
			   struct choices *choices, GError **error)
{
	planner->worker.project = project_for(command_project__is_chosen());
	if (planner->worker.project->test)
		return true;
	planner->plan->project = command_project__read(error);
	if (!planner->plan->project)
		return false;
	if (options->tests || options->kernels || options->make || options->repeat ||
	    !text__matches("off", options->lto ?: "off") ||
	    !text__matches(DEFAULT_VARIANT, options->variants ?: DEFAULT_VARIANT))
		return bad_input(
			error,
			"--lto, --variant, --make, --repeat, --kernel and --tests are perf's; unset BUILD_CMD");
	choices->lto = "off";
	choices->variants = DEFAULT_VARIANT;
	choices->no_tests = true;
	return true;
}

/* A hung test must not use up its step's time, or the rest would not run. */
static unsigned int test_seconds(const struct matrix *matrix, unsigned int slowdown,
				 unsigned int step_seconds)
{
	json_int_t wanted = json__integer(matrix->json, "test_timeout");

	return MIN((wanted ?: TEST_SECONDS) * slowdown, MAX(step_seconds / 4, 1));
}

/* Root on this host is for a user who types its name, and for a source that the user trusts. */
static bool may_use_host(const struct planner *planner, const struct run_options *options,
			 const GPtrArray *kernels, GError **error)
{
	for_each(const struct kernel, kernel, kernels) {
		if (kernel->kind != KERNEL_HOST)
			continue;
		if (!options->kernels)
			return bad_input(error, "a profile cannot have the kernel \"host\", which "
						"runs tests as root here; only --kernel host does");
		if (planner->series || options->untrusted)
			return bad_input(error,
					 "--kernel host runs the source's tests as root on this "
					 "host, so it is refused %s; use --kernel distro",
					 planner->series ? "in dm check" : "with --untrusted");
		return planner__may_be_root(planner, error);
	}
	return true;
}

bool planner__may_be_root(const struct planner *planner, GError **error)
{
	if (planner->hosts)
		return bad_input(error, "--kernel host is for this host alone, not for those of "
					"--host, --slurm or the matrix");
	return !geteuid() || bad_input(error, "--kernel host takes root; run dm with sudo");
}

/*
 * If nobody has named a kernel, what containers skip runs under the distro's, provided that KVM
 * makes this quick. Other hosts may have no KVM, and the plans of shards must be equal.
 */
static void add_default_guests(struct planner *planner, const struct run_options *options,
			       GPtrArray *cells, const struct kernel_choice *choice)
{
	const struct profile *profile = planner->profile;
	enum test_level level = planner->series && !options->tests ? TESTS_SOME : TESTS_ALL;
	g_autoptr(GPtrArray) bootable = kernel_cells__find_bootable(cells, level, choice->fleet);
	const struct cell *first = bootable->len ? bootable->pdata[0] : NULL;
	g_autofree char *no_kvm = first ? kvm__problem(machine__of_image(first->image)) : NULL;

	if (!first)
		return;
	if (no_kvm || options->kernels || json_object_get(profile->settings, "kernel") ||
	    planner->hosts || options->shard) {
		planner->plan->bootable = g_strdup(first->name);
		return;
	}
	g_ptr_array_add(choice->kernels, kernel__find(DISTRO_KERNEL, choice->fleet->cache, NULL));
	kernel_cells__add_optional(cells, bootable, profile, planner->plan->source.version);
}

static bool add_cells(struct planner *planner, const struct run_options *options,
		      const struct kernel_choice *kernels, GError **error)
{
	const struct profile *profile = planner->profile;
	const struct fleet *fleet = kernels->fleet;
	struct plan *plan = planner->plan;
	g_autofree char *dir = plan->source.snapshot ?
				       cache__source_dir(fleet->cache, plan->source.snapshot) :
				       NULL;
	g_autoptr(GPtrArray) cells =
		profile__expand(profile, fleet->images, plan->source.version, error);

	if (!cells)
		return false;
	g_ptr_array_unref(plan->images);
	plan->images = g_ptr_array_ref(fleet->images);
	for_each(struct cell, cell, cells) {
		if (!cell->skip && !cell->build_cell && cell->image->id && !cell->image->problem)
			cell->skip = planner->worker.project->skip_reason(cell, dir);
	}
	if (!kernels->kernels->len)
		add_default_guests(planner, options, cells, kernels);
	kernel_cells__prepare(cells, kernels);
	for_each(struct cell, cell, cells)
		plan__add_cell(plan, cell);
	if (cells->len && profile__says(profile, "pick", "newest") && !profile->images_named)
		((struct image *)((struct cell *)cells->pdata[0])->image)->row = 1;
	return cells->len ||
	       bad_input(error, "that selects no cell; see the \"exclude\" and \"when\" of %s",
			 profile->matrix->path);
}

struct acquisition {
	struct source *source;
	struct source_request request;
	GError *error;
};

static gpointer acquire(gpointer data)
{
	struct acquisition *acquisition = data;

	if (acquisition->request.location)
		source__acquire(acquisition->source, &acquisition->request, &acquisition->error);
	return NULL;
}

/* A matrix may be shared with a machine that has more images, so this is no error. */
static void say_unknown_images(const struct profile *profile, const struct fleet *fleet)
{
	g_auto(GStrv) globs = profile__images_in_rules(profile);

	for_each_string(glob, globs) {
		bool known = false;

		for_each(const struct image, image, fleet->images)
			known |= text__matches(glob, image->name);
		if (!known)
			say("%s: \"%s\" matches no image or recipe here", profile->matrix->path,
			    glob);
	}
}

static struct fleet *choose_images(struct planner *planner, const struct run_options *options,
				   const struct invocation *call, const struct profile *profile,
				   GError **error)
{
	g_auto(GStrv) defaults = profile__images(profile);
	const struct fleet_choice choice = {
		.words = const_strv(call->operands),
		.defaults = const_strv(defaults),
		.no_cross = options->no_cross,
	};
	g_autoptr(fleet_t) fleet = NULL;

	planner->worker.engine = engine__open(call->cache, error);
	fleet = planner->worker.engine ? fleet__open(planner->worker.engine, call->cache, error) :
					 NULL;
	if (fleet)
		say_unknown_images(profile, fleet);
	return fleet && fleet__choose(fleet, &choice, error) ? g_steal_pointer(&fleet) : NULL;
}

/* Side by side, since these two are nearly all of a run that is cached. */
static struct fleet *gather_source_and_images(struct planner *planner,
					      const struct run_options *options,
					      const struct invocation *call,
					      const struct source_request *request,
					      const struct profile *profile, GError **error)
{
	struct acquisition acquisition = { .source = &planner->plan->source, .request = *request };
	GThread *thread = g_thread_new("source", acquire, &acquisition);
	g_autoptr(fleet_t) fleet = choose_images(planner, options, call, profile, error);
	g_autoptr(GError) problem = NULL;

	if (!fleet)
		g_cancellable_cancel(interrupt__cancellable());
	g_thread_join(thread);
	problem = acquisition.error;
	if (!acquisition.request.location && !options->dry_run)
		problem = g_error_new(DM_ERROR, DM_ERROR_INPUT,
				      "no source is named; set PERF_TARBALL, or give -s a URL, "
				      "tarball or directory");
	if (!fleet || !problem)
		return g_steal_pointer(&fleet);
	g_propagate_error(error, g_steal_pointer(&problem));
	return NULL;
}

bool planner__query_hosts(struct planner *planner, GPtrArray *images, GError **error)
{
	unsigned int slots = 0;

	if (!planner->hosts)
		return true;
	if (!hosts__query(planner->hosts, images, error))
		return false;
	for_each(const struct host, host, planner->hosts)
		slots += host->problem ? 0 : host->slots;
	planner->slots = MAX(slots, 1);
	return true;
}

static bool add_source_variants(GPtrArray *all, const struct worker *worker,
				const struct image *image, const char *dir, GError **error)
{
	const struct container container = { .image = image, .source = dir };
	struct sandbox *sandbox =
		sandbox__start(worker->engine, &container, STEP_SECONDS, NULL, error);
	g_autoptr(GError) problem = NULL;
	g_auto(GStrv) names =
		sandbox ? worker->project->list_variants(sandbox, dir, &problem) : NULL;

	if (!sandbox || sandbox__stop(sandbox, error) == SANDBOX_LOST || interrupted(error))
		return false;
	for_each_string(name, names)
		strings__add_once(all, name);
	if (problem)
		g_propagate_error(error, g_steal_pointer(&problem));
	return names;
}

/* Every image is asked, since a source may have a variant only where it finds some tool. */
static bool find_source_variants(const struct planner *planner, struct profile *profile,
				 const struct fleet *fleet, GError **error)
{
	const char *snapshot = planner->plan->source.snapshot;
	g_autofree char *dir = snapshot ? cache__source_dir(fleet->cache, snapshot) : NULL;
	g_autoptr(GPtrArray) names = strings__new(NULL);

	if (!profile__needs_source_variants(profile) || !planner->worker.project->list_variants)
		return true;
	if (!dir)
		return bad_input(error,
				 "those variants are read from the source; name one with -s");
	for_each(const struct image, image, fleet->images) {
		if (image->id && !image->problem && image__has(image, "make") &&
		    !add_source_variants(names, &planner->worker, image, dir, error))
			return false;
	}
	return !names->len ||
	       profile__set_source_variants(profile, g_strdupv((char **)names->pdata), error);
}

/*
 * A known fault is expected only in a source that contains it. For a series the base must contain
 * it too, or a commit could reintroduce the fault unnoticed.
 */
static void apply_sources(const struct planner *planner, const struct source_request *request,
			  struct matrix *matrix)
{
	struct source_request of_base = *request;
	g_auto(source_t) base = { 0 };

	of_base.rev = planner->series ? planner->series->base->hash : NULL;
	if (planner->series)
		source__acquire(&base, &of_base, NULL); /* if that fails, so will the base's run */
	for_each_string(snapshot, STRV(planner->plan->source.snapshot, base.snapshot)) {
		g_autofree char *dir = cache__source_dir(request->cache, snapshot);

		matrix__apply_source(matrix, dir);
	}
}

static bool options_have_cells(const struct plan *plan, bool named_kernels, GError **error)
{
	bool booted = false, tested = false;

	for_each(const struct cell, cell, plan->cells) {
		booted |= !!cell->kernel;
		tested |= !!cell->test;
	}
	if (plan->repeat && !tested)
		return bad_input(error, "--repeat has no tests to repeat; name some with --tests");
	return booted || !named_kernels ||
	       bad_input(error,
			 "--kernel gives no cell; see the profile's \"boot\" and \"exclude\"");
}

static bool plan_profile(struct planner *planner, const struct run_options *options,
			 const struct invocation *call, struct matrix *matrix,
			 struct profile *profile, GError **error)
{
	const struct source_request request = {
		.location =
			profile__needs_source(profile) ? run_options__source(options) : NO_SOURCE,
		.rev = options->rev,
		.project = planner->worker.project,
		.cache = call->cache,
		.results = call->results,
	};
	g_autoptr(GPtrArray) kernels = NULL;
	g_autoptr(fleet_t) fleet = NULL;
	struct kernel_choice choice;

	if (planner->series && !profile__needs_source(profile))
		return bad_input(
			error, "a packaged perf is not built from any commit; add another variant");
	cache__enter(call->cache);
	kernels = kernel_cells__find_kernels(const_strv(profile->kernels), call->cache, error);
	fleet = kernels && may_use_host(planner, options, kernels, error) ?
			gather_source_and_images(planner, options, call, &request, profile, error) :
			NULL;
	if (!fleet)
		return false;
	choice = (struct kernel_choice){
		.kernels = kernels,
		.fleet = fleet,
		.fetch = !options->dry_run,
		.optional = !options->kernels && !planner->hosts,
	};
	if (request.location && !planner->series)
		source__name_folder(&planner->plan->source, &request);
	if (request.location)
		planner->plan->rerun = run_options__rerun(options, planner->plan);
	apply_sources(planner, &request, matrix);
	fleet__prepare(fleet, !options->dry_run);
	if (interrupted(error) || !find_source_variants(planner, profile, fleet, error) ||
	    (!options->dry_run && !planner__query_hosts(planner, fleet->images, error)) ||
	    !add_cells(planner, options, &choice, error) || interrupted(error))
		return false;
	return options_have_cells(planner->plan, options->kernels && kernels->len, error);
}

bool planner__read_limits(struct planner *planner, const struct run_options *options,
			  const struct invocation *call, GError **error)
{
	planner->worker.cache = call->cache;
	planner->worker.verbose = options->verbose;
	if (!read_slots(options->jobs, &planner->slots, error))
		return false;
	planner->own_slots = planner->slots;
	return read_cache_limit(options->cache_limit, &planner->worker.gc.limit, error) &&
	       prune__read_days(&planner->keep_days, error) &&
	       container__validate_environment(error);
}

/* If the user's @matrix could not be read, the shipped one tells. */
static bool is_unattended(const struct matrix *matrix, const char *name)
{
	g_autofree char *path = self__shipped(MATRIX_FILE);
	g_autoptr(matrix_t) shipped = matrix ? NULL : load_matrix(path, NULL);
	g_autoptr(profile_t) profile =
		matrix || shipped ? profile__new(matrix ?: shipped,
						 &(struct choices){ .profile = name }, NULL) :
				    NULL;

	return profile && profile__is(profile, "unattended");
}

bool planner__make(struct planner *planner, const struct run_options *options,
		   struct invocation *call, GError **error)
{
	struct choices choices = {
		.profile = options->profile,
		.compilers = options->compilers,
		.lto = options->lto,
		.variants = options->variants,
		.tests = options->tests,
		.kernels = options->kernels,
		.no_tests = options->no_tests,
		.custom = options->make,
		.images_named = fleet__words_name_images(const_strv(call->operands)),
	};
	struct matrix *matrix;
	struct profile *profile;
	struct plan *plan = planner->plan = plan__new();

	plan->timeout = STEP_SECONDS;
	plan->network = options->network;
	plan->label = g_strdup(options->label);
	matrix = planner->matrix = rules__load(options, planner->series, call, error);
	planner->unattended = is_unattended(matrix, options->profile);
	if (!matrix || !planner__read_limits(planner, options, call, error) ||
	    !read_number("--timeout", options->timeout, G_MAXINT, &plan->timeout, error) ||
	    !read_number("--repeat", options->repeat, REPEAT_MAX, &plan->repeat, error) ||
	    !choose_project(planner, options, &choices, error) ||
	    !planner__find_recordings(planner, options, error) ||
	    (options->make && !matrix__add_custom(matrix, const_strv(options->make), error)))
		return false;
	plan->test_options = run_options__test_options(options);
	plan->matrix_option = run_options__matrix_option(options);
	plan->folders = invocation__folders(call);
	profile = planner->profile = profile__new(matrix, &choices, error);
	if (!profile || !run_options__hosts(options, matrix, &planner->hosts, error))
		return false;
	plan->clean = options->clean || options->network || profile__is(profile, "clean");
	plan->untrusted = options->untrusted;
	planner->test_names = g_strdupv(profile->test_names) ?: matrix__own_test_words(matrix);
	plan->test_timeout = test_seconds(matrix, 1, plan->timeout);
	plan->emulated_timeout = plan->timeout * (options->timeout ? 1 : EMULATION_SLOWDOWN);
	plan->emulated_test_timeout =
		test_seconds(matrix, EMULATION_SLOWDOWN, plan->emulated_timeout);
	if (!plan_profile(planner, options, call, matrix, profile, error))
		return false;
	worker__measure(&planner->worker);
	plan->dm = g_strdup(self__version());
	plan->dm_digest = g_strdup(planner->worker.key_base.dm_digest);
	plan->mounts = g_strdup(planner->worker.key_base.mounts);
	return true;
}

/* If other words match tests, a misspelt one would go unnoticed without this warning. */
static void say_if_unmatched(const struct verdict *verdict, const char *word)
{
	bool tested = false;

	for_each(const struct cell_verdict, cell, verdict->cells) {
		if (!cell->test || cell->test->status != STATUS_PASS ||
		    !cell__runs_natively(cell->cell) || !cell->cell->test_names ||
		    !g_strv_contains(const_strv(cell->cell->test_names), word))
			continue;
		if (!cell->test->unmatched ||
		    !g_strv_contains(const_strv(cell->test->unmatched), word))
			return;
		tested = true;
	}
	if (tested)
		say("no test or check has \"%s\" in its name", word + (*word == '!'));
}

void planner__clean_up(const struct planner *planner, const struct report *report,
		       const char *results)
{
	const struct run *run = report->run;

	for_each_string(part, planner->test_names) {
		if (!g_str_has_prefix(part, BY_SOURCE))
			say_if_unmatched(report->verdict, part);
	}
	if (run->complete && !run->plan->untrusted)
		prune(results, planner->keep_days);
	publish__index(results);
	if (run->complete)
		cache_gc__run(&planner->worker.gc);
}
