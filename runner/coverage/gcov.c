#include "coverage/gcov.h"

#include "cache/folder.h"

#define GCOV_SECONDS 600
#define REPORTS_BYTES_MAX (1 << 30)

/*
 * Each perf would write some 800 files of counts as it exits. So only those of the objects that
 * have code of a changed file are made, in folders where no other can be. Any container may write
 * to them.
 */
static const char prepare[] =
	"find " OUTPUT_DIR " -name '*.gcno' ! -path '*/feature/*' -exec grep -lF -f changed {} + | "
	"sed 's/\\.gcno$//' >objects; mkdir " GCOV_COUNTS " && while read -r stem; do "
	"mkdir -p \"" GCOV_COUNTS "${stem%/*}\" && : >\"" GCOV_COUNTS "$stem.gcda\" || exit; "
	"done <objects && find " GCOV_COUNTS " -type f -exec chmod 666 {} + && "
	"find " GCOV_COUNTS " -type d -exec chmod 555 {} +";

/* gcov wants an object's notes and its counts side by side. */
static const char count[] =
	"dir=$(mktemp -d) && n=0 && while read -r stem; do n=$((n + 1)); "
	"cp \"$stem.gcno\" $dir/$n.gcno || exit; counts=" GCOV_COUNTS "$stem.gcda; "
	"[ ! -s \"$counts\" ] || cp \"$counts\" $dir/$n.gcda || exit; done <objects && "
	"{ [ $n = 0 ] || gcov --json-format --stdout $dir/*.gcno; } >reports";

static bool run_script(struct sandbox *sandbox, const char *script, GError **error)
{
	const struct command command = { .argv = STRV("sh", "-c", script), .dir = WORK_DIR };
	g_autofree char *messages = NULL;
	g_autofree char *line = NULL;

	if (!sandbox__run(sandbox, &command, GCOV_SECONDS, &messages))
		return true;
	line = process__error_line(messages);
	return bad_machine(error, "gcov could not be run: %s", line);
}

bool gcov__prepare(struct sandbox *sandbox, const char *work, json_t *changed, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for_each_member(path, lines, changed) {
		g_autofree char *name = g_path_get_basename(path);

		g_string_append_printf(names, "%s\n", name);
	}
	return file__put(work, "changed", names->str, names->len, error) &&
	       run_script(sandbox, prepare, error);
}

const json_t *gcov__counter(const json_t *counters, json_int_t line)
{
	g_autofree char *key = g_strdup_printf("%" JSON_INTEGER_FORMAT, line);

	return json_object_get(counters, key);
}

static enum line_run read_line_run(const json_t *line)
{
	if (json_number_value(json_object_get(line, "count")) <= 0)
		return LINE_NOT_RUN;
	return json__flag(line, "unexecuted_block") ? LINE_PARTLY_RUN : LINE_RUN;
}

/* A header's function is in many objects, and the one that ran most of a line counts. */
static void add_lines(json_t *counters, const json_t *lines)
{
	for_each_json(line, lines) {
		json_int_t number = json__integer(line, "line_number");
		json_int_t before = json_integer_value(gcov__counter(counters, number));
		g_autofree char *key = g_strdup_printf("%" JSON_INTEGER_FORMAT, number);

		json_object_set_new(counters, key,
				    json_integer(MAX(before, (json_int_t)read_line_run(line))));
	}
}

void gcov__add_report(json_t *counts, const json_t *report, const json_t *changed)
{
	g_autofree char *folder = g_canonicalize_filename(
		json__string(report, "current_working_directory") ?: "", "/");

	for_each_json(file, json_object_get(report, "files")) {
		g_autofree char *whole =
			g_canonicalize_filename(json__string(file, "file") ?: "", folder);
		const char *path = g_str_has_prefix(whole, SOURCE_DIR "/") ?
					   whole + strlen(SOURCE_DIR "/") :
					   NULL;

		if (!path || !json_object_get(changed, path))
			continue;
		if (!json_object_get(counts, path))
			json_object_set_new(counts, path, json_object());
		add_lines(json_object_get(counts, path), json_object_get(file, "lines"));
	}
}

json_t *gcov__count(struct sandbox *sandbox, const char *work, const json_t *changed,
		    GError **error)
{
	g_autoptr(json_t) counts = json_object();
	g_autoptr(folder_t) folder = folder__open(work);
	g_autoptr(FILE) reports = NULL;
	g_autofree char *line = NULL;
	size_t size = 0;
	struct stat st;

	if (!run_script(sandbox, count, error))
		return NULL;
	reports = fdopen(folder__open_file(folder, "reports", O_RDONLY), "r");
	if (reports &&
	    (fstat(fileno(reports), &st) || !S_ISREG(st.st_mode) || st.st_size > REPORTS_BYTES_MAX))
		g_clear_pointer(&reports, fclose);
	while (reports && getline(&line, &size, reports) > 0) {
		g_autoptr(json_t) report = json_loads(line, 0, NULL);

		if (!report)
			g_clear_pointer(&reports, fclose);
		gcov__add_report(counts, report, changed);
	}
	if (reports)
		return g_steal_pointer(&counts);
	return bad_machine_ptr(error, "gcov's report cannot be read");
}
