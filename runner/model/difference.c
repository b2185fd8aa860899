#include "model/difference.h"

static const struct {
	const char *name, *words;
} kinds[] = {
	[DIFFERENCE_CRASH] = { "crash", "it now crashes" },
	[DIFFERENCE_HANG] = { "hang", "it now hangs" },
	[DIFFERENCE_FAILURE] = { "failure", "it worked, and now fails" },
	[DIFFERENCE_SANITIZER] = { "sanitizer", "a sanitizer has a new report" },
	[DIFFERENCE_OUTPUT] = { "output", "its output or exit status differs" },
	[DIFFERENCE_CPU_TIME] = { "cpu-time", "it needs more CPU time" },
	[DIFFERENCE_MEMORY] = { "memory", "it needs more memory" },
	[DIFFERENCE_OLD_CRASH] = { "old-crash", "it crashes" },
};

struct difference *difference__new(enum difference_kind kind, const char *cell, const char *command)
{
	struct difference *difference = g_new(struct difference, 1);

	*difference = (struct difference){
		.kind = kind,
		.cell = text__one_line(cell),
		.command = text__one_line(command),
		.count = 1,
		.marks = strings__new(NULL),
	};
	return difference;
}

void difference__free(void *data)
{
	struct difference *difference = data;

	if (!difference)
		return;
	g_free(difference->cell);
	g_free(difference->command);
	g_free(difference->before);
	g_free(difference->after);
	g_ptr_array_unref(difference->marks);
	g_free(difference);
}

char *difference__describe(const struct difference *difference)
{
	g_autofree char *more = text__count(difference->count - 1, "more command");

	if (difference->count > 1)
		return g_strdup_printf("%s: %s (and %s)", difference->command,
				       kinds[difference->kind].words, more);
	return g_strdup_printf("%s: %s", difference->command, kinds[difference->kind].words);
}

static void add_lines(GPtrArray *lines, const char *heading, const char *text)
{
	g_auto(GStrv) parts = g_strsplit_set(*text ? text : "(nothing)", "\n", -1);

	for_each_string(part, parts) {
		g_ptr_array_add(lines, g_strchomp(g_strdup_printf("%-7s %s", heading, part)));
		heading = "";
	}
}

GPtrArray *difference__lines(const struct difference *difference)
{
	GPtrArray *lines = strings__new(NULL);

	add_lines(lines, "before:", difference->before);
	add_lines(lines, "after:", difference->after);
	return lines;
}

json_t *difference__to_json(const struct difference *difference)
{
	return json_pack("{ss ss ss ss ss si}", "kind", kinds[difference->kind].name, "cell",
			 difference->cell, "command", difference->command, "before",
			 difference->before, "after", difference->after, "count",
			 difference->count);
}

struct difference *difference__from_json(const json_t *json)
{
	const char *name, *cell, *command, *before, *after;
	struct difference *difference = NULL;
	int count;

	if (json_unpack((json_t *)json, "{ss ss ss ss ss si}", "kind", &name, "cell", &cell,
			"command", &command, "before", &before, "after", &after, "count", &count))
		return NULL;
	for (enum difference_kind kind = 0; kind < G_N_ELEMENTS(kinds); kind++) {
		if (strcmp(kinds[kind].name, name) != 0)
			continue;
		difference = difference__new(kind, cell, command);
		difference->before = text__printable(before, -1);
		difference->after = text__printable(after, -1);
		difference->count = MAX(count, 1);
	}
	return difference;
}
