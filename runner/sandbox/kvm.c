#include "sandbox/kvm.h"

/* An x86 host can have /dev/kvm without these, but an ordinary kernel then hangs in it. */
static bool cpu_lacks_virtualization(void)
{
	g_autofree char *text = file__text("/proc/cpuinfo");
	g_autofree char *flags = text__capture(text, "^flags\\s*:(.*)");

	return flags && !g_regex_match_simple("\\b(?:vmx|svm)\\b", flags, 0, 0);
}

char *kvm__problem(const struct machine *machine)
{
	int device;

	if (text__matches("no", g_getenv("DM_KVM") ?: ""))
		return g_strdup("DM_KVM is \"no\"; unset it");
	if (!machine || machine != machine__of_host())
		return g_strdup(
			"dm knows no guest of this host's machine; add one to machines.ini");
	if (cpu_lacks_virtualization())
		return g_strdup("the CPU shows no VT-x or AMD-V; turn that on in the firmware, or "
				"nested virtualization in the hypervisor");
	device = open("/dev/kvm", O_RDWR | O_CLOEXEC);
	if (device < 0)
		return g_strdup_printf(
			"/dev/kvm: %s; %s", g_strerror(errno),
			errno == EACCES ? "type \"sudo usermod -aG kvm $USER\", and log in again" :
					  "turn on virtualization in the firmware, and load kvm");
	close(device);
	if (!machine__has_qemu(machine))
		return g_strdup_printf("%s is not installed; \"make deps\" installs it",
				       machine->qemu[0]);
	return NULL;
}
