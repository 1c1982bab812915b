#include "perfdata/recognise.h"

#include "perfdata/sample.h"
#include "perfdata/side_band.h"

enum {
    PID_LIMIT = 1 << 22,
};

bool may_be_recognised(const struct raw_record *raw)
{
    return raw->size > RECORD_HEADER_SIZE && raw->size % 8 == 0 &&
           (raw->type == PERF_RECORD_SAMPLE || raw->type == PERF_RECORD_MMAP2 ||
            raw->type == PERF_RECORD_COMM || raw->type == TYPE_ATTR);
}

static bool is_sample(const struct events *events, const struct raw_record *raw)
{
    const struct event_attr *attr = events_owner(events, raw);
    struct sample_record sample;
    struct counters counters;
    return attr && sample_decode(events, attr, raw, &sample, &counters) == SAMPLE_FITS &&
           sample.mode != SAMPLE_MODE_OTHER;
}

static bool is_pid(int32_t number)
{
    return number > 0 && number <= PID_LIMIT;
}

static bool is_side_band(const struct metadata *metadata, const struct raw_record *raw)
{
    struct record record = {0};
    if (side_band_decode(metadata, raw, &record) != DECODED_RECORD)
        return false;
    if (record.kind == RECORD_COMM)
        return record.comm.exec && is_pid(record.comm.pid) && record.comm.tid == record.comm.pid;
    return is_pid(record.mapping.pid) && is_pid(record.mapping.tid) &&
           (record.mapping.path[0] == '/' || record.mapping.path[0] == '[');
}

static bool is_attr(const struct raw_record *raw)
{
    struct cursor body = raw_record_body(raw);
    cursor_take(&body, 4); /* type */
    uint32_t size = cursor_u32(&body);
    return raw->misc == 0 && size >= PERF_ATTR_SIZE_VER0 && size % 8 == 0 && size < raw->size;
}

bool is_recognised(const struct metadata *metadata, const struct raw_record *raw)
{
    if (raw->type == TYPE_ATTR)
        return metadata->events.attrs.count == 0 && is_attr(raw);
    if (raw->type == PERF_RECORD_SAMPLE)
        return is_sample(&metadata->events, raw);
    return is_side_band(metadata, raw);
}
