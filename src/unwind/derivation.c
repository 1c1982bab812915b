#include "unwind/derivation.h"

#include "unwind/module_code.h"

bool derive_from_code(const struct site *site, struct derivation *derivation)
{
    static const enum method methods[] = {
        [ANALYSIS_ROW] = METHOD_CODE_ANALYSIS,
        [ANALYSIS_FRAME_POINTER] = METHOD_FRAME_POINTER,
        [ANALYSIS_STUB] = METHOD_STUB,
        [ANALYSIS_OTHER_STACK] = METHOD_CODE_ANALYSIS,
        [ANALYSIS_OUTERMOST] = METHOD_CODE_ANALYSIS,
    };
    derivation->row = (struct row){0};
    enum analysis_result result =
        analyse_frame(&site->code->view, site->address, site->key.is_return, &derivation->row);
    if (result == ANALYSIS_OUTERMOST || result == ANALYSIS_OTHER_STACK)
        derivation_stop(derivation,
                        result == ANALYSIS_OUTERMOST ? OUTCOME_COMPLETE : OUTCOME_OTHER_STACK);
    derivation->method = methods[result];
    return result != ANALYSIS_FAILED;
}
