#include "formats/perf.h"

#include "image/host.h"
#include "image/kernel_files.h"
#include "perfdata/rewriter.h"
#include "process/jit.h"
#include "symbols/site_names.h"
#include "unwind/remark.h"
#include "unwind/sink.h"

enum {
    COMMIT_INTERVAL = NANOSECONDS_PER_SECOND,
    /* What is known of a site: these two, or else its mark plus SITE_MARKED. */
    SITE_UNSEEN = 0,
    SITE_PLAIN,
    SITE_MARKED,
};

struct time_of_use {
    uint64_t first, last;
};

struct perf_writer {
    struct sample_sink sink;
    struct transcript transcript;
    struct perf_output *output;

    pthread_mutex_t lock; /* guards the rest, since the reading thread may write too */
    struct rewriter rewriter;
    int64_t commit_due_at;
    struct symbolizer *symbolizer;
    ARRAY(uint32_t) sites;            /* by id */
    ARRAY(bool) modules_seen;         /* likewise */
    ARRAY(struct name_request) names; /* by the id that they are stored with */
    ARRAY(struct time_of_use) uses;   /* likewise */
    uint64_t time;                    /* of the sample that is being written */
    ARRAY(uint64_t) chain;
    struct packer remark;
};

void perf_adjust_options(struct session_options *options)
{
    options->unwinds_all_events = true;
    options->drops_kernel_frames = false;
    options->naming = (struct naming_options){0};
}

/* A pipe does not give the kernel's id, and after a reboot nothing else would find its names. */
static struct build_id id_of_kernel(const struct module *module)
{
    const struct kernel_code *boot = module->boot;
    const struct origin *origin = &boot->origin;
    bool is_running =
        !origin->recorded_at && recorded_on_this_host(origin) && runs_recorded_release(origin);
    return boot->build_id.size || boot->kernel || !is_running ? boot->build_id
                                                              : running_kernel_build_id(NULL);
}

static void list_module(struct perf_writer *writer, const struct module *module,
                        const struct frame *frame)
{
    bool in_kernel = module->kind == MODULE_KERNEL || module->kind == MODULE_KERNEL_MODULE;
    const struct image_header *header =
        module->kind == MODULE_FILE ? image_header(module->image) : NULL;
    if (!in_kernel && !header)
        return;
    struct build_id id = in_kernel ? id_of_kernel(module) : header->build_id;
    /* The id would vouch for a file that may be another build, or for a 64-bit vdso. */
    if (header &&
        (header->is_unproven || (frame->pc <= UINT32_MAX && strcmp(module->path, VDSO_PATH) == 0)))
        id = (struct build_id){0};
    if (id.size)
        rewriter_add_build_id(&writer->rewriter, module->path, id, in_kernel);
    if (writer->output->take_file)
        writer->output->take_file(writer->output->context, module, id);
}

static struct stored_name stored_form(const struct name_request *request, size_t id)
{
    const struct address_names *names = &request->names;
    struct source_frame frame = names->count ? names->frames[0] : (struct source_frame){0};
    return (struct stored_name){
        .id = (uint32_t)id,
        .in_kernel = module_in_kernel(request->module),
        .is_ambiguous = names->is_ambiguous,
        .offset = request->offset,
        .function_offset = names->function_offset,
        .path = request->module->path,
        .function = frame.function,
        .file = frame.file,
        .line = frame.line,
    };
}

static uint32_t store_name(struct perf_writer *writer, const struct site *site)
{
    size_t id = writer->names.count;
    array_push(&writer->names,
               (struct name_request){.module = site->key.module, .offset = site_name_offset(site)});
    array_push(&writer->uses, (struct time_of_use){writer->time, writer->time});
    symbolizer_resolve(writer->symbolizer, array_last(&writer->names), 1, 1);
    struct stored_name name = stored_form(array_last(&writer->names), id);
    rewriter_add_name(&writer->rewriter, &name);
    return name.id;
}

/*
 * Node.js and Python buffer their jitdumps, so a frame may have been stored without its load, or
 * with an earlier one. Stores each load that the address had while it was in use. False if the dump
 * has nothing to add.
 */
static bool store_late_loads(struct perf_writer *writer, struct stored_name stored,
                             const struct module *module)
{
    if (!module_is_jit(module) || !module->jit || !jit_process_is_live(module->jit) ||
        (module->code && !module->code->dump))
        return false;
    uint64_t address =
        stored.offset +
        (module->code && module->kind == MODULE_JIT_CODE ? module->code->address : 0);
    struct time_of_use use = writer->uses.items[stored.id];
    for (uint64_t time = use.last, since = 1; since; time = since - 1) {
        const struct jit_code *code = jit_load_since(module->jit, address, time, &since);
        since = since > use.first ? since : 0;
        bool is_same = !code || (module->code && strcmp(code->name, module->code->name) == 0);
        if (is_same && !since && time == use.last)
            return false;
        struct stored_name name = stored;
        if (!is_same) {
            name = (struct stored_name){.id = name.id, .path = name.path, .offset = name.offset};
            name.function = code->name;
            name.function_offset = address - code->address;
            if (!jit_code_line(code, name.function_offset, &name.file, &name.line))
                name.file = NULL;
        }
        name.since = since;
        rewriter_correct_name(&writer->rewriter, &name);
    }
    return true;
}

/* A live process may have written more to its perf map or jitdump since a name was stored. */
static void correct_names(struct perf_writer *writer)
{
    size_t count = writer->names.count;
    struct name_request *final = allocate(count, sizeof *final);
    for (size_t id = 0; id < count; id++) {
        final[id] = writer->names.items[id];
        if (final[id].module->kind == MODULE_ANONYMOUS)
            jit_process_end(final[id].module->jit);
    }
    symbolizer_resolve(writer->symbolizer, final, count, 1);
    for (size_t id = 0; id < count; id++) {
        struct stored_name was = stored_form(&writer->names.items[id], id);
        struct stored_name name = stored_form(&final[id], id);
        if (store_late_loads(writer, name, final[id].module))
            continue;
        if (strcmp(was.function ?: "", name.function ?: "") != 0 ||
            was.function_offset != name.function_offset)
            rewriter_correct_name(&writer->rewriter, &name);
    }
    free(final);
}

/* Perf maps and jitdumps do not last, and a --kcore directory's symbols are left behind. */
static bool needs_stored_name(const struct module *module)
{
    if (module->kind == MODULE_KERNEL || module->kind == MODULE_KERNEL_MODULE)
        return module->boot->recorded_kallsyms;
    return (module_is_jit(module) && !module->is_precompiled) || module->stored;
}

/* Without a recorded build id, a reader might take another file for the one that was mapped. */
static bool is_distrusted(const struct site *site)
{
    const struct module *module = site->key.module;
    return module->kind == MODULE_FILE &&
           (site->key.offset & SITE_DISTRUSTED ||
            (image_open(module->image) == IMAGE_MISMATCH && !image_build_id(module->image).size));
}

static uint32_t meet_site(struct perf_writer *writer, const struct frame *frame)
{
    const struct site *site = frame->site;
    const struct module *module = site->key.module;
    array_resize(&writer->modules_seen, MAX(writer->modules_seen.count, (size_t)module->id + 1));
    if (!writer->modules_seen.items[module->id])
        list_module(writer, module, frame);
    writer->modules_seen.items[module->id] = true;
    uint32_t state = is_distrusted(site) ? SITE_MARKED + MARK_DISTRUSTED : SITE_PLAIN;
    if (needs_stored_name(module))
        state = SITE_MARKED + MARK_FIRST_NAME + store_name(writer, site);
    array_resize(&writer->sites, MAX(writer->sites.count, (size_t)site->id + 1));
    return writer->sites.items[site->id] = state;
}

static void mark_frames(struct perf_writer *writer, const struct frame *frames, uint32_t count)
{
    for (uint32_t i = 0, unmarked_from = 0; i < count; i++) {
        uint32_t id = frames[i].site->id;
        uint32_t state = id < writer->sites.count ? writer->sites.items[id] : SITE_UNSEEN;
        if (state == SITE_UNSEEN)
            state = meet_site(writer, &frames[i]);
        if (state >= SITE_MARKED) {
            remark_add_mark(&writer->remark, i - unmarked_from, state - SITE_MARKED);
            unmarked_from = i + 1;
        }
        if (state >= SITE_MARKED + MARK_FIRST_NAME)
            writer->uses.items[state - SITE_MARKED - MARK_FIRST_NAME].last = writer->time;
    }
}

/* Copies the sample's whole chain if it was not unwound, and otherwise only the kernel's part. */
static void copy_recorded_chain(struct perf_writer *writer, const struct entry *sample_entry,
                                const struct unwound_sample *sample)
{
    struct words recorded = rewriter_recorded_chain(&writer->rewriter, sample_entry);
    struct raw_record raw = raw_record_at(sample_entry->data, recorded.swapped);
    bool has_user_part = sample->walk.outcome == OUTCOME_RECORDED_CHAIN;
    writer->chain.count = 0;
    for (uint32_t i = 0; i < recorded.count; i++) {
        uint64_t entry = words_get(recorded, i);
        if (entry == (uint64_t)PERF_CONTEXT_USER && !has_user_part)
            break;
        array_push(&writer->chain, entry);
    }
    if (recorded.count == 0 && sample->walk.kernel_frames && !raw_record_is_from_guest(&raw)) {
        array_push(&writer->chain, (uint64_t)PERF_CONTEXT_KERNEL);
        array_push(&writer->chain, sample->frames[0].pc);
    }
}

/* perf and hotspot look an entry up as it is, so a caller's must lie within its call. */
static void add_walked_frames(struct perf_writer *writer, const struct frame *frames,
                              const struct walk_result *walk)
{
    array_push(&writer->chain, (uint64_t)PERF_CONTEXT_USER);
    array_reserve(&writer->chain, walk->frame_count);
    for (uint32_t i = walk->kernel_frames; i < walk->frame_count; i++) {
        const struct site *site = frames[i].site;
        writer->chain.items[writer->chain.count++] =
            frames[i].pc - (site->key.is_return && !site->follows_no_call);
    }
}

static void write_sample(struct perf_writer *writer, const struct entry *entry,
                         const struct unwound_sample *sample)
{
    struct walk_result walk = sample->walk;
    writer->time = sample->time;
    copy_recorded_chain(writer, entry, sample);
    if (outcome_is_of_walk(walk.outcome)) {
        size_t limit = rewriter_chain_limit(entry);
        size_t room = limit - MIN(limit, writer->chain.count + 1);
        if (walk.frame_count - walk.kernel_frames > room) {
            walk.frame_count =
                MIN(walk.frame_count - walk.borrowed_frames, walk.kernel_frames + (uint32_t)room);
            walk.borrowed_frames = 0;
            walk.outcome = OUTCOME_STACK_LIMIT;
        }
        add_walked_frames(writer, sample->frames, &walk);
    }
    remark_begin(&writer->remark, walk.outcome, walk.borrowed_frames);
    mark_frames(writer, sample->frames, walk.frame_count);
    rewriter_add_sample(&writer->rewriter, entry, sample->time, writer->chain.items,
                        MIN(writer->chain.count, rewriter_chain_limit(entry)),
                        packed(&writer->remark));
}

static void begin_writing(struct perf_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    if (!writer->rewriter.transcript)
        rewriter_open(&writer->rewriter, &writer->transcript, writer->output->descriptor);
}

static bool take_samples(struct sample_sink *sink, const struct unwound_sample *samples,
                         size_t count)
{
    struct perf_writer *writer = (struct perf_writer *)sink;
    begin_writing(writer);
    for (size_t i = 0; i < count; i++) {
        /* The other members of a group have no record of their own. */
        const struct entry *entry = rewriter_advance(&writer->rewriter);
        if (entry && entry->number == samples[i].number)
            write_sample(writer, entry, &samples[i]);
    }
    int64_t now = host_date();
    if (count && now >= writer->commit_due_at) {
        rewriter_commit(&writer->rewriter);
        writer->commit_due_at = now + COMMIT_INTERVAL;
    }
    bool goes_on = !writer->rewriter.container.problem;
    pthread_mutex_unlock(&writer->lock);
    return goes_on;
}

static void copy_waiting_records(void *context)
{
    struct perf_writer *writer = context;
    begin_writing(writer);
    rewriter_advance(&writer->rewriter);
    pthread_mutex_unlock(&writer->lock);
}

static void finish(struct perf_writer *writer)
{
    if (writer->rewriter.transcript) {
        correct_names(writer);
        writer->output->problem = rewriter_close(&writer->rewriter);
    }
    symbolizer_destroy(writer->symbolizer);
    transcript_free(&writer->transcript);
    array_free(&writer->sites);
    array_free(&writer->modules_seen);
    array_free(&writer->names);
    array_free(&writer->uses);
    array_free(&writer->chain);
    array_free(&writer->remark.bytes);
    pthread_mutex_destroy(&writer->lock);
}

enum read_status perf_write(struct session *session, const char *path, int input,
                            struct perf_output *output, struct summary *summary,
                            struct error *error)
{
    struct perf_writer writer = {
        .sink.take = take_samples,
        .transcript = {copy_waiting_records, &writer, .lock = PTHREAD_MUTEX_INITIALIZER},
        .output = output,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .symbolizer = symbolizer_create(&session_options(session)->search,
                                        (struct naming_options){.lines = true}),
    };
    enum read_status status =
        session_transcribe(session, path, input, &writer.transcript, &writer.sink, summary, error);
    if (status != READ_FAILED)
        copy_waiting_records(&writer);
    finish(&writer);
    if (!output->problem)
        return status;
    fail(error, "%s: cannot write: %s; free some space, or write elsewhere with -o", output->name,
         strerror(output->problem));
    return READ_FAILED;
}
