/* What checks are written with. */
#include "profiler/checks/check.h"

#include "profiler/backtrace.h"

bool check__set_verdict(struct check_run *check, enum status status, const char *format, ...)
{
	g_autofree char *detail = text__of_arguments(format);

	result__set_verdict(check->result, status, detail);
	return false;
}

/*
 * This looks at the source and not the binary, so that an option which a bug has removed is a
 * failure.
 */
bool check__needs_source(struct check_run *check, const char *file, const char *since,
			 const char *what)
{
	const char *version = cell__version(check->job->cell, NULL);
	g_autofree char *path = g_build_filename(PERF_DIR, file, NULL);

	if (check->job->cell->packaged)
		return !since || version__compare(version, since) >= 0 ||
		       check__set_verdict(check, STATUS_SKIP, "perf %s has no %s", version, what);
	return job__source_has(check->job, path) ||
	       check__set_verdict(check, STATUS_SKIP, "this perf has no %s (no %s)", what, file);
}

bool check__needs_feature(struct check_run *check, const char *const *any_of, const char *what)
{
	bool listed = false;

	for_each_string(name, any_of) {
		json_t *feature = json_object_get(check->session->tests->built->features, name);

		if (json_is_true(feature))
			return true;
		listed |= !!feature;
	}
	return !listed ||
	       check__set_verdict(check, STATUS_SKIP, "this perf was built without %s", what);
}

bool check__needs_events(struct check_run *check)
{
	const char *missing = check->session->needs.missing[NEED_EVENTS];

	return !missing || check__set_verdict(check, STATUS_SKIP, "needs %s", missing);
}

char *check__find_program(struct check_run *check, const char *glob)
{
	static const char find[] = "IFS=:; for dir in $PATH; do for path in \"$dir\"/$0; do "
				   "[ -x \"$path\" ] && echo \"$path\" && exit; done; done; exit 1";
	g_autofree char *path = NULL;

	if (check__try(check, STRV("sh", "-c", find, glob), &path))
		return NULL;
	return g_strchomp(g_steal_pointer(&path));
}

bool check__needs_program(struct check_run *check, const char *program)
{
	g_autofree char *path = check__find_program(check, program);

	return path || check__set_verdict(check, STATUS_SKIP, "the image has no %s", program);
}

int check__try(struct check_run *check, const char *const *argv, char **output)
{
	const struct command command = {
		.argv = argv,
		.env = strings__strv(check->session->env),
		.dir = WORK_DIR,
	};

	return sandbox__run(check->job->sandbox, &command, check->session->tests->timeout, output);
}

bool check__report_exit(struct check_run *check, const char *const *argv, int status,
			const char *output)
{
	g_autofree char *error_line = process__error_line(output);
	g_autofree char *name =
		g_strjoin(" ", argv[0], strcmp(argv[0], "perf") != 0 ? NULL : argv[1], NULL);

	if (status == EXIT_UNKNOWN)
		check__set_verdict(check, STATUS_FAIL, "%s timed out", name);
	else if (exit__is_from_outside(status))
		check__set_verdict(check, STATUS_ERROR, "%s was ended from outside: %s", name,
				   g_strsignal(status - 128));
	else if (status > 128 && status < 128 + NSIG)
		check__set_verdict(check, STATUS_FAIL, "%s crashed: %s", name,
				   g_strsignal(status - 128));
	else
		check__set_verdict(check,
				   strstr(output, "No space left on device") ? STATUS_ERROR :
									       STATUS_FAIL,
				   "%s exited with status %d: %s", name, status, error_line);
	return false;
}

char *check__run(struct check_run *check, const char *const *argv)
{
	g_autofree char *output = NULL;
	int status = check__try(check, argv, &output);

	if (status > 128 + SIGHUP && status < 128 + NSIG && !exit__is_from_outside(status) &&
	    !check->result->crashed) {
		check->result->crashed = true;
		backtrace__log(check->session, argv, WORK_DIR);
	}
	return !status || check__report_exit(check, argv, status, output) ?
		       g_steal_pointer(&output) :
		       NULL;
}

bool check__write(struct check_run *check, const char *name, const void *bytes, size_t size)
{
	g_autoptr(GError) error = NULL;

	return file__put(check->job->work, name, bytes, size, &error) ||
	       check__set_verdict(check, STATUS_ERROR, "%s", error->message);
}

bool check__stage(struct check_run *check, const char *name)
{
	g_autofree char *shipped = g_strconcat(WORKLOADS "/", name, ".c", NULL);
	g_autoptr(GError) error = NULL;

	return file__put_shipped(check->job->work, shipped, &error) ||
	       check__set_verdict(check, STATUS_ERROR, "%s", error->message);
}

static char *compile(struct check_run *check, const char *const *argv)
{
	const struct command command = { .argv = argv, .dir = WORK_DIR };
	g_autofree char *output = NULL;
	int status = sandbox__run(check->session->tests->toolchain, &command,
				  check->session->tests->timeout, &output);

	return !status || check__report_exit(check, argv, status, output) ?
		       g_steal_pointer(&output) :
		       NULL;
}

/* DWARF 4 and fixed addresses are what every tool in the checks can read. */
struct binary *check__build(struct check_run *check, const char *name, const char *output,
			    const char *const *flags)
{
	const struct cell *cell = check->job->cell;
	g_autofree char *cc = image__program(cell->image, cell->compiler);
	g_autoptr(GPtrArray) args =
		strings__new(STRV(cc, "-O2", "-gdwarf-4", "-fno-pie", "-no-pie", "-o", output));
	g_autoptr(GError) error = NULL;
	g_autofree char *messages = NULL;
	struct binary *binary = NULL;

	strings__extend(args, flags);
	if (cell->lto)
		strings__add(args, "-flto",
			     compiler__is_clang(cell->compiler) ? "-fuse-ld=lld" : NULL);
	strings__printf(args, "%s.c", name);
	if (check__stage(check, name))
		messages = compile(check, strings__strv(args));
	if (messages)
		binary = binary__open(check->job->work, output, &error);
	if (!binary)
		check__set_verdict(check, STATUS_ERROR, "dm's workload could not be built: %s",
				   error ? error->message : check->result->reason);
	return binary;
}

bool check__record(struct check_run *check, const char *program, const char *data,
		   const char *const *options)
{
	g_autoptr(GPtrArray) args =
		strings__new(STRV("perf", "record", "-N", "-e", "cpu-clock:u", "-o", data));
	g_autofree char *output = NULL;

	strings__extend(args, options);
	strings__printf(args, "./%s", program);
	output = check__run(check, strings__strv(args));
	return output;
}
