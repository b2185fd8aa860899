/*
 * The format is in perf's Documentation/perf.data-file-format.txt. It is in the host's byte order.
 */
#include "profiler/checks/perf_data.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

#define MAGIC 0x32454c4946524550ULL /* "PERFILE2" */
#define FEATURE_HOSTNAME 3
#define FEATURE_CPUID 9
#define FEATURE_CPU_PMU_CAPS 28
#define PID 1000
#define PAGE_BYTES 4096
#define STRING_BYTES 256

struct section {
	guint64 offset, size;
};

struct file_header {
	guint64 magic, size, attr_size;
	struct section attrs, data, event_types;
	guint64 features[4];
};

/* The attribute as it was when these fields were new, so that every perf knows its size. */
struct file_attr {
	guint8 attr[PERF_ATTR_SIZE_VER5];
	struct section ids;
};

#define PUT(file, value) g_byte_array_append(file, (const guint8 *)&(value), sizeof(value))

static void put_mapping(GByteArray *file, const GElf_Phdr *segment, const char *path)
{
	guint64 slack = segment->p_vaddr % PAGE_BYTES;
	struct {
		struct perf_event_header header;
		guint32 pid, tid;
		guint64 address, length, offset;
		guint64 device, inode, generation;
		guint32 protection, flags;
		char path[STRING_BYTES];
	} event = {
		.header = { .type = PERF_RECORD_MMAP2,
			    .misc = PERF_RECORD_MISC_USER,
			    .size = sizeof(event) },
		.pid = PID,
		.tid = PID,
		.address = segment->p_vaddr - slack,
		.length = (segment->p_memsz + slack + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES,
		.offset = segment->p_offset - slack,
		.protection = PROT_READ | PROT_EXEC,
		.flags = MAP_PRIVATE,
	};

	g_strlcpy(event.path, path, sizeof(event.path));
	PUT(file, event);
}

static void put_mappings(GByteArray *file, const struct binary *workload, const char *path)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(workload->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
			put_mapping(file, &segment, path);
	}
}

static void put_sample(GByteArray *file, const struct lbr_sample *sample, guint64 time)
{
	size_t stack_bytes = sample->count * sizeof(struct branch);
	struct {
		struct perf_event_header header;
		guint64 ip;
		guint32 pid, tid;
		guint64 time, period;
		guint64 chain_length, chain[2];
		guint64 branches, top;
	} event = {
		.header = { .type = PERF_RECORD_SAMPLE,
			    .misc = PERF_RECORD_MISC_USER,
			    .size = sizeof(event) + stack_bytes },
		.ip = sample->ip,
		.pid = PID,
		.tid = PID,
		.time = time,
		.period = 1,
		.chain_length = 2,
		.chain = { PERF_CONTEXT_USER, sample->ip },
		.branches = sample->count,
		.top = sample->top,
	};

	PUT(file, event);
	g_byte_array_append(file, (const guint8 *)sample->branches, stack_bytes);
}

/*
 * Stitching asks the capabilities how deep the LBR is. Without a CPU id perf asks the machine that
 * it runs on, and on RISC-V under qemu-user it crashes on the answer. A perf of the other byte
 * order finds no feature at all unless the host's name is one.
 */
static void put_features(GByteArray *file)
{
	const struct string {
		guint32 size;
		char text[64];
	} name = { 64, "generated" };
	const struct {
		guint32 count;
		struct string name, value;
	} capabilities = {
		.count = 1,
		.name = { 64, "branches" },
		.value = { 64, G_STRINGIFY(LBR_ENTRIES) },
	};
	const guint64 start = file->len + 3 * sizeof(struct section);
	const struct section where[] = { { start, sizeof(name) },
					 { start + sizeof(name), sizeof(name) },
					 { start + 2 * sizeof(name), sizeof(capabilities) } };

	PUT(file, where);
	PUT(file, name); /* the host's */
	PUT(file, name); /* the CPU's */
	PUT(file, capabilities);
}

GByteArray *perf_data__generate(const struct binary *workload, const char *path, enum lbr_mode mode,
				const struct lbr_sample *samples, size_t count)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = PERF_ATTR_SIZE_VER5,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN |
			       PERF_SAMPLE_BRANCH_STACK,
		.exclude_kernel = 1,
		.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_HW_INDEX |
				      (mode == LBR_CALL_STACK ? PERF_SAMPLE_BRANCH_CALL_STACK :
								PERF_SAMPLE_BRANCH_ANY),
	};
	struct file_attr stored = { 0 };
	struct file_header header = {
		.magic = MAGIC,
		.size = sizeof(header),
		.attr_size = sizeof(stored),
		.attrs = { sizeof(header), sizeof(stored) },
		.data.offset = sizeof(header) + sizeof(stored),
		.features = { 1ULL << FEATURE_HOSTNAME | 1ULL << FEATURE_CPUID |
			      1ULL << FEATURE_CPU_PMU_CAPS },
	};
	GByteArray *file = g_byte_array_new();

	memcpy(stored.attr, &attr, sizeof(stored.attr));
	PUT(file, header);
	PUT(file, stored);
	put_mappings(file, workload, path);
	for (size_t i = 0; i < count; i++)
		put_sample(file, &samples[i], i + 1);
	header.data.size = file->len - header.data.offset;
	memcpy(file->data, &header, sizeof(header));
	put_features(file);
	return file;
}
