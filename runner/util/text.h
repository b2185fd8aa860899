/* Text from outside: making it safe to show, and matching it. Results are the caller's to free. */
#pragma once

#include "util/base.h"

/* Valid UTF-8 without escape sequences or control characters, but for tabs and newlines. */
char *text__printable(const char *bytes, gssize len);

/* The same on one line, trimmed, and cut to a length that suits a table. */
char *text__one_line(const char *bytes);

/* The lines of a hand-written file, trimmed, without blank lines and "#" comments. */
GStrv text__lines(const char *text);

/* How many spaces and tabs @line begins with. */
size_t text__indent(const char *line);

/*
 * @text split at any run of @separators. To keep empty lines, call g_strsplit_set(), and not
 * g_strsplit(), which takes quadratic time under ASan.
 */
GStrv text__split(const char *text, const char *separators);

/* @argv as a line for a shell, with quotes only where they are needed. */
char *text__command(const char *const *argv);

/* Does @text match the shell pattern @glob, in any letter case? */
bool text__matches(const char *glob, const char *text);
bool text__matches_any(const char *const *globs, const char *text);

/* Compile one of dm's own patterns on first use, keeping it in the static @slot. */
const GRegex *text__regex(GRegex **slot, const char *pattern);

/* Match @text against such a pattern. NULL if it does not match. */
GMatchInfo *text__match(GRegex **slot, const char *pattern, const char *text);
bool text__has(GRegex **slot, const char *pattern, const char *text);

/* Where @text goes on after its first match; all of it if there is none. */
const char *text__skip(GRegex **slot, const char *pattern, const char *text);

/* Replace each match of @regex in the string at @text with the literal @with. */
void text__replace(char **text, const GRegex *regex, const char *with);

/* The first group of the first match of @pattern in @text, or NULL. "^" and "$" match lines. */
char *text__capture(const char *pattern, const char *text);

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
