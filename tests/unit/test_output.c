#include "profiler/test_output.h"
#include "tests/unit/random.h"

#define NO_TRACEFS "Error:\tUnable to find debugfs/tracefs\nHint:\tIs it mounted?\n"
#define PARANOID                                                                              \
	"Error:\nAccess to performance monitoring and observability operations is limited.\n" \
	"perf_event_paranoid setting is 2:\n  -1: Allow use of all events\n"
#define NO_RING                                                                                        \
	"Permission error mapping pages.\nConsider increasing /proc/sys/kernel/perf_event_mlock_kb,\n" \
	"or try again with a smaller value of -m/--mmap_pages.\n(current value: 4294967295,0)\n"

/* "STATUS: REASON" for a test that printed @text, where the needs in @missing are missing. */
static char *judge(const char *text, enum status status, need_set missing)
{
	g_autoptr(GPtrArray) exceptions = g_ptr_array_new();
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	struct result *test = result__new_test("1", "", "new");
	struct test_output output = { 0 };
	struct needs needs = { 0 };
	char *verdict;

	for (enum need need = 0; need < NEED_COUNT; need++)
		needs.missing[need] = missing & 1U << need ? g_strdup("it") : NULL;
	for_each_string(line, lines) {
		g_autofree char *printable = text__printable(line, -1);

		test_output__feed(&output, printable);
	}
	test_output__judge(&output, test, status, NULL, &needs, exceptions);
	verdict = g_strconcat(status__label(test->status), ": ", test->reason, NULL);
	test_output__clear(&output);
	needs__clear(&needs);
	result__free(test);
	return verdict;
}

static void assert_verdict(const char *text, enum status status, need_set missing,
			   const char *wanted)
{
	g_autofree char *verdict = judge(text, status, missing);

	g_assert_cmpstr(verdict, ==, wanted);
}

static const struct {
	need_set need;
	const char *text;
} refusals[] = {
	{ NEED(TRACEFS), NO_TRACEFS },
	{ NEED(TRACEFS), "cat: /sys/kernel/tracing/available_events: No such file or directory\n" },
	{ NEED(TRACEFS), "event syntax error: 'sched:x'\n   \\___ unknown tracepoint\n\n" NO_TRACEFS
			 "Run 'perf list' for a list of valid events\n Usage: perf stat\n" },
	{ NEED(SYSTEM_WIDE), PARANOID "Step two [Failed record]\n" },
	{ NEED(SYSTEM_WIDE), PARANOID "Unexpected signal in test_fp\n---- Cleaning up ----\n" },
	{ NEED(EVENTS), "sys_perf_event_open failed, error -1\n" },
	{ NEED(COUNTERS), "Error:\nThe cycles:u event is not supported.\n" },
	{ NEED(COUNTERS), "Unable to find event on a PMU of 'ls_not_halted_cyc'\n" },
	{ NEED(BPF), "libbpf: failed to load object: Operation not permitted\n" },
	{ NEED(LIBPYTHON), "Traceback (most recent call last):\n  File \"<stdin>\", line 1\n"
			   "ModuleNotFoundError: No module named 'perf'\n" },
	{ NEED(SPEED), "Error: Timeout waiting for perf\n" },
	{ NEED(SPEED), "PID 7 does not have 2 threads\nUnexpected signal in test_threads\n" },
	{ NEED(SPEED), "Warning:\n2 map information files for pre-existing threads were\n"
		       "The time limit to process proc map is too short?\n"
		       "Increase it by --proc-map-timeout\nStep two [Failed missing output]\n" },
	{ NEED(LOCKED_MEMORY), NO_RING },
	{ NEED(LOCKED_MEMORY), "failed to mmap events: 1 (Operation not permitted)\n" },
	{ NEED(ROOT), "This test needs root\n" },
};

static void a_refusal_excuses_only_where_its_need_is_missing(void)
{
	for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
		g_autofree char *text = g_strconcat("Step one [Success]\n", refusals[i].text, NULL);
		g_autofree char *with_it = judge(text, STATUS_FAIL, NEED(LIBELF));

		assert_verdict(text, STATUS_FAIL, refusals[i].need, "Skip: needs it");
		g_assert_true(g_str_has_prefix(with_it, "FAIL: "));
	}
}

static void a_refusal_excuses_nothing_else(void)
{
	const char *const *faults =
		STRV("expected 4, got 5", "the sum is 5", "  the sum is 5", "wrong count: 3",
		     "FAILED tests/sum.c:12 bad sum", "Step two [Failed sum]",
		     "x.sh: line 3: 77 Segmentation fault perf stat",
		     "perf: sum.c:3: add: Assertion `n' failed.");

	for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
		for_each_string(fault, faults) {
			g_autofree char *text = g_strconcat(refusals[i].text, fault, NULL);
			g_autofree char *verdict = judge(text, STATUS_FAIL, ~0U);

			g_assert_true(g_str_has_prefix(verdict, "FAIL: "));
		}
	}
	assert_verdict(NO_TRACEFS "Error: Timeout waiting for perf", STATUS_FAIL, ~NEED(SPEED),
		       "FAIL: Error: Timeout waiting for perf");
	assert_verdict("Permission error mapping pages.", STATUS_FAIL, ~NEED(LOCKED_MEMORY),
		       "FAIL: Permission error mapping pages.");
	assert_verdict("evlist__mmap: Operation not permitted", STATUS_FAIL, ~NEED(LOCKED_MEMORY),
		       "FAIL: evlist__mmap: Operation not permitted");
	assert_verdict("one [Failed sum]\n" NO_TRACEFS, STATUS_FAIL, ~0U, "FAIL: one [Failed sum]");
	assert_verdict("one [Failed]\n" NO_TRACEFS, STATUS_FAIL, ~0U, "FAIL: one [Failed]");
	assert_verdict("one [Failed record]\n[Skip] No root permission", STATUS_FAIL, NEED(ROOT),
		       "FAIL: one [Failed record]");
	assert_verdict("Error: odd sum\ntwo\n" NO_TRACEFS, STATUS_FAIL, ~0U,
		       "FAIL: Error: odd sum");
	assert_verdict("odd sum\n--- Cleaning up ---\n" NO_TRACEFS, STATUS_FAIL, ~0U,
		       "FAIL: odd sum");
	assert_verdict(PARANOID "[ perf record: Captured and wrote 1 MB ]\n[Failed missing output]",
		       STATUS_FAIL, ~0U, "FAIL: [Failed missing output]");
	assert_verdict("The task-clock event is not supported.", STATUS_FAIL, ~0U,
		       "FAIL: The task-clock event is not supported.");
	assert_verdict(NO_TRACEFS "two\ntwo [Failed record]", STATUS_FAIL, NEED(TRACEFS),
		       "FAIL: two [Failed record]");
	assert_verdict(NO_TRACEFS "one [Skipped]", STATUS_FAIL, ~0U,
		       "FAIL: it failed without a word, after: one [Skipped]");
	assert_verdict(NO_TRACEFS "---- unexpected signal (11) ----", STATUS_SKIP, ~0U,
		       "FAIL: crashed: Segmentation fault");
}

static void a_reason_is_never_a_frame(void)
{
	assert_verdict(NO_TRACEFS "the sum is 5", STATUS_FAIL, ~0U, "FAIL: the sum is 5");
	assert_verdict("---- start ----\n", STATUS_SKIP, 0, "Skip: " NO_REASON);
	assert_verdict("Error:\nThe sum is odd.\n", STATUS_FAIL, 0, "FAIL: The sum is odd.");
	assert_verdict("cannot add\nUnexpected signal in test_fp", STATUS_FAIL, 0,
		       "FAIL: cannot add");
	assert_verdict("Sums\nUnexpected signal in test_fp", STATUS_FAIL, 0,
		       "FAIL: a command failed without a word in test_fp, after: Sums");
}

static void any_output_with_a_wrong_value_fails(void)
{
	const char *const *pieces = STRV(NO_TRACEFS, PARANOID, "a [Success]\n", "b [Failed]\n",
					 "Skip\n", "\n", "  ", "heading\n", "failed to record\n");

	for (int round = 0; round < ROUNDS; round++) {
		g_autofree char *before = jumble(pieces, 6), *after = jumble(pieces, 6);
		g_autofree char *text = g_strconcat(before, "\nexpected 1, got 2\n", after, NULL);
		g_autofree char *verdict = judge(text, STATUS_FAIL, g_test_rand_int());

		g_assert_true(g_str_has_prefix(verdict, "FAIL: "));
		assert_one_printable_line(verdict);
	}
}

static void a_killed_test_may_have_failed_before(void)
{
	const struct needs needs = { 0 };

	for_each_string(line,
			STRV("one [Failed]", "expected 1, got 2", "x.sh: Segmentation fault")) {
		struct test_output output = { 0 };

		test_output__feed(&output, "x.sh: line 3:    77 Killed    perf record");
		g_assert_false(test_output__shows_fault(&output, &needs));
		test_output__feed(&output, line);
		g_assert_true(test_output__shows_fault(&output, &needs));
		test_output__clear(&output);
	}
}

int main(int argc, char **argv)
{
	init_seeded(&argc, &argv);
	g_test_add_func("/test-output/refusal", a_refusal_excuses_only_where_its_need_is_missing);
	g_test_add_func("/test-output/other-faults", a_refusal_excuses_nothing_else);
	g_test_add_func("/test-output/reasons", a_reason_is_never_a_frame);
	g_test_add_func("/test-output/any", any_output_with_a_wrong_value_fails);
	g_test_add_func("/test-output/killed", a_killed_test_may_have_failed_before);
	return g_test_run();
}
