#include "log/diagnostic.h"

#include "log/translation.h"

/* "util/x.c:12", then perhaps a column, or one of bison's ranges. */
#define PLACE "(?<file>[^\\s:][^:]*+):(?<line>\\d++)(?:[.:]\\d++)?(?:-\\d++(?:\\.\\d++)?)?: "
#define MAKE "\\S*make(?:\\[\\d+\\])?: "
#define LINKER "(?:\\S*[/-])?(?:ld(?:\\.\\w+)?|lld|gold|mold)(?:-\\d+)?: "
#define ERROR "(?:fatal error|error|internal compiler error|sorry, unimplemented)"

/* make's line for a command, up to the status or the signal. */
#define FAILED MAKE "\\*\\*\\* \\[.*\\] "
/* Each language has its own quotation marks. In "l'obiettivo", the apostrophe is not one. */
#define QUOTES "'\"`„«»“”「」"
#define QUOTED_NAME "(?:[^" QUOTES "]|(?<= l)')*+[" QUOTES "] ?[^\\s" QUOTES "]++ ?[" QUOTES "]"

/* These signals come from outside. A tool that crashes gets others. */
#define SIGNAL "(?:Killed|Terminated|Interrupt|Hangup)"
#define SIGNAL_NUMBER "(?:1|2|9|15)"
#define SIGNAL_STATUS "(?:129|130|137|143)"
#define MACHINE_ERRNO                                                               \
	"(?:No space left on device|Dis[kc] quota exceeded|Cannot allocate memory|" \
	"Input/output error|I/O error|Stale (?:NFS )?file handle|"                  \
	"Too many open files(?: in system)?|No file descriptors available)"

static const char machine_faults[] =
	"(?:[:\\]] |')" MACHINE_ERRNO "(?:[.']|\\. +\\S+\\.|: '.*| \\(.*\\))?$|"
	"out of memory allocating|LLVM ERROR: out of memory|: memory exhausted|^MemoryError$|"
	"^virtual memory exhausted|instance of 'std::bad_alloc'|"
	"fork: (?:retry: )?Resource temporarily|: Cannot fork$|"
	/* A signal, as compilers, linkers, the shell, cargo, Python, ninja and make report it. */
	"^[^\\s:]+: [A-Za-z ]*error: (?:unable to execute command: )?" SIGNAL "\\b|" SIGNAL
	" signal terminated program|(?:compiler|internal) error: " SIGNAL "\\b|"
	"terminated with signal " SIGNAL_NUMBER "\\b|^collect2: .* " SIGNAL_NUMBER " \\[|"
	": line \\d+: +\\d+ " SIGNAL " |\\(signal: " SIGNAL_NUMBER ", SIG|"
	"^KeyboardInterrupt$|build stopped: interrupted|\\*\\*\\* wait: No child processes|"
	"^" FAILED "(?:" SIGNAL "(?:: \\d+)?|\\S+ " SIGNAL_STATUS ")$";

/* An #error, a warning, or a line of source, which old compilers quote with no line number. */
static const char quotes_source[] =
	"^[^:]*:\\d+:\\d+: (?:error|note): (?:#error |\"|" MACHINE_ERRNO ")|warning: |"
	"(?:[;{,]|\\*/|\")$";

/* These also match the colons of French and Chinese. */
#define COLON " ?(?::(?: |$)|：)"
#define PATH "[^\\s:：\\]|>;\"]++"

const char diagnostic__line_starts[] =
	/* A place: with a column, with a severity, in a source or a Makefile, or in an object. */
	"(?=[^\\s:]*[A-Za-z])(?:" PATH
	"|<[\\w-]+>|\\{[a-z ]+\\}):(?:\\d+[:.]\\d+(?:-[\\d.]+)?" COLON
	"(?<!\\d\\d:\\d\\d:\\d\\d: )|\\d+: (?i:(?:fatal )?error|warning):|(?:\\S+:)?\\([.\\w]+\\+0x)|"
	"(?:" PATH
	"(?:(?<=\\.[chlysS]|\\.cc|\\.mk|\\.cpp|Build))|[\\w./+-]*Makefile[\\w.-]*):\\d+" COLON
	"|" PATH ": In function |In file included from |\\(\\.text\\S*\\+0x|"
	/* A tool's name. */
	"(?:[\\w./+-]*/)?g?make(?:\\[\\d+\\])?" COLON
	"(?:\\*\\*|Entering|Leaving|\\S+: (?:No such|Command not))|"
	"(?:[\\w./+-]*[/-])?(?:ld(?:\\.\\w+)?|collect2|cc1\\w*|lto1|lto-wrapper)" COLON "|"
	"(?:[\\w./+-]*[/-])?(?:g?cc|[gc]\\+\\+|clang(?:\\+\\+)?)(?:-\\d+)?" COLON
	"[^:：]{2,30}[:：]|"
	"(?:[\\w./]*/)?(?:ba|da)?sh: (?:\\d+: )?\\S+: (?:(?:command )?not found|No such)|"
	"[\\w./-]++: line \\d+:|"
	/* Progress, and the messages that take several lines. */
	"(?:(?:HOST)?(?:CC|LD)|CXX|AR|LINK|GEN|GENSKEL|MKDIR|CLANG|BISON|FLEX|TEST)  +\\S+$|"
	"Traceback \\(most|File \"[^\"]+\", line \\d|[A-Z]\\w+Error: |In \\S+ line \\d+:$|"
	"\\^[-^]* SC\\d+|CMake Error|error\\[E\\d+\\]: ";

/*
 * Each tool puts a colon in its messages, and perf one in its rows. This leaves out only the colons
 * of places, warnings and make's changes of directory, and adds the few lines that have none.
 */
const char diagnostic__signs[] =
	":(?![\\d\\r\\n]| (?:warning:|note:|In |Entering |Leaving ))(?<!warning:|note:)|"
	"：|Error\\b|Traceback|Keyboard|y exhausted|_alloc'|SC\\d|--- [se]|Ok\\b|FAILED|Skip\\b";

/* The first rule that matches a line decides. A line that gives a cause must also have a sign. */
static const struct rule {
	enum line_kind kind;
	const char *pattern;
} rules[] = {
	{ LINE_PROGRESS,
	  "^(?:[A-Z][A-Z_]+(?: +\\[M\\])? +\\S+$|INSTALL |PERF_VERSION = |BUILD: |\\[ *\\d+%\\] )" },
	/* Quoted source, notes, and the second lines of messages. */
	{ LINE_NOISE, "^(?:$|\\d* *\\||[~^ ]+$|\\+ |=== |\\.\\.\\. |>>> |= (?:note|help):)" },
	{ LINE_NOISE, "^" PLACE "(?:(?:note|warning|Warning|remark)[:,] (?!.*\\[SC\\d+\\]$)| +|"
		      "error: (?:\\(Each undeclared|for each function it appears| {2,}))" },
	{ LINE_MACHINE, machine_faults },
	/*
	 * make's remarks, by their form in any language: an ignored status, the wait for other
	 * jobs, a change of directory and the removal of a target.
	 */
	{ LINE_NOISE,
	  "^" MAKE "(?:\\[.*\\] \\S+ \\d+ ?\\(|\\*\\*\\*? [^[].*(?:\\.\\.\\.|…)$|"
	  "[^:*]*[" QUOTES "][^:]*$|\\*\\*\\*? (?!\\[|No rule)" QUOTED_NAME "[^.,]*$)" },
	{ LINE_NOISE,
	  "\\(ignored\\)$|\\*\\*\\* (?:Waiting for|Deleting )|not remade because of errors|"
	  "recipe for target .* failed$|^" MAKE "(?:Entering|Leaving|Nothing)|"
	  "^error: (?:aborting due to|could not compile)|/feature/test-[^:]*:|\\.make\\.output|"
	  "CMakeTmp/|^conftest\\.|too many errors emitted|^Auto-detecting system|"
	  "(?:DWARF e|Dwarf E)rror|^\\d+ (?:warnings? and \\d+ )?errors? generated|"
	  "all warnings being treated as errors|^compilation terminated|^diff -u " },
	{ LINE_PROBE, "^(?=test-[\\w-]+\\.c)" PLACE ERROR },

	/* gcc, clang, gas and mypy; bison and flex; pylint; shellcheck -f gcc. */
	{ LINE_ERROR, "^" PLACE "(?:" ERROR "|Error|Fatal error):" },
	{ LINE_ERROR, "^(?=[^:]*:\\d+:\\d+: )" PLACE "\\S+: No such file or directory$" },
	{ LINE_ERROR, "^(?=[^:]*\\.[ly]:)" PLACE },
	{ LINE_ERROR, "^\"(?<file>[^\"]+\\.l)\", line (?<line>\\d+): (?!warning)" },
	{ LINE_ERROR, "^(?=[^:]*\\.py:)" PLACE "(?:[CEFRW]\\d{4}: |\\[[CEFRW]\\d{4})" },
	{ LINE_ERROR, "^" PLACE ".*\\[SC\\d+\\]$" },

	/* make. The suspect is "No rule to make target 'x'.  Stop." With -k, it has no "Stop." */
	{ LINE_FAILED_COMMAND, "^" FAILED "\\S+ \\d+$" },
	{ LINE_MISSING_INCLUDE, "^" PLACE "[^\\s:]+: No such file or directory$" },
	{ LINE_SUSPECT, "^" MAKE "\\*\\*\\* (?!\\[)" QUOTED_NAME "[^" QUOTES "]*\\. +\\S+\\.$" },
	{ LINE_ERROR, "^(?:" PLACE "|" MAKE ")\\*\\*\\* (?!\\[)" },
	{ LINE_ERROR, "^" FAILED "\\p{L}" }, /* a signal */
	{ LINE_MISSING_TOOL,
	  ": (?:[Cc]ommand )?not found$|^(?:" MAKE "|\\S*(?:sh|env): (?:line \\d+: )?)"
	  "\\S+: No such file or directory$|\\[Errno 2\\]|bad interpreter" },

	{ LINE_LINK_FAILED,
	  "ld returned \\d+ exit status|linker command failed|lto-wrapper(?: failed|: fatal error)|"
	  "final link failed|failed to set dynamic section|^error: linking with" },
	{ LINE_NOISE,
	  "[Ii]n function [`'‘].*:$|^" LINKER ".*[" QUOTES
	  "].*:$|more undefined references|^[^;]*first defined here$|"
	  "^(?:\\S+: )*(?:[Ww]arning|NOTE|note): |^Makefile[\\w.]*:\\d+: |skipping incompatible" },

	/* GNU ld, gold and lld. */
	{ LINE_ERROR,
	  "^(?:" LINKER ")?(?:(?<file>[^\\s:]+):(?<line>\\d+):)?.*?"
	  "(?:undefined reference to|multiple definition of|relocation truncated to fit)" },
	{ LINE_ERROR, "^" LINKER "|^(?:[^\\s:]+:)*\\(\\.[\\w.]+\\+0x\\w+\\): (?!warning)" },

	/* Drivers and compilers with no place to name, rustc, and CMake. */
	{ LINE_ERROR, "^(?:(?:[^\\s:]+|<[\\w -]+>): )?" ERROR
		      "(?:\\[E\\d+\\])?: (?!.*;$)|^LLVM ERROR: |^CMake Error|"
		      "^(?:\\S*/)?(?:bison|flex|m4): |: Assertion [`'].*' failed" },
};

static GRegex *compiled[G_N_ELEMENTS(rules)];

static bool is_quoted_source(const char *line)
{
	return text__has(REGEX(quotes_source), line);
}

bool diagnostic__blames_machine(const char *line)
{
	return text__has(REGEX(machine_faults), line) && !is_quoted_source(line);
}

bool diagnostic__names_include(const char *line, const char *include)
{
	g_autofree char *english = translation__to_english(include);
	g_autofree char *name = text__capture(english ?: include, ":\\d+: ([^\\s:]+): ");
	g_autofree char *escaped = g_regex_escape_string(name ?: "", -1);
	g_autofree char *pattern = g_strdup_printf("[" QUOTES "] ?%s ?[" QUOTES "]", escaped);

	return g_regex_match_simple(pattern, line, 0, 0);
}

unsigned int diagnostic__command_status(const char *line)
{
	return g_ascii_strtoull(strrchr(line, ' ') ?: line, NULL, 10);
}

/* @match was made on the English form of @line. */
static struct cause *read_cause(const char *line, GMatchInfo *match, enum line_kind kind)
{
	g_autoptr(GMatchInfo) place =
		kind == LINE_MACHINE ?
			text__match(REGEX("^" PLACE), g_match_info_get_string(match)) :
			NULL;
	g_autofree char *file = g_match_info_fetch_named(place ?: match, "file");
	g_autofree char *number = g_match_info_fetch_named(place ?: match, "line");

	if (!file || !*file || !number)
		return cause__new(line, NULL, 0);
	return cause__new(line, file, g_ascii_strtoull(number, NULL, 10));
}

/* Another job's "CC x.o" may have been cut into by this one's message. */
static const char *skip_progress(const char *line)
{
	return text__skip(REGEX("^[A-Z]+  +\\S+?\\.o *(?=\\S+:)"), line);
}

enum line_kind diagnostic__read(const char *line, struct cause **cause)
{
	g_autofree char *english = NULL;

	line = skip_progress(line);
	english = translation__to_english(line);
	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
		g_autoptr(GMatchInfo) match =
			text__match(text__regex(&compiled[i], rules[i].pattern), english ?: line);

		if (!match || (rules[i].kind == LINE_MACHINE && is_quoted_source(english ?: line)))
			continue;
		if (rules[i].kind <= LINE_SUSPECT)
			*cause = read_cause(line, match, rules[i].kind);
		return rules[i].kind;
	}
	return LINE_OTHER;
}

struct cause *diagnostic__warning(const char *line)
{
	g_autoptr(GMatchInfo) match = NULL;

	if (!strstr(line, "arning"))
		return NULL;
	line = skip_progress(line);
	match = text__match(
		REGEX("^(?!Makefile|test-|.*/feature/test-)(?:" PLACE "|" LINKER
		      "(?:\\S+: )?|(?:cc1\\w*|lto[\\w-]*|gcc|clang[\\d-]*|<[\\w -]+>): )[Ww]arning: "),
		line);
	return match ? read_cause(line, match, LINE_NOISE) : NULL;
}
