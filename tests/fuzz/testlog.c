#include "profiler/test_output.h"
#include "profiler/testlog.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = file_of(data, size);
	g_autoptr(lines_t) lines = lines__new(fd);
	g_autoptr(testlog_t) reader = testlog__new();
	g_autofree char *text = text__printable((const char *)data, (gssize)size);
	g_autoptr(GPtrArray) tests = NULL;
	g_autoptr(GPtrArray) exceptions = g_ptr_array_new();
	struct result *judged = result__new_test("1", "", "any");
	struct needs needs = { .missing[NEED_TRACEFS] = g_strdup("tracefs") };
	struct test_output output = { 0 };
	const char *line;

	while (lines__next(lines, G_MAXINT64, &line) == LINES_LINE) {
		if (!testlog__feed(reader, line))
			test_output__feed(&output, line);
	}
	test_output__judge(&output, judged, STATUS_FAIL, NULL, &needs, exceptions);
	assert_printable(judged->reason, true);
	test_output__clear(&output);
	needs__clear(&needs);
	result__free(judged);
	tests = testlog__finish(reader);
	g_ptr_array_unref(testlog__read_list(text));
	for_each(const struct result, test, tests) {
		assert_printable(test->name, true);
		assert_printable(test->reason ?: "", true);
	}
	return close(fd);
}
