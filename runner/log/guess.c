/*
 * A complaint is a line that has a word of failure, or that begins with a program's name. A tool
 * says what is wrong first and then gives details and advice, so the guess is the first complaint
 * of the last message. A wrong guess misleads more than none, so an old complaint is dropped.
 */
#include "log/guess.h"

#include "log/translation.h"

/* Complaints that are no further apart than this are one message. */
#define MESSAGE_GAP_LINES 3
#define STALE_LINES 60
/* Other jobs start targets between a complaint and the failure of its command, but not many. */
#define STALE_TARGETS 32
/* A line with no word of failure is more likely to be harmless, so it is dropped sooner. */
#define STALE_TARGETS_IF_MILD 2

/* These match as words, and not as parts of paths, options or identifiers. */
static const char failure_words[] =
	"(?i)(?<![\\w/=.-])(?:errors?|fail(?:s|ed|ures?)?|fatal|can(?:not|'t| not)|could(?:n't| not)|"
	"unable|invalid|denied|fault|abort(?:ed|ing)?|missing|unknown|unrecogni[sz]ed|unsupported|"
	"unexpected|undefined|unresolved|illegal|bad|wrong|broken|corrupt(?:ed)?|malformed|mismatch|"
	"differs?|refused|timed out|panic(?:ked)?|exception|too (?:old|new|many|few|long|large|big)|"
	"no such|no \\S+ found|not (?:found|available|supported|installed|set|permitted|valid|"
	"recogni[sz]ed|defined|an?)|does(?:n't| not)|(?:is|are) (?:required|needed)|requires|"
	"you need|must (?:be|have)|out of (?:date|sync|range)|core dumped|died)(?![\\w/=-]|\\.\\w)";

static const char not_complaints[] =
	/* Advice. */
	"^\\W*(?i:please|try|see|use|run|consider|hint|help|usage|check (?:the|that|your)|make sure|"
	"install |for (?:more|details|help)|if |to \\w+ |you (?:can|may|might|could|should)|"
	"did you|perhaps|maybe|otherwise|alternatively|info:|debug:|checking )\\b(?![\\w./-]*: )"
	/* A line of a diff, source code, a command, and a count of nothing. */
	"|^(?:[-+<>](?![-=>])|--- |@@ |#\\s*(?:if|define|include)|/?\\* )|(?:[;{}\\\\]|\\*/)$"
	"|^[^\\s:]+ (?:[^\\s:]+ )?--?[A-Za-z]|\\b(?:0|[Nn]o) (?:errors|fail)"
	/* perf's makefiles ask git for dates and versions, and go on without an answer. */
	"|^fatal: not a git repository|^Stopping at filesystem boundary"
	/* The words of a person who presents the log. */
	"|\\b(?:I(?:'m|'ve)?|[Mm]y|[Ww]e) |\\b(?:following|below|this)\\b.*:$|\\?$"
	"|^(?:Subject|Re|Fixes):";

void guess__clear(struct guess *guess)
{
	g_free(guess->text);
	g_clear_pointer(&guess->started, g_ptr_array_unref);
	*guess = (struct guess){ 0 };
}

/* Tools begin their lines with a label, such as "sed:" or "ERROR:", and people do not. */
static bool has_label(const char *text)
{
	size_t word = strcspn(text, " ");

	return word && text[word - 1] == ':';
}

static bool may_be_prose(const struct guess *guess)
{
	return guess->ends_paragraph && !has_label(guess->text);
}

void guess__skip(struct guess *guess, const char *line)
{
	if (!guess->text)
		return;
	guess->ends_paragraph |= !guess->age && !line[text__indent(line)];
	/* "It fails on arm:" and a blank line introduce a log. */
	if (++guess->age > STALE_LINES ||
	    (may_be_prose(guess) && g_str_has_suffix(guess->text, ":")))
		guess__clear(guess);
}

void guess__read_progress(struct guess *guess, const char *line)
{
	unsigned int limit = guess->says_failure ? STALE_TARGETS : STALE_TARGETS_IF_MILD;

	if (!guess->text)
		return;
	if (guess->started->len == limit || may_be_prose(guess))
		guess__clear(guess);
	else
		g_ptr_array_add(guess->started,
				g_strchug(g_path_get_basename(strrchr(line, ' ') ?: line)));
}

/* Is the complaint @line a later part of the message that the guess begins? */
static bool continues_message(const struct guess *guess, const char *line)
{
	return guess->text && !guess->started->len && guess->age <= MESSAGE_GAP_LINES &&
	       (has_label(guess->text) ||
		(!guess->ends_paragraph && guess->indent >= text__indent(line)));
}

void guess__read_unknown(struct guess *guess, const char *line)
{
	const char *text = line + text__indent(line);
	g_autofree char *translated = translation__to_english(text);
	const char *english = translated ?: text;
	bool says_failure = text__has(REGEX(failure_words), english);

	/* What came before a shell's prompt belongs to another command. */
	if (guess->text && text__has(REGEX("^(?:\\[?\\w+@\\S+(?: \\S+)? ?[$#]|\\$) "), text))
		guess__clear(guess);
	if ((!says_failure && !text__has(REGEX("^(?:[a-z./]\\S*|WARNING): \\S"), english)) ||
	    text__has(REGEX(not_complaints), english)) {
		guess__skip(guess, line);
		return;
	}
	says_failure &= !text__has(REGEX("(?i)^\\W*(?:\\S+: )?warning\\b"), english);
	if (!says_failure && (guess->says_failure || continues_message(guess, line))) {
		guess__skip(guess, line);
	} else if (guess->says_failure && continues_message(guess, line)) {
		guess->age = 0;
	} else {
		guess__clear(guess);
		guess->text = g_strdup(text);
		guess->says_failure = says_failure;
		guess->indent = text__indent(line);
		guess->started = g_ptr_array_new_with_free_func(g_free);
	}
}

/* Was the target in make's @line started only after the guess was printed? */
static bool target_started_later(const struct guess *guess, const char *line)
{
	for_each(const char, name, guess->started) {
		g_autofree char *end = g_strconcat(name, "]", NULL);
		const char *found = strstr(line, end);

		if (found && found > line && strchr("[ /", found[-1]))
			return true;
	}
	return false;
}

char *guess__take(struct guess *guess, const char *line)
{
	char *text = NULL;

	/* make does not indent its lines, so text that is further left is not part of the log. */
	if (guess->text && guess->indent >= text__indent(line) &&
	    !target_started_later(guess, line))
		text = g_steal_pointer(&guess->text);
	guess__clear(guess);
	return text;
}
