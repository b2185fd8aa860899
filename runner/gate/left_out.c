#include "gate/left_out.h"

#include "coverage/gcov.h"
#include "coverage/map.h"
#include "util/text.h"

#define ROWS_SHOWN 20

/* The changed lines that any of the tip's builds has compiled. */
static json_t *all_compiled(const struct run *tip)
{
	json_t *all = json_object();

	for (unsigned int i = 0; i < tip->plan->steps->len; i++) {
		const char *path;
		json_t *lines;

		json_object_foreach(tip->records[i] ? tip->records[i]->compiled_lines : NULL, path,
				    lines) {
			if (!json_object_get(all, path))
				json_object_set_new(all, path, json_array());
			json_array_extend(json_object_get(all, path), lines);
		}
	}
	return all;
}

static char *what_would(const struct choice *choice, const struct run *tip,
			const struct changed_file *file, json_t *line)
{
	g_auto(build_hint_t) hint = choice__hint(choice, file, line);
	g_autoptr(GPtrArray) parts = strings__new(NULL);
	bool has_target = !hint.target;

	for_each(const struct cell, cell, tip->plan->cells) {
		const struct record *build = tip->records[cell->build->index];

		has_target = has_target ||
			     text__matches(hint.target, image__fact(cell->image, "target"));
		if (!g_strcmp0(cell->variant, hint.variant) && build &&
		    build->status == STATUS_SKIP)
			return g_strdup_printf("%s, but %s", hint.variant, build->reason);
	}
	if (!has_target)
		strings__printf(parts, "a cross image for %s", hint.arch);
	if (hint.variant)
		strings__printf(parts, "--variant %s", hint.variant);
	return parts->len ? strings__join(parts, ", with ") : NULL;
}

/* Is the file one that a build should use, though it may not have? */
static bool is_for_a_build(const struct choice *choice, const struct changed_file *file)
{
	enum file_role role = choice__role(choice, file);

	return file->tip.exists && (file_role__is_code(role) || role == FILE_MANUAL);
}

static void add_not_compiled(json_t *coverage, const struct choice *choice, const struct run *tip,
			     const json_t *compiled, const struct changed_file *file)
{
	g_autoptr(json_t) left = changed_file__lines_left(file, compiled);
	g_autofree char *needs = NULL;

	if (!json_array_size(left) &&
	    (json_object_get(compiled, file->path) || !json_array_size(file->base.lines)))
		return;
	needs = what_would(choice, tip, file, json_array_get(left, 0));
	json_array_append_new(
		json_object_get(coverage, "not_compiled"),
		json_pack("{ss sO ss?}", "file", file->path, "lines", left, "needs", needs));
}

static void increase(json_t *coverage, const char *key)
{
	json_t *number = json_object_get(coverage, key);

	json_integer_set(number, json_integer_value(number) + 1);
}

/*
 * A line that the coverage build compiled, and that has no counter, is no statement. That holds
 * only where the file's code has counters at all, which assembly and BPF have not.
 */
static void count_lines(json_t *coverage, const struct choice *choice,
			const struct changed_file *file)
{
	const json_t *counters =
		json_object_get(json_object_get(choice->tip_map, "lines"), file->path);
	bool has_counters = counters || !changed_file__makes_object(file);
	g_autoptr(json_t) left = changed_file__lines_left(file, choice->compiled);
	size_t i, next_left = 0;
	json_t *line;

	json_array_foreach(file->tip.lines, i, line) {
		const json_t *ran = coverage__counter(counters, line);
		bool compiled = json_array_get(left, next_left) != line;

		next_left += !compiled;
		if (!ran && compiled && has_counters) {
			increase(coverage, "no_statement");
			continue;
		}
		increase(coverage, "changed");
		if (json_integer_value(ran) != LINE_NOT_RUN)
			increase(coverage, "run");
		if (json_integer_value(ran) != LINE_RUN)
			json_array_append_new(
				json_object_get(coverage,
						json_integer_value(ran) ? "partly_run" : "not_run"),
				json_pack("{ss sO}", "file", file->path, "line", line));
	}
}

/* The tests that no cell got to pass or fail, with their reasons, as a map has suites. */
static json_t *skipped_everywhere(const struct run *tip)
{
	g_autoptr(json_t) by_name = json_object();
	json_t *suites = json_array();
	const char *name;
	json_t *suite;

	for (unsigned int i = 0; i < tip->plan->steps->len; i++) {
		for (unsigned int at = 0; tip->records[i] && at < tip->records[i]->results->len;
		     at++) {
			const struct result *test = tip->records[i]->results->pdata[at];

			if (result__ran(test))
				json_object_set_new(by_name, test->name, json_null());
			else if (!json_object_get(by_name, test->name))
				json_object_set_new(
					by_name, test->name,
					json_pack("{ss ss ss?}", "name", test->name, "test",
						  *test->suite ? test->suite : test->name, "reason",
						  test->reason));
		}
	}
	json_object_foreach(by_name, name, suite) {
		if (json_is_object(suite))
			json_array_append(suites, suite);
	}
	return suites;
}

static void add_skipped_tests(json_t *coverage, const struct choice *choice, const json_t *skipped,
			      const struct changed_file *file)
{
	g_autoptr(GPtrArray) own =
		choice->rules->suites_of(choice->changes->tip_dir, file->path, skipped);
	json_t *list = json_object_get(coverage, "skipped_tests");
	json_t *test;
	size_t i;

	json_array_foreach(skipped, i, test) {
		if (g_strv_contains(strings__strv(own), json__string(test, "name")))
			json_array_append_new(
				list, json_pack("{sO sO}", "name", json_object_get(test, "name"),
						"reason", json_object_get(test, "reason")));
	}
}

static char *count_tests(const struct record *record)
{
	unsigned int count = 0;

	for_each(const struct result, result, record->results)
		count += result__ran(result);
	return text__count(count, "test");
}

static char *describe_tests(const struct choice *choice, const struct run *tip)
{
	const struct record *record = choice->cell ? tip->records[choice->cell->test->index] : NULL;
	g_autofree char *count = record ? count_tests(record) : NULL;

	if (!record || !choice__widened(choice))
		return NULL;
	if (choice->why_all)
		return g_strdup_printf("%s ran the whole suite, since %s", choice->cell->name,
				       choice->why_all);
	return g_strdup_printf("%s ran %s, including those that the change is seen to reach",
			       choice->cell->name, count);
}

json_t *left_out__find(const struct choice *choice, const struct run *tip)
{
	g_autoptr(json_t) compiled = all_compiled(tip);
	g_autoptr(json_t) skipped = skipped_everywhere(tip);
	g_autofree char *tests = describe_tests(choice, tip);
	bool uncounted = false;
	json_t *coverage;

	if (!choice->changes)
		return NULL;
	coverage = json_pack(
		"{si si si s[] s[] s[] s[] s[] so so ss?}", "changed", 0, "run", 0, "no_statement",
		0, "not_run", "partly_run", "not_compiled", "skipped_tests", "other_files",
		"outside", json__from_strv((char **)choice->changes->outside->pdata), "added_cells",
		json__from_strv((char **)choice->added->pdata), "tests", tests);
	for_each(const struct changed_file, file, choice->changes->files) {
		enum file_role role = choice__role(choice, file);

		if (role == FILE_OTHER && file->tip.exists)
			json_array_append_new(json_object_get(coverage, "other_files"),
					      json_string(file->path));
		if (is_for_a_build(choice, file))
			add_not_compiled(coverage, choice, tip, compiled, file);
		if (role == FILE_TEST_CODE || role == FILE_TEST_SCRIPT)
			add_skipped_tests(coverage, choice, skipped, file);
		if (file_role__is_code(role) && choice->tip_map)
			count_lines(coverage, choice, file);
		else if (role != FILE_MANUAL && role != FILE_UNUSED && !choice->tip_map)
			uncounted |= !choice->cell ||
				     (file_role__is_code(role) && json_array_size(file->tip.lines));
	}
	json_object_set_new(coverage, "not_counted",
			    uncounted ? json_string(choice->why_no_map) : json_null());
	return coverage;
}

static void add_count(GPtrArray *parts, const json_t *coverage, const char *key, const char *before,
		      const char *noun)
{
	size_t size = json_array_size(json_object_get(coverage, key));
	g_autofree char *count = text__count(size, noun);

	if (size)
		strings__printf(parts, "%s %s", before, count);
}

char *left_out__describe(const json_t *coverage)
{
	g_autoptr(GPtrArray) parts = strings__new(NULL);

	if (json__string(coverage, "not_counted"))
		strings__add(parts, "it is not known which changed lines ran");
	add_count(parts, coverage, "not_run", "no test ran", "changed line");
	add_count(parts, coverage, "partly_run", "tests ran only a part of", "changed line");
	add_count(parts, coverage, "not_compiled", "nothing compiled the changes in", "file");
	add_count(parts, coverage, "skipped_tests", "it skipped", "changed test");
	add_count(parts, coverage, "other_files", "it is not known whether tests use",
		  "changed file");
	add_count(parts, coverage, "outside", "it does not build or test", "changed file");
	return parts->len ? strings__join(parts, ", and ") : NULL;
}

/* Add "FILE:12", or extend the last of @rows to "FILE:10-12". */
static void add_line(GPtrArray *rows, const char *file, json_int_t line, json_int_t *first,
		     json_int_t *last)
{
	g_autofree char *start = g_strdup_printf("%s:%" JSON_INTEGER_FORMAT, file, *first);

	if (rows->len && line == *last + 1 && g_str_has_prefix(rows->pdata[rows->len - 1], start)) {
		text__set((char **)&rows->pdata[rows->len - 1],
			  g_strdup_printf("%s-%" JSON_INTEGER_FORMAT, start, line));
	} else {
		strings__printf(rows, "%s:%" JSON_INTEGER_FORMAT, file, line);
		*first = line;
	}
	*last = line;
}

static void print_rows(const char *heading, GPtrArray *rows, FILE *out)
{
	if (rows->len)
		fprintf(out, "\n%s\n", heading);
	for (unsigned int i = 0; i < MIN(rows->len, ROWS_SHOWN); i++)
		fprintf(out, "    %s\n", (char *)rows->pdata[i]);
	if (rows->len > ROWS_SHOWN)
		fprintf(out, "    and %u more\n", rows->len - ROWS_SHOWN);
	g_ptr_array_set_size(rows, 0);
}

static void print_lines(const char *heading, const json_t *lines, FILE *out)
{
	g_autoptr(GPtrArray) rows = strings__new(NULL);
	json_int_t first = 0, last = 0;
	json_t *item;
	size_t i;

	json_array_foreach(lines, i, item)
		add_line(rows, json__string(item, "file"),
			 json_integer_value(json_object_get(item, "line")), &first, &last);
	print_rows(heading, rows, out);
}

static void print_counts(const json_t *coverage, FILE *out)
{
	json_int_t changed = json_integer_value(json_object_get(coverage, "changed"));
	json_int_t others = json_integer_value(json_object_get(coverage, "no_statement"));
	g_autofree char *lines = text__count(changed, "changed line");
	g_autofree char *rest = text__count(others, "changed line");
	json_t *cell;
	size_t i;

	json_array_foreach(json_object_get(coverage, "added_cells"), i, cell)
		fprintf(out, "Added %s.\n", json_string_value(cell));
	if (json__string(coverage, "tests"))
		fprintf(out, "%s.\n", json__string(coverage, "tests"));
	if (json__string(coverage, "not_counted"))
		fprintf(out, "The lines that ran were not counted, since %s.\n",
			json__string(coverage, "not_counted"));
	if (changed)
		fprintf(out, "Tests ran %" JSON_INTEGER_FORMAT " of %s.\n",
			json_integer_value(json_object_get(coverage, "run")), lines);
	if (others)
		fprintf(out, "Declarations, data and braces are not counted: %s.\n", rest);
}

void left_out__print(const json_t *coverage, FILE *out)
{
	g_autoptr(GPtrArray) rows = strings__new(NULL);
	json_int_t first = 0, last = 0;
	json_t *item, *line;
	size_t i, at;

	print_counts(coverage, out);
	print_lines("No test in a container was seen to run these lines:",
		    json_object_get(coverage, "not_run"), out);
	print_lines("These ran, but each has a condition or a branch that did not:",
		    json_object_get(coverage, "partly_run"), out);
	json_array_foreach(json_object_get(coverage, "not_compiled"), i, item) {
		if (!json_array_size(json_object_get(item, "lines")))
			strings__add(rows, json__string(item, "file"));
		json_array_foreach(json_object_get(item, "lines"), at, line)
			add_line(rows, json__string(item, "file"), json_integer_value(line), &first,
				 &last);
		if (json__string(item, "needs"))
			strings__printf(rows, "  That takes %s.", json__string(item, "needs"));
	}
	print_rows("No cell compiled these:", rows, out);
	json_array_foreach(json_object_get(coverage, "skipped_tests"), i, item)
		strings__printf(rows, "%s: %s", json__string(item, "name"),
				json__string(item, "reason") ?: "no reason is given");
	print_rows(
		"The series changes these tests, which were skipped; --kernel distro runs tests as root:",
		rows, out);
	json_array_foreach(json_object_get(coverage, "other_files"), i, item)
		strings__add(rows, json_string_value(item));
	print_rows(
		"These files are not compiled code, so it is not known which of their lines ran:",
		rows, out);
	json_array_foreach(json_object_get(coverage, "outside"), i, item)
		strings__add(rows, json_string_value(item));
	print_rows("These files are no part of perf's source, so nothing was done with them:", rows,
		   out);
}
