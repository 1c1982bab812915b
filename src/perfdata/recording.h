/*
 * Reads whatever `perf record` writes (a file, a pipe or a directory; plain or compressed) as
 * typed records in time order. Stack dumps are not copied where the input can be mapped, and
 * memory does not grow with the length of the recording. One thread at a time may use a recording.
 */
#pragma once

#include "base/error.h"
#include "perfdata/info.h"
#include "perfdata/paging.h"
#include "perfdata/record.h"

struct recording;
struct transcript;

/* "-" is standard input. NULL, with `error` set, if nothing in it can be used. */
struct recording *recording_open(const char *path, struct error *error);
/*
 * The same, but it reads `descriptor` unless that is -1, and copies all that it reads to
 * `transcript` unless that is NULL. Of the samples it copies those that the caller asks for.
 */
struct recording *recording_open_with(const char *path, int descriptor,
                                      struct transcript *transcript, struct error *error);
void recording_close(struct recording *recording);

/* The pointer is stable; the contents change only during recording_next(). */
const struct recording_info *recording_info(const struct recording *recording);

/*
 * Makes sure of the times of the first and last sample, by reading `path` once more if the
 * recording does not state them. Call it before the first record. False for a stream.
 */
bool recording_learn_span(struct recording *recording, const char *path);

/* The build id that the table lists for a path such as "[vdso32]"; unknown if there is none. */
struct build_id recording_build_id(const struct recording *recording, const char *path);

/* False at the end of the readable records. */
bool recording_next(struct recording *recording, struct record *record);

/* Copies the sample that was yielded last to the transcript. */
void recording_transcribe_sample(struct recording *recording, const struct sample_record *sample);
/* Whether other samples would change their meaning without it, or it is copied in any case. */
bool recording_needs_sample(const struct recording *recording, const struct sample_record *sample);

/* Afterwards: the byte offset and cause of damage or of an early end; NULL if it was whole. */
const struct error *recording_damage(const struct recording *recording);

/* Optional: reads ahead for the next record. False if the batch had better end before it. */
bool recording_read_on(struct recording *recording);

/* Ends a batch. The samples yielded so far stay readable until its loan is released. */
struct loan recording_end_batch(struct recording *recording);

/* Promises that no sample of that batch, or of an earlier one, will be read again. */
void recording_release(struct recording *recording, const struct loan *loan);
/* The same for every sample so far, for a caller that makes no batches. */
void recording_release_all(struct recording *recording);
