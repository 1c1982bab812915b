/* A program made of the places where unwinders fail. Each group of cases is short, because every
 * instruction is single-stepped, and checks its own result, so that a miscompiled or mistraced
 * run fails instead of being scored. The build says which optional groups it can hold:
 * WITH_PLUGIN, WITH_EXCEPTIONS. Fibers and ifuncs need glibc. */
#pragma once

#include <stdbool.h>

/* Keeps a function a real, separate call. */
#ifdef __clang__
#define SEPARATE __attribute__((noinline))
#else
#define SEPARATE __attribute__((noipa))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Returns its argument, which the optimiser cannot know. */
long opaque(long value);
/* Makes the optimiser believe that the memory is used. */
void escape(void *memory);

enum {
    MAPPED_STACK_SIZE = 64 * 1024
};
/* The lowest address of a new stack that no stack dump can read past, or NULL. */
char *map_stack(void);

bool run_frames(void);
bool run_control_flow(void);
bool run_assembly(void);
bool run_libraries(void);
bool run_signals(void);
bool run_jumps(void);
bool run_tasks(void);
bool run_plugin(const char *path);
bool run_exceptions(void);

/* Runs `work` with a handler for the recorder's --interrupt-every signal. */
bool run_interrupted(bool (*work)(void));

#ifdef __cplusplus
}
#endif
