/*
 * Linked into dm for ThreadSanitizer. GLib's locks are bare futexes, which that cannot see, so each
 * that dm uses is wrapped here to say what it orders.
 */
#include <dlfcn.h>
#include <glib.h>

/* The labels give the sanitizer's and GLib's names, which C reserves or GLib's headers redefine. */
void tsan_acquire(void *address) __asm__("__tsan_acquire");
void tsan_release(void *address) __asm__("__tsan_release");
const char *suppressions(void) __asm__("__tsan_default_suppressions");
void mutex_lock(GMutex *mutex) __asm__("g_mutex_lock");
void mutex_unlock(GMutex *mutex) __asm__("g_mutex_unlock");
void queue_push(GAsyncQueue *queue, gpointer item) __asm__("g_async_queue_push");
gpointer queue_pop(GAsyncQueue *queue, guint64 timeout) __asm__("g_async_queue_timeout_pop");
GThreadPool *pool_new(GFunc work, gpointer shared, gint threads, gboolean exclusive,
		      GError **error) __asm__("g_thread_pool_new");
gboolean pool_push(GThreadPool *pool, gpointer item, GError **error) __asm__("g_thread_pool_push");
void pool_free(GThreadPool *pool, gboolean at_once, gboolean wait) __asm__("g_thread_pool_free");
gboolean once_enter(void *slot) __asm__("g_once_init_enter");
void once_leave(void *slot, gsize value) __asm__("g_once_init_leave");

#define REAL(wrapper, name) ((__typeof__(&(wrapper)))dlsym(RTLD_NEXT, name))

/*
 * What GLib does by itself, it does under locks of its own. TSan does not see openat(), so it takes
 * a descriptor from there for the last one that had its number. Jansson counts references
 * atomically, but first reads the count plainly, only to see whether the value is a constant.
 */
const char *suppressions(void)
{
	return "called_from_lib:libglib-2.0.so\ncalled_from_lib:libgobject-2.0.so\n"
	       "called_from_lib:libgio-2.0.so\ncalled_from_lib:libpcre2-8.so\n"
	       "race:^folder__read$\nrace_top:^json_incref$\nrace_top:^json_decref$\n";
}

void mutex_lock(GMutex *mutex)
{
	REAL(mutex_lock, "g_mutex_lock")(mutex);
	tsan_acquire(mutex);
}

void mutex_unlock(GMutex *mutex)
{
	tsan_release(mutex);
	REAL(mutex_unlock, "g_mutex_unlock")(mutex);
}

void queue_push(GAsyncQueue *queue, gpointer item)
{
	tsan_release(item);
	REAL(queue_push, "g_async_queue_push")(queue, item);
}

gpointer queue_pop(GAsyncQueue *queue, guint64 timeout)
{
	gpointer item = REAL(queue_pop, "g_async_queue_timeout_pop")(queue, timeout);

	if (item)
		tsan_acquire(item);
	return item;
}

/* All of dm's pools have one function. GIO's own are left alone. */
static GFunc pool_work;

static void work_in_pool(gpointer item, gpointer shared)
{
	tsan_acquire(item);
	__atomic_load_n(&pool_work, __ATOMIC_RELAXED)(item, shared);
	tsan_release(shared);
}

GThreadPool *pool_new(GFunc work, gpointer shared, gint threads, gboolean exclusive, GError **error)
{
	if (shared)
		__atomic_store_n(&pool_work, work, __ATOMIC_RELAXED);
	return REAL(pool_new, "g_thread_pool_new")(shared ? work_in_pool : work, shared, threads,
						   exclusive, error);
}

gboolean pool_push(GThreadPool *pool, gpointer item, GError **error)
{
	tsan_release(item);
	return REAL(pool_push, "g_thread_pool_push")(pool, item, error);
}

void pool_free(GThreadPool *pool, gboolean at_once, gboolean wait)
{
	gpointer shared = pool->user_data;

	REAL(pool_free, "g_thread_pool_free")(pool, at_once, wait);
	tsan_acquire(shared);
}

gboolean once_enter(void *slot)
{
	gboolean first = REAL(once_enter, "g_once_init_enter")(slot);

	tsan_acquire(slot);
	return first;
}

void once_leave(void *slot, gsize value)
{
	tsan_release(slot);
	REAL(once_leave, "g_once_init_leave")(slot, value);
}
