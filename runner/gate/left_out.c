#include "gate/left_out.h"

#include "coverage/gcov.h"

#define ROWS_SHOWN 20
#define RELATED_SHOWN 8

/* The changed lines that any of the tip's builds has compiled. */
static json_t *all_compiled(const struct run *tip)
{
	json_t *all = json_object();

	for (unsigned int i = 0; i < tip->plan->steps->len; i++) {
		for_each_member(path, lines,
				tip->records[i] ? tip->records[i]->compiled_lines : NULL) {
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
		strings__printf(parts, "the build %s of tests/make", hint.variant);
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
static enum line_use *find_uses(const struct choice *choice, const json_t *compiled,
				const struct changed_file *file)
{
	static const enum line_use by_counter[] = {
		[LINE_NOT_RUN] = USE_NOT_RUN,
		[LINE_PARTLY_RUN] = USE_PARTLY_RUN,
		[LINE_RUN] = USE_RUN,
	};
	const json_t *counters = json_object_get(choice->counts, file->path);
	bool has_counters =
		counters || !text__matches_any(STRV("*.[cs]", "*.cpp", "*.cc", "*.rs"), file->path);
	g_autoptr(json_t) nowhere = changed_file__lines_left(file, compiled);
	g_autoptr(json_t) uncounted = changed_file__lines_left(file, choice->counted);
	enum line_use *uses = g_new(enum line_use, json_array_size(file->tip.lines) + 1);
	size_t next_nowhere = 0, next_uncounted = 0;

	for_each_json(line, file->tip.lines) {
		const json_t *counter = gcov__counter(counters, json_integer_value(line));
		bool is_compiled = json_array_get(nowhere, next_nowhere) != line;
		bool is_counted = json_array_get(uncounted, next_uncounted) != line;

		next_nowhere += !is_compiled;
		next_uncounted += !is_counted;
		if (counter)
			uses[line_at] = by_counter[CLAMP(json_integer_value(counter), 0, LINE_RUN)];
		else if (!is_compiled)
			uses[line_at] = USE_NOT_COMPILED;
		else if (!choice->counts)
			uses[line_at] = USE_UNKNOWN;
		else
			uses[line_at] = is_counted && has_counters ? USE_NO_STATEMENT : USE_NOT_RUN;
	}
	return uses;
}

static void count_lines(json_t *coverage, const struct changed_file *file,
			const enum line_use *uses)
{
	for_each_json(line, file->tip.lines) {
		const char *list = uses[line_at] == USE_PARTLY_RUN ? "partly_run" : "not_run";

		increase(coverage, uses[line_at] == USE_NO_STATEMENT ? "no_statement" : "changed");
		if (uses[line_at] >= USE_PARTLY_RUN)
			increase(coverage, "run");
		if (uses[line_at] != USE_NO_STATEMENT && uses[line_at] != USE_RUN)
			json_array_append_new(
				json_object_get(coverage, list),
				json_pack("{ss sO}", "file", file->path, "line", line));
	}
}

static GPtrArray *find_skipped(const struct run *tip)
{
	g_autoptr(GHashTable) seen = string_table__new(NULL);
	GPtrArray *skipped = g_ptr_array_new();

	for (int ran = true; ran >= false; ran--) {
		for_each(const struct step, step, tip->plan->steps) {
			const struct record *record = tip->records[step->index];

			for (unsigned int i = 0; record && i < record->results->len; i++) {
				struct result *test = record->results->pdata[i];

				if (test->kind == RESULT_TEST && result__ran(test) == ran &&
				    g_hash_table_add(seen, result__key(test)) && !ran)
					g_ptr_array_add(skipped, test);
			}
		}
	}
	return skipped;
}

GPtrArray *left_out__skipped_for(const struct left_out *left_out, const struct changed_file *file)
{
	const struct choice *choice = left_out->choice;
	g_autoptr(GPtrArray) files =
		choice->rules->test_files_for(choice->changes->tip_dir, file->path);

	return choice->rules->tests_in(choice->changes->tip_dir, files, left_out->skipped);
}

/* Add to the list @key the skipped tests for @file that are not yet in the set @listed. */
static void add_skipped_tests(const struct left_out *left_out, const struct changed_file *file,
			      const char *key, GHashTable *listed)
{
	g_autoptr(GPtrArray) tests = left_out__skipped_for(left_out, file);

	for_each(struct result, test, tests) {
		if (g_hash_table_add(listed, test))
			json_array_append_new(
				json_object_get(left_out->json, key),
				json_pack("{ss ss?}", "name", test->name, "reason", test->reason));
	}
}

static char *describe_tests(const struct left_out *left_out)
{
	const struct cell *cell = left_out->choice->cell;

	if (!cell || !left_out->tip->records[cell->test->index])
		return NULL;
	return g_strdup_printf("%s was given the whole suite, and %u tests ran nowhere", cell->name,
			       left_out->skipped->len);
}

void left_out__find(struct left_out *left_out, const struct choice *choice, const struct run *tip)
{
	g_autoptr(json_t) compiled = all_compiled(tip);
	g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
	g_autofree char *tests = NULL;
	bool uncounted = false;
	json_t *coverage;

	*left_out = (struct left_out){
		.choice = choice,
		.tip = tip,
		.uses = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.skipped = find_skipped(tip),
	};
	if (!choice->changes)
		return;
	tests = describe_tests(left_out);
	left_out->json = coverage =
		json_pack("{si si si s[] s[] s[] s[] s[] s[] so so ss?}", "changed", 0, "run", 0,
			  "no_statement", 0, "not_run", "partly_run", "not_compiled",
			  "skipped_tests", "related_tests", "other_files", "outside",
			  json__from_strings(choice->changes->outside), "added_cells",
			  json__from_strings(choice->added), "tests", tests);
	for_each(struct changed_file, file, choice->changes->files) {
		enum file_role role = choice__role(choice, file);
		enum line_use *uses =
			file_role__is_code(role) ? find_uses(choice, compiled, file) : NULL;

		g_hash_table_insert(left_out->uses, file, uses);
		if (role == FILE_OTHER && file->tip.exists)
			json_array_append_new(json_object_get(coverage, "other_files"),
					      json_string(file->path));
		if (is_for_a_build(choice, file))
			add_not_compiled(coverage, choice, tip, compiled, file);
		if (role == FILE_TEST_CODE || role == FILE_TEST_SCRIPT)
			add_skipped_tests(left_out, file, "skipped_tests", listed);
		else if (role == FILE_CODE)
			add_skipped_tests(left_out, file, "related_tests", listed);
		if (uses && choice->counts)
			count_lines(coverage, file, uses);
		else if (role != FILE_MANUAL && role != FILE_UNUSED && !choice->counts)
			uncounted |= !choice->cell || (uses && json_array_size(file->tip.lines));
	}
	json_object_set_new(coverage, "not_counted",
			    uncounted ? json_string(choice->why_uncounted) : json_null());
}

void left_out__clear(struct left_out *left_out)
{
	g_clear_pointer(&left_out->uses, g_hash_table_unref);
	g_clear_pointer(&left_out->skipped, g_ptr_array_unref);
	json_decref(left_out->json);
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
	if (!rows->len)
		return;
	fputc('\n', out);
	text__wrap(out, "", "%s", heading);
	for (unsigned int i = 0; i < MIN(rows->len, ROWS_SHOWN); i++) {
		const char *row = rows->pdata[i];

		text__wrap(out, *row == ' ' ? "      " : "    ", "%s", row);
	}
	if (rows->len > ROWS_SHOWN)
		fprintf(out, "    and %u more\n", rows->len - ROWS_SHOWN);
	g_ptr_array_set_size(rows, 0);
}

static void print_lines(const char *heading, const json_t *lines, FILE *out)
{
	g_autoptr(GPtrArray) rows = strings__new(NULL);
	json_int_t first = 0, last = 0;

	for_each_json(item, lines)
		add_line(rows, json__string(item, "file"), json__integer(item, "line"), &first,
			 &last);
	print_rows(heading, rows, out);
}

static void print_counts(const json_t *coverage, FILE *out)
{
	json_int_t changed = json__integer(coverage, "changed");
	json_int_t others = json__integer(coverage, "no_statement");
	g_autofree char *lines = text__count(changed, "changed line");
	g_autofree char *rest = text__count(others, "changed line");

	if (json__string(coverage, "not_counted"))
		text__wrap(out, "  - ", "The lines that ran were not counted, since %s.",
			   json__string(coverage, "not_counted"));
	if (changed)
		fprintf(out, "  - Tests ran %" JSON_INTEGER_FORMAT " of %s.\n",
			json__integer(coverage, "run"), lines);
	if (others)
		fprintf(out, "  - Declarations, data and braces are not counted: %s.\n", rest);
}

/* A command is not wrapped, since it is there to be pasted. */
static void print_related_tests(const json_t *tests, FILE *out)
{
	if (json_array_size(tests))
		fputs("\nThese skipped tests probably cover the change. Please run them as root:\n",
		      out);
	for (size_t i = 0; i < MIN(json_array_size(tests), RELATED_SHOWN); i++) {
		g_autofree char *name =
			text__command(STRV(json__string(json_array_get(tests, i), "name")));

		fprintf(out, "    perf test -v %s\n", name);
	}
	if (json_array_size(tests) > RELATED_SHOWN)
		fprintf(out, "    and %zu more\n", json_array_size(tests) - RELATED_SHOWN);
}

void left_out__print(const json_t *coverage, FILE *out)
{
	g_autoptr(GPtrArray) rows = strings__new(NULL);
	json_int_t first = 0, last = 0;

	print_counts(coverage, out);
	print_lines("No test in a container was seen to run these lines:",
		    json_object_get(coverage, "not_run"), out);
	print_lines("These ran, but each has a condition or a branch that did not:",
		    json_object_get(coverage, "partly_run"), out);
	for_each_json(item, json_object_get(coverage, "not_compiled")) {
		if (!json_array_size(json_object_get(item, "lines")))
			strings__add(rows, json__string(item, "file"));
		for_each_json(line, json_object_get(item, "lines"))
			add_line(rows, json__string(item, "file"), json_integer_value(line), &first,
				 &last);
		if (json__string(item, "needs"))
			strings__printf(rows, "  That takes %s.", json__string(item, "needs"));
	}
	print_rows("No build compiled these:", rows, out);
	for_each_json(item, json_object_get(coverage, "skipped_tests"))
		strings__printf(rows, "%s: %s", json__string(item, "name"),
				json__string(item, "reason") ?: "no reason is given");
	print_rows("The series changes these tests, which were skipped. Please run them as root:",
		   rows, out);
	print_related_tests(json_object_get(coverage, "related_tests"), out);
	for_each_json(item, json_object_get(coverage, "other_files"))
		strings__add(rows, json_string_value(item));
	print_rows(
		"These files are not compiled code, so it is not known which of their lines ran:",
		rows, out);
	for_each_json(item, json_object_get(coverage, "outside"))
		strings__add(rows, json_string_value(item));
	print_rows("These files are no part of perf's source, so nothing was done with them:", rows,
		   out);
}
