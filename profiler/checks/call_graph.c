/* Real recordings must recover a deep call chain, by frame pointers and by DWARF. */
#include "profiler/checks/chain.h"

static bool recovers(struct check_run *check, const char *method, const char *frames)
{
	g_autofree char *program = g_strconcat("chain-", method, NULL);
	g_autofree char *data = g_strconcat(program, ".data", NULL);
	g_autoptr(binary_t) workload = check__build(check, "chain", program, STRV(frames));
	struct stacks stacks;

	/* Some kernels refuse a user any call chain that could enter the kernel. */
	if (!workload ||
	    !check__record(check, program, data,
			   STRV("-F", "500", "--user-callchains", "--call-graph", method)) ||
	    !chain__read(check, data, NULL, &stacks))
		return false;
	if (!stacks.samples)
		return check__set_verdict(check, STATUS_FAIL,
					  "%s: no sample is in the leaf function", method);
	/* A sample in the leaf's prologue rightly lacks a frame. */
	if (stacks.whole * 2 <= stacks.samples)
		return check__set_verdict(
			check, STATUS_FAIL,
			"%s: %u of %u samples have the whole chain; the best has %u of its %d functions",
			method, stacks.whole, stacks.samples, stacks.links, CHAIN_LENGTH);
	return true;
}

/* The kernel cannot follow the frames that compilers make by default for these machines. */
static bool has_frame_pointers(const struct image *image)
{
	return !text__matches_any(STRV("s390*", "arm-*", "armv*"), image__fact(image, "target"));
}

void check__call_graph(struct check_run *check)
{
	bool fp = has_frame_pointers(check->job->cell->image);

	if (!check__needs_source(check, "util/callchain.c", NULL, "call graphs") ||
	    !check__needs_feature(check, STRV("libelf"), "libelf") || !check__needs_events(check) ||
	    (fp && !recovers(check, "fp", "-fno-omit-frame-pointer")))
		return;
	if (!check__needs_feature(check, STRV("libunwind", "libdw-dwarf-unwind"),
				  "a DWARF unwinder")) {
		if (fp)
			check__set_verdict(check, STATUS_SKIP,
					   "%s; frame pointers recover all %d functions",
					   check->result->reason, CHAIN_LENGTH);
	} else if (recovers(check, "dwarf", "-fomit-frame-pointer")) {
		check__set_verdict(check, STATUS_PASS, "%s all %d functions",
				   fp ? "frame pointers and DWARF each recover" : "DWARF recovers",
				   CHAIN_LENGTH);
	}
}
