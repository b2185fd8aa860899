/* Ok means that the binary is what the cell's name says. */
#include "profiler/verify.h"

#include <elfutils/libdwelf.h>

#include "profiler/perf.h"

#ifndef EM_LOONGARCH
#define EM_LOONGARCH 258
#endif

/* By the target triple. A machine's other word size may have a number of its own. */
static const struct {
	const char *target;
	GElf_Half machine, other;
} machines[] = {
	{ "x86_64*", EM_X86_64, EM_386 },
	{ "i?86*", EM_386, EM_X86_64 },
	{ "aarch64*", EM_AARCH64, EM_AARCH64 },
	{ "arm*", EM_ARM, EM_ARM },
	{ "p*pc*", EM_PPC64, EM_PPC },
	{ "s390*", EM_S390, EM_S390 },
	{ "riscv*", EM_RISCV, EM_RISCV },
	{ "mips*", EM_MIPS, EM_MIPS },
	{ "loongarch*", EM_LOONGARCH, EM_LOONGARCH },
	{ "sparc*", EM_SPARCV9, EM_SPARC32PLUS },
};

char *toolchain__wrong_machine(const struct binary *binary, const struct cell *cell)
{
	const GElf_Ehdr *header = &binary->header;
	const char *target = image__fact(cell->image, "target");
	const char *bits = header->e_ident[EI_CLASS] == ELFCLASS32 ? "32" : "64";
	const char *endian = header->e_ident[EI_DATA] == ELFDATA2MSB ? "BIG" : "LITTLE";
	bool right = (!image__has(cell->image, "bits") ||
		      !strcmp(image__fact(cell->image, "bits"), bits)) &&
		     (!image__has(cell->image, "endian") ||
		      !strcmp(image__fact(cell->image, "endian"), endian));

	if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
		return g_strdup("is not a program");
	for (size_t i = 0; i < G_N_ELEMENTS(machines); i++) {
		if (text__matches(machines[i].target, target))
			right &= header->e_machine == machines[i].machine ||
				 header->e_machine == machines[i].other;
	}
	if (right)
		return NULL;
	return g_strdup_printf("is for the wrong machine: %s-bit %s, not %s-bit %s", bits,
			       dwelf_elf_e_machine_string(header->e_machine) ?: "unknown",
			       image__fact(cell->image, "bits"), target);
}

/* "clang 19.1.7" or "gcc 14.2.0", from a producer or a comment; NULL for any other tool's. */
static char *identify(const char *signature)
{
	g_autofree char *clang = text__capture(signature, "clang version (\\d[\\d.]*)");
	g_autofree char *gcc =
		text__capture(signature, "^(?:GNU (?:C|GIMPLE)\\S*|GCC: \\(.*?\\)) (\\d[\\d.]*)");

	if (!clang && !gcc)
		return NULL;
	return g_strconcat(clang ? "clang " : "gcc ", clang ?: gcc, NULL);
}

static void add_compilers(GPtrArray *compilers, const GPtrArray *signatures)
{
	for_each_string(signature, strings__strv(signatures)) {
		g_autofree char *compiler = identify(signature);

		strings__add(compilers, compiler);
	}
}

static const char *find_prefixed(const GPtrArray *compilers, const char *prefix)
{
	for_each_string(compiler, strings__strv(compilers)) {
		if (g_str_has_prefix(compiler, prefix))
			return compiler;
	}
	return NULL;
}

/*
 * Start-up files and C++ units put gcc's name into every binary. So require the cell's compiler to
 * be named, and for a gcc cell require that clang is not. The best evidence is the unit of main(),
 * then any DWARF, then .comment.
 */
char *toolchain__wrong_compiler(const struct binary *binary, const struct cell *cell)
{
	bool clang = compiler__is_clang(cell->compiler);
	const char *family = clang ? "clang " : "gcc ";
	g_autofree char *wanted =
		g_strconcat(family, image__fact(cell->image, cell->compiler), NULL);
	g_autoptr(GPtrArray) of_main = binary__producers(binary, "main");
	g_autoptr(GPtrArray) producers = binary__producers(binary, NULL);
	g_autoptr(GPtrArray) compilers = strings__new(NULL);
	const char *other;

	add_compilers(compilers, !of_main->len ? producers : of_main);
	if (!of_main->len && !find_prefixed(compilers, family))
		add_compilers(compilers, binary->comments);
	other = find_prefixed(compilers, "clang");
	if (strings__has(compilers, wanted) && (clang || !other))
		return NULL;
	other = other ?: strings__strv(compilers)[0];
	return other ? g_strdup_printf("was compiled by %s, not %s", other, wanted) :
		       g_strdup_printf("has nothing to show that %s compiled it", wanted);
}

/*
 * ThinLTO adds ".llvm.N" to the symbols that it moves between units. rustc does the same inside
 * every crate, so where Rust is linked in, only a function with a plain C name counts.
 */
static bool shows_thin_lto(const struct binary *binary, const struct symbol *symbol)
{
	if (!strstr(symbol->name, ".llvm."))
		return false;
	return !find_prefixed(binary->comments, "rustc ") ||
	       (symbol->type == STT_FUNC && *symbol->name != '_' && !strstr(symbol->name, "rust"));
}

/*
 * gcc's link-time units have the producer "GNU GIMPLE", and file symbols with no name or
 * "<artificial>"; GNU ld adds one nameless file symbol of its own. LLVM's merged module is
 * "ld-temp.o", which GNU ld may leave out: then only the start-up files have file symbols.
 * ThinLTO shows only where it has renamed a symbol.
 */
enum lto_evidence toolchain__lto(const struct binary *binary)
{
	g_autoptr(GPtrArray) producers = binary__producers(binary, NULL);
	unsigned int nameless = 0, start_up = 0, own = 0;

	for_each_string(producer, strings__strv(producers)) {
		if (g_str_has_prefix(producer, "GNU GIMPLE") ||
		    (strstr(producer, "clang") && strstr(producer, " -flto")))
			return LTO_YES;
	}
	for_each(const struct symbol, symbol, binary->symbols) {
		if (shows_thin_lto(binary, symbol))
			return LTO_YES;
		if (symbol->type != STT_FILE)
			continue;
		if (g_strv_contains(STRV("ld-temp.o", "<artificial>"), symbol->name))
			return LTO_YES;
		if (!*symbol->name)
			nameless++;
		else if (text__matches_any(STRV("*crt*", "init.c", "*-init.*", "abi-note.c"),
					   symbol->name))
			start_up++;
		else
			own++;
	}
	if (nameless > 1 || (start_up && !own))
		return LTO_YES;
	return binary->stripped ? LTO_UNKNOWN : LTO_NO;
}

static void verify_lto(struct job *job, const struct binary *binary)
{
	const char *version = job->plan->source.version;
	enum lto_evidence evidence = toolchain__lto(binary);

	if (job->cell->lto && evidence == LTO_UNKNOWN)
		job__fail(job, "the perf binary is stripped, so nothing shows that it has LTO");
	else if (!job->cell->lto && evidence == LTO_YES)
		job__fail(job, "the perf binary was built with LTO, though the cell has LTO off");
	else if (!job->cell->lto || evidence == LTO_YES)
		return;
	else if (version && version__compare(version, "6.6") < 0 && !job->record->has_verdict)
		record__set_verdict(job->record, STATUS_SKIP, IGNORES_LTO);
	else
		job__fail(job, "the perf binary was built without LTO, in spite of LTO=1");
}

/* The first trace of @glob in the binary, or NULL. */
static char *find_trace(const struct binary *binary, json_t *features, const char *glob)
{
	if (g_str_has_prefix(glob, "struct ")) {
		const char *name = binary__find_struct(binary, glob + strlen("struct "));

		return name ? g_strconcat("has the struct ", name, NULL) : NULL;
	}
	for_each_string(library, strings__strv(binary->libraries)) {
		g_autofree char *stem = text__capture(library, "^(.*?)(?:-[\\d.]+)?\\.so");

		if (text__matches(glob, stem ?: library))
			return g_strconcat("links to ", library, NULL);
	}
	for_each_member(feature, present, features) {
		if (json_is_true(present) && text__matches(glob, feature))
			return g_strconcat("has the feature ", feature, NULL);
	}
	for_each(const struct symbol, symbol, binary->symbols) {
		if (symbol->type == STT_FUNC && text__matches(glob, symbol->name))
			return g_strconcat("has the function ", symbol->name, NULL);
	}
	return NULL;
}

static bool source_mentions(const struct job *job, const char *macro)
{
	g_autoptr(GTree) listing = listing__new(job->source);

	for_each_listed(node, listing) {
		const char *path = g_tree_node_key(node);
		g_autofree char *text = text__matches("*.[ch]", path) ?
						file__read_beneath(job->source, path) :
						NULL;

		if (text && strstr(text, macro))
			return true;
	}
	return false;
}

/* The make variable or macro that @word sets, if the source knows nothing of it; or NULL. */
static char *find_unknown(const struct job *job, const char *word)
{
	g_autofree char *variable = g_strndup(word, strcspn(word, "="));
	g_autofree char *macro = text__capture(word, "[= ]-D(\\w+)");

	if (job->record->unknown_options &&
	    g_strv_contains(const_strv(job->record->unknown_options), variable))
		return g_steal_pointer(&variable);
	/* An option such as -fsanitize shows in the binary, whatever the source knows. */
	if (g_regex_match_simple("[= ]-f", word, 0, 0))
		return NULL;
	return macro && !source_mentions(job, macro) ? g_steal_pointer(&macro) : NULL;
}

/* All that the variant sets, if the source knows none of it; or NULL. */
static char *find_ignored(const struct job *job)
{
	g_autoptr(GPtrArray) names = strings__new(NULL);

	for_each_string(word, job->cell->make_args) {
		g_autofree char *name = find_unknown(job, word);

		if (!name)
			return NULL;
		strings__add(names, name);
	}
	return names->len ? strings__join(names, " and ") : NULL;
}

static void verify_variant(struct job *job, const struct binary *binary)
{
	for_each_string(glob, job->cell->absent) {
		g_autofree char *trace = find_trace(binary, job->record->features, glob);

		if (trace) {
			job__fail(job, "the perf binary %s, which the variant %s must not", trace,
				  job->cell->variant);
			return;
		}
	}
	for_each_string(glob, job->cell->present) {
		g_autofree char *trace = find_trace(binary, job->record->features, glob);
		g_autofree char *ignored = trace ? NULL : find_ignored(job);

		if (ignored && !job->record->has_verdict)
			record__set_verdict(
				job->record, STATUS_SKIP,
				"this source ignores %s, so the variant %s would show nothing",
				ignored, job->cell->variant);
		else if (!trace && !ignored)
			job__fail(job, "the perf binary has no %s, which the variant %s must", glob,
				  job->cell->variant);
	}
}

static void verify_binary(struct job *job)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(binary_t) binary = binary__open(job->output, "perf", &error);
	g_autofree char *wrong = NULL;

	/* Such an entry has passed its own check of what it must produce, which may be no perf. */
	if (!binary && job->cell->is_build_test)
		return;
	if (!binary) {
		job__fail(job, "make succeeded, but left no perf binary at " PERF_BINARY ": %s",
			  error->message);
		return;
	}
	job->record->size = lseek(binary->fd, 0, SEEK_END);
	/* A package's compiler and LTO are only those of the checks' workloads. */
	if (job->cell->packaged) {
		verify_variant(job, binary);
		return;
	}
	wrong = toolchain__wrong_machine(binary, job->cell);
	if (!wrong)
		wrong = toolchain__wrong_compiler(binary, job->cell);
	if (wrong)
		job__fail(job, "the perf binary %s", wrong);
	verify_variant(job, binary);
	verify_lto(job, binary);
}

void perf__verify(struct job *job)
{
	struct record *record = job->record;

	verify_binary(job);
	if (record->causes->len && record->status != STATUS_FAIL) /* it did not start */
		record__set_verdict(record, STATUS_FAIL, "%s",
				    ((struct cause *)record->causes->pdata[0])->text);
}
