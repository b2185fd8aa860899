/* The readers of C's conditions and of gcov's reports. */
#include "coverage/c_source.h"
#include "coverage/gcov.h"
#include "tests/unit/random.h"

#define PROGRAM                                                          \
	"static int unused(void)\n{\n\treturn 1;\n}\n"                   \
	"int main(int argc, char **argv)\n{\n\tif (argc > 1 && *argv)\n" \
	"\t\treturn unused();\n\treturn 0;\n}\n"

static void test_branches(void)
{
	g_autoptr(c_source_t) source = c_source__new("#ifdef A\n"
						     "a; /* #else\n"
						     "#endif */\n"
						     "# if !defined(B)\n"
						     "\"/*\";\n"
						     "# else\n"
						     "b;\n"
						     "# endif\n"
						     "#endif\n"
						     "c;\n");

	g_assert_false(c_source__has_code(source, 3));
	g_assert_true(c_source__has_code(source, 7));
	g_assert_cmpstr(c_source__branch(source, 2)->condition, ==, "#ifdef A");
	g_assert_true(c_source__branch(source, 5)->negated);
	g_assert_false(c_source__branch(source, 7)->negated);
	g_assert_true(c_source__branch(source, 7)->parent == c_source__branch(source, 2));
	g_assert_null(c_source__branch(source, 10));
}

static void test_any_source(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		g_autofree char *text =
			jumble(STRV("\n#if A\n", "\n#ifndef B\n", "\n#define B\n", "\n#else\n",
				    "\n#endif\n", "/*", "*/", "//", "\"", "\\", "\n", "x;"),
			       40);
		g_autoptr(c_source_t) source = c_source__new(text);

		for (unsigned int line = 0; line < 100; line++) {
			for (const struct c_branch *branch = c_source__branch(source, line); branch;
			     branch = branch->parent) {
				g_assert_cmpuint(branch->first, <=, line);
				g_assert_cmpuint(branch->last, >=, line);
				assert_one_printable_line(branch->condition);
			}
		}
	}
}

/* A "y", "p" or "n" for each of the first lines of p.c that has a counter. */
static char *count(const char *report)
{
	g_autoptr(json_t) json = json_loads(report, 0, NULL);
	g_autoptr(json_t) changed = json_pack("{s[]}", "p.c");
	g_autoptr(json_t) counts = json_object();
	char *marks = g_strnfill(10, '-');

	gcov__add_report(counts, json, changed);
	for (int line = 0; marks[line]; line++) {
		const json_t *counter = gcov__counter(json_object_get(counts, "p.c"), line);

		if (counter)
			marks[line] = "npy"[json_integer_value(counter)];
	}
	return marks;
}

static void test_gcov(void)
{
	g_autofree char *report = process__output(
		STRV("sh", "-c",
		     "dir=$(mktemp -d) && trap 'rm -r $dir' EXIT && cd $dir && printf %s \"$0\" >p.c && "
		     "gcc --coverage -c p.c && gcc --coverage p.o && ./a.out && "
		     "gcov --json-format --stdout p.gcno | sed \"s|$dir|" SOURCE_DIR "|\"",
		     PROGRAM),
		NULL);
	g_autofree char *marks = count(report);

	g_assert_cmpstr(marks, ==, "-n-n-y-pny");
	for (int round = 0; round < 10 * ROUNDS; round++) {
		g_autofree char *damaged = g_strdup(report);
		g_autofree char *others = NULL;

		damaged[below((int)strlen(report))] = "09-\"[{ax/."[below(10)];
		others = count(damaged);
		g_assert_cmpuint(strspn(others, "-npy"), ==, strlen(others));
	}
}

int main(int argc, char **argv)
{
	init_seeded(&argc, &argv);
	g_test_add_func("/coverage/branches", test_branches);
	g_test_add_func("/coverage/any-source", test_any_source);
	g_test_add_func("/coverage/gcov", test_gcov);
	return g_test_run();
}
