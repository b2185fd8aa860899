/* A cell's build: what it may reuse, and what is kept of it. */
#include "run/step.h"

#include "coverage/compiled.h"

char *build_step__digest_binary(const struct worker *worker, const char *output)
{
	g_autofree char *path =
		worker->project->binary ? file__beneath(output, worker->project->binary) : NULL;
	g_autoptr(GMappedFile) file = path ? g_mapped_file_new(path, false, NULL) : NULL;

	if (!file)
		return NULL;
	return digest__of_bytes(g_mapped_file_get_contents(file) ?: "",
				g_mapped_file_get_length(file));
}

bool build_step__restore(const struct worker *worker, const struct step *build,
			 const struct record *record, const char *output)
{
	const struct disk_cache disk = worker__disk_cache(worker);
	g_autofree char *result =
		key__step(&worker->key_base, worker->plan, build, record->source_id, NULL);

	for (enum kept_build which = BUILD_LATEST; which <= BUILD_GOOD; which++) {
		g_auto(build_info_t) info = { 0 };

		if (!build_store__read(&info, &disk, build->cell->name, which) ||
		    g_strcmp0(info.result, result) != 0 ||
		    g_strcmp0(info.binary, record->binary) != 0)
			continue;
		file__remove_tree(output);
		if (!build_store__restore(&info, &disk, output))
			return false;
		text__set(&info.snapshot, g_strdup(worker->plan->source.snapshot));
		build_store__write(&info, &disk, build->cell->name, BUILD_LATEST);
		return true;
	}
	return false;
}

/* A build that the machine has disturbed may lack anything, so none of it is reused. */
static bool ran_undisturbed(const struct job *job)
{
	return job->record->status != STATUS_ERROR && !job->cut_short && !interrupted(NULL);
}

/* Build again with no hits. A program that then differs is a fault of dm's, not of the source. */
static void audit(const struct worker *worker, struct job *job, struct cached_make *make)
{
	g_autofree char *path = g_build_filename(job->output, worker->project->binary, NULL);
	g_autofree char *shared = digest__of_program(path);
	g_autofree char *alone = NULL;
	unsigned int step = job->record->step;

	log__remark(job->log, "to audit the sharing, this cell is built again with none");
	cached_make__clean_up(make);
	make->scope.reuse = REUSE_NOTHING;
	record__free(job->record);
	job->record = record__new(step);
	place__build(worker, job, make);
	if (!ran_undisturbed(job) || job->record->status != STATUS_PASS)
		return;
	alone = digest__of_program(path);
	if (alone && !g_strcmp0(shared, alone))
		log__remark(job->log, "the audit has found the same program");
	else if (alone)
		record__set_error(job->record,
				  "its program differs when it shares work with other cells");
}

static json_t *find_compiled_lines(const struct worker *worker, const struct job *job,
				   const GPtrArray *commands)
{
	g_autoptr(scratch_dir) work = g_strconcat(job->work, ".lines", NULL);
	const struct container container = {
		.image = job->cell->image,
		.source = job->source,
		.output = job->output,
		.output_read_only = true,
		.work = work,
	};

	if (!worker->plan->changed_lines || !commands || !file__make_dir(work, NULL))
		return NULL;
	return compiled_lines__find(worker->plan->changed_lines, commands, worker->engine,
				    &container);
}

static bool may_have_read_head(const struct cached_make *make)
{
	if (!make->is_fully_traced)
		return true;
	for_each(const struct build_command, command, make->commands) {
		if (build_command__has_read(command, SOURCE_DIR "/" HEAD_FILE))
			return true;
	}
	return false;
}

static void keep(const struct worker *worker, const struct job *job, struct cached_make *make,
		 const char *build_key)
{
	const struct record *record = job->record;
	bool reusable = ran_undisturbed(job) && !worker->plan->network;
	g_auto(build_info_t) info = {
		.image_id = g_strdup(job->cell->image->id),
		.snapshot = g_strdup(worker->plan->source.snapshot),
		.origin = g_strdup(worker->run_id),
		.binary = g_strdup(record->binary),
		.build_key = g_strdup(build_key),
	};

	if (reusable)
		cached_make__publish(make);
	if (cached_make__store(make, &info) && reusable && record->status <= STATUS_PASS)
		info.result = key__step(&worker->key_base, worker->plan, job->cell->build,
					record->source_id, NULL);
	build_store__write(&info, make->scope.disk, job->cell->name, BUILD_LATEST);
	if (info.result && info.commands && record->status == STATUS_PASS)
		build_store__write(&info, make->scope.disk, job->cell->name, BUILD_GOOD);
	disk_cache__note_growth(make->scope.disk);
}

static enum reuse choose_reuse(const struct plan *plan)
{
	if (plan->network)
		return REUSE_NOTHING;
	return plan->clean ? REUSE_THIS_RUN : REUSE_ALL;
}

void build_step__run(const struct worker *worker, struct job *job)
{
	const struct plan *plan = worker->plan;
	g_autofree char *build_key = key__build(&worker->key_base, plan, job->cell);
	g_autofree char *actions_key = key__actions(&worker->key_base, job->cell);
	struct disk_cache disk = worker__disk_cache(worker);
	g_auto(build_info_t) good = { 0 };
	g_auto(cached_make_t) make = {
		.way = MAKE_REPLAY,
		.scope = { &disk, actions_key, job->cell->name, worker->run_id,
			   choose_reuse(plan) },
		.source = worker->project->binary ? worker__source_manifest(worker) : NULL,
		.output_dir = job->output,
		.work_dir = job->work,
		.binary = worker->project->binary,
		.needs_objects = job->cell->is_build_test,
		.log = job->log,
	};

	if (make.scope.reuse == REUSE_ALL &&
	    build_store__read(&good, &disk, job->cell->name, BUILD_GOOD) &&
	    !g_strcmp0(good.build_key, build_key))
		make.good = &good;
	place__build(worker, job, &make);
	if (job->cell->build == worker->audited && make.shared &&
	    job->record->status == STATUS_PASS)
		audit(worker, job, &make);
	worker__check_cache(worker, job);
	job->record->binary = build_step__digest_binary(worker, job->output);
	job->record->compiled_lines = find_compiled_lines(worker, job, make.commands);
	job->record->hazards = job->record->status == STATUS_PASS ? json_incref(make.races) : NULL;
	job->record->incremental = make.incremental;
	job->record->shared = make.shared;
	job->record->source_id = may_have_read_head(&make) ? g_strdup(plan->source.snapshot) :
							     source__headless(&plan->source);
	job->record->no_reuse =
		g_strdup(plan->network && make.make ?
				 "nothing of this build can be reused, since it had a network" :
				 make.no_reuse);
	if (!interrupted(NULL))
		keep(worker, job, &make, build_key);
}
