#include "base/file_contents.h"

#include "base/numbers.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* Reading is faster up to here, and a process may hold only some 65,000 mappings. */
    LARGEST_COPIED_FILE = 32 * 1024,
    READ_STEP = 64 * 1024,
    LONGEST_STREAM = 256 << 20,
};

static int status_from(const struct stat *facts, struct file_status *status)
{
    int64_t modified_at;
    if (__builtin_mul_overflow(facts->st_mtim.tv_sec, NANOSECONDS_PER_SECOND, &modified_at) ||
        __builtin_add_overflow(modified_at, facts->st_mtim.tv_nsec, &modified_at))
        modified_at = INT64_MAX;
    *status = (struct file_status){
        .device = facts->st_dev,
        .inode = facts->st_ino,
        .size = (uint64_t)facts->st_size,
        .modified_at = modified_at,
    };
    if (S_ISDIR(facts->st_mode))
        return EISDIR;
    return S_ISREG(facts->st_mode) ? 0 : ENODEV;
}

int file_status_of(const char *path, struct file_status *status)
{
    struct stat facts;
    *status = (struct file_status){0};
    return stat(path, &facts) ? errno : status_from(&facts, status);
}

static int copy_file(int descriptor, size_t size, struct file_contents *contents)
{
    uint8_t *copy = reallocate(NULL, size + 1, 1);
    ssize_t count = size ? read(descriptor, copy, size) : 0;
    if (count < 0) {
        int error_number = errno;
        free(copy);
        return error_number;
    }
    contents->bytes = (struct bytes){copy, (size_t)count};
    return 0;
}

static int load_open_file(int descriptor, struct file_contents *contents)
{
    struct stat facts;
    int error_number = fstat(descriptor, &facts) ? errno : status_from(&facts, &contents->status);
    if (error_number)
        return error_number;

    /* The request is declared with a long, but file systems store an int. */
    uint32_t generation[2] = {0};
    if (ioctl(descriptor, FS_IOC_GETVERSION, generation) == 0)
        contents->status.generation = generation[0];

    size_t size = (size_t)facts.st_size;
    if (size <= LARGEST_COPIED_FILE)
        return copy_file(descriptor, size, contents);
    const void *mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (mapping == MAP_FAILED && errno == ENOMEM)
        out_of_memory();
    if (mapping == MAP_FAILED)
        return errno;
    contents->bytes = (struct bytes){mapping, size};
    contents->is_mapped = true;
    return 0;
}

int file_contents_load(const char *path, struct file_contents *contents)
{
    *contents = (struct file_contents){0};
    /* Merely opening a device can have effects, so look first. */
    int error_number = file_status_of(path, &contents->status);
    if (error_number)
        return error_number;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        return errno;
    error_number = load_open_file(descriptor, contents);
    close(descriptor);
    return error_number;
}

int file_contents_read(const char *path, struct file_contents *contents)
{
    *contents = (struct file_contents){0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0)
        return errno;
    struct text text = {0};
    ssize_t count;
    do {
        array_reserve(&text, READ_STEP);
        count = read(descriptor, text.items + text.count, READ_STEP);
        text.count += count > 0 ? (size_t)count : 0;
    } while (count > 0 && text.count < LONGEST_STREAM);
    int error_number = count < 0 ? errno : EFBIG;
    close(descriptor);
    if (count) {
        array_free(&text);
        return error_number;
    }
    contents->bytes = (struct bytes){(const uint8_t *)text_string(&text), text.count};
    return 0;
}

void file_contents_free(struct file_contents *contents)
{
    if (contents->is_mapped)
        munmap((void *)contents->bytes.data, contents->bytes.size);
    else
        free((void *)contents->bytes.data);
    *contents = (struct file_contents){0};
}

const char *file_problem(int error_number)
{
    switch (error_number) {
    case ENOENT:
    case ENOTDIR:
        return "not found";
    case EACCES:
    case EPERM:
        return "permission denied";
    case EISDIR:
    case ENODEV:
        return "not a regular file";
    default:
        return strerrordesc_np(error_number);
    }
}

void file_contents_evict(const struct file_contents *contents, struct bytes part)
{
    if (!contents->is_mapped || !part.size)
        return;
    size_t into_page = (uintptr_t)part.data % (size_t)getpagesize();
    madvise((void *)(part.data - into_page), part.size + into_page, MADV_DONTNEED);
}
