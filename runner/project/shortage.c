/* Whether a container has run out of memory or disk, which would be no fault of the source. */
#include "project/job.h"

/*
 * Returns what the container has run out of, or NULL. A process that is killed for want of memory
 * does not say so, but its cgroup counts it. The container's /tmp is on the engine's disk.
 */
static char *find_shortage(const struct engine *engine, struct sandbox *sandbox,
			   guint64 megabytes_needed)
{
	static const char ask[] =
		"cat /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; "
		"stat -f -c 'blocks %a\nblock %S\nfiles %c %d' /tmp";
	const struct command command = { .argv = STRV("sh", "-c", ask), .shown = "" };
	struct log *log = sandbox__swap_log(sandbox, NULL);
	g_autofree char *output = NULL;
	g_autofree char *kills = NULL;
	g_autofree char *blocks = NULL;
	g_autofree char *block = NULL;
	g_autofree char *no_files = NULL;

	sandbox__run(sandbox, &command, engine->timeout, &output);
	sandbox__swap_log(sandbox, log);
	kills = engine->memory ? text__capture(output, "^oom_kill ([1-9]\\d*)") : NULL;
	blocks = text__capture(output, "^blocks (\\d+)");
	block = text__capture(output, "^block (\\d+)");
	no_files = text__capture(output, "^files [1-9]\\d* (0)$");
	if (kills)
		return g_strdup_printf(
			"out of memory: the kernel killed a process; a container may have %.1f GB (DM_MEMORY_LIMIT)",
			(double)engine->memory / 1e9);
	if (no_files || (blocks && block &&
			 g_ascii_strtoull(blocks, NULL, 10) * g_ascii_strtoull(block, NULL, 10) <
				 megabytes_needed * 1000000))
		return g_strdup_printf("the engine's disk is full, or has under %" G_GUINT64_FORMAT
				       " MB left: No space left on device",
				       megabytes_needed);
	return NULL;
}

bool job__find_shortage(struct job *job, guint64 megabytes_needed)
{
	const struct engine *engine = sandbox__engine(job->sandbox);

	if (engine && !job->shortage)
		job->shortage = find_shortage(engine, job->sandbox, megabytes_needed);
	return job->shortage;
}
