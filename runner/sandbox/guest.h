/* A kernel in QEMU, and what it says on its console. */
#pragma once

#include "sandbox/container.h"
#include "sandbox/machine.h"

#define GUEST_INIT "/.dm-init"
#define GUEST_INITRAMFS_INIT "/.dm-initramfs"
#define HEADERS_DIR "/tmp/headers"

/* The strings are paths on the host. */
struct guest {
	const struct machine *machine;
	const char *kernel;
	const char *initramfs, *modules, *headers; /* each may be NULL */
	const char *root; /* from image/root.h */
	const char *source, *output, *work; /* as a test's container has them */
	const char *scratch; /* a folder of dm's own, outside those */
	bool kvm;
};

/* Does @guest's kernel start under KVM? /dev/kvm can be there while guests hang. */
bool guest__probe_kvm(const struct guest *guest);

/*
 * QEMU ends if the kernel panics or oopses. Its stdin and stdout are a shell's, and it adds the
 * console's output to the file @console. Without KVM, @threads gives each CPU a thread of its own.
 */
GPtrArray *guest__command(const struct guest *guest, const char *console, bool threads);

/*
 * With @threads, QEMU before 8.1 can run stale code while an x86 kernel patches itself, as it does
 * for each tracepoint. Is @panic of that kind?
 */
bool guest__is_emulators_fault(const char *panic);

struct console;

struct console *console__open(const char *path, GError **error);
void console__close(struct console *console);

/* Copy the lines that are new to @log. */
void console__drain(struct console *console, struct log *log);

/* Has an oops or a panic begun, since console__take_panic()? */
bool console__alarmed(const struct console *console);

/* The lines that tell of a panic since the last call, or NULL. */
char *console__take_panic(struct console *console);

/* Those, or else its last line; NULL if it has said nothing. */
char *console__take_summary(struct console *console);
