#include "sandbox/guest.h"

#include "sandbox/capacity.h"
#include "sandbox/kvm.h"

#define KVM_PROBE_SECONDS 60 /* it takes one or two, but the host may be busy */

/*
 * Results from a kernel that has oopsed cannot be trusted, so an oops ends the guest too. Without
 * time stamps, the same panic reads the same in every run.
 */
#define KERNEL_OPTIONS "loglevel=5 printk.time=0 oops=panic panic=-1"
#define ROOT_OPTIONS                                                             \
	"root=root rootfstype=9p ro init=" GUEST_INIT " rootflags=trans=virtio," \
	"version=9p2000.L,msize=512000,cache=loose"

/*
 * At fixed addresses, what QEMU has translated of a program serves its next start too. An emulated
 * CPU does not speculate, and is often slow enough to look locked up. With more than a few
 * thousand samples a second, it would do no other work.
 */
#define EMULATION_OPTIONS \
	"norandmaps mitigations=off nowatchdog sysctl.kernel.perf_event_max_sample_rate=5000"

/* perf's test of lock contention skips with fewer. */
#define CPUS "4"

/* In QEMU's options, a comma is written twice. */
static void add_with_path(GPtrArray *args, const char *option, const char *start, const char *path)
{
	g_autoptr(GString) escaped = g_string_new(path);

	g_string_replace(escaped, ",", ",,", 0);
	strings__add(args, option);
	strings__printf(args, "%s,path=%s", start, escaped->str);
}

static GPtrArray *bare_machine(const struct guest *guest, const char *accelerator,
			       const char *console)
{
	bool kvm = !strcmp(accelerator, "kvm");
	GPtrArray *args = strings__new(const_strv(guest->machine->qemu));

	strings__add(args, "-nodefaults", "-no-user-config", "-display", "none", "-no-reboot",
		     "-sandbox", "on,spawn=deny,elevateprivileges=deny", "-accel", accelerator,
		     "-cpu", kvm ? guest->machine->kvm_cpu : guest->machine->cpu, "-smp",
		     guest->machine->one_cpu && !kvm ? "1" : CPUS, "-m",
		     G_STRINGIFY(GUEST_GIGABYTES) "G", "-kernel", guest->kernel, "-serial",
		     "chardev:console");
	add_with_path(args, "-chardev", "file,id=console,append=on", console);
	return args;
}

/* Boot with no root: if KVM works, the kernel soon panics for lack of one. */
bool guest__probe_kvm(const struct guest *guest)
{
	g_autofree char *console = g_build_filename(guest->scratch, "probe", NULL);
	g_autoptr(GPtrArray) args = bare_machine(guest, "kvm", console);
	g_autoptr(GSubprocess) qemu = NULL;
	g_autofree char *said = NULL;
	g_autofree char *problem = kvm__problem(guest->machine);

	if (problem)
		return false;
	strings__add(args, "-append");
	strings__printf(args, "console=%s " KERNEL_OPTIONS, guest->machine->console);
	qemu = process__spawn(strings__strv(args),
			      G_SUBPROCESS_FLAGS_STDOUT_SILENCE | G_SUBPROCESS_FLAGS_STDERR_SILENCE,
			      NULL, ORPHAN_KILLED, NULL);
	if (qemu && process__wait(qemu, KVM_PROBE_SECONDS))
		said = file__text(console);
	return said && (strstr(said, "not syncing: VFS") || strstr(said, "No working init found"));
}

static void share(GPtrArray *args, const char *tag, const char *dir, bool writable)
{
	g_autofree char *start =
		g_strdup_printf("local,mount_tag=%s,security_model=none,multidevs=remap%s", tag,
				writable ? "" : ",readonly=on");

	if (dir)
		add_with_path(args, "-virtfs", start, dir);
}

/* QEMU puts the virtio devices on whichever bus the machine has. */
GPtrArray *guest__command(const struct guest *guest, const char *console, bool threads)
{
	const char *emulator = threads ? "tcg,thread=multi" : "tcg,thread=single";
	GPtrArray *args = bare_machine(guest, guest->kvm ? "kvm" : emulator, console);

	strings__add(args, "-append");
	strings__printf(args, "console=%s " KERNEL_OPTIONS " " ROOT_OPTIONS " %s %s",
			guest->machine->console, guest->machine->options,
			guest->kvm ? "" : EMULATION_OPTIONS);
	if (guest->initramfs)
		strings__add(args, "-initrd", guest->initramfs);
	strings__add(args, "-chardev", "stdio,id=port,signal=off", "-device",
		     "virtio-serial,max_ports=2", "-device", "virtserialport,chardev=port,nr=1");
	share(args, "root", guest->root, false);
	share(args, "source", guest->source, false);
	share(args, "output", guest->output, false);
	share(args, "modules", guest->modules, false);
	share(args, "headers", guest->headers, false);
	share(args, "work", guest->work, true);
	return args;
}

bool guest__is_emulators_fault(const char *panic)
{
	return strstr(panic, "int3: ");
}

#define PANIC_LINES 3
#define PANIC "Kernel panic - "

struct console {
	FILE *file;
	GPtrArray *alarms;
	bool panicked;
	char *last;
};

struct console *console__open(const char *path, GError **error)
{
	FILE *file = fopen(path, "w+e");
	struct console *console = file ? g_new(struct console, 1) : NULL;

	if (file)
		*console = (struct console){ .file = file, .alarms = strings__new(NULL) };
	else
		file__error(path, error);
	return console;
}

void console__close(struct console *console)
{
	if (!console)
		return;
	fclose(console->file);
	g_ptr_array_unref(console->alarms);
	g_free(console->last);
	g_free(console);
}

/* Of an oops, keep what happened and where. A warning has a "RIP" too, but no alarm before it. */
static void take_line(struct console *console, const char *line)
{
	bool first = !console->alarms->len;
	bool alarm = text__has(
		REGEX("\\bBUG: |kernel BUG at |Oops[: ]|int3: |protection fault|Unable to handle kernel|^dm-init: "),
		line);

	if (console->alarms->len < PANIC_LINES && !console->panicked &&
	    (strstr(line, PANIC) || (first ? alarm : !!strstr(line, "RIP: "))))
		strings__add(console->alarms, line);
	console->panicked |= !!strstr(line, PANIC);
	text__set(&console->last, g_strdup(line));
}

void console__drain(struct console *console, struct log *log)
{
	char bytes[1024];

	for (clearerr(console->file); fgets(bytes, sizeof(bytes), console->file);) {
		g_autofree char *line = text__one_line(bytes);
		g_autofree char *logged = g_strconcat("console: ", line, NULL);

		if (feof(console->file)) { /* the rest of the line is yet to come */
			fseek(console->file, -(long)strlen(bytes), SEEK_CUR);
			return;
		}
		if (!*line)
			continue;
		log__line(log, logged);
		take_line(console, line);
	}
}

bool console__alarmed(const struct console *console)
{
	return console->alarms->len > 0;
}

char *console__take_panic(struct console *console)
{
	char *text = console->panicked ? strings__join(console->alarms, "; ") : NULL;

	g_ptr_array_unref(console->alarms);
	console->alarms = strings__new(NULL);
	console->panicked = false;
	return text;
}

char *console__take_summary(struct console *console)
{
	return console__take_panic(console) ?: g_steal_pointer(&console->last);
}
