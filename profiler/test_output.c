/*
 * The output is split into parts. A part ends at each line that is neither a refusal (such as
 * "Permission denied") nor an effect of one, as the heading of the test's next step is. A failure
 * becomes a Skip only if every part that reports a failure has a refusal, and so does the last
 * part.
 *
 * A shell script goes on with whatever a missing tool has left it, so anything may follow from
 * that. Such a part lasts until the test reports on its step.
 */
#include "profiler/test_output.h"

#define BYTES_KEPT (16 << 20)

/*
 * This replaces the lines that an exception in known.json calls a refusal. No real output contains
 * it.
 */
#define REFUSAL_MARK '\1'

#define PRIVILEGE (NEED(EVENTS) | NEED(SYSTEM_WIDE) | NEED(KERNEL_EVENTS) | NEED(KERNEL_CALLCHAINS))
#define NOT "(?:\\b(?:no|not|cannot|unable|fail\\w*|denied|missing|needs?|requires?)\\b|n't\\b)"
#define LATE "(?i:timed out|timeout waiting)"
#define EPERM_TEXT "(?:Permission denied|Operation not permitted)"

/* The messages of perf, libc and the shell that say what was refused. They fit any test. */
static const struct {
	need_set needs;
	const char *pattern;
} refusals[] = {
	{ NEED(TRACEFS),
	  "(?i)^(?=.*(?:tracefs|debugfs|/sys/kernel/(?:debug|tracing)))(?=.*" NOT ")|"
	  "can't access trace events|unknown tracepoint|evsel__newtp|evsel__new\\(sys_enter|"
	  "Failed to (?:parse tracepoint|(?:add|delete) events)|tracepoint \\S+ is not enabled" },
	{ PRIVILEGE,
	  "Access to performance monitoring|You may not have permission to collect|"
	  "No permission to enable|in per-thread mode, enable system wide|not enough rights|"
	  "perf_event_open.*(?:error -(?:1|13)$|" EPERM_TEXT
	  ")|^[^/]*(?:ev(?:list|sel)|event)[^/]*: " EPERM_TEXT "|^Error:\\s+Permission denied|"
	  "only works for users with the CAP_" },
	/* If no event can be opened at all, that alone explains a failed recording. */
	{ NEED(EVENTS),
	  "(?i)perf_event_open.*(?:error -38|not implemented)|failed opening event|Failed to open evsel|"
	  "fail(?:ed)?:? (?:to )?(?:perf )?(?:record|stat)\\b|(?:record|stat) failed" },
	{ NEED(COUNTERS),
	  "on a PMU of '(?:(?!UNC_)[A-Z][\\w.]+|topdown-[\\w-]+|(?:bp|de|ex|fp|ic|l2|ls|op)_[\\w.]+)'|"
	  "unknown term '\\w+' for pmu 'cpu'|"
	  "The (?!\\S*(?:-clock|-faults|-switches|dummy))\\S+ event is not supported|"
	  "for PMU \\w+ \\[Failed to open evsel|perf_event_open.*(?:error -(?:2|95)$|No such file|not supported)" },
	{ NEED(UNCORE), "on a PMU of '(?:UNC_|unc_|uncore_)" },
	{ NEED(KALLSYMS), "(?i)^(?=.*(?:load_|/proc/)kallsyms)(?=.*" NOT ")" },
	{ NEED(KERNEL_HEADERS), "kernel building directory" },
	{ NEED(FUNCTION_TRACER), "^ftrace is not supported on this system" },
	{ NEED(BTF), "(?i)^(?=.*(?:kernel BTF|vmlinux BTF|/sys/kernel/btf))(?=.*" NOT ")" },
	{ NEED(BPF),
	  "libbpf: .*(?:EPERM|" EPERM_TEXT ")|BPF setup failed|--setup-filter pin|\\bCAP_BPF\\b" },
	{ NEED(ROOT),
	  "(?i)\\b(?:needs?|requires?|must be|only works for|try use|be run as) root\\b|"
	  "\\bno root (?:perm|priv)|(?:^\\W*|are |and |: )not root\\b|"
	  "(?:/proc|/sys|/dev)/.*" EPERM_TEXT "|Operation not permitted" },
	/* A wait of a few seconds was too short. */
	{ NEED(SPEED), "^PID \\d+ does not have \\d+ threads|"
		       "^perf record did not start|^The time limit to process proc map|" LATE },
	{ NEED(BUILD_ID), "^Failed to read build id of " },
	{ NEED(LIBPYTHON), "No module named 'perf'" },
};

static GRegex *compiled_refusals[G_N_ELEMENTS(refusals)];

/* The kernel's answer is EPERM, but no privilege is what the test lacks. */
static const char ring_refused[] = "Permission error mapping|(?i:mmap)\\b.*Operation not permitted";

/* A program that the test ran has died. */
static const char crash[] =
	"Segmentation fault|Bus error|Illegal instruction|Floating point exception|"
	"\\bAborted\\b|core dumped|Sanitizer|stack smashing|double free|"
	"Assertion .* failed|: line \\d+: +\\d+ (?:Killed|Trace/)|: runtime error: |^(?:free|malloc)\\(\\): |"
	"(?:error|status|code) '?1(?:3[2-9])\\b";

/* The test has seen a result that was not the right one. */
static const char wrong_value[] =
	"(?i)\\bexpected\\b.*\\b(?:got|but|found|actual)\\b|[,(] ?(?:but )?(?:expected|wanted|want)\\b|"
	"mismatch|\\bwrong\\b|incorrect|\\bdiffers?\\b| != |\\binstead of\\b|should (?:be|have)|"
	"does(?: not|n't) match|too (?:large|small|big|high|low|many|few)|corrupt|"
	"(?:invalid|unexpected|bad) (?:output|value|count|result|number)|"
	"^(?-i:(?!ModuleNotFound|Permission)[A-Z]\\w+Error\\b)";

/* The test says that one of its steps has failed. */
static const char report[] =
	"\\[Fail|\\bFAIL(?:ED|URE)?\\b|^(?:Fail|ERROR)\\b|^Error: |^Metric group \\S+ failed$|"
	"(?i:(?:test|check) fail(?:ed|ure)|\\[(?!skip|success)[^[]*fail(?:ed|ure)\\])";

/* The test says that one of its steps has passed or was left out. */
static const char step_done[] =
	"(?i)\\[ ?(?:success|skip|pass|ok|ignored)|^\\W*(?:skip\\w*|ok|pass(?:ed)?)\\b|: Ok$";

/* A command could not do its work. Its own message may come before this, or after. */
static const char not_done[] =
	"(?i)(?:fail(?:ed|ure)?|cannot|can't|could ?n[o']t|unable)\\b.{0,30}\\b(?:record|stat|open|read|"
	"run|start|add|delete|collect|count|enable|attach|access|mount|create|load|list|trace|parse event)|"
	"(?:record|recording|stat|trace|probe|command|open\\S*) failed|^event syntax error|"
	"\\bno samples?\\b";

/* What else may follow from a refusal: that there is no result, but never that one is wrong. */
static const char effect[] =
	"(?i)missing output|\\bno (?:output|data|(?:supported )?events?)\\b|zero-sized data|"
	"(?:fail(?:ed)? to|cannot|could ?n[o']t|unable to) (?:find|get)\\b|"
	"^(?:exiting|terminated)\\W*$|support missing|not (?:available|supported)|"
	"incompatible file format|No such file or directory|(?:\\[|^|: |test )fail(?:ed)?\\W*$";

/* The test has begun to clean up. A refusal after this is not why it failed. */
static const char tidying[] = "(?i)^\\W*(?:cleanup|(?:cleaning up|removing temp)[\\w ]*)\\W*$";

/* Lines that perf itself puts around a test's output, and its advice after a refusal. */
static const char routine[] =
	"^(?:\\W*$|-+ start -+$|test child (?:forked|finished)|Using CPUID|Couldn't bump rlimit|"
	"\\s*\\d+(?:\\. ?\\d+)?: .*:(?: Running .*)?$|"
	"\\s+(?:-|\\\\_|Usage:|or: |Ignore mlock|File \"|\\s{20})|Traceback \\(|Enforced MAC|"
	"monitoring and observability|(?:more )?perf_event access control|Please run this command|"
	"Test failed! Preserving|Unexpected termination$|(?:Initial )?[Ee]rror:$|Hint:|Please try |"
	"Run 'perf list'|valid terms:|Consider (?:adjusting|tweaking)|access to performance monitoring|"
	"without CAP_PERFMON|More information can be found|https?://|perf_event_paranoid setting|"
	">= \\d: Disallow|To make (?:the adjusted|this setting)|in /etc/sysctl|which controls use of|"
	"unprivileged users \\(|The current value is|/bin/dmesg|\\[ perf record: |"
	"Warning:$|\\d+ map information files|not processed, if there|will not be resolved, you|"
	"threads by running with -v|to a file\\.$|Increase it by --proc-map|"
	"Consider increasing /proc/sys/kernel/perf_event_mlock|or try again with a smaller value|"
	"\\(current value: )";

/* Under "set -e", this is what a test's trap says of any command that fails. */
#define TRAPPED "Unexpected signal in "

void test_output__feed(struct test_output *output, const char *whole_line)
{
	const char *end =
		strstr(whole_line, "---- end") ?: strstr(whole_line, "test child finished");
	g_autofree char *line =
		g_strndup(whole_line, end ? (size_t)(end - whole_line) : strlen(whole_line));
	g_autoptr(GMatchInfo) match = text__match(
		REGEX("---- unexpected signal \\((\\d+)\\)|^test child interrupted$"), line);
	g_autofree char *number = match ? g_match_info_fetch(match, 1) : NULL;
	g_autofree char *leak = NULL;

	output->text = output->text ?: g_string_new(NULL);
	if (output->text->len > BYTES_KEPT) {
		const char *half = strchr(output->text->str + BYTES_KEPT / 2, '\n');

		g_string_erase(output->text, 0, half + 1 - output->text->str);
		output->cut = true;
	}
	if (!match) {
		g_string_append_printf(output->text, "%s\n", line);
		return;
	}
	/* perf aborts a test that has left a file open. */
	leak = text__capture(output->text->str, "^(Leak of file descriptor .*)");
	if (number && *number)
		text__set(&output->crash,
			  g_strconcat(
				  "crashed: ", g_strsignal((int)g_ascii_strtoll(number, NULL, 10)),
				  leak ? ", after: " : NULL, leak, NULL));
	else
		text__set(&output->crash, g_strdup("crashed"));
}

void test_output__clear(struct test_output *output)
{
	if (output->text)
		g_string_free(output->text, true);
	g_free(output->crash);
	*output = (struct test_output){ 0 };
}

/* What has been found so far. The strings point into the lines. */
struct reading {
	const struct needs *needs;
	/* In the part that is being read */
	need_set refused;
	const struct tool_need *tool; /* that it has called in vain */
	const char *report;
	/* In the whole output */
	need_set cause; /* what the last part with a refusal was refused */
	const struct tool_need *first_tool;
	const char *fault; /* the first line that no refusal explains */
	bool known; /* an exception has named a refusal */
	bool excused_report;
	bool tidying;
	bool ends_well; /* the last part is a step that is done */
	const char *error_line, *skip, *last, *trap;
};

static need_set read_refusal(const struct needs *needs, const char *line)
{
	if (*line == REFUSAL_MARK)
		return g_ascii_strtoull(line + 1, NULL, 10);
	if (text__has(REGEX(ring_refused), line))
		return needs__missing(needs, NEED(LOCKED_MEMORY));
	for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
		need_set missing = needs__missing(needs, refusals[i].needs);

		if (missing &&
		    text__has(text__regex(&compiled_refusals[i], refusals[i].pattern), line))
			return missing;
	}
	return 0;
}

static void end_part(struct reading *reading)
{
	if (reading->report && reading->refused)
		reading->excused_report = true;
	else if (reading->report)
		reading->fault = reading->fault ?: reading->report;
	if (reading->refused) /* if the test goes on, this is not what it fails of */
		reading->error_line = NULL;
	reading->cause = reading->refused ?: reading->cause;
	reading->refused = 0;
	reading->report = NULL;
}

/* Keep the lines that would best tell a person what happened. */
static void note_words(struct reading *reading, const char *line)
{
	if (*line == REFUSAL_MARK)
		return;
	if (text__has(REGEX("(?i)fail|error|assert|unexpected|cannot|unable|denied"), line))
		reading->error_line = line;
	if (text__has(REGEX("(?i)skip|not (?:supported|found)|permission"), line))
		reading->skip = line;
	reading->last = line;
}

static void read_done_step(struct reading *reading, const char *line)
{
	need_set refused = read_refusal(reading->needs, line);

	end_part(reading);
	reading->cause = refused ?: reading->cause;
	reading->skip = strcasestr(line, "skip") ? line : reading->skip;
	reading->last = line;
	reading->ends_well = true;
}

static void read_words(struct reading *reading, const char *line, bool is_report)
{
	need_set refused = read_refusal(reading->needs, line);

	if (refused || text__has(REGEX(not_done), line) ||
	    (reading->refused && text__has(REGEX(effect), line))) {
		if (reading->tidying)
			return;
		reading->refused = reading->refused ?: refused;
		if (is_report && !reading->report)
			reading->report = line;
		reading->known |= *line == REFUSAL_MARK;
		reading->excused_report |= *line == REFUSAL_MARK;
	} else if (is_report) {
		reading->fault = reading->fault ?: line;
	} else {
		end_part(reading);
	}
	reading->ends_well = false;
	note_words(reading, line);
}

static void begin_without_tool(struct reading *reading, const struct tool_need *tool)
{
	end_part(reading);
	reading->tool = tool;
	reading->first_tool = reading->first_tool ?: tool;
	reading->ends_well = false;
}

static void read_without_tool(struct reading *reading, const char *line, bool is_report)
{
	if (reading->tool->lasting)
		return;
	if (is_report) {
		reading->tool = NULL;
		reading->excused_report = reading->ends_well = true;
	} else if (text__has(REGEX(step_done), line)) {
		reading->tool = NULL;
		read_done_step(reading, line);
	}
}

static void read_line(struct reading *reading, const char *line)
{
	const struct tool_need *tool = tools__find_need(reading->needs->tools, line);
	bool is_report = text__has(REGEX(report), line);

	if (tool && !reading->tidying && !(reading->tool && reading->tool->lasting))
		begin_without_tool(reading, tool);
	else if (reading->tool)
		read_without_tool(reading, line, is_report);
	else if (g_str_has_prefix(line, TRAPPED))
		reading->trap = line + strlen(TRAPPED);
	else if (g_str_has_prefix(line, "[ perf record: Captured")) /* it has fallen back */
		end_part(reading);
	else if (text__has(REGEX(tidying), line))
		reading->tidying = true;
	else if (*line != REFUSAL_MARK && text__has(REGEX(routine), line))
		return;
	else if (!is_report && text__has(REGEX(step_done), line))
		read_done_step(reading, line);
	else if (text__has(REGEX(wrong_value), line) ||
		 (!reading->needs->missing[NEED_SPEED] && text__has(REGEX(LATE), line)))
		reading->fault = reading->fault ?: line;
	else
		read_words(reading, line, is_report);
}

/*
 * Returns the lines of @text, with REFUSAL_MARK for each refusal that an exception names, and
 * without the messages that it says follow from one.
 */
static GStrv apply_exceptions(const char *text, const GPtrArray *exceptions)
{
	g_autofree char *marked = g_strdup(text);

	for_each(const struct exception, exception, exceptions) {
		g_autofree char *mark = g_strdup_printf("%c%u", REFUSAL_MARK, exception->needs);

		if (!exception->says || !g_regex_match(exception->says, marked, 0, NULL))
			continue;
		text__replace(&marked, exception->says, mark);
		if (exception->then)
			text__replace(&marked, exception->then, "");
	}
	return g_strsplit_set(marked, "\n", -1);
}

static char *failure_reason(const struct reading *reading)
{
	const char *words = reading->fault ?: reading->error_line;

	if (words)
		return g_strdup(words);
	if (reading->trap)
		return g_strconcat("a command failed without a word in ", reading->trap,
				   reading->last ? ", after: " : NULL, reading->last, NULL);
	if (reading->ends_well)
		return g_strconcat("it failed without a word, after: ", reading->last, NULL);
	return g_strdup(reading->last ?: NO_REASON);
}

/* What the test was refused, or NULL. A missing tool may be why it was refused anything else. */
static char *describe_need(const struct reading *reading)
{
	if (reading->first_tool)
		return g_strconcat("needs ", reading->first_tool->what, NULL);
	return reading->cause ? needs__describe(reading->needs, reading->cause) : NULL;
}

/* @said is what perf gave for a reason, or NULL. */
static char *skip_reason(const struct reading *reading, const char *said,
			 const GPtrArray *exceptions)
{
	g_autofree char *need = describe_need(reading);
	const char *words = said ?: reading->skip;

	for_each(const struct exception, exception, exceptions) {
		if (exception->skips && !(words && need) && !reading->first_tool)
			text__set(&need, g_strdup(exception->reason));
	}
	if (need)
		return g_strconcat(words ?: "", words ? "; " : "", need, NULL);
	if (words || text__has(REGEX("(?i)\\bnot?\\b"), reading->last ?: ""))
		return g_strdup(words ?: reading->last);
	return g_strconcat(NO_REASON, reading->last ? ", after: " : NULL, reading->last, NULL);
}

/* A script that looks for a fault with a tool that does not work finds none. */
static void judge_pass(const char *text, struct result *test, const struct needs *needs)
{
	g_auto(GStrv) lines = g_strsplit_set(text, "\n", -1);
	const struct tool_need *tool = NULL;
	g_autofree char *reason = NULL;

	for_each_string(line, lines)
		tool = tool ?: tools__find_need(needs->tools, line);
	if (tool)
		reason = g_strconcat("it passed, but needs ", tool->what, NULL);
	result__set_verdict(test, tool ? STATUS_SKIP : STATUS_PASS, reason);
}

static struct claim judge_other(const struct test_output *output, struct result *test,
				enum status status, const char *reason, const struct needs *needs,
				const GPtrArray *exceptions)
{
	const char *text = output->text ? output->text->str : "";
	g_autofree char *crashed =
		g_strdup(output->crash) ?: text__capture(text, "^(.*(?:%s).*)", crash);
	g_auto(GStrv) lines = apply_exceptions(text, exceptions);
	struct reading reading = { .needs = needs };
	g_autofree char *words = NULL;
	struct claim claim = { 0 };
	bool gave_up;

	for_each_string(line, lines)
		read_line(&reading, line);
	claim.is_last = reading.refused;
	gave_up = reading.refused || reading.tool;
	end_part(&reading);
	gave_up |= reading.excused_report && reading.ends_well;
	if (crashed) {
		result__set_verdict(test, STATUS_FAIL, crashed);
		test->crashed = true;
	} else if (status == STATUS_SKIP) {
		words = skip_reason(&reading, reason, exceptions);
		result__set_verdict(test, STATUS_SKIP, words);
	} else if (gave_up && !reading.fault && !output->cut && !reason) {
		words = describe_need(&reading);
		result__set_verdict(test, STATUS_SKIP, words);
		test->too_slow = !reading.first_tool && (reading.cause & NEED(SPEED));
		claim.needs = reading.first_tool || reading.known ? 0 : reading.cause;
	} else {
		words = failure_reason(&reading);
		result__set_verdict(test, STATUS_FAIL, reason ?: words);
	}
	return claim;
}

struct claim test_output__judge(const struct test_output *output, struct result *test,
				enum status status, const char *reason, const struct needs *needs,
				const GPtrArray *exceptions)
{
	if (status != STATUS_PASS)
		return judge_other(output, test, status, reason, needs, exceptions);
	judge_pass(output->text ? output->text->str : "", test, needs);
	return (struct claim){ 0 };
}

bool test_output__shows_fault(const struct test_output *output, const struct needs *needs)
{
	g_auto(GStrv) lines = g_strsplit_set(output->text ? output->text->str : "", "\n", -1);
	struct reading reading = { .needs = needs };

	for_each_string(line, lines) {
		if (text__has(REGEX(crash), line) && !strstr(line, "Killed"))
			return true;
		read_line(&reading, line);
	}
	end_part(&reading);
	return reading.fault;
}
