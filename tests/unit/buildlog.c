#include "log/buildlog.h"
#include "log/diagnostic.h"
#include "tests/unit/random.h"

static const char *const noise[] = {
	"  CC      /tmp/build/perf/util/a.o",
	"  LINK    /tmp/build/perf/libx.a",
	"Makefile.config:12: No libfoo found, error reporting is off",
	"...   libfoo: [ OFF ]",
	"util/a.c:3:1: warning: the error path is unused [-Wunused]",
	"util/a.c:4:1: note: declared here",
	"   12 | pr_err(\"x.c:1:1: error: No space left on device\");",
	"test-libfoo.c:2:10: fatal error: foo.h: No such file or directory",
	"/usr/bin/ld: warning: a.o: missing .note.GNU-stack section",
	"/bin/sh: 1: llvm-config: not found",
	"util/e.l:3: warning, rule cannot be matched",
	"/usr/bin/ld: /usr/bin/ld: DWARF error: mangled line number section",
	"if (x) puts(\"mmap: memory exhausted\");",
	"make[1]: *** No rule to make target 'kernelversion'.  Stop.",
	"make[2]: [Makefile:3: clean] Error 1 (ignored)",
	"make[3]: *** Waiting for unfinished jobs....",
	"",
	NULL,
};

/* Each ends with its message. */
static const struct {
	const char *lines, *file;
	unsigned int line;
} faults[] = {
	{ "util/b.cpp:7:9: error: no such thing", "util/b.cpp", 7 },
	{ "<stdin>:1:10: fatal error: 'x.h' file not found", "<stdin>", 1 },
	{ "cc1: all is lost\nlto1: internal compiler error: in frob, at lto.cc:9", NULL, 0 },
	{ "util/e.y:12.3-8: error: symbol 'x' is not defined", "util/e.y", 12 },
	{ "util/e.l:40: unrecognized rule", "util/e.l", 40 },
	{ "util/s.py:5: error: Name \"x\" is not defined  [name-defined]", "util/s.py", 5 },
	{ "************* Module s\nutil/s.py:8:0: E0602: Undefined variable 'x'", "util/s.py", 8 },
	{ "/src/util/c.c:33: undefined reference to `gone'", "/src/util/c.c", 33 },
	{ "c.o:c.c:function main: error: undefined reference to 'gone'", NULL, 0 }, /* gold */
	{ "/usr/bin/arm-linux-gnueabihf-ld: cannot find -lelf", NULL, 0 },
	{ "error[E0425]: cannot find value `x` in this scope", NULL, 0 },
	{ "Makefile.config:9: *** flex is missing.  Stop.", "Makefile.config", 9 },
	{ "Traceback (most recent call last):\n  File \"j.py\", line 4, in main\n"
	  "  File \"/usr/lib64/python3.9/os.py\", line 1, in f\nKeyError: 'x'",
	  "j.py", 4 },
};

static void feed_noise(struct buildlog *reader)
{
	for (int n = below(6); n--;)
		buildlog__feed(reader, pick(noise));
}

/* dm explain would pass over a line that a rule takes for a cause, if it had no sign. */
static void assert_has_sign(const char *line)
{
	struct cause *cause = NULL;

	diagnostic__read(line, &cause);
	if (!cause)
		return;
	cause__free(cause);
	if (!g_regex_match_simple(diagnostic__signs, line, G_REGEX_RAW, 0))
		g_error("there is no sign in: %s", line);
}

static GPtrArray *causes_of(struct buildlog *reader)
{
	GPtrArray *causes = g_ptr_array_new_with_free_func(cause__free);

	buildlog__causes(reader, causes);
	for_each(const struct cause, cause, causes)
		assert_has_sign(cause->text);
	return causes;
}

static void noise_hides_and_adds_nothing(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		int which = below(G_N_ELEMENTS(faults));
		g_auto(GStrv) lines = g_strsplit(faults[which].lines, "\n", -1);
		g_autoptr(buildlog_t) reader = buildlog__new();
		g_autoptr(GPtrArray) causes = NULL;
		const struct cause *root;

		for (int copies = 1 + below(2); copies--;) {
			for_each_string(line, lines) {
				feed_noise(reader);
				buildlog__feed(reader, line);
			}
		}
		feed_noise(reader);
		buildlog__feed(reader, "make: *** [Makefile:70: all] Error 2");
		causes = causes_of(reader);
		g_assert_cmpuint(causes->len, ==, 1);
		root = causes->pdata[0];
		g_assert_cmpstr(root->text, ==, lines[g_strv_length(lines) - 1]);
		g_assert_cmpstr(root->file, ==, faults[which].file);
		g_assert_cmpuint(root->line, ==, faults[which].line);
		g_assert_false(buildlog__blames_machine(reader));
	}
}

static struct buildlog *read_log(const char *log)
{
	g_auto(GStrv) lines = g_strsplit(log, "\n", -1);
	struct buildlog *reader = buildlog__new();

	for_each_string(line, lines)
		buildlog__feed(reader, line);
	return reader;
}

/* Returns how many causes @log has. */
static unsigned int assert_root(const char *log, const char *text, const char *file,
				bool of_machine)
{
	g_autoptr(buildlog_t) reader = read_log(log);
	g_autoptr(GPtrArray) causes = causes_of(reader);
	const struct cause *root;

	g_assert_cmpuint(causes->len, >, 0);
	root = causes->pdata[0];
	g_assert_cmpstr(root->text, ==, text);
	g_assert_cmpstr(root->file, ==, file);
	g_assert_cmpint(buildlog__blames_machine(reader), ==, of_machine);
	return causes->len;
}

#define RECIPE "make[4]: *** [Build:3: gen/t.h] "
#define FAILED RECIPE "Error 1"
#define SOURCE_ERROR "a.c:1:1: error: no such type"

static const char *const machine_faults[] = {
	"clang: error: unable to execute command: Killed",
	"clang: error: unable to execute command: Terminated",
	"gcc: fatal error: Terminated signal terminated program cc1",
	"gcc: internal compiler error: Interrupt (program cc1)",
	"cc1plus: out of memory allocating 65536 bytes",
	"collect2: fatal error: ld terminated with signal 9 [Killed]",
	"collect2: fatal error: ld terminated with signal 15 [Terminated]",
	"ld: final link failed: No space left on device",
	"OSError: [Errno 28] No space left on device: 'x'",
	"ar: libx.a: Disk quota exceeded",
	"cc1: fatal error: a.c: Input/output error",
	"make: *** stat: a.c: Stale file handle.  Stop.",
	"/bin/sh: 1: cannot create a.d: Too many open files",
	"make[2]: *** wait: No child processes.  Stop.",
	RECIPE "Killed",
	RECIPE "Terminated",
	RECIPE "Interrupt",
	RECIPE "Hangup",
	RECIPE "Error 129",
	RECIPE "Error 130",
	RECIPE "Error 137",
	RECIPE "Error 143",
	RECIPE "Fehler 143",
	RECIPE "Complété",
	"gcc: schwerwiegender Fehler: Signal Getötet hat Programm cc1 beendet",
	NULL,
};

static void the_machine_is_blamed_unless_the_source_failed_first(void)
{
	for_each_string(line, machine_faults) {
		g_autofree char *first = g_strconcat(line, "\n" SOURCE_ERROR, NULL);
		g_autofree char *second = g_strconcat(SOURCE_ERROR "\n", line, NULL);
		g_autofree char *cut = g_strconcat("{standard input}:9: Error: cut\n", line, NULL);
		g_autofree char *whole =
			g_strconcat("{standard input}:9: Error: bad\n" FAILED "\n", line, NULL);

		assert_root(first, line, NULL, true);
		assert_root(second, SOURCE_ERROR, "a.c", false);
		assert_root(cut, line, NULL, true);
		assert_root(whole, "{standard input}:9: Error: bad", "{standard input}", false);
	}
}

static void crashes_and_quotations_are_not_the_machines(void)
{
	for_each_string(
		line,
		STRV(RECIPE "Segmentation fault (core dumped)", RECIPE "Aborted",
		     RECIPE "Error 134", RECIPE "Error 139",
		     "gcc: internal compiler error: Aborted signal terminated program cc1",
		     "collect2: fatal error: ld terminated with signal 11 [Segmentation fault]"))
		assert_root(line, line, NULL, false);
	for_each_string(line, STRV("a.c:1:2: error: Too many open files",
				   "a.c:1:2: error: #error disk: Input/output error"))
		assert_root(line, line, "a.c", false);
}

static void the_guess_is_a_recent_complaint(void)
{
	static const struct {
		const char *lines, *guess;
	} cases[] = {
		{ "mkhdr: cannot parse t.in\nmkhdr: giving up, 1 error",
		  "mkhdr: cannot parse t.in" },
		{ "mkhdr: reading t.in\nt.in is too long", "t.in is too long" },
		{ "ERROR: no tables\n\nPlease install the missing ones:\n  one\n  two",
		  "ERROR: no tables" },
		{ "t.in is too long\n  CC      a.o\n  CC      b.o\n  CC      c.o",
		  "t.in is too long" },
		{ "try-run: cannot start", "try-run: cannot start" },
		{ "Please install what is missing", FAILED },
		{ "@@ -1 +1 @@\n-an error\n+a failure\n }", FAILED },
		{ "wrote 12 tables", FAILED },
		{ "The build fails on arm:\n", FAILED },
		{ "It broke, and I cannot see why.\n", FAILED },
		{ "other: cannot open x\n  GEN     gen/t.h", FAILED },
		{ "other: cannot open x\n$ make", FAILED },
	};
	g_autoptr(GString) stale = g_string_new("other: cannot open x\n");

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *log = g_strconcat(cases[i].lines, "\n" FAILED, NULL);

		assert_root(log, cases[i].guess, NULL, false);
	}
	assert_root("The nightly job failed.\n    " FAILED, FAILED, NULL, false);
	for (int i = 0; i < 100; i++)
		g_string_append(stale, "  CC      a.o\n");
	assert_root(g_string_append(stale, FAILED)->str, FAILED, NULL, false);
}

#define INCLUDE "Build:4: gen.mk: No such file or directory"

static void a_missing_include_has_its_place(void)
{
	const char *log = INCLUDE "\nBuild:5: en.mk: No such file or directory\n"
				  "make: *** No rule to make target 'gen.mk'.  Stop.";

	g_assert_cmpuint(assert_root(log, INCLUDE, "Build", false), ==, 1);
	assert_root(INCLUDE "\nmake: *** No rule to make target 'gen.mk'.", INCLUDE, "Build",
		    false);
	/* Here make has made the file, and has gone on. */
	assert_root(INCLUDE "\n  GEN     gen.mk\n" SOURCE_ERROR, SOURCE_ERROR, "a.c", false);
}

static void other_languages_give_one_cause(void)
{
	static const struct {
		const char *before, *cause, *file, *after;
	} cases[] = {
		{ "a.c:1:1: Warnung: eins", "a.c:2:1: schwerwiegender Fehler: zwei", "a.c",
		  "make: *** [Build:3: a.o] Fehler 1\nmake: *** Datei „a.o“ wird gelöscht" },
		{ "make : [Build:2 : x] Erreur 1 (ignorée)", "a.c:2:1: erreur: deux", "a.c",
		  "make : *** [Build:3 : a.o] Erreur 1\nmake : *** Attente...." },
		{ "a.c:1:1: 警告：一", "a.c:2:1: 错误：二", "a.c",
		  "make: *** [Build:3：a.o] 错误 1" },
		{ "ld: a.o: в функции «f»:", "a.c:5: неопределённая ссылка на «g»", "a.c",
		  "collect2: ошибка: выполнение ld завершилось с кодом возврата 1" },
		{ "", "bash: flex: コマンドが見つかりません", NULL,
		  "make: *** [Build:3: a.c] エラー 127" },
		{ "", "Build:4: gen.mk: File o directory non esistente", "Build",
		  "make: ***  Nessuna regola per generare l'obiettivo «gen.mk».  Arresto." },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *log =
			g_strjoin("\n", cases[i].before, cases[i].cause, cases[i].after, NULL);

		g_assert_cmpuint(assert_root(log, cases[i].cause, cases[i].file, false), ==, 1);
	}
}

static void any_bytes_give_printable_causes(void)
{
	const char *const *pieces =
		STRV("a.c", ":", "99999999999999999999", "1", ": error: ", "\n", "\033[31m", "\r",
		     " ", "make: *** [", "] Error 1", "  File \"", "\", line 2", "ValueError",
		     " --> ", "error: ", "In x line 3:", "^-- SC1", "test-a.c:1: error", "ld: ");
	unsigned int found = 0;

	for (int round = 0; round < ROUNDS; round++) {
		g_autofree char *bytes = jumble(pieces, 80);
		g_autofree char *text = text__printable(bytes, -1);
		g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
		g_autoptr(buildlog_t) reader = buildlog__new();
		g_autoptr(GPtrArray) causes = NULL;

		for_each_string(line, lines)
			buildlog__feed(reader, line);
		causes = causes_of(reader);
		for_each(const struct cause, cause, causes)
			assert_one_printable_line(cause->text);
		found += causes->len;
	}
	g_assert_cmpuint(found, >, 0);
}

int main(int argc, char **argv)
{
	init_seeded(&argc, &argv);
	g_test_add_func("/buildlog/noise", noise_hides_and_adds_nothing);
	g_test_add_func("/buildlog/machine", the_machine_is_blamed_unless_the_source_failed_first);
	g_test_add_func("/buildlog/crash", crashes_and_quotations_are_not_the_machines);
	g_test_add_func("/buildlog/guess", the_guess_is_a_recent_complaint);
	g_test_add_func("/buildlog/include", a_missing_include_has_its_place);
	g_test_add_func("/buildlog/languages", other_languages_give_one_cause);
	g_test_add_func("/buildlog/bytes", any_bytes_give_printable_causes);
	return g_test_run();
}
