# A stand-in for perf, for quick tests of real containers and compilers. Tests plant their faults
# in a copy: as text added to plant.mk or plant.h, or as lines of "suite".
FLAGS = -O2 -g -Werror $(EXTRA_CFLAGS)
ifdef LTO
FLAGS += -flto $(if $(LD),$(if $(findstring lld,$(LD)),-fuse-ld=lld))
endif
ifndef NO_LIBELF
FLAGS += -DHAVE_LIBELF
LIBS = -lelf
endif

all: $(O)/perf

$(O)/perf:
	$(CC) $(FLAGS) perf.c $(LIBS) -o $@

include plant.mk
