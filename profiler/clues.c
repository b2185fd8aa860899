#include "profiler/clues.h"

#include "util/text.h"

static bool matches(GRegex **slot, const char *pattern, const char *line)
{
	return g_regex_match(text__regex(slot, pattern), line, 0, NULL);
}

static char *read_crash(const char *line)
{
	static GRegex *slot;
	g_autoptr(GMatchInfo) match = text__match(
		&slot, "^(?:---- unexpected signal \\((\\d+)\\)|test child interrupted$)", line);
	g_autofree char *number = match ? g_match_info_fetch(match, 1) : NULL;

	if (!match)
		return NULL;
	if (!number || !*number)
		return g_strdup("crashed");
	return g_strdup_printf("crashed: %s", g_strsignal((int)g_ascii_strtoll(number, NULL, 10)));
}

void clues__feed(struct clues *clues, const char *line)
{
	static GRegex *routine, *complaint, *excuse;
	char *crash = read_crash(line);

	if (crash) {
		text__set(&clues->crash, crash);
		return;
	}
	if (clues->crash ||
	    matches(&routine,
		    "^(?:\\W*$|---+ (?:start|end)|test child (?:forked|finished)|Using CPUID|Cleaning up|"
		    "\\s*\\d+(?:\\. ?\\d+)?: .*:$)",
		    line))
		return;
	if (matches(&complaint, "(?i)fail|error|assert|mismatch|unexpected", line))
		text__set(&clues->complaint, g_strdup(line));
	if (matches(&excuse, "(?i)skip|not supported|permission", line))
		text__set(&clues->excuse, g_strdup(line));
	text__set(&clues->last, g_strdup(line));
}

void clues__clear(struct clues *clues)
{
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
