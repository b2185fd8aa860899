#include "profiler/backtrace.h"

/*
 * The crash may be in any process that a shell test starts. strace follows them all, and sees a
 * signal before perf's own handler does. A core file would go wherever the host's pattern says.
 */
static const char script[] =
	"command -v strace >/dev/null || { echo 'There is none, as the image has no strace.'; exit; }; "
	"strace -f -qq -k -e trace=none -e signal=SEGV,BUS,ILL,FPE,ABRT,TRAP -o \"$0\" \"$@\" >\"$0.log\" 2>&1; "
	"if [ -s \"$0\" ]; then head -n 200 \"$0\"; "
	"else grep '^strace: ' \"$0.log\" || echo 'There is none, as it did not crash this time.'; fi";

void backtrace__log(const struct test_session *session, const char *const *argv, const char *dir)
{
	struct job *job = session->job;
	g_autoptr(GPtrArray) args = strings__new(STRV("sh", "-c", script, "/tmp/backtrace"));

	strings__extend(args, argv);
	log__line(job->log, "=== dm: the backtrace, from one more try ===");
	sandbox__run(job->sandbox,
		     &(struct command){ .argv = strings__strv(args),
					.env = strings__strv(session->env),
					.dir = dir,
					.shown = "" },
		     session->tests->timeout, NULL);
}
