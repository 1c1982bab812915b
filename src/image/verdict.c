#include "image/verdict.h"

#include "base/text.h"

static const char *sign_of_change(const struct image_identity *identity,
                                  const struct file_status *status)
{
    bool was_deleted = ends_with(identity->path, DELETED_SUFFIX);
    if (identity->inode ? !has_recorded_inode(identity, status) : was_deleted)
        return "not the file that was mapped (another inode); if it is a faithful copy, put it "
               "under --symfs";
    if (identity->generation && status->generation && !is_injected(identity) &&
        identity->generation != status->generation)
        return "replaced since it was mapped (another inode generation)";
    if (identity->origin->recorded_at && status->modified_at > identity->origin->recorded_at)
        return "modified after the recording; if it is unchanged, put a copy under --symfs";
    if (identity->mapped_by && status->modified_at > identity->mapped_by)
        return "modified after it was mapped; if it is unchanged, put a copy under --symfs";
    return NULL;
}

static const char *objection_to(const struct image_identity *mapping, const struct file_facts *file)
{
    bool has_id = mapping->build_id.size;
    if (has_id && !file->build_id.size)
        return "another build (it has no build id)";
    /* The recording gives every vdso one name, and often only the native one's build id. */
    if (strcmp(mapping->path, VDSO_PATH) == 0)
        return mapping->low_addresses == file->is_32_bit ? NULL : "the vdso of another word size";
    const char *change = sign_of_change(mapping, &file->status);
    /* A mapping that has an inode got its build id by path, when the recording ended. */
    if (has_id)
        return mapping->inode && change && !file->fits_layout
                   ? "replaced during the recording (its segments do not fit the recorded mapping)"
                   : NULL;
    if (file->needs_recorded_inode && !has_recorded_inode(mapping, &file->status))
        return "not the file that was mapped (another inode)";
    if (!file->fits_layout)
        return "another build (its segments do not fit the recorded mapping)";
    if (file->is_original)
        return file->was_installed_before ? NULL : change;
    return file->differs_from_original
               ? "another build than the recorded file, which is still at its path"
               : NULL;
}

static bool is_another_inode(const struct file_status *status,
                             const struct image_identity *identity)
{
    return status->device == identity->device &&
           (status->inode != identity->inode || (status->generation && identity->generation &&
                                                 status->generation != identity->generation));
}

struct verdict judge_file(const struct image_identity *mapping, const struct file_facts *file)
{
    struct verdict verdict = {
        .has_other_build_id = mapping->build_id.size && file->build_id.size &&
                              !build_id_matches(&mapping->build_id, &file->build_id),
    };
    verdict.objection = verdict.has_other_build_id ? "another build" : objection_to(mapping, file);
    if (!mapping->mapped_by)
        return verdict;
    bool is_newer = file->status.modified_at > mapping->mapped_by;
    if (may_be_from_the_recording(&file->status, mapping) &&
        (is_newer || is_another_inode(&file->status, mapping)))
        verdict.replacement = REPLACED_DURING_RECORDING;
    else if (is_newer)
        verdict.replacement = REPLACED_AFTER_RECORDING;
    return verdict;
}
