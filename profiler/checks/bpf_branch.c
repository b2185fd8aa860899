/*
 * Under PROFILE_ALL_BRANCHES a kernel's headers make "if" a macro that counts in the section
 * _ftrace_branch. A BPF program that is compiled so gets relocations which no loader accepts.
 */
#include "profiler/checks/check.h"

#define SECTION "_ftrace_branch"
#define OBJECT "program.bpf.o"
#define INCLUDE(dir) "-I" HEADERS_DIR "/" dir

struct traces {
	bool section;
	unsigned int relocations;
};

/*
 * With perf's include path and then kbuild's, as perf itself compiled such programs until 6.6. The
 * headers of Linux 7 also insist on the word size of their own machine.
 */
static bool compile(struct check_run *check, const char *file, const char *flag,
		    struct traces *traces)
{
	g_autoptr(GPtrArray) args = strings__new(
		STRV("clang", "-target", "bpf", "-O2", "-w", "-nostdinc", "-D__KERNEL__",
		     "-D__x86_64__", "-D__NR_CPUS__=2", "-DLINUX_VERSION_CODE=0x60000",
		     "-I" SOURCE_DIR "/" PERF_DIR "/include/bpf", INCLUDE("arch/x86/include"),
		     INCLUDE("arch/x86/include/generated"), INCLUDE("include"),
		     INCLUDE("arch/x86/include/uapi"), INCLUDE("arch/x86/include/generated/uapi"),
		     INCLUDE("include/uapi"), INCLUDE("include/generated/uapi"), "-include",
		     "linux/kconfig.h", "-c", file, "-o", OBJECT, flag));
	g_autofree char *messages = check__run(check, strings__strv(args));
	g_autoptr(binary_t) object = messages ? binary__open(check->job->work, OBJECT, NULL) : NULL;

	if (!object)
		return messages && check__set_verdict(check, STATUS_ERROR, "clang left no object");
	traces->section = binary__has_section(object, SECTION);
	traces->relocations = binary__relocations_to(object, SECTION);
	return true;
}

/*
 * The control: a program that should have the relocations must have them, or their absence proves
 * nothing.
 */
static bool run_control(struct check_run *check, GString *detail)
{
	struct traces plain = { 0 }, mended = { 0 };

	if (!check__stage(check, "bpf/branch") || !compile(check, "branch.c", NULL, &plain) ||
	    !compile(check, "branch.c", "-DUNDEF_IF", &mended))
		return check__set_verdict(check, STATUS_ERROR,
					  "dm's control could not be built: %s",
					  check->result->reason);
	g_string_append_printf(detail, "control: %u " SECTION " relocations, %u with #undef if",
			       plain.relocations, mended.relocations);
	if (mended.section || !!plain.relocations != check__profiles_branches(check))
		return check__set_verdict(check, STATUS_ERROR,
					  "%s, which is not what this kernel should give",
					  detail->str);
	return true;
}

/* A libbpf program has its types from BTF or from tools/, and never sees a kernel's headers. */
static bool includes_kernel_headers(const char *text)
{
	g_autofree char *program = text__capture(text, "^[^#\\n]*\\b(SEC)\\(\"");
	g_autofree char *header = text__capture(text, "^\\s*#\\s*include\\s*[<\"](uapi|linux)/");

	return program && header && !strstr(text, "vmlinux.h") && !strstr(text, "bpf_helpers.h");
}

static void find_programs(const char *source, const char *name, GPtrArray *programs)
{
	g_autofree char *path = g_build_filename(source, PERF_DIR, name, NULL);
	g_autofree char *relative = g_build_filename(PERF_DIR, name, NULL);
	g_auto(GStrv) children =
		g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? NULL : file__list(path);
	g_autofree char *text =
		text__matches("*.c", name) ? file__read_beneath(source, relative) : NULL;

	if (text && includes_kernel_headers(text))
		strings__add(programs, name);
	for_each_string(child, children) {
		g_autofree char *child_name = g_build_filename(name, child, NULL);

		find_programs(source, child_name, programs);
	}
}

void check__bpf_branch(struct check_run *check)
{
	g_autoptr(GString) control = g_string_new(NULL);
	g_autoptr(GPtrArray) programs = strings__new(NULL);
	g_autoptr(GPtrArray) results = strings__new(NULL);
	g_autoptr(GPtrArray) faults = strings__new(NULL);
	g_autofree char *list = NULL;

	if (check->job->cell->packaged) {
		check__set_verdict(check, STATUS_SKIP, "a package has no source of BPF programs");
		return;
	}
	if (!check->session->tests->headers) {
		check__set_verdict(check, STATUS_SKIP,
				   "dm did not build this kernel, so has no headers");
		return;
	}
	if (!check__needs_program(check, "clang") || !run_control(check, control))
		return;
	find_programs(check->job->source, "", programs);
	for_each_string(name, strings__strv(programs)) {
		g_autofree char *path = g_build_filename(SOURCE_DIR, PERF_DIR, name, NULL);
		struct traces traces = { 0 };

		if (!compile(check, path, NULL, &traces)) {
			check__set_verdict(check, check->result->status, "%s: %s", name,
					   check->result->reason);
			return;
		}
		strings__printf(traces.section ? faults : results, "%s has %u", name,
				traces.relocations);
	}
	list = strings__join(!faults->len ? results : faults, ", ");
	if (!programs->len)
		check__set_verdict(
			check, STATUS_SKIP,
			"%s; only the control ran: no BPF program here includes kernel headers",
			control->str);
	else
		check__set_verdict(check, !faults->len ? STATUS_PASS : STATUS_FAIL,
				   SECTION " relocations: %s; %s", list, control->str);
}
