#include "project/job.h"

#include <signal.h>
#include <sys/statvfs.h>

#include "log/buildlog.h"
#include "util/file.h"
#include "util/listing.h"
#include "util/terminal.h"
#include "util/text.h"

#define FULL_BYTES (1 << 20)
#define MAKE_WARNINGS_MAX 1000

void job__fail(struct job *job, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	log__line(job->log, text);
	g_ptr_array_add(job->record->causes, cause__new(text, NULL, 0));
	if (job->record->status != STATUS_FAIL)
		record__set_verdict(job->record, STATUS_FAIL, "%s", text);
}

bool job__would_stop_at(const struct job *job, const struct result *result)
{
	return job->plan->fail_fast && result->status == STATUS_FAIL &&
	       !cell__expects(job->cell, result);
}

void job__stop_if_failed(struct job *job, const struct result *result)
{
	if (job->stopped || !job__would_stop_at(job, result))
		return;
	job->stopped = true;
	record__set_verdict(job->record, STATUS_FAIL, "--fail-fast stopped at the %s \"%s\"",
			    result_kind__name(result->kind), result->name);
}

void job__set_error(struct job *job, const GError *error)
{
	record__set_error(job->record, error->message);
}

static void keep_make_warning(struct job *job, const char *line)
{
	static GRegex *slot;
	const char *text = job->make_warnings && job->make_warnings->len < MAKE_WARNINGS_MAX ?
				   text__skip(&slot, "^Makefile[\\w.]*:\\d+: (?!\\*\\*\\*)", line) :
				   line;

	if (text != line)
		strings__add(job->make_warnings, text);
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
static void print_first_error(struct job *job, const struct cause *cause)
{
	g_autofree char *described = cause__describe(cause);
	g_autoptr(GString) text = g_string_new(described);
	g_autofree char *path = NULL;
	g_autofree char *line = NULL;

	job->printed_error = true;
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

bool job__build(struct job *job, const struct command *command)
{
	g_autoptr(buildlog_t) reader = buildlog__new();
	struct record *record = job->record;
	const struct cause *root;
	const char *line;
	int status;

	sandbox__begin(job->sandbox, command);
	while (sandbox__next(job->sandbox, G_MAXINT64, &line) == COMMAND_LINE) {
		buildlog__feed(reader, line);
		keep_make_warning(job, line);
		if (!job->printed_error && buildlog__first_error(reader))
			print_first_error(job, buildlog__first_error(reader));
	}
	status = sandbox__status(job->sandbox);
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
				    command->argv[0]);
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
		job__fail(job, "%s exited with status %d%s%s", command->argv[0], status,
			  line ? ", after: " : " and gave no reason", line ?: "");
	}
	return false;
}

bool job__make(struct job *job, const char *const *argv)
{
	g_autoptr(GPtrArray) args =
		job->rebuild->unaided ?
			strings__new(argv) :
			rebuild__command(job->rebuild, job->sandbox, argv, job->slots);
	g_autofree char *shown = text__command(argv);

	if (!args)
		record__set_verdict(job->record, STATUS_FAIL,
				    "make's commands could not be replayed");
	return args &&
	       job__build(job, &(struct command){ .argv = strings__strv(args), .shown = shown });
}

bool job__reuse_result(struct job *job, const struct result *result)
{
	g_autoptr(json_t) json = result__is_reusable(result) ? result__to_json(result) : NULL;
	struct result *copy = result__from_json(json, result->kind);
	g_autofree char *heading =
		g_strdup_printf("=== dm: %s: %s, cached from run %s ===", result->name,
				status__label(result->status), job->cached_tests->origin);
	gsize size;
	const char *log = g_bytes_get_data(job->cached_log, &size);

	if (!copy)
		return false;
	copy->cached_from = copy->cached_from ?: g_strdup(job->cached_tests->origin);
	for (unsigned int try = 0; try < copy->tries; try++) {
		gsize offset = MIN((gsize)copy->output[try].offset, size);
		g_autofree char *text =
			g_strndup(log + offset, MIN((gsize)copy->output[try].bytes, size - offset));

		log__section(job->log, LOG_KEEP_BUILD);
		if (!result->cached_from) /* or the text has this heading already */
			log__line(job->log, heading);
		if (*g_strchomp(text))
			log__line(job->log, text);
		copy->output[try] = log__section(job->log, LOG_KEEP_TEST);
	}
	g_ptr_array_add(job->record->results, copy);
	return true;
}

bool job__copy_source(struct job *job)
{
	if (job__build(job,
		       &(struct command){ .argv = STRV("cp", "-Rp", SOURCE_DIR, SOURCE_COPY) }))
		return true;
	job->record->status = STATUS_ERROR;
	return false;
}

void job__report_panic(struct job *job)
{
	g_autofree char *panic = sandbox__take_panic(job->sandbox);

	if (panic)
		record__set_verdict(job->record, STATUS_FAIL, "outside any test: %s", panic);
}

void job__report_full_disk(struct job *job, const char *dir)
{
	struct statvfs disk;

	if (!statvfs(dir, &disk) && disk.f_blocks &&
	    (disk.f_bavail * disk.f_frsize < FULL_BYTES || (disk.f_files && !disk.f_favail)))
		record__set_error(job->record, "the cache's disk is full: No space left on device");
}

bool job__image_words(struct job *job, const char *name, GPtrArray *args)
{
	g_autoptr(GError) error = NULL;

	if (strings__split(args, image__fact(job->cell->image, name), &error))
		return true;
	record__set_verdict(job->record, STATUS_ERROR, "the image's %s: %s", name, error->message);
	return false;
}

bool job__source_has(const struct job *job, const char *name)
{
	g_autofree char *path = file__beneath(job->source, name);

	return path;
}

char *cell__missing_compiler(const struct cell *cell)
{
	g_autofree char *program = image__program(cell->image, cell->compiler);

	if (compiler__is_clang(cell->compiler) && image__has(cell->image, "NO_CLANG"))
		return g_strdup("the image sets NO_CLANG, to have no clang builds");
	if (!image__has(cell->image, cell->compiler))
		return g_strdup_printf("the image has no %s", program);
	return NULL;
}
