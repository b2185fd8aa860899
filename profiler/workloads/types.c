/*
 * Five ways to reach a struct's field "hot", each with a type of its own. A sample lands just
 * after the instruction that was slow, so the accesses come in runs.
 */
#define NOINLINE __attribute__((noinline))
#define FOUR(access) access, access, access, access
#define RUN(access) FOUR(access), FOUR(access), FOUR(access), FOUR(access)
#define ROUNDS 4000000L

/* The check is for x86-64, but the linters read this file on any host. */
#ifdef __x86_64__
#define ON_X86(code, base, value, type)                                                     \
	__asm__ volatile(code                                                               \
			 :                                                                  \
			 : "r"(base), "r"(value), "i"(__builtin_offsetof(struct type, hot)) \
			 : "memory")
#else
#define ON_X86(code, base, value, type) (void)(base)
#endif

/* No hot field is at offset 0, where a wrong answer tends to land. */
struct in_global {
	long cold[1];
	volatile long hot;
};

struct on_stack {
	long cold[2];
	volatile long hot;
};

struct by_pointer {
	long cold[3];
	volatile long hot;
};

/* Eight bytes, so that one instruction can scale the index. */
struct in_array {
	int cold;
	volatile int hot;
};

struct with_lock {
	long cold[5];
	long hot;
};

struct in_global global;
struct by_pointer pointee;
struct in_array array[64];
struct with_lock locked;

/* Hide an address from the optimizer. */
static void *volatile escape;

static NOINLINE void use_global(void)
{
	for (long i = 0; i < ROUNDS; i++)
		RUN(global.hot = i);
}

static NOINLINE void publish(void *address)
{
	escape = address;
}

/* The calls keep the variable out of the red zone, where perf does not look for it. */
static NOINLINE void use_stack(void)
{
	struct on_stack local;

	publish(&local);
	for (long i = 0; i < ROUNDS; i++)
		RUN(local.hot = i);
	publish(0);
}

static NOINLINE void use_pointer(struct by_pointer *pointer)
{
	for (long i = 0; i < ROUNDS; i++)
		RUN(pointer->hot = i);
}

/* Left to themselves, compilers form these two addresses first, and the offset is lost. */
static NOINLINE void use_array(struct in_array *elements)
{
	for (long i = 0; i < ROUNDS; i++)
		ON_X86(".rept 16; movl %k1, %c2(%0,%1,8); .endr", elements, i & 63, in_array);
}

static NOINLINE void use_lock(struct with_lock *pointer)
{
	for (long i = 0; i < ROUNDS / 16; i++)
		ON_X86(".rept 16; lock addq %1, %c2(%0); .endr", pointer, i, with_lock);
}

int main(void)
{
	use_global();
	use_stack();
	escape = &pointee;
	use_pointer(escape);
	escape = array;
	use_array(escape);
	escape = &locked;
	use_lock(escape);
	return 0;
}
