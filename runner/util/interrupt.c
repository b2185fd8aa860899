#include "util/interrupt.h"

#include <glib-unix.h>

#include "util/clock.h"

static int caught;

GCancellable *interrupt__cancellable(void)
{
	static GCancellable *cancellable;

	if (g_once_init_enter(&cancellable))
		g_once_init_leave(&cancellable, g_cancellable_new());
	return cancellable;
}

int interrupt__signal(void)
{
	return g_atomic_int_get(&caught);
}

bool interrupted(GError **error)
{
	return g_cancellable_set_error_if_cancelled(interrupt__cancellable(), error);
}

static gboolean on_signal(gpointer number)
{
	g_atomic_int_compare_and_exchange(&caught, 0, GPOINTER_TO_INT(number));
	g_cancellable_cancel(interrupt__cancellable());
	return G_SOURCE_CONTINUE;
}

static void watch(GMainContext *context, int number)
{
	g_autoptr(GSource) source = g_unix_signal_source_new(number);

	g_source_set_callback(source, on_signal, GINT_TO_POINTER(number), NULL);
	g_source_attach(source, context);
}

static gpointer dispatch(gpointer loop)
{
	g_main_loop_run(loop);
	return NULL;
}

void interrupt__catch(void)
{
	g_autoptr(GMainContext) context = g_main_context_new();
	struct sigaction hangup;

	watch(context, SIGINT);
	watch(context, SIGTERM);
	if (sigaction(SIGHUP, NULL, &hangup) || hangup.sa_handler != SIG_IGN) /* nohup */
		watch(context, SIGHUP);
	clock__watch(context);
	signal(SIGPIPE, SIG_IGN);
	g_thread_unref(g_thread_new("signals", dispatch, g_main_loop_new(context, false)));
}
