#include "profiler/checks/chain.h"

static void count_sample(struct stacks *stacks, const char *sample)
{
	g_auto(GStrv) lines = text__split(sample, "\n");
	unsigned int frames = 0, links = 0;

	for_each_string(line, lines) {
		g_auto(GStrv) words = text__split(line, " \t");
		g_autofree char *next = g_strdup_printf("link_%u", CHAIN_LENGTH - links);

		/* A frame is an address and a symbol; a warning of perf's is not. */
		if (!words[1] || words[0][strspn(words[0], "0123456789abcdef")])
			continue;
		links += links == frames && symbol__is(words[1], next);
		frames++;
	}
	stacks->samples += !!links;
	stacks->whole += links == CHAIN_LENGTH;
	if (links > stacks->links) {
		stacks->links = links;
		stacks->frames = frames;
	}
}

bool chain__read(struct check_run *check, const char *data, const char *option,
		 struct stacks *stacks)
{
	g_autofree char *output = check__run(check, STRV("perf", "script", "-f", "-i", data, "-F",
							 "ip,sym", "--no-inline", option));
	g_auto(GStrv) samples = output ? g_strsplit(output, "\n\n", -1) : NULL;

	*stacks = (struct stacks){ 0 };
	for_each_string(sample, samples)
		count_sample(stacks, sample);
	return output;
}
