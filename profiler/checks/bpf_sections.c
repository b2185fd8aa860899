/*
 * Does libbpf know the section of each BPF program that the build has made? One that it does not
 * know still compiles, and fails only as it is loaded, which a test may take for a lack of
 * privilege.
 */
#include "profiler/checks/check.h"

/* The build's bpftool has the build's libbpf, which says this only in its debug output. */
static bool opens(struct check_run *check, const char *bpftool, const char *object)
{
	g_autofree char *path = g_strconcat(OUTPUT_DIR, object, NULL);
	g_autofree char *output = NULL;
	int status =
		check__try(check,
			   STRV("sh", "-c", "\"$0\" -d gen skeleton \"$1\" name opened >/dev/null",
				bpftool, path),
			   &output);
	g_autofree char *unknown =
		text__capture(output, "(prog '.*unrecognized ELF section name.*)");

	if (unknown)
		return check__set_verdict(check, STATUS_FAIL, "%s: %s", object + 1, unknown);
	return !status || check__report_exit(check, STRV("bpftool"), status, output);
}

void check__bpf_sections(struct check_run *check)
{
	g_autoptr(GTree) output = listing__new(check->job->output);
	g_autofree char *bpftool = NULL;
	unsigned int count = 0;

	for_each_listed(node, output) {
		if (g_str_has_suffix(g_tree_node_key(node), "/bootstrap/bpftool"))
			text__set(&bpftool, g_strconcat(OUTPUT_DIR, g_tree_node_key(node), NULL));
	}
	for_each_listed(node, output) {
		if (!bpftool || !g_str_has_suffix(g_tree_node_key(node), ".bpf.o"))
			continue;
		if (!opens(check, bpftool, g_tree_node_key(node)))
			return;
		count++;
	}
	if (count)
		check__set_verdict(check, STATUS_PASS, "libbpf knows each section of %u objects",
				   count);
	else
		check__set_verdict(check, STATUS_SKIP, "this build has no BPF skeletons");
}
