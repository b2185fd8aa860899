#include "profiler/refusals.h"

#define MARK "dm-refused: "
#define WATCHED_SLOWDOWN 2

/* By the words that workloads/refusals.c prints. */
static const struct {
	const char *kind;
	need_set needs;
} explained[] = {
	{ "event",
	  NEED(EVENTS) | NEED(SYSTEM_WIDE) | NEED(KERNEL_EVENTS) | NEED(KERNEL_CALLCHAINS) },
	{ "bpf", NEED(BPF) },
	{ "ring", NEED(LOCKED_MEMORY) },
	{ "tracefs", NEED(TRACEFS) },
	{ "other", NEED(ROOT) },
};

/* The other needs make no call fail, and perf's messages for them name the thing itself. */
static bool show_as_calls(need_set needs)
{
	for (size_t i = 0; i < G_N_ELEMENTS(explained); i++)
		needs &= ~explained[i].needs;
	return !needs;
}

enum evidence refusals__confirm(struct test_session *session, const char *const *argv,
				need_set needs, char **unexplained)
{
	struct job *job = session->job;
	g_autoptr(GPtrArray) args = strings__new(STRV(WORK_DIR "/" REFUSALS_PROGRAM));
	struct command command = {
		.env = strings__strv(session->env),
		.dir = TEST_DIR,
		.shown = "(dm runs the test again, to see which calls the kernel refuses)",
	};
	g_autofree char *output = NULL;

	if (!show_as_calls(needs))
		return EVIDENCE_SEEN;
	strings__extend(args, argv);
	command.argv = strings__strv(args);
	sandbox__run(job->sandbox, &command, WATCHED_SLOWDOWN * session->tests->timeout, &output);
	log__section(job->log, LOG_KEEP_TEST);
	*unexplained = text__capture(output, "^dm-unexplained: (.*)");
	for (size_t i = 0; i < G_N_ELEMENTS(explained); i++) {
		g_autofree char *line = g_strconcat(MARK, explained[i].kind, "\n", NULL);

		if ((needs & explained[i].needs) && strstr(output, line))
			return EVIDENCE_SEEN;
	}
	return strstr(output, MARK "end\n") ? EVIDENCE_NONE : EVIDENCE_UNKNOWN;
}
