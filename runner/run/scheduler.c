#include "run/scheduler.h"

#include "report/progress.h"
#include "run/leaders.h"
#include "run/placement.h"
#include "run/remote_job.h"
#include "run/result_cache.h"
#include "run/step.h"
#include "store/verdict.h"

#define TICK_MICROSECONDS 500000
#define TRIES 3 /* of a task whose workers fail, and of a host whose workers do */
#define TEST_SLOTS_MAX 7 /* with more than that, the slowest test is all that is waited for */
#define STARTING_MAX 4 /* sshd drops connections when more than ten have yet to log in */
/* The other builds in this process have no estimate, so this puts one before them all. */
#define LEADER_SECONDS 1

struct host_state {
	struct slot_pool pool;
	struct host *host; /* NULL for this process */
	unsigned int starting, failures;
};

struct scheduler {
	struct run *run;
	struct worker worker;
	const GPtrArray *hosts; /* NULL if steps run in this process */
	struct progress *progress; /* one of these two is NULL */
	const struct relay *relay;
	struct placement placement;
	struct assignment *assignments; /* by step index */
	GAsyncQueue *events;
	unsigned int running;
	GError *error; /* the first failure to store a result */
};

/* In this process, one step. On another host, a build and its test steps, which need its binary. */
struct assignment {
	struct task task;
	struct scheduler *scheduler;
	const struct step *step;
	const struct step *leader; /* a build that this one waits for */
	unsigned int failures;
	bool queued; /* a test step is so once only */
	bool moved; /* to another host, for a step that was an error */
	/* Of the current try */
	json_t *request;
	GThread *thread;
	bool connected, had_error;
	unsigned int host_failures; /* when it began */
	GError *error;
};

/* From an assignment's thread to the main one, which alone changes the run. */
struct step_event {
	enum {
		CONNECTED,
		STARTED,
		FINISHED,
		ENDED
	} kind;
	struct assignment *assignment;
	const struct step *step;
	unsigned int slots;
	struct record *record;
};

static void post(struct step_event event)
{
	g_async_queue_push(event.assignment->scheduler->events, g_memdup2(&event, sizeof(event)));
}

static void connected(void *assignment)
{
	post((struct step_event){ .kind = CONNECTED, .assignment = assignment });
}

static void started(void *assignment, const struct step *step, unsigned int slots)
{
	post((struct step_event){
		.kind = STARTED, .assignment = assignment, .step = step, .slots = slots });
}

static void finished(void *assignment, const struct step *step, struct record *record)
{
	post((struct step_event){
		.kind = FINISHED, .assignment = assignment, .step = step, .record = record });
}

static struct host_state *host_of(const struct assignment *assignment)
{
	return assignment->task.pool->owner;
}

static void run_here(struct assignment *assignment)
{
	const struct run *run = assignment->scheduler->run;
	const struct step *step = assignment->step;
	g_autofree char *log = run__log_path(run, step);
	struct record *record;

	started(assignment, step, assignment->task.slots);
	record = step__run(&assignment->scheduler->worker, step, run__earlier(run, step),
			   assignment->task.slots, log);
	if (record)
		finished(assignment, step, record);
}

static gpointer run_assignment(gpointer data)
{
	struct assignment *assignment = data;
	const struct host *host = host_of(assignment)->host;
	const struct remote_events events = {
		.context = assignment,
		.connected = connected,
		.started = started,
		.finished = finished,
	};

	if (host)
		remote__run(host, &assignment->scheduler->worker, assignment->scheduler->run,
			    assignment->request, host->queues ? 0 : assignment->task.slots, &events,
			    &assignment->error);
	else
		run_here(assignment);
	post((struct step_event){ .kind = ENDED, .assignment = assignment });
	return NULL;
}

/* The steps that are under way end as they would at a signal, and leave no record. */
static void stop_if_failed(const struct run *run, const struct step *step)
{
	struct cell_verdict *verdict = cell_verdict__new(run, step->cell);

	if (verdict->effect == STATUS_FAIL && run__steps_due(run) && !interrupted(NULL)) {
		say("%s has failed, so --fail-fast stops the run", step->cell->name);
		g_cancellable_cancel(interrupt__cancellable());
	}
	cell_verdict__free(verdict);
}

static void store_record(struct scheduler *scheduler, const struct step *step,
			 struct record *record)
{
	if (scheduler->relay) {
		scheduler->run->records[step->index] = record;
		scheduler->relay->finished(scheduler->run, step);
	} else {
		run__add(scheduler->run, record, scheduler->error ? NULL : &scheduler->error);
		progress__finished(scheduler->progress, step);
		if (scheduler->run->plan->fail_fast)
			stop_if_failed(scheduler->run, step);
	}
}

/* The first step of @build's that could be run now, or NULL. */
static const struct step *next_due(const struct run *run, const struct step *build)
{
	const struct record *built = run->records[build->index];

	if (!built || built->status != STATUS_PASS)
		return built ? NULL : build;
	for_each(const struct step, step, build->test_steps) {
		if (!run->records[step->index])
			return step;
	}
	return NULL;
}

/* Tests go first, so that cells are finished one by one rather than all at the end. */
static void queue_tests(struct scheduler *scheduler, const struct step *build)
{
	for_each(const struct step, step, build->test_steps) {
		struct assignment *assignment = &scheduler->assignments[step->index];
		struct earlier earlier = run__earlier(scheduler->run, step);

		if (assignment->queued || scheduler->run->records[step->index] || !earlier.build ||
		    earlier.build->status != STATUS_PASS || (step->follows && !earlier.followed))
			continue;
		assignment->queued = true;
		assignment->task.cold = G_MAXDOUBLE;
		assignment->task.slots_max =
			step->place == PLACE_HOST || step->cell->tests == TESTS_SMOKE ?
				1 :
				TEST_SLOTS_MAX;
		placement__add(&scheduler->placement, &assignment->task);
	}
}

static void queue_followers(struct scheduler *scheduler, const struct step *leader)
{
	for_each(const struct step, step, scheduler->run->plan->steps) {
		struct assignment *assignment = &scheduler->assignments[step->index];

		if (assignment->leader == leader)
			placement__add(&scheduler->placement, &assignment->task);
	}
}

static void give_up(struct scheduler *scheduler, const struct step *build, const char *reason)
{
	for (const struct step *step; (step = next_due(scheduler->run, build));) {
		struct record *record = record__new(step->index);

		record__set_error(record, reason);
		store_record(scheduler, step, record);
	}
}

static void count_starting(struct host_state *state, int change)
{
	state->starting += change;
	state->pool.busy = !state->host->queues && state->starting >= STARTING_MAX;
}

/*
 * Count a failure against the host; workers that fail together count once. With Slurm, one node's
 * failure says nothing about the others, and a job that is refused while others run may just be
 * over a limit. Returns false if this was no failure.
 */
static bool blame_host(struct host_state *state, const struct assignment *assignment)
{
	bool refused = g_error_matches(assignment->error, DM_ERROR, DM_ERROR_INPUT);
	struct slot_pool *pool = &state->pool;

	if (pool->lost)
		return false;
	if (state->host->queues && !assignment->connected && !refused && pool->free < pool->slots) {
		pool->slots -= pool->free;
		pool->free = 0;
		return false;
	}
	if (assignment->host_failures == state->failures &&
	    !(state->host->queues && assignment->connected))
		state->failures++;
	pool->lost = refused || state->failures >= TRIES;
	if (pool->lost)
		state->host->problem = text__one_line(assignment->error->message);
	return true;
}

static void end_remote(struct scheduler *scheduler, struct assignment *assignment,
		       struct host_state *state)
{
	g_autofree char *reason = NULL;

	json_decref(assignment->request);
	count_starting(state, assignment->connected ? 0 : -1);
	if (assignment->error)
		reason = g_strdup_printf("%s: %s", state->host->name, assignment->error->message);
	if (!reason || interrupted(NULL))
		state->failures = 0;
	else if (assignment->error->domain == REMOTE_OWN_ERROR)
		give_up(scheduler, assignment->step, assignment->error->message);
	else if (blame_host(state, assignment))
		say("%s", reason);
	g_clear_error(&assignment->error);
	assignment->failures += assignment->connected;
	assignment->moved |= assignment->had_error;
	assignment->task.avoided = &state->pool;
	if (assignment->failures >= TRIES && reason && !interrupted(NULL))
		give_up(scheduler, assignment->step, reason);
	else if (next_due(scheduler->run, assignment->step) && (reason || assignment->had_error))
		placement__add(&scheduler->placement, &assignment->task);
}

static void end(struct scheduler *scheduler, struct assignment *assignment)
{
	struct host_state *state = host_of(assignment);

	g_thread_join(assignment->thread);
	scheduler->running--;
	task__release(&assignment->task);
	if (state->host) {
		end_remote(scheduler, assignment, state);
		return;
	}
	queue_tests(scheduler, assignment->step->cell->build);
	queue_followers(scheduler, assignment->step);
}

/*
 * Retry an error on another host. A broken host fails quickly, and would otherwise turn every
 * waiting step into an error.
 */
static void take_record(struct scheduler *scheduler, const struct step_event *event)
{
	struct assignment *assignment = event->assignment;
	const struct host *host = host_of(assignment)->host;

	if (host && event->record->status == STATUS_ERROR && !assignment->moved &&
	    (host->queues || placement__has_other(&scheduler->placement, assignment->task.pool,
						  &assignment->task))) {
		say("%s: %s: %s; trying elsewhere", event->record->host ?: host->name,
		    event->step->cell->name, event->record->reason);
		assignment->had_error = true;
		record__free(event->record);
	} else {
		store_record(scheduler, event->step, event->record);
	}
}

static void handle(struct scheduler *scheduler, const struct step_event *event)
{
	switch (event->kind) {
	case CONNECTED:
		event->assignment->connected = true;
		count_starting(host_of(event->assignment), -1);
		break;
	case STARTED:
		if (scheduler->relay)
			scheduler->relay->started(event->step, event->slots);
		else
			progress__started(scheduler->progress, event->step);
		break;
	case FINISHED:
		take_record(scheduler, event);
		break;
	case ENDED:
		end(scheduler, event->assignment);
		break;
	}
}

static void start(struct scheduler *scheduler, struct assignment *assignment)
{
	struct host_state *state = host_of(assignment);

	if (state->host) {
		assignment->connected = assignment->had_error = false;
		assignment->host_failures = state->failures;
		assignment->request =
			remote__request(scheduler->run, assignment->step,
					assignment->step == scheduler->worker.audited);
		count_starting(state, 1);
	}
	scheduler->running++;
	assignment->thread = g_thread_new("step", run_assignment, assignment);
}

static void run_queue(struct scheduler *scheduler)
{
	for (;;) {
		g_autofree struct step_event *event = NULL;
		struct task *task;

		while (!interrupted(NULL) && (task = placement__next(&scheduler->placement)))
			start(scheduler, task->owner);
		if (!scheduler->running)
			return;
		if (scheduler->progress && !scheduler->worker.verbose)
			progress__draw(scheduler->progress);
		event = g_async_queue_timeout_pop(scheduler->events, TICK_MICROSECONDS);
		if (event)
			handle(scheduler, event);
	}
}

/* Cached results are taken before any step starts, so that the slots go to those that need them. */
static void queue_here(struct scheduler *scheduler, const struct step *build)
{
	struct run *run = scheduler->run;
	g_autoptr(GPtrArray) cached =
		result_cache__find_build_and_tests(&scheduler->worker, run, build);
	struct assignment *assignment = &scheduler->assignments[build->index];
	const struct slot_pool *pool = scheduler->placement.pools->pdata[0];
	const struct step *leader;

	while (cached->len) {
		struct record *record = g_ptr_array_steal_index(cached, 0);

		store_record(scheduler, run->plan->steps->pdata[record->step], record);
	}
	if (run->records[build->index]) {
		queue_tests(scheduler, build);
		return;
	}
	leader = leaders__find(&scheduler->worker, build, pool->slots);
	if (leader && run->records[leader->index])
		leader = NULL;
	/* Started late, it would run alone on the one slot that it was given. */
	if (leader)
		placement__prefer(&scheduler->placement,
				  &scheduler->assignments[leader->index].task, LEADER_SECONDS);
	if (leader && leaders__is_worth_waiting(&scheduler->worker, build))
		assignment->leader = leader;
	else
		placement__add(&scheduler->placement, &assignment->task);
}

static void queue_remote(struct scheduler *scheduler, const struct step *build,
			 struct history *history)
{
	struct task *task = &scheduler->assignments[build->index].task;
	const char *home = task__estimate(task, build->cell, history);

	task->only_host = json__string(build->cell->image->facts, "host");
	for_each(struct slot_pool, pool, scheduler->placement.pools) {
		if (!scheduler->run->plan->clean &&
		    !g_strcmp0(home, ((struct host_state *)pool->owner)->host->name))
			task->home = pool;
	}
	placement__add(&scheduler->placement, task);
}

static void queue_all(struct scheduler *scheduler)
{
	const struct run *run = scheduler->run;
	g_autoptr(summary_t) summary = scheduler->hosts ? summary__new(run) : NULL;
	g_autoptr(history_t) history = summary ? history__before(summary) : NULL;

	for_each(const struct step, step, run->plan->steps) {
		struct assignment *assignment = &scheduler->assignments[step->index];

		*assignment = (struct assignment){ .task.owner = assignment,
						   .scheduler = scheduler,
						   .step = step };
	}
	for_each(const struct step, build, run->plan->steps) {
		struct record *skipped;

		if (build->kind != STEP_BUILD || !next_due(run, build))
			continue;
		skipped = step__skip(build);
		if (skipped)
			store_record(scheduler, build, skipped);
		else if (scheduler->hosts)
			queue_remote(scheduler, build, history);
		else
			queue_here(scheduler, build);
	}
}

/* What still waits when nothing runs has no host that can take it. */
static void give_up_waiting(struct scheduler *scheduler)
{
	for_each(const struct task, task, scheduler->placement.waiting) {
		g_autoptr(GPtrArray) reasons = strings__new(STRV("no host is left for it"));
		g_autofree char *reason = NULL;

		for_each(const struct host, host, scheduler->hosts) {
			if (host->problem)
				strings__printf(reasons, "%s: %s", host->name, host->problem);
			else if (host->machine || task->only_host)
				strings__printf(reasons, "%s is of another architecture",
						host->name);
		}
		reason = strings__join(reasons, "; ");
		give_up(scheduler, ((struct assignment *)task->owner)->step, reason);
	}
}

static void add_pool(GPtrArray *pools, struct host_state *state, struct host *host,
		     unsigned int slots)
{
	*state = (struct host_state){
		.pool = { .slots = slots, .free = slots, .owner = state },
		.host = host,
	};
	if (host) {
		state->pool.only_host = host->machine ? host->name : NULL;
		state->pool.one_slot = host->queues;
		state->pool.lost = host->problem;
	}
	g_ptr_array_add(pools, &state->pool);
}

static void run_steps(struct scheduler *scheduler, const struct planner *planner)
{
	const GPtrArray *hosts = planner->hosts;
	g_autofree struct host_state *states = g_new(struct host_state, hosts ? hosts->len : 1);
	g_autofree struct assignment *assignments =
		g_new(struct assignment, scheduler->run->plan->steps->len);
	g_autoptr(GPtrArray) pools = g_ptr_array_new();
	g_autoptr(GPtrArray) waiting = g_ptr_array_new();
	g_autoptr(GAsyncQueue) events = g_async_queue_new();

	scheduler->worker = planner->worker;
	if (planner->unattended && scheduler->run->plan->clean)
		scheduler->worker.audited = leaders__audited(scheduler->run->plan);
	scheduler->hosts = hosts;
	scheduler->placement = (struct placement){ pools, waiting };
	scheduler->assignments = assignments;
	scheduler->events = events;
	for (unsigned int i = 0; i < (hosts ? hosts->len : 1); i++) {
		struct host *host = hosts ? hosts->pdata[i] : NULL;

		add_pool(pools, &states[i], host, host ? host->slots : planner->slots);
	}
	worker__start(&scheduler->worker, scheduler->run);
	queue_all(scheduler);
	run_queue(scheduler);
	if (hosts && interrupted(NULL)) {
		for_each(const struct host, host, hosts)
			host__cancel(host);
	} else if (hosts) {
		give_up_waiting(scheduler);
	}
	worker__stop(&scheduler->worker,
		     scheduler->progress && !scheduler->worker.throwaway && interrupt__signal());
}

static bool was_stored(GError *error)
{
	if (!error)
		return true;
	say("not every result was stored: %s", error->message);
	g_error_free(error);
	return false;
}

bool scheduler__run(const struct planner *planner, struct run *run)
{
	struct scheduler scheduler = { .run = run, .progress = progress__new(run, planner->stage) };

	run_steps(&scheduler, planner);
	progress__free(scheduler.progress);
	return was_stored(scheduler.error);
}

void scheduler__relay(const struct planner *planner, struct run *run, const struct relay *relay)
{
	run_steps(&(struct scheduler){ .run = run, .relay = relay }, planner);
}

bool scheduler__end(struct run *run)
{
	GError *error = NULL;

	run__end(run, !interrupted(NULL) && !run__steps_due(run), &error);
	return was_stored(error);
}
