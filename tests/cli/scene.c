#include "cli/scene.h"

#define STACK_BASE UINT64_C(0x7ffc00001000)

static uint64_t samples;

struct builder scene_begin(void)
{
#ifndef __x86_64__
    cr_skip_test("needs an x86-64 assembler");
#endif
    require_program("cc");
    struct command_result built = run_command(
        "cc -nostdlib -static -Wl,-Ttext=%#x,-z,max-page-size=4096,-z,separate-code " SOURCE_ROOT
        "/tests/cli/subject.S -o subject",
        TEXT);
    cr_assert_eq(built.status, 0, "%s", built.err);

    struct builder scene = {0};
    builder_event(&scene,
                  (struct built_event){"cpu-clock", PERF_TYPE_SOFTWARE, .stack_size = SCENE_DUMP});
    builder_event(&scene,
                  (struct built_event){"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS,
                                       .stack_size = SCENE_DUMP});
    builder_comm(&scene, 1, (struct comm_record){SCENE_PID, SCENE_PID, "app", false});
    builder_mapping(&scene, 2,
                    (struct mapping_record){SCENE_PID, SCENE_PID, TEXT, 0x1000, 0x1000,
                                            scratch_path("subject"), .executable = true});
    return scene;
}

void scene_add(struct builder *scene, struct built_sample sample)
{
    sample.time = ++samples * 1000000000;
    sample.period = 10;
    sample.pid = sample.pid ? sample.pid : SCENE_PID;
    sample.tid = sample.tid ? sample.tid : sample.pid;
    builder_sample(scene, sample);
}

void scene_sample(struct builder *scene, struct scene_sample sample)
{
    uint64_t words[SCENE_DUMP] = {0};
    const uint64_t *base = words + COUNT_OF(words) / 2;
    uint64_t *top = words + COUNT_OF(words) / 2;
    uint64_t pc = IN_START;
    for (const uint64_t *callee = sample.chain; *callee; callee++) {
        top[-1] = pc;
        pc = *callee;
        top -= pc == IN_OUTER || pc == IN_TWIN ? CALLER_FRAME / 8 : 1;
    }
    scene_add(scene,
              (struct built_sample){
                  .pid = sample.pid,
                  .tid = sample.tid,
                  .event = sample.event,
                  .ip = pc,
                  .abi = SAMPLE_ABI_64,
                  .registers = {[BUILT_X86_IP] = pc,
                                [BUILT_X86_SP] = STACK_BASE - 8 * (uint64_t)(base - top),
                                [BUILT_X86_BX] = 0x10000},
                  .stack = {(const uint8_t *)top, sample.copied ? sample.copied : SCENE_DUMP},
              });
}

void scene_end(struct builder *scene)
{
    builder_write(scene, "perf.data", CONTAINER_FILE);
    builder_free(scene);
}
