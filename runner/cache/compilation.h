/* A compiler's command line, as far as the cache must understand it. */
#pragma once

#include "cache/trace.h"

/* Is @spawn a compiler's whose object depends on no macro option but through the text? */
bool spawn__is_compilation(const struct spawn *spawn);

/* Does the preprocessed text show all that this option does? */
bool option__shows_in_text(const char *option);

/* The folder of the source or the output that @option names by an absolute -I, or NULL. */
struct traced *option__include_folder(const char *option, struct trace *trace);

/*
 * The paths of those among its -I folders through which @action has found no file. That is known
 * from the trace, so it covers the assembler's .include and .incbin. For a folder of the source or
 * the output it covers __has_include too, but clang does that unseen in a folder of the image.
 */
GPtrArray *compilation__unused_folders(const struct action *action, struct trace *trace);

/* The path of the file in which it lists every header that it reads, or NULL. */
char *compilation__dependency_file(const struct spawn *spawn);

/* The paths in such a file. */
GPtrArray *compilation__dependencies(GBytes *contents);

/* Add to @words the compiler's @arguments, changed so that it writes only its text, to @path. */
void compilation__only_preprocess(GPtrArray *words, const char *const *arguments, const char *path);

/* The digest of that text, without the definitions of the command line. */
char *compilation__digest_text(GBytes *text);
