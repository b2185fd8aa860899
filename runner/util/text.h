/* Text from outside: making it safe to show, and matching it. Results are the caller's to free. */
#pragma once

#include "util/base.h"

/* Valid UTF-8 without escape sequences or control characters, but for tabs and newlines. */
char *text__printable(const char *bytes, gssize len);

/* The same on one line, trimmed, and cut to a length that suits a table. */
char *text__one_line(const char *bytes);

/* The lines of hand-written @text, which may be NULL: trimmed, without blanks and "#" comments. */
GStrv text__lines(const char *text);

/* How many spaces and tabs @line begins with. */
size_t text__indent(const char *line);

/*
 * @text, which may be NULL, split at any run of @separators. To keep empty lines, call
 * g_strsplit_set(), and not g_strsplit(), which takes quadratic time under ASan.
 */
GStrv text__split(const char *text, const char *separators);

/* @argv as a line for a shell, with quotes only where they are needed. */
char *text__command(const char *const *argv);

/* Does @text match the shell pattern @glob, in any letter case? */
bool text__matches(const char *glob, const char *text);
bool text__matches_any(const char *const *globs, const char *text);

/* One of dm's own patterns, which must be a constant. It is compiled at its first use. */
#define REGEX(pattern)                                       \
	({                                                   \
		static const char *const pattern_ = pattern; \
		static GRegex *slot_;                        \
		text__regex(&slot_, pattern_);               \
	})

/* The same for a pattern from a table, which is kept in the static @slot. */
const GRegex *text__regex(GRegex **slot, const char *pattern);

bool text__has(const GRegex *regex, const char *text);

/* The first match, or NULL. */
GMatchInfo *text__match(const GRegex *regex, const char *text);

/* The text of that match and then of each of its groups, or NULL. */
GStrv text__groups(const GRegex *regex, const char *text);

#define for_each_match(match, regex, text)                           \
	for (g_autoptr(GMatchInfo) match = text__match(regex, text); \
	     (match) && g_match_info_matches(match); g_match_info_next(match, NULL))

/* Where @text goes on after its first match; all of it if there is none. */
const char *text__skip(const GRegex *regex, const char *text);

/* A copy of @text, with the literal @with for each match. */
char *text__replaced(const char *text, const GRegex *regex, const char *with);

/* The same in place. */
void text__replace(char **text, const GRegex *regex, const char *with);

/*
 * The first group of the first match of the pattern that @format makes, or NULL. "^" and "$" match
 * lines. @text may be NULL, or any bytes.
 */
char *text__capture(const char *text, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* "1 cell", "2 cells" */
char *text__count(unsigned int count, const char *noun);

/* "a", "a and b", "a, b and c" */
char *text__list(const char *const *items);

/* "500M", "1.5 GiB". An error names @subject. */
bool size__parse(const char *subject, const char *text, guint64 *bytes, GError **error);

/* The columns of a mail. */
#define TEXT_WIDTH 78

/* Print @lead, and then the words of the text in lines of that width, each below the first word. */
void text__wrap(FILE *out, const char *lead, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* In a function that is like printf(): the text that @format and the arguments after it make. */
#define text__of_arguments(format)                             \
	({                                                     \
		va_list args_;                                 \
		va_start(args_, format);                       \
		char *text_ = g_strdup_vprintf(format, args_); \
		va_end(args_);                                 \
		text_;                                         \
	})

/* Replace the string at @slot with @value, which it then owns. */
void text__set(char **slot, char *value);

/* Print "dm: MESSAGE" on stderr, as one printable line. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);
