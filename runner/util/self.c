#include "util/self.h"

const char *self__version(void)
{
	return DM_VERSION;
}

const char *self__build_digest(void)
{
	return DM_BUILD_DIGEST;
}

char *self__shipped(const char *name)
{
	g_autofree char *binary = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *installed = g_canonicalize_filename("../../share/dm", binary ?: "/");
	g_autofree char *landmark = g_build_filename(installed, "matrix.json", NULL);

	return g_build_filename(g_file_test(landmark, G_FILE_TEST_EXISTS) ? installed : CHECKOUT,
				name, NULL);
}

const struct utsname *self__host(void)
{
	static _Thread_local struct utsname host;

	uname(&host);
	return &host;
}
