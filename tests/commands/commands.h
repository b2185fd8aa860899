/* Gives the stand-in some subcommands with usage texts, as perf has. Tests edit a copy of this. */
#include <stdbool.h>
#include <time.h>
#include <unistd.h>

static const char report_usage[] = "\n Usage: perf report [<options>]\n\n"
				   "    -i, --input <file>    input file name\n"
				   "    -s, --sort <key[,key2...]>\n"
				   "                          sort by key(s): pid comm\n"
				   "\t\t\t  dso old_crash\n"
				   "        --header          show the header\n"
				   "        --max-stack <n>   how deep to go\n"
				   "        --time <str>      span of interest\n";

static const char stat_usage[] = "\n Usage: perf stat [<options>] [<command>]\n\n"
				 "    -v, --verbose         be more verbose\n"
				 "        --toss            toss a coin\n";

static char *volatile kept;

static void lose_name(void)
{
	kept = strdup("name");
	kept = NULL;
}

static int report(const char *option, const char *input)
{
	FILE *file = strcmp(input, "-") != 0 ? fopen(input, "re") : stdin;
	char magic[9] = "";

	lose_name();
	if (!file || !fread(magic, 8, 1, file)) {
		fputs("failed to open the recording\n", stderr);
		return 1;
	}
	if (strstr(option, "old_crash"))
		abort();
	/* in report */
	printf("# Samples of %s\n%s\n", magic, option);
	return 0;
}

static int count(const char *option)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	if (!strcmp(option, "--toss")) {
		puts(now.tv_nsec / 1000 % 2 ? "heads" : "tails");
		return (int)(now.tv_nsec / 2000 % 2);
	}
	fprintf(stderr, "%*ld ns elapsed\n", (int)(now.tv_nsec / 1000 % 3) + 12, now.tv_nsec);
	return 0;
}

static int standin_main(int argc, char **argv);

int main(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "", *option = argc > 2 ? argv[2] : "";
	bool is_report = !strcmp(name, "report");

	if (!strcmp(name, "--list-cmds"))
		return puts("report stat") < 0;
	if (!is_report && strcmp(name, "stat") != 0)
		return standin_main(argc, argv);
	if (!strcmp(option, "-h") || !strcmp(option, "--list-cmds")) {
		fputs(is_report ? report_usage : stat_usage, stderr);
		return 129;
	}
	if (!is_report)
		return count(option);
	return report(strcmp(option, "-i") != 0 ? option : "", argv[argc - 1]);
}

#define main standin_main
