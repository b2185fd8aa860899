/*
 * Which build of perf uses what a plain one leaves out. This is a guess from the makefiles' text:
 * the gate tries that build, and sees for itself what it compiles.
 */
#include "profiler/perf.h"

static const struct {
	const char *name, *macro, *target;
} machines[] = {
	{ "arm64", "__aarch64__", "aarch64*" },
	{ "arm", "__arm__", "arm[-v]*" },
	{ "loongarch", "__loongarch", "loongarch*" },
	{ "mips", "__mips__", "mips*" },
	{ "powerpc", "__powerpc", "powerpc*" },
	{ "riscv", "__riscv", "riscv*" },
	{ "s390", "__s390", "s390*" },
	{ "sparc", "__sparc", "sparc*" },
	{ "x86", "__x86_64__", "[ix]*86*" },
};

/* Options that are not named as their macros are. */
static const struct {
	const char *option, *macro;
} other_names[] = {
	{ "BUILD_NONDISTRO", "LIBBFD" }, { "CORESIGHT", "OPENCSD" }, { "CORESIGHT", "CSTRACE" },
	{ "LIBPFM4", "LIBPFM" },	 { "DEBUG", "NDEBUG" },
};

static void set_arch(struct build_hint *hint, const char *name)
{
	hint->arch = g_strdup(name);
	hint->target = g_strconcat(name, "*", NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(machines); i++) {
		if (!strcmp(machines[i].name, name))
			text__set(&hint->target, g_strdup(machines[i].target));
	}
}

/* Does make's @argument turn on what @condition names, or with @off, turn it off? */
static bool switches(const char *argument, const char *condition, bool off)
{
	g_autofree char *name = text__capture(argument, off ? "\\ANO_(?:LIB)?(\\w+)=1" :
							      "(?:\\A(?!NO_)(?:LIB)?|-D)(\\w+)=1");
	g_autofree char *found =
		name ? text__capture(condition, "(?:\\b|_|LIB)(%s)(?:\\b|_)", name) : NULL;

	for (size_t i = 0; name && !off && i < G_N_ELEMENTS(other_names); i++) {
		if (g_str_has_prefix(argument, other_names[i].option) &&
		    strstr(condition, other_names[i].macro))
			return true;
	}
	return found;
}

/* Choose the entry of tests/make that does that with the fewest arguments. */
static void set_variant(struct build_hint *hint, const char *dir, const char *condition, bool off)
{
	g_autofree char *text = file__read_beneath(dir, TESTS_MAKE);
	g_auto(GStrv) lines = text__lines(text);
	unsigned int fewest = hint->variant ? 0 : G_MAXUINT;

	for_each_string(line, lines) {
		g_autofree char *name = text__capture(line, "\\A(make_\\w{1,59}) *:=");
		g_auto(GStrv) words = name ? text__split(strchr(line, '=') + 1, " \t") : NULL;

		for_each_string(word, words) {
			if (g_strv_length(words) >= fewest || !switches(word, condition, off))
				continue;
			fewest = g_strv_length(words);
			text__set(&hint->variant, g_strdup(name));
			text__set(&hint->arguments, g_strjoinv(" ", words));
		}
	}
}

static void follow_branches(struct build_hint *hint, const char *dir, const struct c_branch *branch)
{
	for (; branch; branch = branch->parent) {
		set_variant(hint, dir, branch->condition, branch->negated);
		for (size_t i = 0; !branch->negated && i < G_N_ELEMENTS(machines); i++) {
			if (!hint->arch && strstr(branch->condition, machines[i].macro))
				set_arch(hint, machines[i].name);
		}
	}
}

/* Go by the conditions under which the Build file in @folder lists @entry: "x.o" or "sub/". */
static void follow_build_file(struct build_hint *hint, const char *dir, const char *folder,
			      const char *entry)
{
	g_autofree char *name = g_build_filename(folder, "Build", NULL);
	g_autofree char *text = file__read_beneath(dir, name);
	g_auto(GStrv) lines = text__lines(text);
	struct c_branch open[16];
	unsigned int depth = 0;

	for (char **line = lines; *line; line++) {
		g_auto(GStrv) words = text__split(*line, " \t");

		if (g_str_has_prefix(*line, "if") && depth < G_N_ELEMENTS(open)) {
			open[depth] =
				(struct c_branch){ .parent = depth ? &open[depth - 1] : NULL,
						   .condition = *line,
						   .negated = g_str_has_prefix(*line, "ifn") };
			depth++;
		} else if (depth && g_str_has_prefix(*line, "else")) {
			open[depth - 1].negated = !open[depth - 1].negated;
		} else if (depth && g_str_has_prefix(*line, "endif")) {
			depth--;
		} else if (g_strv_contains(const_strv(words), entry)) {
			set_variant(hint, dir, words[0], false);
			follow_branches(hint, dir, depth ? &open[depth - 1] : NULL);
		}
	}
}

static void follow_build_files(struct build_hint *hint, const char *dir, const char *path)
{
	g_autofree char *stem = text__capture(path, "([^/]*?)(?:\\.\\w+)?\\z");
	g_autofree char *entry = g_strconcat(stem, ".o", NULL);
	g_autofree char *folder = g_path_get_dirname(path);

	while (strcmp(folder, ".") != 0) {
		g_autofree char *name = g_path_get_basename(folder);

		follow_build_file(hint, dir, folder, entry);
		text__set(&entry, g_strconcat(name, "/", NULL));
		text__set(&folder, g_path_get_dirname(folder));
	}
}

/* Is one of the makefile's @lines in a rule that installs, or about where that puts things? */
static bool has_install_rule(const char *dir, const char *path, const json_t *lines)
{
	g_autofree char *text = file__read_beneath(dir, path);
	g_auto(GStrv) all = g_strsplit_set(text ?: "", "\n", -1);

	for_each_json(line, lines) {
		size_t at = MIN(json_integer_value(line), g_strv_length(all));

		while (at > 1 && *all[at - 1] == '\t')
			at--;
		if (at && text__has(REGEX("(?i)install|instdir|DESTDIR"), all[at - 1]))
			return true;
	}
	return false;
}

struct build_hint perf__build_hint(const char *dir, const char *path, const json_t *lines,
				   const struct c_branch *branch)
{
	g_autofree char *arch = text__capture(path, "(?:\\A|/)arch/(?!test/|common/)(\\w+)/");
	g_autofree char *folder = g_path_get_dirname(path);
	enum file_role role = perf__file_role(dir, path);
	struct build_hint hint = { 0 };

	if (role == FILE_MAKEFILE && has_install_rule(dir, path, lines))
		hint.variant = g_strdup("make_install");
	else if (role != FILE_UNUSED && g_str_has_prefix(path, MANUAL_DIR "/"))
		hint.variant = g_strdup("make_doc");
	else if (arch)
		set_arch(&hint, arch);
	if (!file_role__is_code(role))
		return hint;
	follow_branches(&hint, dir, branch);
	if (!branch)
		follow_build_files(&hint, dir, path);
	if (!branch && g_str_has_suffix(folder, "/ui/gtk")) /* a makefile of its own builds it */
		set_variant(&hint, dir, "GTK2", false);
	return hint;
}
