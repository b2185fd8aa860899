#include "log/buildlog.h"

#include "log/diagnostic.h"
#include "log/guess.h"

#define CAUSES_MAX 100
#define WARNINGS_MAX 1000
#define HELD_MAX 50

/* From the most telling to the least. */
enum weight {
	WEIGHT_MACHINE,
	WEIGHT_ERROR,
	WEIGHT_GUESS, /* for a command that failed with no message of a known format */
};

struct entry {
	struct cause *cause;
	enum line_kind kind;
	enum weight weight;
	guint64 order;
};

/* Messages that take several lines. Other jobs' lines may come between them. */
struct context {
	char *file;
	unsigned int line;
	size_t indent; /* of the line that gave the place */
	bool open;
};

struct buildlog {
	GPtrArray *found;
	GPtrArray *held; /* harmless, unless a command then fails over them */
	GPtrArray *warnings;
	GHashTable *seen;
	guint64 lines;
	bool blames_machine;
	bool blames_source; /* there has been an error that the machine cannot have caused */
	struct context python, shellcheck, cmake;
	struct cause *unplaced; /* the last one, if a later line may say where it is */
	/* Every command that fails must have a cause, or an expected cause could hide it. */
	unsigned int credit; /* how many the errors so far can still explain */
	char *last_file; /* of the last error since a command failed */
	guint64 unwinding; /* 1 + the depth of the make that just failed; 0 once more is said */
	struct guess guess;
	char *last_words;
};

static void entry__free(void *data)
{
	struct entry *entry = data;

	cause__free(entry->cause);
	g_free(entry);
}

struct buildlog *buildlog__new(void)
{
	struct buildlog *reader = g_new0(struct buildlog, 1);

	reader->found = g_ptr_array_new_with_free_func(entry__free);
	reader->held = g_ptr_array_new_with_free_func(entry__free);
	reader->warnings = g_ptr_array_new_with_free_func(cause__free);
	reader->seen = string_table__new(NULL);
	return reader;
}

void buildlog__free(struct buildlog *reader)
{
	if (!reader)
		return;
	g_ptr_array_unref(reader->found);
	g_ptr_array_unref(reader->held);
	g_ptr_array_unref(reader->warnings);
	g_hash_table_unref(reader->seen);
	g_free(reader->python.file);
	g_free(reader->shellcheck.file);
	g_free(reader->cmake.file);
	g_free(reader->last_file);
	guess__clear(&reader->guess);
	g_free(reader->last_words);
	g_free(reader);
}

/* A build that the machine stops after an error in the source has failed all the same. */
static struct entry *entry__new(struct buildlog *reader, struct cause *cause, enum line_kind kind)
{
	bool of_machine = kind == LINE_MACHINE && !reader->blames_source;
	struct entry *entry = g_new(struct entry, 1);

	*entry = (struct entry){
		.cause = cause,
		.kind = kind,
		.weight = of_machine ? WEIGHT_MACHINE : WEIGHT_ERROR,
		.order = reader->lines,
	};
	return entry;
}

/* Take @entry, and say if it is new. A symbol is undefined once, however many refer to it. */
static bool keep(struct buildlog *reader, struct entry *entry)
{
	g_autofree char *key = cause__key(entry->cause);
	const char *text = strstr(entry->cause->text, "undefined ") ? "" : entry->cause->text;
	bool first_of_machine = entry->weight == WEIGHT_MACHINE && !reader->blames_machine;

	reader->blames_machine |= first_of_machine;
	/*
	 * With -pipe, the assembler rejects the half that a dying compiler has written. So its
	 * errors count only once make reports an ordinary failure.
	 */
	reader->blames_source |= entry->weight == WEIGHT_ERROR &&
				 g_strcmp0(entry->cause->file, "{standard input}") != 0;
	if ((reader->found->len < CAUSES_MAX || first_of_machine) &&
	    g_hash_table_add(reader->seen, g_strconcat(key, "\n", text, NULL))) {
		g_ptr_array_add(reader->found, entry);
		return true;
	}
	entry__free(entry);
	return false;
}

/* Errors that follow each other in one file are one command's, unless they repeat. */
static void add_error(struct buildlog *reader, struct cause *cause, enum line_kind kind)
{
	char *file = g_strdup(cause->file ?: "");
	bool is_new = keep(reader, entry__new(reader, cause, kind));

	reader->credit += !is_new || g_strcmp0(file, reader->last_file) != 0;
	reader->unplaced = is_new && !cause->file ? cause : NULL;
	reader->unwinding = 0;
	guess__clear(&reader->guess);
	text__set(&reader->last_file, file);
	text__set(&reader->last_words, NULL);
}

static void hold(struct buildlog *reader, struct cause *cause, enum line_kind kind)
{
	if (reader->held->len == HELD_MAX)
		g_ptr_array_remove_index(reader->held, 0);
	g_ptr_array_add(reader->held, entry__new(reader, cause, kind));
}

/* If @line matches @pattern, whose groups are a file and a line, remember them in @context. */
static bool opens(struct context *context, const GRegex *regex, const char *line)
{
	g_auto(GStrv) groups = text__groups(regex, line);

	if (!groups)
		return false;
	text__set(&context->file, g_strdup(groups[1]));
	context->line = g_ascii_strtoull(groups[2], NULL, 10);
	context->indent = text__indent(line);
	context->open = true;
	return true;
}

/* A traceback through no file is of "python -c", which is how Makefiles probe for modules. */
static bool closes(struct buildlog *reader, struct context *context, const GRegex *regex,
		   const char *line)
{
	g_autoptr(GMatchInfo) match = context->open ? text__match(regex, line) : NULL;
	g_autofree char *text = match ? g_match_info_fetch(match, 1) : NULL;
	struct cause *cause = text ? cause__new(text, context->file, context->line) : NULL;

	if (!cause)
		return false;
	if (diagnostic__blames_machine(text))
		add_error(reader, cause, LINE_MACHINE);
	else if (context->file)
		add_error(reader, cause, LINE_ERROR);
	else
		hold(reader, cause, LINE_SUSPECT);
	return true;
}

/* The place of an exception is the last frame that is not in Python's own library. */
static bool read_python(struct buildlog *reader, const char *line)
{
	if (g_str_has_prefix(line + text__indent(line), "Traceback (most recent call last):")) {
		text__set(&reader->python.file, NULL);
		reader->python.indent = text__indent(line);
		reader->python.open = true;
		return true;
	}
	if (opens(&reader->python,
		  REGEX("^\\s*File \"(?!<|[^\"]*/lib(?:64)?/python)([^\"]+)\", line (\\d+)"), line))
		return true;
	if (text__indent(line) > reader->python.indent || /* a frame's source */
	    !closes(reader, &reader->python,
		    REGEX("^\\s*((?:[\\w.]*(?:Error|Exception|Interrupt|Exit|Iteration)|"
			  "(?:\\w+\\.)+(?:[A-Z][a-z]\\w+|\\w*error)|(?:[A-Z][a-z]+){2,})(?:: .*)?)$"),
		    line))
		return false;
	reader->python.open = false;
	return true;
}

static bool read_shellcheck(struct buildlog *reader, const char *line)
{
	return opens(&reader->shellcheck, REGEX("^\\s*In (.+) line (\\d+):$"), line) ||
	       closes(reader, &reader->shellcheck, REGEX("^\\s*\\^[-^]* (SC\\d+.*)"), line);
}

static bool read_cmake(struct buildlog *reader, const char *line)
{
	if (opens(&reader->cmake, REGEX("^\\s*CMake Error at (.+?):(\\d+)"), line))
		return true;
	if (text__indent(line) < reader->cmake.indent + 2 ||
	    !closes(reader, &reader->cmake, REGEX("^\\s++(?![A-Z]+  +\\S+$)(\\S.*)"), line))
		return false;
	reader->cmake.open = false;
	return true;
}

/* rustc and lld give the place after the message. */
static bool read_place(struct buildlog *reader, const char *line)
{
	struct context place = { 0 };

	if (g_str_has_prefix(line + text__indent(line), "warning"))
		reader->unplaced = NULL;
	if (!reader->unplaced ||
	    !opens(&place, REGEX("^\\s*(?:--> |>>> referenced by )([^\\s:]+):(\\d+)"), line))
		return false;
	reader->unplaced->file = place.file;
	reader->unplaced->line = place.line;
	reader->unplaced = NULL;
	return true;
}

/* Is the held @entry why @command failed? That is NULL at the log's end. */
static bool explains(const struct buildlog *reader, const struct entry *entry, const char *command)
{
	const char *file = entry->cause->file ?: "";
	g_autofree char *stem = g_strndup(file, strcspn(file, "."));

	if (entry->kind == LINE_SUSPECT)
		return !reader->found->len;
	if (entry->kind == LINE_PROBE) /* it may be one of the build's own files after all */
		return command && strstr(command, stem) && !strstr(command, ".bin]");
	if (command)
		return entry->kind == LINE_MISSING_TOOL &&
		       diagnostic__command_status(command) == 127;
	return !reader->found->len && !g_strcmp0(entry->cause->text, reader->last_words);
}

static bool release(struct buildlog *reader, const char *command)
{
	for (unsigned int i = reader->held->len; i--;) {
		if (explains(reader, reader->held->pdata[i], command)) {
			keep(reader, g_ptr_array_steal_index(reader->held, i));
			return true;
		}
	}
	return false;
}

static void add_guess(struct buildlog *reader, const char *text)
{
	struct entry *entry = entry__new(reader, cause__new(text, NULL, 0), LINE_OTHER);

	entry->weight = WEIGHT_GUESS;
	keep(reader, entry);
}

/*
 * Status 2, or a failure straight after a sub-make's, is only make reporting an earlier failure
 * again.
 */
static void read_failed_command(struct buildlog *reader, const char *indented)
{
	const char *line = indented + text__indent(indented);
	const char *level = strstr(line, "make[");
	guint64 depth = level ? g_ascii_strtoull(level + strlen("make["), NULL, 10) : 0;
	bool is_echo = diagnostic__command_status(line) == 2 || depth + 1 < reader->unwinding;
	g_autofree char *complaint = NULL;

	reader->unwinding = depth + 1;
	text__set(&reader->last_file, NULL);
	if (release(reader, line)) {
		guess__clear(&reader->guess);
		return;
	}
	if (is_echo && reader->found->len)
		return;
	if (reader->credit) {
		reader->credit--;
		reader->blames_source |= !reader->blames_machine;
		return;
	}
	complaint = guess__take(&reader->guess, indented);
	if (complaint)
		add_guess(reader, complaint);
	if (!complaint || !is_echo)
		add_guess(reader, line);
	text__set(&reader->last_words, NULL);
}

/* The linker gave its reason in no known format. */
static void read_failed_link(struct buildlog *reader, const char *indented)
{
	g_autofree char *complaint = guess__take(&reader->guess, indented);

	add_error(reader, cause__new(complaint ?: indented, NULL, 0), LINE_ERROR);
}

/*
 * If make's @cause is that it has no rule for a file that a Makefile includes, return the line
 * about that include in its place, since it says where. Otherwise return @cause.
 */
static struct cause *prefer_include(struct buildlog *reader, struct cause *cause)
{
	if (cause->file || !strstr(cause->text, "*** "))
		return cause;
	for (unsigned int i = reader->held->len; i--;) {
		const struct entry *entry = reader->held->pdata[i];

		if (entry->kind == LINE_MISSING_INCLUDE &&
		    diagnostic__names_include(cause->text, entry->cause->text)) {
			cause__free(cause);
			return cause__new(entry->cause->text, entry->cause->file,
					  entry->cause->line);
		}
	}
	return cause;
}

/* Note what may turn out to be the only sign of why the build failed. */
static void read_words(struct buildlog *reader, const char *indented, enum line_kind kind)
{
	if (kind == LINE_PROGRESS) {
		guess__read_progress(&reader->guess, indented);
		text__set(&reader->last_words, NULL);
	} else if (kind == LINE_OTHER || kind == LINE_MISSING_TOOL ||
		   kind == LINE_MISSING_INCLUDE) {
		guess__read_unknown(&reader->guess, indented);
		text__set(&reader->last_words, g_strdup(indented + text__indent(indented)));
		reader->unwinding = kind == LINE_OTHER ? 0 : reader->unwinding;
	} else {
		guess__skip(&reader->guess, indented);
	}
}

/* A header's warning comes again with each file that includes it. */
static void read_warning(struct buildlog *reader, const char *line)
{
	struct cause *cause =
		reader->warnings->len <= WARNINGS_MAX ? diagnostic__warning(line) : NULL;

	if (cause && g_hash_table_add(reader->seen, g_strdup(cause->text)))
		g_ptr_array_add(reader->warnings, cause);
	else
		cause__free(cause);
}

void buildlog__feed(struct buildlog *reader, const char *line)
{
	g_autofree char *indented = g_strchomp(g_strdup(line));
	const char *trimmed = indented + text__indent(indented);
	struct cause *cause = NULL;
	enum line_kind kind;

	reader->lines++;
	if (read_place(reader, indented) || read_python(reader, indented) ||
	    read_shellcheck(reader, indented) || read_cmake(reader, indented))
		return;
	kind = diagnostic__read(trimmed, &cause);
	read_warning(reader, trimmed);
	if (kind == LINE_ERROR || kind == LINE_SUSPECT)
		cause = prefer_include(reader, cause);
	if (kind == LINE_MACHINE || kind == LINE_ERROR)
		add_error(reader, cause, kind);
	else if (cause)
		hold(reader, cause, kind);
	else if (kind == LINE_LINK_FAILED && !reader->credit)
		read_failed_link(reader, indented);
	else if (kind == LINE_FAILED_COMMAND)
		read_failed_command(reader, indented);
	read_words(reader, indented, kind);
}

const struct cause *buildlog__first_error(const struct buildlog *reader)
{
	if (!reader->unwinding || reader->blames_machine || !reader->found->len)
		return NULL;
	return ((const struct entry *)reader->found->pdata[0])->cause;
}

static int compare_entries(const void *a, const void *b)
{
	const struct entry *left = *(struct entry *const *)a, *right = *(struct entry *const *)b;

	if (left->weight != right->weight)
		return left->weight < right->weight ? -1 : 1;
	return (left->order > right->order) - (left->order < right->order);
}

void buildlog__causes(struct buildlog *reader, GPtrArray *causes)
{
	release(reader, NULL);
	reader->unplaced = NULL;
	g_ptr_array_sort(reader->found, compare_entries);
	for_each(struct entry, entry, reader->found)
		g_ptr_array_add(causes, g_steal_pointer(&entry->cause));
	g_ptr_array_set_size(reader->found, 0);
}

GPtrArray *buildlog__warnings(const struct buildlog *reader)
{
	return reader->warnings->len <= WARNINGS_MAX ? g_ptr_array_ref(reader->warnings) : NULL;
}

bool buildlog__blames_machine(const struct buildlog *reader)
{
	return reader->blames_machine;
}

const char *buildlog__last_message(const struct buildlog *reader)
{
	return reader->guess.says_failure ? reader->guess.text : reader->last_words;
}
