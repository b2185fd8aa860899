#include "run/remote_job.h"

#include "run/transfer.h"

/* The worker's plan has only these steps, in the same order. */
json_t *remote__request(const struct run *run, const struct step *build, bool audit)
{
	g_autoptr(GPtrArray) names = strings__new(NULL);
	g_autoptr(plan_t) plan = NULL;
	json_t *steps = json_array(), *records = json_array();

	for_each(const struct step, step, run->plan->steps) {
		json_t *record;

		if (step != build && step->after != build)
			continue;
		strings__add(names, step->cell->name);
		if (run->records[step->index]) {
			record = record__to_json(run->records[step->index]);
			json_object_set_new(record, "step",
					    json_integer((json_int_t)json_array_size(steps)));
			json_array_append_new(records, record);
		}
		json_array_append_new(steps, json_integer(step->index));
	}
	plan = plan__subset(run->plan, strings__strv(names), true);
	return json_pack("{ss sI so so so so sb}", "run", run->id, "age",
			 (json_int_t)(g_get_monotonic_time() - run->started), "plan",
			 plan__to_json(plan), "steps", steps, "records", records, "environment",
			 container__environment(), "audit", audit);
}

struct remote_job {
	const struct host *host;
	const struct run *run;
	const json_t *steps;
	const struct remote_events *events;
	struct connection connection;
};

static const struct step *step_at(const struct remote_job *job, json_int_t index)
{
	const json_t *own = json_array_get(job->steps, index);

	return own ? job->run->plan->steps->pdata[json_integer_value(own)] : NULL;
}

static bool take_record(struct remote_job *job, const json_t *message, GError **error)
{
	struct record *record = record__from_json(json_object_get(message, "record"));
	const struct step *step = record ? step_at(job, record->step) : NULL;
	g_autofree char *log = step ? run__log_path(job->run, step) : NULL;
	g_autoptr(GError) problem = NULL;

	if (!step ||
	    (!wire__receive_file(&job->connection.wire, message, log, &problem) && !problem)) {
		record__free(record);
		return step ? connection__lost(&job->connection, error) :
			      bad_machine(error, "its worker sent what is no record");
	}
	if (problem)
		record__set_error(record, problem->message);
	record->step = step->index;
	text__set(&record->host, job->host->queues ? json__line(job->connection.hello, "node") :
						     g_strdup(job->host->name));
	job->events->finished(job->events->context, step, record);
	return true;
}

static bool send_file(struct remote_job *job, const struct worker *own, const json_t *need,
		      GError **error)
{
	g_autoptr(GError) problem = NULL;

	if (transfer__send(&job->connection.wire, own, need, &problem))
		return true;
	if (!problem)
		return connection__lost(&job->connection, error);
	g_set_error(error, REMOTE_OWN_ERROR, 0, "its %s could not be sent: %s",
		    json__string(need, "need"), problem->message);
	return false;
}

static bool serve_requests(struct remote_job *job, const struct worker *own, GError **error)
{
	for (;;) {
		g_autoptr(json_t) message = connection__receive(&job->connection, error);
		const json_t *started = json_object_get(message, "started");
		const struct step *step =
			started ? step_at(job, json_integer_value(started)) : NULL;

		if (!message || json_object_get(message, "done"))
			return message;
		if (step)
			job->events->started(job->events->context, step,
					     json__integer(message, "slots"));
		if ((json__string(message, "need") && !send_file(job, own, message, error)) ||
		    (json_object_get(message, "record") && !take_record(job, message, error)))
			return false;
	}
}

bool remote__run(const struct host *host, const struct worker *own, const struct run *run,
		 json_t *request, unsigned int slots, const struct remote_events *events,
		 GError **error)
{
	struct remote_job job = {
		.host = host,
		.run = run,
		.steps = json_object_get(request, "steps"),
		.events = events,
	};
	bool done = connection__open(&job.connection, host, error);

	if (done) {
		events->connected(events->context);
		json_object_set_new(request, "slots", json_integer(slots));
		done = wire__send(&job.connection.wire, json_incref(request), NULL) ?
			       serve_requests(&job, own, error) :
			       connection__lost(&job.connection, error);
	}
	connection__close(&job.connection);
	return done;
}
