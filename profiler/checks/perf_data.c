/* The format is in perf's Documentation/perf.data-file-format.txt. */
#include "profiler/checks/perf_data.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

#define MAGIC 0x32454c4946524550ULL /* "PERFILE2" */
#define HEADER_BYTES 104
#define SECTION_BYTES 16
#define PID 1000
#define PAGE_BYTES 4096
#define STRING_BYTES 64
#define PATH_BYTES 256
#define EXCLUDE_KERNEL_BIT 5

enum feature {
	FEATURE_HOSTNAME = 3,
	FEATURE_NRCPUS = 7,
	FEATURE_CPUID = 9,
	FEATURE_NUMA_TOPOLOGY = 14,
	FEATURE_BRANCH_STACK = 15,
	FEATURE_CPU_PMU_CAPS = 28,
};

struct writer {
	GByteArray *file;
	unsigned int contents;
	bool big_endian;
};

static void set(const struct writer *writer, size_t offset, size_t size, guint64 value)
{
	for (size_t i = 0; i < size; i++)
		writer->file->data[offset + (writer->big_endian ? size - 1 - i : i)] =
			value >> 8 * i;
}

static void put_zeros(const struct writer *writer, size_t size)
{
	g_byte_array_set_size(writer->file, writer->file->len + size);
	memset(writer->file->data + writer->file->len - size, 0, size);
}

static void put(const struct writer *writer, size_t size, guint64 value)
{
	put_zeros(writer, size);
	set(writer, writer->file->len - size, size, value);
}

static void put_text(const struct writer *writer, size_t size, const char *text)
{
	put_zeros(writer, size);
	g_strlcpy((char *)writer->file->data + writer->file->len - size, text, size);
}

static void put_string(const struct writer *writer, const char *text)
{
	put(writer, 4, STRING_BYTES);
	put_text(writer, STRING_BYTES, text);
}

/* A big-endian compiler lays out bit fields from the top of their word. */
static guint64 bit_field(const struct writer *writer, int offset, int width, guint64 value)
{
	return value << (writer->big_endian ? 64 - offset - width : offset);
}

static bool has_branches(const struct writer *writer)
{
	return writer->contents & (DATA_CALL_STACKS | DATA_BRANCHES);
}

/* The attribute has the size of when these fields were new, so that every perf knows it. */
static void put_attribute(const struct writer *writer)
{
	size_t start = writer->file->len;
	guint64 type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;
	guint64 branches = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_HW_INDEX;

	if (has_branches(writer))
		type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK;
	if (writer->contents & DATA_MEMORY)
		type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | PERF_SAMPLE_WEIGHT |
			PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_PHYS_ADDR;
	branches |= writer->contents & DATA_CALL_STACKS ? PERF_SAMPLE_BRANCH_CALL_STACK :
							  PERF_SAMPLE_BRANCH_ANY;
	/* Zeros stand for hardware cycles, with no ids. */
	put_zeros(writer, PERF_ATTR_SIZE_VER5 + SECTION_BYTES);
#define AT(field) (start + offsetof(struct perf_event_attr, field))
	set(writer, AT(size), 4, PERF_ATTR_SIZE_VER5);
	set(writer, AT(sample_period), 8, 1);
	set(writer, AT(sample_type), 8, type);
	set(writer, AT(read_format) + 8, 8, bit_field(writer, EXCLUDE_KERNEL_BIT, 1, true));
	set(writer, AT(branch_sample_type), 8, has_branches(writer) ? branches : 0);
}

/* Returns where it starts, for end_event(). */
static size_t begin_event(const struct writer *writer, enum perf_event_type type)
{
	size_t start = writer->file->len;

	put(writer, 4, type);
	put(writer, 2, PERF_RECORD_MISC_USER);
	put(writer, 2, 0);
	return start;
}

static void end_event(const struct writer *writer, size_t start)
{
	set(writer, start + offsetof(struct perf_event_header, size), 2, writer->file->len - start);
}

static void put_thread(const struct writer *writer)
{
	put(writer, 4, PID);
	put(writer, 4, PID);
}

static void put_mapping(const struct writer *writer, const GElf_Phdr *segment, const char *path)
{
	guint64 slack = segment->p_vaddr % PAGE_BYTES;
	size_t start = begin_event(writer, PERF_RECORD_MMAP2);

	put_thread(writer);
	put(writer, 8, segment->p_vaddr - slack);
	put(writer, 8, (segment->p_memsz + slack + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES);
	put(writer, 8, segment->p_offset - slack);
	put_zeros(writer, 24); /* the device and the inode */
	put(writer, 4, PROT_READ | PROT_EXEC);
	put(writer, 4, MAP_PRIVATE);
	put_text(writer, PATH_BYTES, path);
	end_event(writer, start);
}

static void put_process(const struct writer *writer, const struct binary *workload,
			const char *path)
{
	size_t start = begin_event(writer, PERF_RECORD_COMM);
	GElf_Phdr segment;

	put_thread(writer);
	put_text(writer, 16, strrchr(path, '/') + 1);
	end_event(writer, start);
	for (int i = 0; gelf_getphdr(workload->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
			put_mapping(writer, &segment, path);
	}
}

static void put_branches(const struct writer *writer, const struct lbr_sample *sample)
{
	put(writer, 8, 2); /* the call chain */
	put(writer, 8, PERF_CONTEXT_USER);
	put(writer, 8, sample->ip);
	put(writer, 8, sample->count);
	put(writer, 8, sample->top);
	for (const struct branch *branch = sample->branches;
	     branch < sample->branches + sample->count; branch++) {
		put(writer, 8, branch->from);
		put(writer, 8, branch->to);
		put(writer, 8,
		    bit_field(writer, branch->mispredicted ? 0 : 1, 1, true) |
			    bit_field(writer, 4, 16, branch->cycles) |
			    bit_field(writer, 20, 4, branch->type));
	}
}

static void put_sample(const struct writer *writer, const struct lbr_sample *sample, guint64 time)
{
	size_t start = begin_event(writer, PERF_RECORD_SAMPLE);

	put(writer, 8, sample->ip);
	put_thread(writer);
	put(writer, 8, time);
	if (writer->contents & DATA_MEMORY) {
		put(writer, 8, sample->address);
		put(writer, 4, sample->cpu);
		put(writer, 4, 0);
	}
	put(writer, 8, 1); /* the period */
	if (has_branches(writer))
		put_branches(writer, sample);
	if (writer->contents & DATA_MEMORY) {
		put(writer, 8, sample->weight);
		put(writer, 8, sample->data_source);
		put(writer, 8, sample->address); /* as the physical one */
	}
	end_event(writer, start);
}

/*
 * Stitching asks the capabilities how deep the LBR is. Without a CPU id perf asks the machine that
 * it runs on, and on RISC-V under qemu-user it crashes on the answer. A perf of the other byte
 * order finds no feature at all unless the host's name is one. perf c2c needs the topology.
 */
static void put_feature(const struct writer *writer, enum feature feature)
{
	switch (feature) {
	case FEATURE_HOSTNAME:
	case FEATURE_CPUID:
		put_string(writer, "generated");
		break;
	case FEATURE_NRCPUS:
		put(writer, 4, GENERATED_CPUS);
		put(writer, 4, GENERATED_CPUS);
		break;
	case FEATURE_NUMA_TOPOLOGY:
		put(writer, 4, 1);
		put_zeros(writer, 20); /* the node's number and memory */
		put_string(writer, "0-1");
		break;
	case FEATURE_BRANCH_STACK:
		break;
	case FEATURE_CPU_PMU_CAPS:
		put(writer, 4, 1);
		put_string(writer, "branches");
		put_string(writer, G_STRINGIFY(LBR_ENTRIES));
		break;
	}
}

static void put_features(const struct writer *writer, guint32 features)
{
	size_t section = writer->file->len;

	put_zeros(writer, (size_t)__builtin_popcount(features) * SECTION_BYTES);
	for (int feature = -1; (feature = g_bit_nth_lsf(features, feature)) >= 0;
	     section += SECTION_BYTES) {
		size_t start = writer->file->len;

		put_feature(writer, feature);
		set(writer, section, 8, start);
		set(writer, section + 8, 8, writer->file->len - start);
	}
}

GByteArray *perf_data__generate(const struct binary *workload, const char *path,
				unsigned int contents, const struct lbr_sample *samples,
				size_t count)
{
	const struct writer writer = {
		.file = g_byte_array_new(),
		.contents = contents,
		.big_endian = (G_BYTE_ORDER == G_BIG_ENDIAN) == !(contents & DATA_SWAPPED),
	};
	const size_t attribute_bytes = PERF_ATTR_SIZE_VER5 + SECTION_BYTES;
	guint32 features = 1 << FEATURE_HOSTNAME | 1 << FEATURE_CPUID | 1 << FEATURE_CPU_PMU_CAPS;
	size_t data_size;

	features |= contents & DATA_MEMORY ? 1 << FEATURE_NRCPUS | 1 << FEATURE_NUMA_TOPOLOGY : 0;
	features |= contents & DATA_BRANCHES ? 1 << FEATURE_BRANCH_STACK : 0;
	put(&writer, 8, MAGIC);
	put(&writer, 8, HEADER_BYTES);
	put(&writer, 8, attribute_bytes);
	put(&writer, 8, HEADER_BYTES); /* the section of the attributes */
	put(&writer, 8, attribute_bytes);
	put(&writer, 8, HEADER_BYTES + attribute_bytes); /* that of the data */
	data_size = writer.file->len;
	put_zeros(&writer, 8 + SECTION_BYTES);
	put(&writer, 8, features);
	put_zeros(&writer, HEADER_BYTES - writer.file->len);
	put_attribute(&writer);
	put_process(&writer, workload, path);
	for (size_t i = 0; i < count; i++)
		put_sample(&writer, &samples[i], (i + 1) * 1000000);
	set(&writer, data_size, 8, writer.file->len - HEADER_BYTES - attribute_bytes);
	put_features(&writer, features);
	return writer.file;
}
