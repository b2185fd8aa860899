/* "perf annotate --data-type" must put the samples of workloads/types.c on the right fields. */
#include "profiler/checks/check.h"

#define HOT_FIELD "hot"

static const struct {
	const char *kind, *type;
} accesses[] = {
	{ "global", "in_global" }, { "stack", "on_stack" }, { "pointer", "by_pointer" },
	{ "array", "in_array" },   { "lock", "with_lock" },
};

struct type_field {
	char *name;
	guint64 samples, offset;
};

/* Find the field of "struct @type" that has most samples. Returns the samples of all its fields. */
static guint64 find_hottest(const char *report, const char *type, struct type_field *hottest)
{
	g_autofree char *section = text__capture(
		report, "(?s)^Annotate type: 'struct %s'(.*?)(?:^Annotate type|\\z)", type);
	g_auto(GStrv) lines = text__split(section, "\n");
	guint64 total = 0;

	for_each_string(line, lines) {
		/* Samples, offset, size, type and name. Later perfs print two of them in hex. */
		g_auto(GStrv) groups =
			text__groups(REGEX("^(\\d+)\\s+(\\w+)\\s+\\w+\\s.*\\s(\\w+);$"), line);
		guint64 samples = groups ? g_ascii_strtoull(groups[1], NULL, 10) : 0;

		total += samples;
		if (groups && samples > hottest->samples) {
			hottest->samples = samples;
			hottest->offset = g_ascii_strtoull(groups[2], NULL, 0);
			text__set(&hottest->name, g_strdup(groups[3]));
		}
	}
	return total;
}

/* Add a few words on access @i to @right or @wrong. */
static void judge(const char *report, size_t i, guint64 offset, GPtrArray *right, GPtrArray *wrong)
{
	const char *kind = accesses[i].kind, *type = accesses[i].type;
	struct type_field field = { 0 };
	guint64 total = find_hottest(report, type, &field);

	if (!total)
		strings__printf(wrong, "%s: no sample went to struct %s", kind, type);
	else if (strcmp(field.name, HOT_FIELD) != 0 || field.offset != offset)
		strings__printf(wrong,
				"%s: samples went to %s.%s at offset %" G_GUINT64_FORMAT
				", not to " HOT_FIELD " at %" G_GUINT64_FORMAT,
				kind, type, field.name, field.offset, offset);
	else if (field.samples < total)
		strings__printf(wrong,
				"%s: samples went to fields of struct %s that are never touched",
				kind, type);
	else
		strings__printf(right, "%s %s+%" G_GUINT64_FORMAT, kind, type, offset);
	g_free(field.name);
}

static void judge_all(struct check_run *check, const struct binary *workload, const char *report)
{
	g_autoptr(GPtrArray) right = strings__new(NULL);
	g_autoptr(GPtrArray) wrong = strings__new(NULL);
	g_autofree char *detail = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(accesses); i++) {
		guint64 offset;

		if (!binary__member(workload, accesses[i].type, HOT_FIELD, &offset)) {
			check__set_verdict(check, STATUS_ERROR,
					   "dm's workload has no DWARF for struct %s",
					   accesses[i].type);
			return;
		}
		judge(report, i, offset, right, wrong);
	}
	detail = !wrong->len ? strings__join(right, ", ") : strings__join(wrong, "; ");
	check__set_verdict(check, !wrong->len ? STATUS_PASS : STATUS_FAIL, "%s", detail);
}

static bool applies(struct check_run *check)
{
	const struct image *image = check->job->cell->image;

	if (!check__needs_source(check, "util/annotate-data.c", "6.8", "annotate --data-type"))
		return false;
	if (!g_str_has_prefix(image__fact(image, "target"), "x86_64") ||
	    strcmp(image__fact(image, "bits"), "64") != 0)
		return check__set_verdict(check, STATUS_SKIP, "the workload is for x86-64, not %s",
					  image__fact(image, "target"));
	return check__needs_feature(check, STRV("dwarf", "libdw"), "libdw") &&
	       check__needs_program(check, "objdump") && check__needs_events(check);
}

void check__data_type(struct check_run *check)
{
	g_autoptr(binary_t) workload = NULL;
	g_autofree char *report = NULL;

	if (!applies(check))
		return;
	/* perf finds a stack variable's frame through .debug_frame, not .eh_frame. */
	workload = check__build(check, "types", "types", STRV("-fno-asynchronous-unwind-tables"));
	if (!workload || !check__record(check, "types", "types.data", NULL))
		return;
	/* Without --dsos, 6.12 can crash on a sample in ld.so. */
	report = check__run(check, STRV("perf", "annotate", "-f", "-i", "types.data", "--data-type",
					"--stdio", "-n", "--dsos", "types"));
	if (report)
		judge_all(check, workload, report);
}
