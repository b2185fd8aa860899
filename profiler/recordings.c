#include "profiler/recordings.h"

#include <linux/perf_event.h>

#include "profiler/checks/perf_data.h"
#include "profiler/perf.h"

#define RICHEST "branches.data"
#define PIPE_HEADER_BYTES 16
#define FEW_SAMPLES 60
#define BRANCHES_PER_SAMPLE 6

/* Each is left out if it fails, as all do on a host that allows no recording. */
#define SCRIPT_START                                              \
	"run='./" WORKLOAD_NAME " & ./" WORKLOAD_NAME "; wait'; " \
	"record() { name=$1; shift; "                             \
	"\"$perf\" record -N -m16 -e cpu-clock:u \"$@\" -o $name sh -c \"$run\" || rm -f $name; }; "

static const char compile[] =
	"$CC -O1 -gdwarf-4 -fno-omit-frame-pointer -fno-pie -no-pie -DROUNDS=5 "
	"hot.c -o " WORKLOAD_NAME;

static const char record_by_older[] = SCRIPT_START
	"perf=perf; "
	"record calls.data -F2000 -g --user-callchains --sample-cpu --switch-events; "
	"record dwarf.data -F400 --call-graph dwarf,1024 --user-callchains; "
	"record group.data -F2000 -d -e '{task-clock,page-faults}:uS'; "
	"record compressed.data -F2000 -z; "
	"record - -F2000 >pipe.data; "
	"record - -F2000 -z >compressed-pipe.data; "
	"perf stat record -e task-clock:u,page-faults:u -o stat.data ./" WORKLOAD_NAME "; "
	"perf inject -i " RICHEST " -o - >branches-pipe.data";

bool perf__is_recording(const char *start, size_t size)
{
	return size >= PIPE_HEADER_BYTES &&
	       (!memcmp(start, "PERFILE2", 8) || !memcmp(start, "2ELIFREP", 8) ||
		!memcmp(start, "PERFFILE", 8) || !memcmp(start, "ELIFFREP", 8));
}

GPtrArray *recordings__list(const char *dir)
{
	g_auto(GStrv) names = file__list(dir);
	GPtrArray *recordings = g_ptr_array_new_with_free_func(g_free);

	for_each_string(name, names) {
		g_autofree char *path = g_build_filename(dir, name, NULL);
		g_autoptr(FILE) file = fopen(path, "re");
		char start[PIPE_HEADER_BYTES];
		struct recording *recording;

		if (!file || !perf__is_recording(start, fread(start, 1, sizeof(start), file)) ||
		    !g_str_is_ascii(name) || !text__has(REGEX("\\A\\w[\\w.-]*\\z"), name))
			continue;
		recording = g_malloc(sizeof(*recording) + strlen(name) + 1);
		recording->is_pipe = start[8] + start[15] == PIPE_HEADER_BYTES;
		g_stpcpy(recording->name, name);
		g_ptr_array_insert(recordings, strcmp(name, RICHEST) != 0 ? -1 : 0, recording);
	}
	return recordings;
}

static guint64 any_address(GRand *random, const struct symbol *const *symbols)
{
	const struct symbol *symbol = symbols[g_rand_int_range(random, 0, 3)];

	return symbol->address + g_rand_int_range(random, 0, (gint32)CLAMP(symbol->size, 1, 999));
}

/* Loads and stores that hit or miss at each level, with each kind of snoop. */
static guint64 any_data_source(GRand *random)
{
	guint64 level = (guint64)PERF_MEM_LVL_L1 << g_rand_int_range(random, 0, 9);

	level |= g_rand_int_range(random, 0, 4) ? PERF_MEM_LVL_HIT : PERF_MEM_LVL_MISS;
	return (g_rand_int_range(random, 0, 3) ? PERF_MEM_S(OP, LOAD) : PERF_MEM_S(OP, STORE)) |
	       level << PERF_MEM_LVL_SHIFT |
	       (guint64)PERF_MEM_SNOOP_NONE << g_rand_int_range(random, 0, 4)
					    << PERF_MEM_SNOOP_SHIFT |
	       PERF_MEM_S(TLB, L1) | PERF_MEM_S(TLB, HIT) |
	       (g_rand_int_range(random, 0, 8) ? 0 : PERF_MEM_S(LOCK, LOCKED));
}

static void generate(struct shell *shell, const struct binary *workload, const char *name,
		     unsigned int contents, size_t count)
{
	const struct symbol *symbols[] = { binary__symbol(workload, WORKLOAD_NAME),
					   binary__symbol(workload, "hot_sum"),
					   binary__symbol(workload, "hot_mix"),
					   binary__symbol(workload, "sink") };
	g_autofree struct lbr_sample *samples = g_new0(struct lbr_sample, count);
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(GByteArray) file = NULL;

	if (shell->error || !symbols[0] || !symbols[1] || !symbols[2] || !symbols[3])
		return;
	for (struct lbr_sample *sample = samples; sample < samples + count; sample++) {
		sample->ip = any_address(random, symbols);
		sample->count = BRANCHES_PER_SAMPLE;
		sample->cpu = g_rand_int_range(random, 0, GENERATED_CPUS);
		sample->address = symbols[3]->address + 8ULL * g_rand_int_range(random, 0, 12);
		sample->weight = g_rand_int_range(random, 1, 400);
		sample->data_source = any_data_source(random);
		for (struct branch *branch = sample->branches;
		     branch < sample->branches + sample->count; branch++) {
			branch->from = any_address(random, symbols);
			branch->to = any_address(random, symbols);
			branch->mispredicted = !g_rand_int_range(random, 0, 5);
			branch->cycles = g_rand_int_range(random, 1, 90);
			branch->type = g_rand_int_range(random, PERF_BR_COND, PERF_BR_RET + 1);
		}
	}
	file = perf_data__generate(workload, INPUTS_DIR "/" WORKLOAD_NAME, contents, samples,
				   count);
	file__put(shell->inputs, name, file->data, file->len, &shell->error);
}

/* The workload may not run in an older image, which leaves a recording of the shell alone. */
static void record_by_packaged(struct shell *shell, const struct image *image)
{
	g_autofree char *name = g_strcanon(g_strdup(image->name), G_CSET_a_2_z G_CSET_DIGITS, '-');
	g_autofree char *script = g_strdup_printf(
		SCRIPT_START "perf=" PACKAGED_PROGRAM "; record packaged-%s.data -F2000", name);

	if (image->id && !image->problem && image__is_native(image) && !image__has(image, "host") &&
	    image__has(image, PACKAGED_FACT))
		shell__make_inputs(shell, image, script);
}

void perf__make_inputs(struct shell *shell, const GPtrArray *images)
{
	const unsigned int rich = DATA_BRANCHES | DATA_MEMORY;
	g_autoptr(binary_t) workload = NULL;

	if (shell->error || !file__put_shipped(shell->inputs, WORKLOADS "/hot.c", &shell->error))
		return;
	shell__make_inputs(shell, shell->cell->image, compile);
	workload = binary__open(shell->inputs, WORKLOAD_NAME, NULL);
	if (!workload && !shell->error)
		bad_machine(&shell->error, "dm's workload could not be built");
	if (!workload)
		return;
	generate(shell, workload, RICHEST, rich, FEW_SAMPLES);
	generate(shell, workload, "swapped.data", rich | DATA_SWAPPED, FEW_SAMPLES);
	generate(shell, workload, "memory.data", DATA_MEMORY, FEW_SAMPLES);
	shell__make_inputs(shell, shell->cell->image, record_by_older);
	for_each(const struct image, image, images)
		record_by_packaged(shell, image);
}
