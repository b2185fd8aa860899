/* One test step's work in several sandboxes at once. */
#include "project/test_job.h"

struct test_sandbox {
	struct job job;
	const struct sandbox *first;
	unsigned int timeout;
	sandbox_work *work;
	void *data;
	GThread *thread;
};

/* A guest's panic shows only when a command is run, so one is run after the last task. */
static void work_to_the_end(struct test_sandbox *one)
{
	struct job *job = &one->job;

	one->work(job, one->data);
	sandbox__run(job->sandbox, &(struct command){ .argv = STRV("true"), .shown = "" },
		     one->timeout, NULL);
	job__report_panic(job);
	job__find_shortage(job, MEGABYTES_TO_PASS);
}

static gpointer run_in_another(gpointer data)
{
	struct test_sandbox *one = data;
	struct job *job = &one->job;
	g_autoptr(GError) error = NULL;

	job->sandbox = sandbox__start_another(one->first, job->log, &error);
	if (job->sandbox) {
		work_to_the_end(one);
		sandbox__stop(job->sandbox, &error);
	}
	if (error)
		log__remark(job->log, "going on with one sandbox fewer: %s", error->message);
	return NULL;
}

static void collect(struct job *job, struct test_sandbox *one)
{
	const struct record *record = one->job.record;

	if (record->status == STATUS_FAIL)
		record__set_verdict(job->record, STATUS_FAIL, "%s", record->reason);
	record__add_hazards(job->record, record->hazards);
	if (one->job.shortage)
		text__set(&job->shortage, one->job.shortage);
	record__free(one->job.record);
	log__close(one->job.log, NULL);
}

void test_job__run_in_sandboxes(struct test_job *tests, unsigned int count, sandbox_work *work,
				void *data)
{
	struct job *job = tests->job;
	g_autofree struct test_sandbox *all = g_new(struct test_sandbox, count);

	if (count <= 1) {
		work(job, data);
		return;
	}
	log__section(job->log, LOG_KEEP_BUILD);
	for (unsigned int i = 0; i < count; i++) {
		struct test_sandbox *one = &all[i];

		*one = (struct test_sandbox){ .job = *job,
					      .first = job->sandbox,
					      .timeout = tests->timeout,
					      .work = work,
					      .data = data };
		one->job.log = log__branch(job->log);
		one->job.record = record__new(job->record->step);
		one->job.shortage = NULL;
		one->thread = i ? g_thread_new("tests", run_in_another, one) : NULL;
	}
	sandbox__swap_log(job->sandbox, all[0].job.log);
	work_to_the_end(&all[0]);
	sandbox__swap_log(job->sandbox, job->log);
	for (unsigned int i = 0; i < count; i++) {
		if (all[i].thread)
			g_thread_join(all[i].thread);
		collect(job, &all[i]);
	}
}
