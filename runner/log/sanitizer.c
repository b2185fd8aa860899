#include "log/sanitizer.h"

#include <elfutils/libdwfl.h>

#define FRAMES_IN_KEY 4
#define FRAMES_SHOWN 7
#define BEFORE_FRAMES " in "

struct sanitizer {
	char *name;
	Dwfl *dwfl;
	Dwfl_Module *module; /* NULL if the program cannot be read */
	GHashTable *functions; /* by their offsets as text, since libdw searches all symbols */
};

static int find_no_debuginfo(Dwfl_Module *module G_GNUC_UNUSED, void **data G_GNUC_UNUSED,
			     const char *name G_GNUC_UNUSED, Dwarf_Addr base G_GNUC_UNUSED,
			     const char *file G_GNUC_UNUSED, const char *link G_GNUC_UNUSED,
			     GElf_Word crc G_GNUC_UNUSED, char **found G_GNUC_UNUSED)
{
	return -1;
}

struct sanitizer *sanitizer__new(const char *dir, const char *name)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_no_debuginfo };
	struct sanitizer *sanitizer = g_new(struct sanitizer, 1);
	g_autofree char *path = file__beneath(dir, name);

	sanitizer->name = g_strdup(name);
	sanitizer->dwfl = dwfl_begin(&callbacks);
	sanitizer->module = path ? dwfl_report_elf(sanitizer->dwfl, name, path, -1, 0, true) : NULL;
	sanitizer->functions = string_table__new(g_free);
	dwfl_report_end(sanitizer->dwfl, NULL, NULL);
	return sanitizer;
}

void sanitizer__free(struct sanitizer *sanitizer)
{
	if (!sanitizer)
		return;
	g_hash_table_unref(sanitizer->functions);
	dwfl_end(sanitizer->dwfl);
	g_free(sanitizer->name);
	g_free(sanitizer);
}

/* A compiler's suffix, as in "main.part.0", is left out. */
static const char *function_at(struct sanitizer *sanitizer, const char *offset)
{
	if (!g_hash_table_contains(sanitizer->functions, offset)) {
		const char *name =
			dwfl_module_addrname(sanitizer->module, g_ascii_strtoull(offset, NULL, 16));
		g_autofree char *plain = g_strndup(name ?: "?", strcspn(name ?: "?", "."));

		g_hash_table_insert(sanitizer->functions, g_strdup(offset), text__one_line(plain));
	}
	return g_hash_table_lookup(sanitizer->functions, offset);
}

/* The kind of the report that @line begins, without its numbers; or NULL. */
static char *read_kind(const char *line)
{
	g_autoptr(GMatchInfo) match = text__match(
		REGEX("(?|^(?:Direct|Indirect) (leak) of |ERROR: \\w+Sanitizer: (?!detected memory leaks)"
		      "((?:attempting )?[\\w-]+)|: runtime error: (.*))"),
		line);
	char *kind = match ? g_match_info_fetch(match, 1) : NULL;

	if (kind)
		text__replace(&kind, REGEX("-?\\b\\d[\\w.+]*"), "N");
	return kind;
}

/* Read the first stack from *@line on. A library's name stands for all of its frames. */
static GPtrArray *read_stack(struct sanitizer *sanitizer, char ***line)
{
	GPtrArray *frames = strings__new(NULL);

	for (bool begun = false; **line; (*line)++) {
		g_auto(GStrv) groups = text__groups(
			REGEX("^ +#\\d+ 0x\\w+ +\\((?:.*/)?([^/+]+)[^/]*\\+0x(\\w+)\\)"), **line);
		g_autofree char *next = groups ? NULL : read_kind(**line);

		if (next || (!groups && begun))
			break;
		begun = groups;
		if (groups && !strcmp(groups[1], sanitizer->name))
			strings__add(frames, function_at(sanitizer, groups[2]));
		else if (groups && !frames->len && !strstr(groups[1], "san.so"))
			strings__add(frames, groups[1]);
	}
	return frames;
}

static char *describe(const char *kind, GPtrArray *frames, unsigned int count)
{
	g_autofree char *list = NULL;
	g_autofree char *text = NULL;

	g_ptr_array_set_size(frames, (int)MIN(frames->len, count));
	list = strings__join(frames, ", ");
	text = g_strconcat(kind, BEFORE_FRAMES, *list ? list : "an unknown place", NULL);
	return text__one_line(text);
}

json_t *sanitizer__read(struct sanitizer *sanitizer, const char *text)
{
	g_autofree char *printable = text__printable(text, -1);
	g_auto(GStrv) lines = g_strsplit_set(printable, "\n", -1);
	json_t *reports = json_object();

	for (char **line = lines; *line;) {
		g_autofree char *kind = read_kind(*line++);
		g_autoptr(GPtrArray) frames = kind ? read_stack(sanitizer, &line) : NULL;
		g_autofree char *shown = kind ? describe(kind, frames, FRAMES_SHOWN) : NULL;
		g_autofree char *key = kind ? describe(kind, frames, FRAMES_IN_KEY) : NULL;

		if (kind && !json_object_get(reports, key))
			json_object_set_new(reports, key, json_string(shown));
	}
	return reports;
}

unsigned int sanitizer__count_like(json_t *reports, const char *key)
{
	size_t length = (g_strrstr(key, BEFORE_FRAMES) ?: key) - key + strlen(BEFORE_FRAMES);
	unsigned int count = 0;

	for_each_member(other, text, reports)
		count += !strncmp(other, key, length);
	return count;
}
