#include "analyze/buildlog.h"

#include "analyze/diagnostic.h"
#include "util/text.h"

#define CAUSES_MAX 100

/* Messages that take several lines. Other jobs' lines may come between them. */
struct context {
	char *file;
	unsigned int line;
	bool open;
};

struct buildlog {
	GPtrArray *causes[WEIGHT_COUNT];
	GHashTable *seen;
	bool out_of_resources;
	bool make_failed;
	struct context python, shellcheck, cmake;
	struct cause *unplaced; /* the last one, if a later line may say where it is */
	struct cause *missing_tool, *probe; /* harmless, unless make then fails over them */
	char *last_words;
};

struct buildlog *buildlog__new(void)
{
	struct buildlog *reader = g_new0(struct buildlog, 1);

	for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++)
		reader->causes[weight] = g_ptr_array_new_with_free_func(cause__free);
	reader->seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return reader;
}

void buildlog__free(struct buildlog *reader)
{
	if (!reader)
		return;
	for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++)
		g_ptr_array_unref(reader->causes[weight]);
	g_hash_table_unref(reader->seen);
	g_free(reader->python.file);
	g_free(reader->shellcheck.file);
	g_free(reader->cmake.file);
	cause__free(reader->missing_tool);
	cause__free(reader->probe);
	g_free(reader->last_words);
	g_free(reader);
}

/* Take @cause. A symbol is undefined once, however many places refer to it. */
static void add(struct buildlog *reader, enum weight weight, struct cause *cause)
{
	g_autofree char *key = cause__key(cause);
	const char *text = strstr(cause->text, "undefined ") ? "" : cause->text;

	reader->unplaced = NULL;
	if (reader->causes[weight]->len == CAUSES_MAX ||
	    !g_hash_table_add(reader->seen, g_strconcat(key, "\n", text, NULL))) {
		cause__free(cause);
		return;
	}
	g_ptr_array_add(reader->causes[weight], cause);
	reader->unplaced = cause->file ? NULL : cause;
	reader->out_of_resources |= weight == WEIGHT_MACHINE;
}

/* If @line matches @pattern, whose groups are a file and a line, remember them in @context. */
static bool opens(struct context *context, GRegex **slot, const char *pattern, const char *line)
{
	g_autoptr(GMatchInfo) match = text__match(slot, pattern, line);
	g_auto(GStrv) groups = match ? g_match_info_fetch_all(match) : NULL;

	if (!groups)
		return false;
	text__set(&context->file, g_strdup(groups[1]));
	context->line = g_ascii_strtoull(groups[2], NULL, 10);
	context->open = true;
	return true;
}

static bool closes(struct buildlog *reader, struct context *context, GRegex **slot,
		   const char *pattern, const char *line)
{
	g_autoptr(GMatchInfo) match = context->open ? text__match(slot, pattern, line) : NULL;
	g_autofree char *text = match ? g_match_info_fetch(match, 1) : NULL;

	if (text)
		add(reader, diagnostic__blames_machine(text) ? WEIGHT_MACHINE : WEIGHT_ERROR,
		    cause__new(text, context->file, context->line));
	return text;
}

/* The place of an exception is the last frame that is not in Python's own library. */
static bool read_python(struct buildlog *reader, const char *line)
{
	static GRegex *frame, *exception;

	if (g_str_has_prefix(line, "Traceback (most recent call last):")) {
		text__set(&reader->python.file, NULL);
		reader->python.open = true;
		return true;
	}
	if (opens(&reader->python, &frame,
		  "^\\s*File \"(?!<|[^\"]*/lib(?:64)?/python)([^\"]+)\", line (\\d+)", line))
		return true;
	if (!closes(reader, &reader->python, &exception,
		    "^((?:[\\w.]*(?:Error|Exception|Interrupt|Exit|Iteration)|(?:\\w+\\.)+[A-Z][a-z]\\w+|"
		    "(?:[A-Z][a-z]+){2,})(?:: .*)?)$",
		    line))
		return false;
	reader->python.open = false;
	return true;
}

static bool read_shellcheck(struct buildlog *reader, const char *line)
{
	static GRegex *place, *finding;

	return opens(&reader->shellcheck, &place, "^In (.+) line (\\d+):$", line) ||
	       closes(reader, &reader->shellcheck, &finding, "^\\s*\\^[-^]* (SC\\d+.*)", line);
}

static bool read_cmake(struct buildlog *reader, const char *line)
{
	static GRegex *place, *message;

	if (opens(&reader->cmake, &place, "^CMake Error at (.+?):(\\d+)", line))
		return true;
	if (!closes(reader, &reader->cmake, &message, "^  (?![A-Z]+  +\\S+$)(\\S.*)", line))
		return false;
	reader->cmake.open = false;
	return true;
}

/* rustc and lld give the place after the message. */
static bool read_place(struct buildlog *reader, const char *line)
{
	static GRegex *slot;
	struct context place = { 0 };

	if (!reader->unplaced ||
	    !opens(&place, &slot, "^(?:\\s*--> |>>> referenced by )([^\\s:]+):(\\d+)", line))
		return false;
	reader->unplaced->file = place.file;
	reader->unplaced->line = place.line;
	reader->unplaced = NULL;
	return true;
}

/* Was the file that looked like a feature probe really one of the build's own? */
static bool names_probe(const char *line, const struct cause *probe)
{
	g_autofree char *stem = g_strndup(probe->file, strcspn(probe->file, "."));

	return strstr(line, stem) && !strstr(line, ".bin]");
}

/* The first recipe to fail is the innermost; the rest are make's way back up. */
static void read_failed_recipe(struct buildlog *reader, const char *line)
{
	if (reader->missing_tool && g_str_has_suffix(line, "Error 127"))
		add(reader, WEIGHT_ERROR, g_steal_pointer(&reader->missing_tool));
	if (reader->probe && names_probe(line, reader->probe))
		add(reader, WEIGHT_ERROR, g_steal_pointer(&reader->probe));
	if (reader->make_failed)
		return;
	reader->make_failed = true;
	if (reader->last_words)
		add(reader, WEIGHT_LAST_RESORT, cause__new(reader->last_words, NULL, 0));
	if (!reader->last_words || !g_str_has_suffix(line, "Error 2"))
		add(reader, WEIGHT_LAST_RESORT, cause__new(line, NULL, 0));
}

static void hold(struct cause **slot, struct cause *cause)
{
	cause__free(*slot);
	*slot = cause;
}

void buildlog__feed(struct buildlog *reader, const char *line)
{
	g_autofree char *own = g_strchomp(g_strdup(text__unquote_mail(line)));
	struct cause *cause = NULL;
	enum weight weight;

	if (read_place(reader, own) || read_python(reader, own) || read_shellcheck(reader, own) ||
	    read_cmake(reader, own))
		return;
	switch (diagnostic__read(g_strchug(own), &weight, &cause)) {
	case LINE_CAUSE:
		add(reader, weight, cause);
		break;
	case LINE_MISSING_TOOL:
		hold(&reader->missing_tool, cause);
		text__set(&reader->last_words, g_steal_pointer(&own));
		break;
	case LINE_PROBE:
		hold(&reader->probe, cause);
		break;
	case LINE_FAILED_RECIPE:
		read_failed_recipe(reader, own);
		break;
	case LINE_PROGRESS:
		/* With parallel jobs it may come between a complaint and its failure, so keep
		 * those. */
		if (reader->last_words && !diagnostic__sounds_bad(reader->last_words))
			text__set(&reader->last_words, NULL);
		break;
	case LINE_OTHER:
		text__set(&reader->last_words, g_steal_pointer(&own));
		break;
	case LINE_NOISE:
		break;
	}
}

void buildlog__causes(struct buildlog *reader, GPtrArray *causes)
{
	if (reader->missing_tool && !g_strcmp0(reader->missing_tool->text, reader->last_words))
		add(reader, WEIGHT_SYMPTOM, g_steal_pointer(&reader->missing_tool));
	reader->unplaced = NULL;
	for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++) {
		if (weight > WEIGHT_ERROR && causes->len)
			break;
		while (reader->causes[weight]->len)
			g_ptr_array_add(causes, g_ptr_array_steal_index(reader->causes[weight], 0));
	}
}

bool buildlog__blames_machine(const struct buildlog *reader)
{
	return reader->out_of_resources;
}

const char *buildlog__last_words(const struct buildlog *reader)
{
	return reader->last_words;
}
