/* Whether guests can run under KVM on this host. */
#pragma once

#include "sandbox/machine.h"

/*
 * Why a guest of @machine cannot, with the remedy; or NULL. This is quick, and starts no guest, so
 * only guest__probe_kvm() gives proof.
 */
char *kvm__problem(const struct machine *machine);
