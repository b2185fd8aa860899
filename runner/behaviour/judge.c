#include "behaviour/judge.h"

#define LINES_SHOWN 5
#define LINE_WIDTH_MAX 160
#define MARK_BYTES 48

/* It must need twice as much, and this much more. */
#define MORE_MILLISECONDS 100
#define MORE_KILOBYTES 20000

/* How much of a stream is the same in each run. */
enum steadiness {
	STEADY_TEXT,
	STEADY_SHAPE, /* all but its numbers and spacing */
	STEADY_NOTHING,
};

/* One build's runs of the command. */
struct side {
	const struct transcript *transcript;
	const GPtrArray *outcomes;
	const struct outcome *first;
};

/* Each word that has a digit, or is in @also, becomes a "#", and each run of blanks one space. */
static char *shape_of(const char *text, const char *also)
{
	GString *shape = g_string_new(NULL);

	while (*text) {
		size_t length = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.,");
		g_autofree char *word = g_strndup(text, length ?: 1);

		if (strpbrk(word, G_CSET_DIGITS) || (length && strstr(also, word)))
			g_string_append_c(shape, '#');
		else if (*text != ' ' && *text != '\t')
			g_string_append(shape, word);
		else if (shape->len && !strchr(" \n", shape->str[shape->len - 1]))
			g_string_append_c(shape, ' ');
		text += length ?: 1;
	}
	return g_string_free(shape, false);
}

static bool are_alike(const char *one, const char *other, enum steadiness steadiness)
{
	g_autofree char *shape = NULL;
	g_autofree char *other_shape = NULL;

	if (steadiness == STEADY_NOTHING || !strcmp(one, other))
		return true;
	if (steadiness == STEADY_TEXT)
		return false;
	shape = shape_of(one, "");
	other_shape = shape_of(other, "");
	return !strcmp(shape, other_shape);
}

static enum steadiness steadiness_of(const struct side *side, enum stream stream)
{
	enum steadiness steadiness = STEADY_TEXT;

	for_each(const struct outcome, outcome, side->outcomes) {
		while (!are_alike(side->first->text[stream], outcome->text[stream], steadiness))
			steadiness++;
	}
	return steadiness;
}

static bool has_steady_status(const struct side *side)
{
	for_each(const struct outcome, outcome, side->outcomes) {
		if (outcome->status != side->first->status)
			return false;
	}
	return side->first;
}

/* perf exits with 129 and 130 by itself, and with the negative of any errno. */
static bool is_crash(int status)
{
	static const int signals[] = { SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV };

	for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
		if (status == 128 + signals[i])
			return true;
	}
	return false;
}

static GStrv lines_of(const struct side *side, enum stream stream)
{
	g_autoptr(GString) text = g_string_new(side->first->text[stream]);

	if (side->transcript->version)
		g_string_replace(text, side->transcript->version, "VERSION", 0);
	return g_strsplit_set(text->str, "\n", -1);
}

/* A message may quote a part of the command. */
static void add_marks(struct difference *difference, const char *line)
{
	for_each_string(masked, STRV("", difference->command)) {
		g_autofree char *shape = shape_of(line, masked);

		strings__printf(difference->marks, "%.*s", MARK_BYTES, shape);
	}
}

/* Add to @shown the first of @count @lines that are not blank, and to @difference their mark. */
static void show_lines(struct difference *difference, GPtrArray *shown, char *const *lines,
		       unsigned int count)
{
	for (unsigned int i = 0, taken = 0; i < count && shown->len < LINES_SHOWN; i++) {
		g_autofree char *line =
			g_strchomp(g_strdelimit(text__printable(lines[i], -1), "\n", ' '));

		if (!*line)
			continue;
		if (!taken++)
			add_marks(difference, line);
		g_ptr_array_add(
			shown,
			g_utf8_substring(line, 0, MIN(g_utf8_strlen(line, -1), LINE_WIDTH_MAX)));
	}
}

/* Add the lines that differ to @shown, which has a list for each side. Returns whether any do. */
static bool show_stream(struct difference *difference, GPtrArray *const *shown,
			const struct side *sides, enum stream stream, enum steadiness steadiness)
{
	g_auto(GStrv) old = lines_of(&sides[0], stream), new = lines_of(&sides[1], stream);
	unsigned int start = 0, old_end = g_strv_length(old), new_end = g_strv_length(new);

	while (old[start] && new[start] && are_alike(old[start], new[start], steadiness))
		start++;
	while (old_end > start && new_end > start &&
	       are_alike(old[old_end - 1], new[new_end - 1], steadiness)) {
		old_end--;
		new_end--;
	}
	show_lines(difference, shown[0], old + start, old_end - start);
	show_lines(difference, shown[1], new + start, new_end - start);
	return old_end > start || new_end > start;
}

static char *describe_status(int status)
{
	if (status == STATUS_LATE)
		return g_strdup("it does not end");
	if (is_crash(status))
		return g_strconcat("killed by a signal: ", g_strsignal(status - 128), NULL);
	return g_strdup_printf("exit status %d", status);
}

/* "perf report", from a command that may start with a pipe. */
static char *subcommand_of(const char *command)
{
	return text__capture(command, "\\A(?:[^|]*\\| )?(\\S+(?: [a-z]\\S*)?)");
}

/*
 * Messages are told apart by their words. Data looks different in each command, so all that one
 * subcommand prints of it is taken to have one cause.
 */
static struct difference *judge_text(const struct side *sides, enum difference_kind kind,
				     const char *command)
{
	g_autoptr(difference_t) difference =
		difference__new(kind, sides[1].transcript->shell->cell->name, command);
	g_autoptr(GPtrArray) before = strings__new(NULL), after = strings__new(NULL);
	GPtrArray *const shown[] = { before, after };
	bool same_status = sides[0].first->status == sides[1].first->status, differs = false;

	for (int i = 0; i < 2 && !same_status; i++)
		g_ptr_array_add(shown[i], describe_status(sides[i].first->status));
	for (enum stream stream = 0; stream < STREAMS; stream++) {
		enum steadiness steadiness =
			MAX(steadiness_of(&sides[0], stream), steadiness_of(&sides[1], stream));

		if (!same_status)
			steadiness = MIN(steadiness, STEADY_SHAPE);
		if (steadiness == STEADY_NOTHING ||
		    sides[0].first->text[stream] == sides[1].first->text[stream])
			continue;
		if (!show_stream(difference, shown, sides, stream, steadiness))
			continue;
		if (!differs && stream == STREAM_OUTPUT)
			g_ptr_array_add(difference->marks, subcommand_of(command));
		differs = true;
	}
	if (kind != DIFFERENCE_OUTPUT && kind != DIFFERENCE_FAILURE)
		g_ptr_array_set_size(difference->marks, 0);
	if (!difference->marks->len)
		strings__add(difference->marks, strings__strv(after)[0]);
	difference->before = strings__join(before, "\n");
	difference->after = strings__join(after, "\n");
	return differs || !same_status ? g_steal_pointer(&difference) : NULL;
}

/* This takes @before, @after and @mark. */
static struct difference *new_difference(const struct side *sides, enum difference_kind kind,
					 const char *command, char *before, char *after, char *mark)
{
	struct difference *difference =
		difference__new(kind, sides[1].transcript->shell->cell->name, command);

	difference->before = before;
	difference->after = after;
	g_ptr_array_add(difference->marks, mark);
	return difference;
}

/* Other work only ever adds to a cost, so the least counts. */
static struct outcome least_cost(const struct side *side)
{
	struct outcome least = *side->first;

	for_each(const struct outcome, outcome, side->outcomes) {
		least.cpu_milliseconds = MIN(least.cpu_milliseconds, outcome->cpu_milliseconds);
		least.kilobytes = MIN(least.kilobytes, outcome->kilobytes);
	}
	return least;
}

static bool has_doubled(unsigned int before, unsigned int after, unsigned int margin)
{
	return after / 2 >= before && after - before >= margin;
}

static struct difference *judge_cost(const struct side *sides, const char *command)
{
	const struct outcome old = least_cost(&sides[0]), new = least_cost(&sides[1]);

	if (has_doubled(old.cpu_milliseconds, new.cpu_milliseconds, MORE_MILLISECONDS))
		return new_difference(sides, DIFFERENCE_CPU_TIME, command,
				      g_strdup_printf("%u ms", old.cpu_milliseconds),
				      g_strdup_printf("%u ms", new.cpu_milliseconds), g_strdup(""));
	if (has_doubled(old.kilobytes, new.kilobytes, MORE_KILOBYTES))
		return new_difference(sides, DIFFERENCE_MEMORY, command,
				      g_strdup_printf("%u MB", old.kilobytes / 1000),
				      g_strdup_printf("%u MB", new.kilobytes / 1000), g_strdup(""));
	return NULL;
}

static bool was_ever_reported(const struct transcript *transcript, const char *key)
{
	for_each_key(const char, command, transcript->outcomes) {
		if (json_object_get(transcript__find(transcript, command)->reports, key))
			return true;
	}
	return false;
}

/*
 * A function that is renamed or split changes the stack of an old report, but adds none. A command
 * that takes another path than before may well come upon an old leak there.
 */
static bool is_new_report(const struct side *sides, const char *key)
{
	bool same_path = sides[0].first->status == sides[1].first->status &&
			 are_alike(sides[0].first->text[STREAM_OUTPUT],
				   sides[1].first->text[STREAM_OUTPUT], STEADY_SHAPE);

	for_each(const struct outcome, new, sides[1].outcomes) {
		for_each(const struct outcome, old, sides[0].outcomes) {
			if (!json_object_get(new->reports, key) ||
			    json_object_get(old->reports, key) ||
			    sanitizer__count_like(new->reports, key) <=
				    sanitizer__count_like(old->reports, key))
				return false;
		}
	}
	return same_path || !was_ever_reported(sides[0].transcript, key);
}

static struct difference *judge_reports(const struct side *sides, const char *command)
{
	for_each_member(key, text, sides[1].first->reports) {
		if (is_new_report(sides, key))
			return new_difference(sides, DIFFERENCE_SANITIZER, command,
					      g_strdup("no such report"),
					      g_strdup(json_string_value(text)), g_strdup(key));
	}
	return NULL;
}

static struct side side_of(const struct transcript *transcript, const char *command)
{
	return (struct side){ transcript, transcript__outcomes(transcript, command),
			      transcript__find(transcript, command) };
}

struct difference *judge__command(const struct transcript *old, const struct transcript *new,
				  const char *command, enum promise promise)
{
	const struct side sides[] = { side_of(old, command), side_of(new, command) };
	int was, is;

	if (!has_steady_status(&sides[0]) || !has_steady_status(&sides[1]))
		return NULL;
	was = sides[0].first->status;
	is = sides[1].first->status;
	if (was == STATUS_LATE)
		return NULL;
	if (sides[1].first->reports)
		return judge_reports(sides, command);
	if (is_crash(is) && is_crash(was))
		return new_difference(sides, DIFFERENCE_OLD_CRASH, command, describe_status(was),
				      describe_status(is), subcommand_of(command));
	if (is_crash(is))
		return judge_text(sides, DIFFERENCE_CRASH, command);
	if (promise == PROMISE_NEW)
		return NULL;
	if (is == STATUS_LATE)
		return judge_text(sides, DIFFERENCE_HANG, command);
	if (is && !was && promise == PROMISE_KEPT)
		return judge_text(sides, DIFFERENCE_FAILURE, command);
	return judge_text(sides, DIFFERENCE_OUTPUT, command) ?: judge_cost(sides, command);
}

static int compare_examples(const void *a, const void *b)
{
	const struct difference *left = *(struct difference *const *)a;
	const struct difference *right = *(struct difference *const *)b;

	if (left->kind != right->kind)
		return left->kind < right->kind ? -1 : 1;
	return (int)strlen(left->command) - (int)strlen(right->command);
}

static bool has_same_cause(const struct difference *one, const struct difference *other)
{
	for_each(const char, mark, other->marks) {
		if (one->kind == other->kind && strings__has(one->marks, mark))
			return true;
	}
	return false;
}

void judge__group(GPtrArray *differences)
{
	g_ptr_array_sort(differences, compare_examples);
	for (unsigned int i = 0; i < differences->len; i++) {
		struct difference *example = differences->pdata[i];

		for (unsigned int next = i + 1; next < differences->len;) {
			const struct difference *other = differences->pdata[next];

			if (!has_same_cause(example, other)) {
				next++;
				continue;
			}
			example->count++;
			strings__extend(example->marks, strings__strv(other->marks));
			g_ptr_array_remove_index(differences, next);
		}
	}
}
