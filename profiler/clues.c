#include "profiler/clues.h"

#include "util/text.h"

#define OUTPUT_KEPT (1 << 20)
#define SEGFAULT "Segmentation fault"

static char *read_crash(const char *line)
{
	static GRegex *slot;
	g_autoptr(GMatchInfo) match = text__match(
		&slot, "---- unexpected signal \\((\\d+)\\)|^test child interrupted$", line);
	g_autofree char *number = match ? g_match_info_fetch(match, 1) : NULL;

	if (!match)
		return NULL;
	if (!number || !*number)
		return g_strdup("crashed");
	return g_strdup_printf("crashed: %s", g_strsignal((int)g_ascii_strtoll(number, NULL, 10)));
}

void clues__feed(struct clues *clues, const char *whole_line)
{
	static GRegex *routine, *complaint, *excuse;
	const char *end =
		strstr(whole_line, "---- end") ?: strstr(whole_line, "test child finished");
	g_autofree char *line =
		g_strndup(whole_line, end ? (size_t)(end - whole_line) : strlen(whole_line));
	char *crash = read_crash(line);

	clues->output = clues->output ?: g_string_new(NULL);
	if (clues->output->len < OUTPUT_KEPT)
		g_string_append_printf(clues->output, "%s\n", line);
	if (crash) {
		text__set(&clues->crash, crash);
		return;
	}
	if (clues->crash ||
	    text__has(&routine,
		      "^(?:\\W*$|--- start|test child forked|Using CPUID|Cleaning up|"
		      "Couldn't bump rlimit|\\s*\\d+(?:\\. ?\\d+)?: .*:(?: Running .*)?$)",
		      line))
		return;
	/* What a shell test says after one of its commands has crashed is only an echo of that. */
	if (text__has(&complaint, "(?i)fail|error|assert|mismatch|unexpected|" SEGFAULT, line) &&
	    !strstr(clues->complaint ?: "", SEGFAULT))
		text__set(&clues->complaint, g_strdup(line));
	if (text__has(&excuse, "(?i)skip|not supported|permission", line))
		text__set(&clues->excuse, g_strdup(line));
	text__set(&clues->last, g_strdup(line));
}

void clues__clear(struct clues *clues)
{
	if (clues->output)
		g_string_free(clues->output, true);
	g_free(clues->crash);
	g_free(clues->complaint);
	g_free(clues->excuse);
	g_free(clues->last);
	*clues = (struct clues){ 0 };
}

const char *clues__reason(const struct clues *clues, enum status status)
{
	const char *best = status == STATUS_SKIP ? clues->excuse : clues->complaint;

	return clues->crash ?: best ?: clues->last ?: "perf gave no reason";
}
