/* Properties of the readers of usage texts and sanitizers' reports, and of judging outcomes. */
#include "behaviour/judge.h"

#include "profiler/perf.h"
#include "random.h"

/* After an error it runs nothing, so a transcript has only what a test loads. */
static struct shell shell = { .inputs = "/nonexistent" };

static void load(struct transcript *transcript, const char *command, int status, const char *errors,
		 const char *output)
{
	GString *outcome = g_string_new(NULL);
	g_autoptr(GBytes) bytes = NULL;

	g_string_printf(outcome, "%s%c%d 1 1%c%s%c%s%c", command, 0, status, 0, errors, 0, output,
			0);
	bytes = g_string_free_to_bytes(outcome);
	transcript__load(transcript, bytes);
}

static void test_no_usage_text_reaches_the_shell(void)
{
	const char *const *pieces =
		STRV("\n    -s, --sort <", "\n        --flag", "\n    -x", "[=<", " <n>",
		     "key(s): ", "a|b", ",c", " ", "$(x)", ";", "'", "`", "\xff", "\n", ">",
		     "{d|e}", "Usage: ", "[<command>]");
	unsigned int options = 0;

	for (int round = 0; round < ROUNDS; round++) {
		struct transcript *transcript = transcript__new(&shell, "", NULL);
		struct command_list *list = command_list__new();
		g_autofree char *help = jumble(pieces, 30);

		load(transcript, "perf --list-cmds", 0, "", "one $(two) \n");
		load(transcript, "perf one -h", 129, help, "");
		perf__list_commands(list, transcript, true);
		for_each(const char, line, list->lines) {
			g_assert_true(text__has(REGEX("\\Aperf[\\w =+-]*\\z"), line));
			options += strstr(line, "=bad") != NULL;
		}
		command_list__free(list);
		transcript__free(transcript);
	}
	g_assert_cmpuint(options, >, ROUNDS / 5);
}

static void test_only_what_is_steady_differs(void)
{
	const char *const *pieces = STRV("word", " ", "\n", "\xff", "\033[1m", "\t", "#");

	for (int round = 0; round < ROUNDS; round++) {
		struct transcript *sides[] = { transcript__new(&shell, "", NULL),
					       transcript__new(&shell, "", NULL) };
		g_autofree char *start = jumble(pieces, 9), *end = jumble(pieces, 9);
		g_autoptr(difference_t) difference = NULL;
		bool reworded = below(2);

		for (int run = 0; run < 4; run++) {
			g_autofree char *text = g_strdup_printf(
				"%s %*d %s %s", start, below(9), run * 1000 + below(999),
				reworded && run % 2 ? "new" : "old", end);

			load(sides[run % 2], "perf", 0, "", text);
		}
		difference = judge__command(sides[0], sides[1], "perf", PROMISE_KEPT);
		g_assert_cmpint(difference != NULL, ==, reworded);
		g_assert_true(!difference || (strstr(difference->after, "new") &&
					      g_utf8_validate(difference->after, -1, NULL) &&
					      !strchr(difference->after, '\033')));
		transcript__free(sides[0]);
		transcript__free(sides[1]);
	}
}

static void test_a_report_is_known_whatever_surrounds_it(void)
{
	const char *const *pieces = STRV("\n", "text", "\xff", " ", "#0 ", "leak of", "(", "+0x");
	g_autoptr(sanitizer_t) sanitizer = sanitizer__new("/nonexistent", "perf");

	for (int round = 0; round < ROUNDS; round++) {
		g_autofree char *before = jumble(pieces, 9), *after = jumble(pieces, 9);
		g_autofree char *text = g_strdup_printf(
			"%s\nx.c:%d:1: runtime error: index %d out of bounds\n"
			"    #0 0x%x  (/lib/libasan.so.8+0x1)\n    #1 0x2  (/lib/libstdc++.so.6+0x%x)\n\n%s",
			before, below(999), below(99), below(999), below(999), after);
		g_autoptr(json_t) reports = sanitizer__read(sanitizer, text);

		g_assert_cmpuint(json_object_size(reports), ==, 1);
		g_assert_nonnull(json_object_get(reports, "index N out of bounds in libstdc"));
	}
}

int main(int argc, char **argv)
{
	static const struct cell cell = { .name = "cell" };

	init_seeded(&argc, &argv);
	shell.cell = &cell;
	shell.error = g_error_new_literal(DM_ERROR, DM_ERROR_MACHINE, "there is no container");
	g_test_add_func("/behaviour/no-usage-text-reaches-the-shell",
			test_no_usage_text_reaches_the_shell);
	g_test_add_func("/behaviour/only-what-is-steady-differs", test_only_what_is_steady_differs);
	g_test_add_func("/behaviour/a-report-is-known-whatever-surrounds-it",
			test_a_report_is_known_whatever_surrounds_it);
	return g_test_run();
}
