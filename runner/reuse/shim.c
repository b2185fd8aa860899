#include "reuse/shim.h"

#include "reuse/shim/events.h"
#include "util/file.h"
#include "util/self.h"

#define LIBRARY SHIM_DIR "/shim.so"
#define BUILD_SECONDS 300

/* The shim is compiled with no header of dm's but its own, so it names these again. */
_Static_assert(!__builtin_strcmp(SHIM_DIR SHIM_OUTPUT SHIM_OLD_OUTPUT,
				 WORK_DIR OUTPUT_DIR OLD_OUTPUT_DIR),
	       "the shim's paths are a container's");

/* With the compiler of the image's own programs, not the cell's. A make and a recipe try it. */
static const char build[] =
	"for cc in gcc cc clang; do "
	"cat *.c | $cc -std=gnu11 -D_GNU_SOURCE -U_FORTIFY_SOURCE -fPIC -shared -pipe -xc - -ldl "
	"-o " LIBRARY " && break; done && "
	"export LD_PRELOAD=" LIBRARY " " ACTION_VARIABLE "=" ACTION_NEW " && "
	"said=$({ make -v && sh -c :; } 2>&1 >/dev/null) && [ -z \"$said\" ] && : >" EVENTS_FILE;

static bool stage(const char *work)
{
	g_autofree char *sources = self__shipped(SHIM_SOURCES);
	g_auto(GStrv) names = file__list(sources);

	for_each_string(name, names) {
		g_autofree char *shipped = g_build_filename(SHIM_SOURCES, name, NULL);

		if (!file__put_shipped(work, shipped, NULL))
			return false;
	}
	return true;
}

args_t *shim__prepare(struct sandbox *sandbox, const char *work)
{
	const struct command command = {
		.argv = STRV("sh", "-c", build),
		.dir = SHIM_DIR,
		.shown = "",
	};
	g_autofree char *messages = NULL;

	if (!stage(work) || sandbox__run(sandbox, &command, BUILD_SECONDS, &messages))
		return args__new(NULL);
	/* A build may run a program that it made with ASan, which would insist on being first. */
	return args__new(STRV("env", "LD_PRELOAD=" LIBRARY, ACTION_VARIABLE "=" ACTION_NEW,
			      "ASAN_OPTIONS=verify_asan_link_order=0"));
}

char *shim__events(const char *work)
{
	return file__beneath(work, EVENTS_FILE);
}
