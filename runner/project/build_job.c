#include "project/build_job.h"

#include "log/buildlog.h"
#include "project/job.h"

#define MAKE_WARNINGS_MAX 1000

static void keep_make_warning(struct build_job *build, const char *line)
{
	const char *text = build->make_warnings->len < MAKE_WARNINGS_MAX ?
				   text__skip(REGEX("^Makefile[\\w.]*:\\d+: (?!\\*\\*\\*)"), line) :
				   line;

	if (text != line)
		strings__add(build->make_warnings, text);
}

/*
 * The path from the top of the source of the file that a tool called @name, or NULL. Tools name
 * files from where their make runs, so try each folder that has a Makefile.
 */
static char *find_in_source(const struct job *job, const char *name)
{
	g_autoptr(GTree) listing = listing__new(job->source);
	g_autofree char *found = NULL;

	for_each_listed(node, listing) {
		const char *path = g_tree_node_key(node);
		g_autofree char *folder = g_strconcat(SOURCE_DIR, path, "/..", NULL);
		g_autofree char *file = g_str_has_suffix(path, "/Makefile") ?
						g_canonicalize_filename(name, folder) :
						NULL;

		if (!file || !g_str_has_prefix(file, SOURCE_DIR "/") ||
		    !g_tree_lookup(listing, file + strlen(SOURCE_DIR)))
			continue;
		if (found && strcmp(found, file) != 0)
			return NULL;
		text__set(&found, g_steal_pointer(&file));
	}
	return found ? g_strdup(found + strlen(SOURCE_DIR "/")) : NULL;
}

/* make goes on for minutes after an error, so show it now, in a form that an editor can follow. */
static void print_first_error(const struct job *job, const struct cause *cause)
{
	g_autofree char *described = cause__describe(cause);
	g_autoptr(GString) text = g_string_new(described);
	g_autofree char *path = NULL;
	g_autofree char *line = NULL;

	if (cell__expected(job->cell, RESULT_CAUSE, described, STATUS_FAIL, described))
		return;
	if (cause->file && g_str_has_prefix(described, cause->file))
		path = find_in_source(job, cause->file);
	if (path)
		g_string_replace(text, cause->file, path, 1);
	line = text__one_line(text->str);
	terminal__clear_status();
	fprintf(stderr, "%s (%s)\n", line, job->cell->name);
}

/* Returns the command's exit status. */
static int follow(struct build_job *build, const struct command *command, struct buildlog *reader)
{
	struct sandbox *sandbox = build->job->sandbox;
	bool killed = false;
	const char *line;

	sandbox__begin(sandbox, command);
	while (sandbox__next(sandbox, G_MAXINT64, &line) == COMMAND_LINE) {
		buildlog__feed(reader, line);
		keep_make_warning(build, line);
		if (!build->printed_error && buildlog__first_error(reader)) {
			print_first_error(build->job, buildlog__first_error(reader));
			build->printed_error = true;
		}
		if (!killed && build->make && cached_make__is_in_vain(build->make)) {
			sandbox__kill_all(sandbox);
			killed = true;
		}
	}
	return sandbox__status(sandbox);
}

static bool judge(struct job *job, const char *program, int status, struct buildlog *reader)
{
	struct record *record = job->record;
	const struct cause *root;
	const char *line;

	g_clear_pointer(&record->warnings, g_ptr_array_unref);
	if (!status) {
		record->warnings = buildlog__warnings(reader);
		return true;
	}
	buildlog__causes(reader, record->causes);
	if (status == EXIT_UNKNOWN)
		return false;
	if (status == 128 + SIGKILL) {
		record__set_verdict(record, STATUS_ERROR, "%s was killed, as when memory runs out",
				    program);
	} else if (exit__is_from_outside(status) || status == 128 + SIGHUP) {
		record__set_verdict(record, STATUS_ERROR, "the build was ended from outside: %s",
				    g_strsignal(status - 128));
	} else if (record->causes->len) {
		root = record->causes->pdata[0];
		record__set_verdict(record,
				    buildlog__blames_machine(reader) ? STATUS_ERROR : STATUS_FAIL,
				    "%s", root->text);
	} else {
		line = buildlog__last_message(reader);
		job__fail(job, "%s exited with status %d%s%s", program, status,
			  line ? ", after: " : " and gave no reason", line ?: "");
	}
	return false;
}

bool build_job__run(struct build_job *build, const struct command *command)
{
	g_autoptr(buildlog_t) reader = buildlog__new();
	int status = follow(build, command, reader);

	return judge(build->job, command->argv[0], status, reader);
}

bool build_job__copy_source(struct build_job *build, const char *dir)
{
	build->copy = dir;
	if (build_job__run(build, &(struct command){ .argv = STRV("cp", "-Rp", SOURCE_DIR, dir) }))
		return true;
	build->job->record->status = STATUS_ERROR;
	return false;
}

bool build_job__start_again(struct build_job *build)
{
	struct job *job = build->job;

	if (job__find_shortage(job, MEGABYTES_TO_PASS))
		return false;
	cached_make__publish(build->make);
	sandbox__restart(job->sandbox);
	sandbox__renew(job->sandbox, plan__step_seconds(job->plan, STEP_BUILD, job->plan->timeout));
	if (!sandbox__live(job->sandbox))
		return false;
	cached_make__clean_up(build->make);
	g_ptr_array_set_size(build->make_warnings, 0);
	return !build->copy || build_job__copy_source(build, build->copy);
}

bool build_job__make(struct build_job *build, const char *const *argv)
{
	struct job *job = build->job;
	g_autofree char *shown = text__command(argv);

	do {
		g_autoptr(GPtrArray) args =
			cached_make__begin(build->make, job->sandbox, argv, job->slots);
		g_autoptr(buildlog_t) reader = buildlog__new();
		g_autoptr(GError) error = NULL;
		int status;

		if (!args)
			continue;
		status = follow(build,
				&(struct command){ .argv = strings__strv(args), .shown = shown },
				reader);
		if (cached_make__end(build->make, status, &error) == MAKE_AGAIN)
			continue;
		if (error)
			job__set_error(job, error);
		return !error && judge(job, argv[0], status, reader);
	} while (build_job__start_again(build));
	return false;
}
