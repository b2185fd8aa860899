#include "sandbox/machine.h"

static char *read_key(GKeyFile *file, const char *group, const char *key, const char *usual)
{
	return g_key_file_get_string(file, group, key, NULL) ?: g_strdup(usual);
}

static struct machine *read_machine(GKeyFile *file, const char *name)
{
	g_autofree char *usual_qemu = g_strconcat("qemu-system-", name, NULL);
	g_autofree char *qemu = read_key(file, name, "qemu", usual_qemu);
	const struct machine machine = {
		.name = g_strdup(name),
		.targets = g_key_file_get_string_list(file, name, "targets", NULL, NULL),
		.qemu = text__split(qemu, " \t"),
		.cpu = read_key(file, name, "cpu", "max"),
		.kvm_cpu = read_key(file, name, "kvm_cpu", "host"),
		.one_cpu = g_key_file_get_boolean(file, name, "one_cpu", NULL),
		.options = read_key(file, name, "options", ""),
		.console = read_key(file, name, "console", "ttyS0"),
		.kernel = read_key(file, name, "kernel", "vmlinux"),
		.magic = read_key(file, name, "magic", ""),
	};

	return g_memdup2(&machine, sizeof(machine));
}

static gpointer read_machines(gpointer unused G_GNUC_UNUSED)
{
	g_autofree char *path = self__shipped("images/kernels/machines.ini");
	g_autoptr(GKeyFile) file = g_key_file_new();
	g_autoptr(GError) error = NULL;
	g_auto(GStrv) names = NULL;
	GPtrArray *machines = g_ptr_array_new();

	if (g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, &error))
		names = g_key_file_get_groups(file, NULL);
	else
		say("%s: %s", path, error->message);
	for_each_string(name, names)
		g_ptr_array_add(machines, read_machine(file, name));
	return machines;
}

const GPtrArray *machines__all(void)
{
	static GOnce once = G_ONCE_INIT;

	return g_once(&once, read_machines, NULL);
}

const struct machine *machine__of_image(const struct image *image)
{
	for_each(const struct machine, machine, machines__all()) {
		if (text__matches_any(const_strv(machine->targets), image__fact(image, "target")))
			return machine;
	}
	return NULL;
}

const struct machine *machine__of_host(void)
{
	for_each(const struct machine, machine, machines__all()) {
		if (!strcmp(machine->name, self__host()->machine))
			return machine;
	}
	return NULL;
}

bool machine__has_qemu(const struct machine *machine)
{
	return process__is_installed(machine->qemu[0]);
}

static bool has_magic(FILE *file, const char *magic)
{
	char *hex;
	long offset = (long)g_ascii_strtoll(magic, &hex, 0);

	if (*hex++ != ':' || fseek(file, offset, SEEK_SET))
		return false;
	for (; hex[0] && hex[1]; hex += 2) {
		if (fgetc(file) != g_ascii_xdigit_value(hex[0]) * 16 + g_ascii_xdigit_value(hex[1]))
			return false;
	}
	return true;
}

const struct machine *machine__of_kernel(const char *path)
{
	g_autoptr(FILE) file = fopen(path, "re");

	for_each(const struct machine, machine, machines__all()) {
		if (file && has_magic(file, machine->magic))
			return machine;
	}
	return NULL;
}
