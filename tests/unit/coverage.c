/* The readers of C's conditions and of gcc's coverage files. */
#include "coverage/c_source.h"
#include "coverage/gcov.h"
#include "tests/unit/random.h"
#include "util/file.h"
#include "util/process.h"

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

static void mark_line(void *marks, unsigned int line, enum line_run run)
{
	if (line < strlen(marks))
		((char *)marks)[line] = "npy"[run];
}

static GBytes *damage(GBytes *bytes)
{
	size_t size = g_bytes_get_size(bytes);
	guint8 *copy = g_memdup2(g_bytes_get_data(bytes, NULL), size);

	for (int n = below(4); n--;)
		copy[below((int)size)] = below(256);
	return g_bytes_new_take(copy, below(4) ? size : (size_t)below((int)size));
}

/* Add @counts, and return a "y", "p" or "n" for each line that has a counter. */
static char *count(struct gcov *gcov, GBytes *counts, GPtrArray *ran)
{
	char *marks = g_strnfill(10, '-');

	gcov__add_counts(gcov, counts, ran);
	for_each(const struct gcov_function, function, gcov->functions)
		gcov_function__visit_lines(function, mark_line, marks);
	return marks;
}

static void test_gcov(void)
{
	g_autoptr(scratch_dir) dir = g_dir_make_tmp(NULL, NULL);
	g_autofree char *said = process__output(
		STRV("sh", "-c",
		     "cd \"$0\" && printf %s \"$1\" >p.c && gcc --coverage -c p.c && gcc --coverage p.o && ./a.out",
		     dir, PROGRAM),
		NULL);
	g_autofree char *notes_path = g_build_filename(dir, "p.gcno", NULL);
	g_autofree char *counts_path = g_build_filename(dir, "p.gcda", NULL);
	g_autoptr(GBytes) notes = file__bytes(notes_path);
	g_autoptr(GBytes) counts = file__bytes(counts_path);
	g_autoptr(GPtrArray) ran = g_ptr_array_new();
	g_autoptr(gcov_t) gcov = NULL;
	g_autofree char *marks = NULL;

	g_assert_nonnull(said);
	gcov = gcov__new(notes);
	marks = count(gcov, counts, ran);
	g_assert_cmpstr(marks, ==, "-n-n-y-pny");
	g_assert_cmpuint(ran->len, ==, 1);
	g_assert_cmpstr(((struct gcov_function *)ran->pdata[0])->name, ==, "main");

	for (int round = 0; round < 10 * ROUNDS; round++) {
		g_autoptr(GBytes) other_notes = damage(notes);
		g_autoptr(GBytes) other_counts = damage(counts);
		g_autoptr(gcov_t) other = gcov__new(other_notes);

		g_ptr_array_set_size(ran, 0);
		g_free(other ? count(other, other_counts, ran) : NULL);
		for_each(const struct gcov_function, function, ran)
			g_assert_true(g_utf8_validate(function->name, -1, NULL));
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
