#include "process/jit_map_watch.h"

#include "base/file_contents.h"
#include "base/numbers.h"
#include "base/table.h"
#include "base/text.h"
#include "image/host.h"
#include "process/jit_files.h"

#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    /*
     * The watcher may wake late after a change, so it notes this often that nothing has changed
     * yet.
     */
    PAUSE_MS = 2,
    SHORTEST_SLICE = 100000, /* ns */
    EVENTS_SIZE = 16 * (sizeof(struct inotify_event) + NAME_MAX + 1),
};

struct watched_map {
    char *path;
    int64_t looked_at;
    ARRAY(struct map_growth) growths;
};

struct map_watch {
    char *folder;
    int events, ending; /* descriptors */
    pthread_t thread;

    pthread_mutex_t lock; /* guards what follows */
    struct table maps;    /* by inotify's number */
    int64_t quiet_at;     /* all that happened to them before has been noted */
    ARRAY(struct map_listener) listeners;
};

/* `after` is a time at which it was known to be as before. */
static void note_growth(struct watched_map *map, int64_t after)
{
    int64_t began = host_time();
    struct file_status status;
    if (file_status_of(map->path, &status))
        return;
    struct map_growth growth = {status.size, MAX(after, map->looked_at), host_time()};
    map->looked_at = began;
    int64_t written_by = status.modified_at - host_booted_at() + LONGEST_TICK;
    if (written_by > growth.after)
        growth.by = MIN(growth.by, written_by);
    if (!map->growths.count || growth.size != array_last(&map->growths)->size)
        array_push(&map->growths, growth);
}

/* `made_after` is 0 if it may be of any age. */
static int look(struct map_watch *watch, const char *path, int64_t made_after)
{
    int number = inotify_add_watch(watch->events, path, IN_MODIFY);
    if (number < 0)
        return -1;
    struct watched_map *map = table_get(&watch->maps, (uint64_t)number);
    if (map) {
        note_growth(map, watch->quiet_at);
        return number;
    }
    map = allocate(1, sizeof *map);
    map->path = copy_string(path);
    table_add(&watch->maps, (uint64_t)number)->pointer = map;
    note_growth(map, made_after);
    return number;
}

static void take_event(struct map_watch *watch, const struct inotify_event *event)
{
    struct watched_map *map = table_get(&watch->maps, (uint64_t)event->wd);
    if (map) {
        note_growth(map, watch->quiet_at);
    } else if (event->len && jit_is_map_name(event->name)) {
        char *path = format_string("%s/%s", watch->folder, event->name);
        look(watch, path, watch->quiet_at);
        free(path);
        ARRAY_FOREACH(listener, &watch->listeners)
            listener->hear(listener->context);
    } else if (event->mask & IN_Q_OVERFLOW) {
        TABLE_FOREACH(slot, &watch->maps) {
            note_growth(slot->pointer, watch->quiet_at);
        }
    }
}

/* Returns how long to wait for more, in poll()'s terms. */
static int take_events(struct map_watch *watch)
{
    _Alignas(struct inotify_event) char events[EVENTS_SIZE];
    pthread_mutex_lock(&watch->lock);
    int64_t now = host_time();
    ssize_t size = read(watch->events, events, sizeof events);
    if (size < 0)
        watch->quiet_at = now;
    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const void *)(events + at);
        take_event(watch, event);
        at += (ssize_t)(sizeof *event + event->len);
    }
    int pause = watch->maps.count ? PAUSE_MS : -1;
    pthread_mutex_unlock(&watch->lock);
    return size < 0 ? pause : 0;
}

/* Since Linux 6.12, a thread that asks for short slices runs as soon as it wakes. */
static void ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice, deadline, period;
    } wish = {sizeof wish, .nice = getpriority(PRIO_PROCESS, 0), .slice = SHORTEST_SLICE};
    syscall(SYS_sched_setattr, 0, &wish, 0);
}

static void *keep_watch(void *context)
{
    ask_for_short_slices();
    struct map_watch *watch = context;
    struct pollfd waits[] = {{watch->events, POLLIN, 0}, {watch->ending, POLLIN, 0}};
    while (!waits[1].revents)
        poll(waits, COUNT_OF(waits), take_events(watch));
    return NULL;
}

static void free_watch(struct map_watch *watch)
{
    TABLE_FOREACH(slot, &watch->maps) {
        struct watched_map *map = slot->pointer;
        array_free(&map->growths);
        free(map->path);
        free(map);
    }
    table_free(&watch->maps);
    array_free(&watch->listeners);
    pthread_mutex_destroy(&watch->lock);
    close(watch->ending);
    close(watch->events);
    free(watch->folder);
    free(watch);
}

/* Signals are for the program's other threads. */
static bool start_thread(struct map_watch *watch)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int problem = pthread_create(&watch->thread, NULL, keep_watch, watch);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return problem == 0;
}

struct map_watch *map_watch_create(const char *folder)
{
    struct map_watch *watch = allocate(1, sizeof *watch);
    watch->folder = copy_string(folder);
    watch->events = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    watch->ending = eventfd(0, EFD_CLOEXEC);
    pthread_mutex_init(&watch->lock, NULL);
    if (watch->ending >= 0 && inotify_add_watch(watch->events, folder, IN_CREATE) >= 0 &&
        start_thread(watch))
        return watch;
    free_watch(watch);
    return NULL;
}

void map_watch_destroy(struct map_watch *watch)
{
    if (!watch)
        return;
    eventfd_write(watch->ending, 1);
    pthread_join(watch->thread, NULL);
    free_watch(watch);
}

void map_watch_listen(struct map_watch *watch, const char *folder, struct map_listener listener)
{
    pthread_mutex_lock(&watch->lock);
    inotify_add_watch(watch->events, folder, IN_CREATE);
    array_push(&watch->listeners, listener);
    pthread_mutex_unlock(&watch->lock);
}

void map_watch_ignore(struct map_watch *watch, const void *context)
{
    pthread_mutex_lock(&watch->lock);
    for (size_t i = watch->listeners.count; i--;) {
        if (watch->listeners.items[i].context == context)
            watch->listeners.items[i] = watch->listeners.items[--watch->listeners.count];
    }
    pthread_mutex_unlock(&watch->lock);
}

int map_watch_look(struct map_watch *watch, const char *path)
{
    pthread_mutex_lock(&watch->lock);
    int number = look(watch, path, 0);
    pthread_mutex_unlock(&watch->lock);
    return number;
}

bool map_watch_growth(struct map_watch *watch, int map, size_t index, struct map_growth *growth)
{
    pthread_mutex_lock(&watch->lock);
    const struct watched_map *watched = table_get(&watch->maps, (uint64_t)map);
    bool exists = watched && index < watched->growths.count;
    if (exists)
        *growth = watched->growths.items[index];
    pthread_mutex_unlock(&watch->lock);
    return exists;
}
