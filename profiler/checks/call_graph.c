/* Real recordings must recover a deep call chain, by frame pointers and by DWARF. */
#include "profiler/checks/chain.h"

static bool recovers(struct probe *probe, const char *method, const char *frames)
{
	g_autofree char *program = g_strconcat("chain-", method, NULL);
	g_autofree char *data = g_strconcat(program, ".data", NULL);
	g_autoptr(binary_t) workload = probe__build(probe, "chain", program, STRV(frames));
	struct stacks stacks;

	/* Some kernels refuse a user any call chain that could enter the kernel. */
	if (!workload ||
	    !probe__record(probe, program, data,
			   STRV("-F", "500", "--user-callchains", "--call-graph", method)) ||
	    !chain__read(probe, data, NULL, &stacks))
		return false;
	if (!stacks.samples)
		return probe__conclude(probe, STATUS_FAIL, "%s: no sample is in the leaf function",
				       method);
	/* A sample in the leaf's prologue rightly lacks a frame. */
	if (stacks.whole * 2 <= stacks.samples)
		return probe__conclude(
			probe, STATUS_FAIL,
			"%s: %u of %u samples have the whole chain; the best has %u of its %d functions",
			method, stacks.whole, stacks.samples, stacks.links, CHAIN_LENGTH);
	return true;
}

void check__call_graph(struct probe *probe)
{
	if (!probe__needs_source(probe, "util/callchain.c", "call graphs") ||
	    !probe__needs_feature(probe, STRV("libelf"), "libelf") || !probe__needs_events(probe) ||
	    !recovers(probe, "fp", "-fno-omit-frame-pointer"))
		return;
	if (!probe__needs_feature(probe, STRV("libunwind", "libdw-dwarf-unwind"),
				  "a DWARF unwinder"))
		probe__conclude(probe, STATUS_SKIP, "%s; frame pointers recover all %d functions",
				probe->detail, CHAIN_LENGTH);
	else if (recovers(probe, "dwarf", "-fomit-frame-pointer"))
		probe__conclude(probe, STATUS_PASS,
				"frame pointers and DWARF each recover all %d functions",
				CHAIN_LENGTH);
}
