#include "perfdata/container.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2", on a little-endian machine */

enum {
    FILE_HEADER_SIZE = 104,
    SMALLEST_COMMIT = 256 << 10,
    RECORD_BYTES_PER_FEATURE_BYTE = 16,
};

static struct packer new_packer(const struct container *container)
{
    return (struct packer){.swapped = container->records.swapped};
}

void container_open(struct container *container, int descriptor, bool swapped)
{
    struct stat status;
    container->descriptor = descriptor;
    container->is_pipe = fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
                         lseek(descriptor, 0, SEEK_CUR) != 0 ||
                         fcntl(descriptor, F_GETFL) & O_APPEND;
    container->records.swapped = container->trailer.swapped = swapped;
    for (size_t i = 0; i < FEATURE_LIMIT; i++)
        container->features[i].swapped = swapped;
    if (container->is_pipe) {
        pack_unsigned(&container->records, MAGIC, 8);
        pack_unsigned(&container->records, PIPE_HEADER_SIZE, 8);
    }
}

void container_close(struct container *container)
{
    if (!container->is_pipe)
        lseek(container->descriptor, 0, SEEK_END);
    for (size_t i = 0; i < FEATURE_LIMIT; i++)
        array_free(&container->features[i].bytes);
    array_free(&container->records.bytes);
    array_free(&container->events.bytes);
    array_free(&container->trailer.bytes);
}

void container_add_event(struct container *container, struct bytes attr, struct bytes ids)
{
    if (!container->is_pipe && !container->data_start) {
        pack_unsigned(&container->events, attr.size, 8);
        pack_unsigned(&container->events, ids.size, 8);
        pack_bytes(&container->events, attr);
        pack_bytes(&container->events, ids);
        container->attr_size = MAX(container->attr_size, attr.size);
        return;
    }
    /* In a record, the attr's own size says where the ids start. */
    struct packer *records = &container->records;
    uint64_t stated = load_unsigned(attr.data + 4, 4, records->swapped);
    attr.size = (size_t)MIN(attr.size, MAX(stated, PERF_ATTR_SIZE_VER0));
    size_t start = pack_record_begin(records, TYPE_ATTR, 0);
    pack_bytes(records, attr);
    store_unsigned(records->bytes.items + start + RECORD_HEADER_SIZE + 4, attr.size, 4,
                   records->swapped);
    pack_bytes(records, ids);
    pack_record_end(records, start);
    if (records->bytes.count == start)
        container->problem = EMSGSIZE;
}

static void pipe_feature(struct packer *records, enum feature feature, struct bytes content)
{
    if (feature == FEATURE_BUILD_ID) {
        pack_bytes(records, content);
    } else if (feature == FEATURE_TRACING_DATA) {
        size_t start = pack_record_begin(records, TYPE_TRACING_DATA, 0);
        pack_unsigned(records, (content.size + 7) & ~(size_t)7, 4);
        pack_record_end(records, start);
        pack_bytes(records, content);
        pack_padding(records, start);
    } else if (content.size) {
        size_t start = pack_record_begin(records, TYPE_FEATURE, 0);
        pack_unsigned(records, feature, 8);
        pack_bytes(records, content);
        pack_record_end(records, start);
    }
}

void container_add_feature(struct container *container, enum feature feature, struct bytes content)
{
    if (container->is_pipe) {
        pipe_feature(&container->records, feature, content);
        return;
    }
    if (feature != FEATURE_BUILD_ID)
        container->features[feature].bytes.count = 0;
    pack_bytes(&container->features[feature], content);
    container->has_feature[feature] = true;
}

void container_add_build_id(struct container *container, const char *path, struct build_id id,
                            uint16_t mode)
{
    struct packer entry = new_packer(container);
    size_t start = pack_record_begin(&entry, container->is_pipe ? TYPE_BUILD_ID : 0,
                                     mode | MISC_BUILD_ID_HAS_SIZE);
    pack_unsigned(&entry, UINT32_MAX, 4); /* the host, and no guest */
    pack_bytes(&entry, (struct bytes){id.bytes, sizeof id.bytes});
    pack_bytes(&entry, (struct bytes){(uint8_t[]){id.size, 0, 0, 0}, 4});
    pack_string(&entry, path, PATH_MAX - 16);
    pack_record_end(&entry, start);
    container_add_feature(container, FEATURE_BUILD_ID, packed(&entry));
    array_free(&entry.bytes);
}

static bool write_at(struct container *container, struct bytes bytes, uint64_t offset)
{
    int out = container->descriptor;
    for (size_t done = 0; done < bytes.size;) {
        const uint8_t *rest = bytes.data + done;
        ssize_t count = container->is_pipe
                            ? write(out, rest, bytes.size - done)
                            : pwrite(out, rest, bytes.size - done, (off_t)(offset + done));
        if (count >= 0) {
            done += (size_t)count;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = out, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            container->problem = container->problem ?: errno;
            return false;
        }
    }
    return true;
}

static void pack_section(struct packer *packer, uint64_t start, uint64_t end)
{
    pack_unsigned(packer, start, 8);
    pack_unsigned(packer, end - start, 8);
}

static bool write_header(struct container *container, bool with_features)
{
    struct packer header = new_packer(container);
    pack_unsigned(&header, MAGIC, 8);
    pack_unsigned(&header, FILE_HEADER_SIZE, 8);
    pack_unsigned(&header, container->attr_size + SECTION_SIZE, 8);
    pack_section(&header, container->attrs_start, container->data_start);
    pack_section(&header, container->data_start, container->data_end);
    pack_section(&header, 0, 0);
    for (size_t first = 0; first < FEATURE_LIMIT; first += 64) {
        uint64_t bits = 0;
        for (size_t bit = 0; bit < 64 && with_features; bit++)
            bits |= (uint64_t)container->has_feature[first + bit] << bit;
        pack_unsigned(&header, bits, 8);
    }
    bool written = write_at(container, packed(&header), 0);
    array_free(&header.bytes);
    return written;
}

static bool write_events(struct container *container)
{
    struct packer ids = new_packer(container);
    struct packer attrs = new_packer(container);
    struct bytes all = packed(&container->events);
    for (struct cursor events = cursor_over(all.data, all.size, false); events.left;) {
        size_t attr_size = (size_t)cursor_u64(&events);
        size_t ids_size = (size_t)cursor_u64(&events);
        struct cursor attr = cursor_split(&events, attr_size);
        struct cursor own_ids = cursor_split(&events, ids_size);
        pack_bytes(&attrs, (struct bytes){attr.next, attr.left});
        array_resize(&attrs.bytes, attrs.bytes.count + container->attr_size - attr_size);
        uint64_t ids_start = FILE_HEADER_SIZE + ids.bytes.count;
        pack_section(&attrs, ids_start, ids_start + ids_size);
        pack_bytes(&ids, (struct bytes){own_ids.next, own_ids.left});
    }
    container->attrs_start = FILE_HEADER_SIZE + ids.bytes.count;
    container->data_end = container->data_start = container->attrs_start + attrs.bytes.count;
    bool written = write_at(container, packed(&ids), FILE_HEADER_SIZE) &&
                   write_at(container, packed(&attrs), container->attrs_start);
    array_free(&ids.bytes);
    array_free(&attrs.bytes);
    return written;
}

static bool write_features(struct container *container)
{
    struct packer *trailer = &container->trailer;
    trailer->bytes.count = 0;
    uint64_t start = container->data_end;
    for (size_t i = 0; i < FEATURE_LIMIT; i++)
        start += container->has_feature[i] ? SECTION_SIZE : 0;
    for (size_t i = 0; i < FEATURE_LIMIT; i++) {
        uint64_t end = start + container->features[i].bytes.count;
        if (container->has_feature[i])
            pack_section(trailer, start, end);
        start = end;
    }
    for (size_t i = 0; i < FEATURE_LIMIT; i++)
        pack_bytes(trailer, packed(&container->features[i]));
    return write_at(container, packed(trailer), container->data_end) &&
           write_header(container, true);
}

/* New records overwrite the feature sections, so the header first stops listing those. */
static void commit_to_file(struct container *container)
{
    if (!(container->data_start || write_events(container)) || !write_header(container, false))
        return;
    if (write_at(container, packed(&container->records), container->data_end)) {
        container->data_end += container->records.bytes.count;
        if (write_features(container))
            return;
        container->data_end -= container->records.bytes.count;
    }
    write_features(container); /* in the room that the records have taken */
}

bool container_is_due(const struct container *container)
{
    return container->records.bytes.count >=
           MAX(SMALLEST_COMMIT, RECORD_BYTES_PER_FEATURE_BYTE * container->trailer.bytes.count);
}

bool container_commit(struct container *container)
{
    if (!container->problem && container->is_pipe)
        write_at(container, packed(&container->records), 0);
    else if (!container->problem)
        commit_to_file(container);
    container->records.bytes.count = 0;
    return !container->problem;
}
