/* Linked last by mold, main ends the code segment, so its return address lies past that. */
#include "cases.h"

#include <stdlib.h>

SEPARATE static _Noreturn void run_and_exit(void)
{
    exit(run_frames() && run_control_flow() ? EXIT_SUCCESS : EXIT_FAILURE);
}

int main(void)
{
    run_and_exit();
}
