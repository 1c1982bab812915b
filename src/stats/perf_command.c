#include "stats/perf_command.h"

#include <fnmatch.h>

enum value_kind {
    NO_VALUE,
    ATTACHED_VALUE, /* optional, as in -z3 or --aio=2 */
    VALUE,          /* attached, or the next word */
};

/*
 * Every option of perf that takes the next word, which is how its own words are told from the
 * program's; and the others that are looked for, or that begin as one of these does.
 */
static const struct known_option {
    const char *name;
    char letter;
    enum value_kind takes;
} known_options[] = {
    {"affinity", 0, VALUE},
    {"aio", 0, ATTACHED_VALUE},
    {"all-cpus", 'a', NO_VALUE},
    {"branch-filter", 'j', VALUE},
    {"call-graph", 0, VALUE},
    {"cgroup", 'G', VALUE},
    {"clang-opt", 0, VALUE},
    {"clang-path", 0, VALUE},
    {"clockid", 'k', VALUE},
    {"compression-level", 'z', ATTACHED_VALUE},
    {"control", 0, VALUE},
    {"count", 'c', VALUE},
    {"cpu", 'C', VALUE},
    {"delay", 'D', VALUE},
    {"event", 'e', VALUE},
    {"filter", 0, VALUE},
    {"freq", 'F', VALUE},
    {"intr-regs", 'I', ATTACHED_VALUE},
    {"kcore", 0, NO_VALUE},
    {"max-size", 0, VALUE},
    {"mmap-flush", 0, VALUE},
    {"mmap-pages", 'm', VALUE},
    {"no-buildid", 'B', NO_VALUE},
    {"no-buildid-cache", 'N', NO_VALUE},
    {"num-thread-synthesize", 0, VALUE},
    {"off-cpu", 0, NO_VALUE},
    {"off-cpu-thresh", 0, VALUE},
    {"output", 'o', VALUE},
    {"overwrite", 0, NO_VALUE},
    {"pid", 'p', VALUE},
    {"proc-map-timeout", 0, VALUE},
    {"quiet", 'q', NO_VALUE},
    {"realtime", 'r', VALUE},
    {"setup-filter", 0, VALUE},
    {"snapshot", 'S', ATTACHED_VALUE},
    {"switch-max-files", 0, VALUE},
    {"switch-output", 0, ATTACHED_VALUE},
    {"switch-output-event", 0, VALUE},
    {"synth", 0, VALUE},
    {"tail-synthesize", 0, NO_VALUE},
    {"threads", 0, ATTACHED_VALUE},
    {"tid", 't', VALUE},
    {"timestamp", 'T', NO_VALUE},
    {"timestamp-filename", 0, NO_VALUE},
    {"uid", 'u', VALUE},
    {"vmlinux", 0, VALUE},
};

/* perf accepts abbreviations. In the table's order, a name comes before those that it begins. */
static struct known_option find_known(const char *spelling)
{
    for (size_t i = 0; i < COUNT_OF(known_options); i++)
        if (spelling[1] == '-'
                ? strncmp(known_options[i].name, spelling + 2, strcspn(spelling + 2, "=")) == 0
                : spelling[1] == known_options[i].letter)
            return known_options[i];
    return (struct known_option){spelling, 0, NO_VALUE};
}

/* Takes the string. */
static const char *keep(struct perf_command *command, char *string)
{
    const char *kept = arena_copy_string(&command->strings, string);
    free(string);
    return kept;
}

bool perf_command_add(struct perf_command *command, const char *spelling, const char *value)
{
    struct known_option known = find_known(spelling);
    array_push(&command->options,
               (struct perf_option){spelling, known.name, known.takes == VALUE ? value : NULL});
    return known.takes == VALUE;
}

/* These two return whether they used the next word too. */
static bool parse_long_option(struct perf_command *command, const char *word, const char *next)
{
    const char *equals = strchr(word, '=');
    if (!equals || find_known(word).takes != VALUE)
        return perf_command_add(command, word, next);
    perf_command_add(command, keep(command, format_string("%.*s", (int)(equals - word), word)),
                     equals + 1);
    return false;
}

static bool parse_letters(struct perf_command *command, const char *word, const char *next)
{
    for (const char *letter = word + 1; *letter; letter++) {
        bool takes_rest = find_known((char[]){'-', *letter, '\0'}).takes == ATTACHED_VALUE;
        const char *spelling = keep(command, format_string("-%.*s", takes_rest ? -1 : 1, letter));
        if (perf_command_add(command, spelling, letter[1] ? letter + 1 : next) || takes_rest)
            return !takes_rest && !letter[1];
    }
    return false;
}

struct perf_command perf_command_parse_arguments(const char *const *words, size_t count)
{
    struct perf_command command = {0};
    size_t at = 0;
    while (at < count && words[at][0] == '-') {
        const char *word = words[at++];
        if (strcmp(word, "--") == 0)
            break;
        at += (word[1] == '-' ? parse_long_option : parse_letters)(&command, word,
                                                                   at < count ? words[at] : "");
    }
    for (; at < count; at++)
        array_push(&command.program, words[at]);
    return command;
}

/* How many words of the program come before "perf-unwind record": sh -c SCRIPT. */
enum {
    KEEPER_WORDS = 3,
};

static bool runs_keeper(const struct perf_command *command)
{
    const char *const *words = command->program.items;
    return command->program.count >= KEEPER_WORDS + 2 && strcmp(words[1], "-c") == 0 &&
           strcmp(words[KEEPER_WORDS], "perf-unwind") == 0;
}

struct perf_command perf_command_parse(const char *const *words, size_t count)
{
    if (count < 2 || !starts_with(last_path_part(words[0]), "perf") ||
        strcmp(words[1], "record") != 0)
        return (struct perf_command){0};
    struct perf_command command = perf_command_parse_arguments(words + 2, count - 2);
    if (runs_keeper(&command)) {
        size_t own = command.program.count - KEEPER_WORDS - 2;
        perf_command_free(&command);
        command = perf_command_parse_arguments(words + count - own, own);
        command.is_ours = true;
    }
    /* The reader of the pipe is not known. */
    const struct perf_option *output = perf_command_find(&command, "output");
    if (output && strcmp(output->value, "-") == 0)
        perf_command_remove(&command, "output");
    return command;
}

void perf_command_free(struct perf_command *command)
{
    array_free(&command->options);
    array_free(&command->program);
    arena_free(&command->strings);
}

const struct perf_option *perf_command_find(const struct perf_command *command, const char *name)
{
    for (size_t i = command->options.count; i-- > 0;)
        if (strcmp(command->options.items[i].name, name) == 0)
            return &command->options.items[i];
    return NULL;
}

bool perf_command_remove(struct perf_command *command, const char *name)
{
    size_t kept = 0;
    ARRAY_FOREACH(option, &command->options)
        if (strcmp(option->name, name) != 0)
            command->options.items[kept++] = *option;
    bool had_it = kept < command->options.count;
    command->options.count = kept;
    return had_it;
}

void perf_command_set(struct perf_command *command, const char *name, const char *format, ...)
{
    struct text value = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&value, format, arguments);
    va_end(arguments);
    const char *kept = arena_copy_string(&command->strings, text_string(&value));
    array_free(&value);

    const struct perf_option *present = perf_command_find(command, name);
    if (present) {
        command->options.items[present - command->options.items].value = kept;
        return;
    }
    const char *spelling = keep(command, format_string("--%s", name));
    char letter = find_known(spelling).letter;
    perf_command_add(command, letter ? keep(command, format_string("-%c", letter)) : spelling,
                     kept);
}

const char *perf_command_needs_file(const struct perf_command *command)
{
    static const char *const names[] = {"kcore",           "max-size",
                                        "overwrite",       "switch-max-files",
                                        "switch-output",   "switch-output-event",
                                        "tail-synthesize", "timestamp-filename"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (perf_command_find(command, names[i]))
            return names[i];
    return NULL;
}

void perf_command_suit_stream(struct perf_command *command)
{
    /* The first three only speed up or shrink perf's own file; -g alone chooses frame pointers. */
    static const char *const needless[] = {"aio", "compression-level", "threads", "-g"};
    for (size_t i = 0; i < COUNT_OF(needless); i++)
        perf_command_remove(command, needless[i]);
    for (const char *name; (name = perf_command_needs_file(command));)
        perf_command_remove(command, name);
}

bool perf_command_has_target(const struct perf_command *command)
{
    static const char *const targets[] = {"pid", "tid", "uid", "cpu", "all-cpus"};
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (perf_command_find(command, targets[i]))
            return true;
    return false;
}

bool perf_command_samples_its_program(const struct perf_command *command)
{
    return command->program.count && !perf_command_has_target(command);
}

bool perf_command_mentions(const struct perf_command *command, const char *text)
{
    ARRAY_FOREACH(word, &command->program)
        if (strstr(*word, text))
            return true;
    return false;
}

static void insert_word(struct perf_command *command, size_t at, const char *word)
{
    array_push(&command->program, word);
    const char **place = command->program.items + at;
    memmove(place + 1, place, (command->program.count - 1 - at) * sizeof *place);
    *place = word;
}

/* The number of words in a leading `env NAME=VALUE...`. */
static size_t environment_words(const struct perf_command *command)
{
    const char *const *words = command->program.items;
    size_t count = command->program.count && strcmp(last_path_part(words[0]), "env") == 0;
    while (count && count < command->program.count && strchr(words[count], '='))
        count++;
    return count;
}

bool perf_command_add_program_options(struct perf_command *command, const char *pattern,
                                      const char *options)
{
    size_t at = environment_words(command);
    if (at == command->program.count ||
        fnmatch(pattern, last_path_part(command->program.items[at]), FNM_EXTMATCH) != 0)
        return false;
    for (char *rest = arena_copy_string(&command->strings, options); rest;)
        insert_word(command, ++at, strsep(&rest, " "));
    return true;
}

void perf_command_add_variable(struct perf_command *command, const char *name, const char *value)
{
    const char *start = keep(command, format_string("%s=", name));
    size_t count = environment_words(command);
    for (size_t i = 1; i < count; i++) {
        const char **word = &command->program.items[i];
        if (starts_with(*word, start)) {
            *word = keep(command, format_string("%s %s", *word, value));
            return;
        }
    }
    /* Options of env, such as -i, must come before any variable. */
    if (count == 0 || (count < command->program.count && command->program.items[count][0] == '-')) {
        insert_word(command, 0, "env");
        count = 1;
    }
    insert_word(command, count, keep(command, format_string("%s%s", start, value)));
}

static void append_word(struct text *line, const char *word)
{
    text_append_string(line, " ");
    text_append_shell_word(line, word);
}

char *perf_command_finish(struct perf_command *command)
{
    struct text line = {0};
    text_append_string(&line, command->is_ours ? "perf-unwind record" : "perf record");
    ARRAY_FOREACH(option, &command->options) {
        append_word(&line, option->spelling);
        if (option->value)
            append_word(&line, option->value);
    }
    if (command->program.count)
        append_word(&line, "--");
    ARRAY_FOREACH(word, &command->program)
        append_word(&line, *word);
    perf_command_free(command);
    text_string(&line);
    return line.items;
}

size_t modifiers_at(const char *events)
{
    size_t length = strspn(events, "ukhpPGHSDIWebR");
    return strchr(",}", events[length]) ? length : 0;
}

uint64_t perf_buffer_within(uint64_t limit)
{
    uint64_t size = DEFAULT_BUFFER;
    while (size <= limit / 2)
        size *= 2;
    return size;
}
