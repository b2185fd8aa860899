/* How to recognise a perf source, which of its files to keep, and its version. */
#include "profiler/perf.h"

#include "profiler/build_test.h"

#define MANIFEST PERF_DIR "/MANIFEST"
#define MAKEFILE PERF_DIR "/Makefile"
#define VERSION_FILE "PERF-VERSION-FILE"

static char *read_text(const char *top, const char *name)
{
	g_autofree char *bytes = file__read_beneath(top, name);

	return bytes ? text__printable(bytes, -1) : NULL;
}

static char *kernel_version(const char *top)
{
	g_autofree char *makefile = read_text(top, "Makefile");
	g_autofree char *major = text__capture(makefile, "^VERSION *= *(\\d+)");
	g_autofree char *minor = text__capture(makefile, "^PATCHLEVEL *= *(\\d+)");
	g_autofree char *stable = text__capture(makefile, "^SUBLEVEL *= *(\\d+)");
	g_autofree char *extra = text__capture(makefile, "^EXTRAVERSION *= *([\\w.+-]+)");

	if (!major || !minor)
		return NULL;
	return g_strdup_printf("%s.%s.%s%s", major, minor, stable ?: "0", extra ?: "");
}

/* A kernel's Makefile is not kept, so its version goes where perf's own tarballs have it. */
static void read_version(const char *top, struct selection *selection)
{
	g_autofree char *stamp = read_text(top, VERSION_FILE);

	if (stamp) {
		selection->version = text__capture(stamp, "(\\d+\\.\\d+[\\w.+-]*)");
		return;
	}
	selection->version = kernel_version(top);
	selection->stamp_file = VERSION_FILE;
	if (selection->version)
		selection->stamp =
			g_strdup_printf("#define PERF_VERSION \"%s\"", selection->version);
}

static bool perf__select(const char *top, struct selection *selection, GError **error)
{
	g_autofree char *manifest = read_text(top, MANIFEST);
	g_autofree char *makefile = file__beneath(top, MAKEFILE);
	g_auto(GStrv) lines = manifest ? text__lines(manifest) : NULL;

	if (!manifest || !makefile) {
		error__set(error, DM_ERROR_NO_PROJECT, "there is no perf in it: %s is missing",
			   makefile ? MANIFEST : MAKEFILE);
		return false;
	}
	selection->globs = strings__new(STRV(MANIFEST, MAKEFILE, VERSION_FILE, "HEAD"));
	for_each_string(line, lines) {
		g_autofree char *glob = g_canonicalize_filename(line, "/");

		strings__add(selection->globs, glob[1] ? glob + 1 : "*");
	}
	read_version(top, selection);
	return true;
}

static const struct change_rules change_rules = {
	.role = perf__file_role,
	.test_files_for = perf__test_files_for,
	.tests_in = perf__tests_in,
	.hint = perf__build_hint,
	.in_tree_variant = build_test__in_tree_variant,
};

static const struct behaviour_rules behaviour_rules = {
	.make_inputs = perf__make_inputs,
	.is_recording = perf__is_recording,
	.list_commands = perf__list_commands,
};

const struct project perf_project = {
	.landmark = MANIFEST,
	.select = perf__select,
	.selection_files = STRV(MANIFEST, MAKEFILE, VERSION_FILE, "Makefile"),
	.skip_reason = perf__skip_reason,
	.list_variants = build_test__list,
	.build = perf__build,
	.verify = perf__verify,
	.clean = perf__clean,
	.test = perf__test,
	.test_command = perf__test_command,
	.test_by_hand =
		"export PATH=$" BY_HAND_OUTPUT ":$PATH PYTHONPATH=$" BY_HAND_OUTPUT "/python\n"
		"cd " PERF_DIR "\n"
		"perf test -vv",
	.binary = "perf",
	.change_rules = &change_rules,
	.behaviour_rules = &behaviour_rules,
	.shipped = WORKLOADS,
	.known = KNOWN_FILE,
};
