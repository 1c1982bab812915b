#include "arch/analysis.h"

enum analysis_result analyse_frame(const struct code_view *code, uint64_t address, bool is_return,
                                   struct row *row)
{
    (void)code, (void)address, (void)is_return, (void)row;
    return ANALYSIS_FAILED;
}

register_set analyse_restored_registers(const struct code_view *code, uint64_t address)
{
    (void)address;
    return code->arch->callee_saved;
}
