// Tells LLVM's runtime where to count, before it starts. This is linked into each program, since
// many are started with an empty environment.

#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

// The compiler defines this only beside a counter, and the runtime complains if a program has none.
intptr_t __llvm_profile_counter_bias;

// With `%m` all processes of a program share one file. With `%c` they count straight into it, so
// a kill loses nothing. A process that cannot write there, as in a sandbox, counts nothing.
__attribute__((constructor(101))) static void choose_profile(void) {
    setenv("LLVM_PROFILE_FILE", access(FOLDER, W_OK) ? "/dev/null" : FOLDER "/%m%c.profraw", 1);
}
