/* However a log has been passed on, it must give the causes and the tests of the clean log. */
#include <gmime/gmime.h>
#include <sys/mman.h>

#include "log/buildlog.h"
#include "log/mime.h"
#include "log/unwrap.h"
#include "profiler/testlog.h"
#include "tests/unit/random.h"

#define FAILED \
	"make[3]: *** [/home/someone/linux/tools/build/Makefile.build:85: util/map.o] Error 1\n"

static const char *const logs[] = {
	"  CC      util/map.o\n"
	"util/map.c: In function ‘map__new’:\n"
	"util/map.c:40:9: error: passing argument 2 of ‘map__init’ makes pointer from integer "
	"without a cast [-Werror=int-conversion]\n"
	"   40 |         map__init(map, start);\n"
	"      |                        ^~~~~\n" FAILED,

	"util/some/long/path/to/a/header.h:12:10: fatal error: libfoo/foo-parse.h: "
	"No such file or directory\n"
	"compilation terminated.\n" FAILED,

	"  LINK    perf\n"
	"/usr/bin/ld: perf-in.o: in function `main':\n"
	"/home/someone/linux/tools/perf/util/some/long/path/map.c:33: undefined reference to `gone'\n"
	"collect2: error: ld returned 1 exit status\n" FAILED,

	"Traceback (most recent call last):\n"
	"  File \"gen.py\", line 4, in main\n"
	"    raise ValueError(name)\n"
	"ValueError: the table of events has two entries with the same name and the same code\n" FAILED,

	"Makefile.config:9: *** libfoo is too old for this tree, so install a newer one or "
	"set NO_LIBFOO=1.  Stop.\n"
	"make: *** [Makefile:70: all] Error 2\n",

	"  GEN     util/map.o\n"
	"mkmap: cannot parse map.in\n" FAILED,

	"  1: Sums                 : Ok\n"
	"  2: Parts                :\n"
	"  2.1: First part         : Skip (no hardware)\n"
	"  2.2: Second part        :\n"
	"--- start ---\n"
	"step one: Ok\n"
	"---- end ----\n"
	"Parts subtest 2: FAILED!\n",
	NULL,
};

struct readers {
	struct buildlog *build;
	struct testlog *suite;
};

static void read_line(void *data, const char *line)
{
	const struct readers *readers = data;

	testlog__feed(readers->suite, line);
	buildlog__feed(readers->build, line);
}

/* The causes and the tests that the readers have found, as JSON. */
static char *findings(const struct readers *readers)
{
	g_autoptr(GPtrArray) causes = g_ptr_array_new_with_free_func(cause__free);
	g_autoptr(GPtrArray) tests = testlog__finish(readers->suite);
	g_autoptr(json_t) json = NULL;

	buildlog__causes(readers->build, causes);
	json = json_pack("[oo]", causes__to_json(causes), results__to_json(tests, RESULT_TEST));
	return json_dumps(json, 0);
}

/* Read @log as a run does. */
static char *read_clean(const char *log)
{
	g_autoptr(buildlog_t) build = buildlog__new();
	g_autoptr(testlog_t) suite = testlog__new();
	struct readers readers = { build, suite };
	g_auto(GStrv) lines = g_strsplit(log, "\n", -1);

	for_each_string(line, lines)
		read_line(&readers, line);
	return findings(&readers);
}

/* Read @log as "dm explain" does. */
static char *read_changed(const char *log)
{
	g_autoptr(buildlog_t) build = buildlog__new();
	g_autoptr(testlog_t) suite = testlog__new();
	struct readers readers = { build, suite };
	g_autoptr(unwrap_t) unwrap = unwrap__new(testlog__line_starts, read_line, &readers);
	int fd = memfd_create("log", 0);

	g_assert_cmpint(pwrite(fd, log, strlen(log), 0), ==, strlen(log));
	g_assert_true(mime__read_lines(fd, unwrap__feed, unwrap, NULL));
	unwrap__finish(unwrap);
	close(fd);
	return findings(&readers);
}

static void assert_same_findings(const char *changed, const char *clean)
{
	g_autofree char *got = read_changed(changed);
	g_autofree char *wanted = read_clean(clean);

	if (strcmp(got, wanted) != 0)
		g_printerr("%s", changed);
	g_assert_cmpstr(wanted, !=, "[[], []]");
	g_assert_cmpstr(got, ==, wanted);
}

/* In @shape, "N" is any number, "D" any two digits, and "W" one of a few words. */
static char *add_prefix(const char *log, const char *shape)
{
	GString *text = g_string_new(NULL);

	for (const char *at = log; *at; at++) {
		for (const char *part = at == log || at[-1] == '\n' ? shape : ""; *part; part++) {
			if (*part == 'N')
				g_string_append_printf(text, "%d", below(2000));
			else if (*part == 'D')
				g_string_append_printf(text, "%02d", below(60));
			else if (*part == 'W')
				g_string_append(text, pick(STRV("err", "warn", "notice")));
			else
				g_string_append_c(text, *part);
		}
		g_string_append_c(text, *at);
	}
	return g_string_free(text, false);
}

/* Break each line at the last space that lets it fit in @width, and put @mark at the break. */
static char *wrap(const char *log, int width, const char *mark)
{
	g_autofree char *pattern = g_strdup_printf("(?=.{%d})(.{1,%d}) ", width + 1, width);
	g_autofree char *replacement = g_strconcat("\\1", mark, NULL);
	g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);

	return g_regex_replace(regex, log, -1, 0, replacement, 0, NULL);
}

/* A part of a mail, with its headers. */
static char *encode(const char *log, const char *name, const char *charset)
{
	g_autofree char *bytes = g_convert(log, -1, charset, "UTF-8", NULL, NULL, NULL);
	g_autofree char *body = NULL;
	GMimeEncoding encoder;

	g_mime_encoding_init_encode(&encoder, g_mime_content_encoding_from_string(name));
	body = g_malloc0(g_mime_encoding_outlen(&encoder, strlen(bytes)) + 1);
	g_mime_encoding_flush(&encoder, bytes, strlen(bytes), body);
	return g_strdup_printf("Content-Type: text/plain;\n\tcharset=%s\n"
			       "Content-Transfer-Encoding: %s\n\n%s",
			       charset, name, body);
}

static void prefixes_change_nothing(void)
{
	const char *const *shapes =
		STRV("", "D:D:D ", "[  N.N] ", "[N.N][ TN] ", "<N>[N.N] ", "kern  :W : [ N.N] ",
		     "#N N.N ", "  | ", "     > ", "> > ", "perf-N.N> ", "2030-D-DTD:D:D.NZ ",
		     "builder-N  | ", "job\tstep two\t2030-D-DTD:D:D.NZ ", "[W] ",
		     "remote: ", "Feb D D:D:D box build[N]: ", "[  Ns] ");

	for (int round = 0; round < ROUNDS; round++) {
		const char *log = pick(logs);
		g_autofree char *inner = add_prefix(log, pick(shapes));
		g_autofree char *outer = add_prefix(inner, below(4) ? "" : "> ");

		assert_same_findings(outer, log);
	}
}

static void wrapping_changes_nothing(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		const char *log = pick(logs);
		g_autofree char *wrapped = wrap(log, 70 + below(9), below(2) ? "\n" : " \n");
		g_autofree char *quoted = add_prefix(wrapped, pick(STRV("", "> ", ">> ")));

		assert_same_findings(quoted, log);
	}
}

static void encodings_change_nothing(void)
{
	const char *const *starts =
		STRV("", "From a@b Mon Sep 17 00:00:00 2001\nSubject: error: not this one\n",
		     "From a@b Mon Sep 17 00:00:00 2001\nSubject: one\n\nHello.\n\n"
		     "From a@b Mon Sep 17 00:00:01 2001\n",
		     "Content-Type: message/rfc822\n\n",
		     "Content-Type: multipart/mixed; boundary=cut\n\n"
		     "--cut\nContent-Type: text/html\n\nb.c:1:1: error: not this one\n--cut\n");

	for (int round = 0; round < ROUNDS; round++) {
		const char *log = pick(logs);
		g_autofree char *part =
			encode(log, pick(STRV("quoted-printable", "base64", "8bit")),
			       pick(STRV("utf-8", "windows-1252")));
		g_autofree char *mail = g_strconcat(pick(starts), part, NULL);

		assert_same_findings(mail, log);
	}
}

/* Up to 200 KB that say nothing, in short lines or in one. */
static char *quiet_stretch(void)
{
	const char *filler = pick(STRV("  CC      util/str_error_r.o\n", "x",
				       "util/a.c:3:1: warning: unused variable ‘a’\n"));
	GString *text = g_string_new(NULL);

	for (size_t size = below(200000); text->len < size;)
		g_string_append(text, filler);
	return g_string_free(g_string_append_c(text, '\n'), false);
}

static void quiet_stretches_change_nothing(void)
{
	const char *const *bare =
		STRV("MemoryError\n", "virtual memory exhausted\n", "KeyboardInterrupt\n",
		     "terminate called after throwing an instance of 'std::bad_alloc'\n",
		     "a.c:1:1： 错误：one\n", "In a.sh line 2:\n^-- SC2086\n");

	for (int round = 0; round < ROUNDS / 10; round++) {
		const char *log = pick(below(3) ? logs : bare);
		g_autofree char *before = quiet_stretch();
		g_autofree char *after = quiet_stretch();
		g_autofree char *padded = g_strconcat(before, log, "\n", after, NULL);

		assert_same_findings(padded, log);
	}
}

static void clean_logs_are_left_alone(void)
{
	for_each_string(
		log,
		STRV("/home/me/my tree/a.c:1:1: error: one\n/home/me/my tree/a.c:2:1: error: two\n",
		     "a.c:1:1: error: one\n    1 | puts(\"b.c:1:1: error: two\");\n",
		     "a.c:7:2: erreur fatale: libfoo.h: Aucun fichier ou dossier de ce type\n"
		     "compilation terminée.\n",
		     "a.c:1:1: error: a message that ends near the column where mailers wrap\n"
		     "mv: cannot stat 'a.tmp'\n",
		     "Date: today\nError: one\n\nmake: *** [all] Error 1\n",
		     "Received: 5 bytes\na.c:1:1: error: one=3D\n"))
		assert_same_findings(log, log);
}

int main(int argc, char **argv)
{
	init_seeded(&argc, &argv);
	g_mime_init();
	g_test_add_func("/explain/prefixes", prefixes_change_nothing);
	g_test_add_func("/explain/wrapping", wrapping_changes_nothing);
	g_test_add_func("/explain/encodings", encodings_change_nothing);
	g_test_add_func("/explain/quiet", quiet_stretches_change_nothing);
	g_test_add_func("/explain/clean", clean_logs_are_left_alone);
	return g_test_run();
}
