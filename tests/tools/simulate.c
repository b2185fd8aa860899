/*
 * Usage: simulate RUN IMAGES SLOTS HOSTS...
 * How long the cells of RUN, a run from scratch, would take for so many images on so many hosts:
 * from cold, and again with each build warm where that left it. No time is counted for sending
 * images, and none is gained from a second slot.
 */
#include "run/placement.h"

struct job {
	struct task task;
	double end; /* 0 unless it is running */
};

static double simulate(GArray *jobs, struct placement *placement)
{
	double now = 0;

	for (unsigned int i = 0; i < jobs->len; i++)
		placement__add(placement, &g_array_index(jobs, struct job, i).task);
	for (;;) {
		struct job *first = NULL;

		for (struct task *task; (task = placement__next(placement));)
			((struct job *)task)->end =
				now + (task->pool == task->home ? task->warm : task->cold);
		for (unsigned int i = 0; i < jobs->len; i++) {
			struct job *job = &g_array_index(jobs, struct job, i);

			if (job->end > 0 && (!first || job->end < first->end))
				first = job;
		}
		if (!first)
			return now;
		now = first->end;
		first->end = 0;
		first->task.home = first->task.pool;
		task__release(&first->task);
	}
}

static void print_row(const struct summary *run, int images, unsigned int slots, int hosts)
{
	g_autoptr(GArray) jobs = g_array_new(false, true, sizeof(struct job));
	g_autoptr(GPtrArray) pools = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) waiting = g_ptr_array_new();
	struct placement placement = { pools, waiting };

	for (int i = 0; i < hosts; i++)
		g_ptr_array_add(pools,
				g_memdup2(&(struct slot_pool){ .slots = slots, .free = slots },
					  sizeof(struct slot_pool)));
	for (unsigned int i = 0; i < images * run->cell_list->len; i++) {
		const struct cell_summary *cell = summary__cell_at(run, i % run->cell_list->len);
		struct job job = { .task = { .cold = cell->seconds,
					     .warm = cell->seconds -
						     cell->clean_seconds * (1 - WARM_FRACTION) } };

		g_array_append_val(jobs, job);
	}
	printf("%3d hosts, %u cells: cold %6.1f min", hosts, jobs->len,
	       simulate(jobs, &placement) / 60);
	printf(", warm %6.1f min\n", simulate(jobs, &placement) / 60);
}

int main(int argc, char **argv)
{
	g_autoptr(summary_t) run = argc > 4 ? summary__open(argv[1], NULL) : NULL;

	for (int i = 4; run && i < argc; i++)
		print_row(run, (int)strtol(argv[2], NULL, 10), strtoul(argv[3], NULL, 10),
			  (int)strtol(argv[i], NULL, 10));
	return !run;
}
