#include "cmd/cmd.h"
#include "plan/matrix.h"

int cmd__profiles(struct invocation *call, GError **error)
{
	g_autoptr(matrix_t) matrix = load_matrix(invocation__value(call, "matrix"), error);
	const char *key = invocation__has(call, "variants") ? "variants" : "profiles";

	if (!matrix)
		return EXIT_USAGE;
	for_each_member(name, entry, json_object_get(matrix->json, key))
		puts(name);
	return finish_output(error);
}
