#include "stats/perf_command.h"

#include <fnmatch.h>

/* perf's options that take the next word, which is how its own words are told from the program's.
 */
static const struct valued_option {
    const char *name;
    char letter;
} valued_options[] = {
    {"affinity", 0},
    {"branch-filter", 'j'},
    {"call-graph", 0},
    {"cgroup", 'G'},
    {"clang-opt", 0},
    {"clang-path", 0},
    {"clockid", 'k'},
    {"control", 0},
    {"count", 'c'},
    {"cpu", 'C'},
    {"delay", 'D'},
    {"event", 'e'},
    {"filter", 0},
    {"freq", 'F'},
    {"max-size", 0},
    {"mmap-flush", 0},
    {"mmap-pages", 'm'},
    {"num-thread-synthesize", 0},
    {"off-cpu-thresh", 0},
    {"output", 'o'},
    {"pid", 'p'},
    {"proc-map-timeout", 0},
    {"realtime", 'r'},
    {"setup-filter", 0},
    {"switch-max-files", 0},
    {"switch-output-event", 0},
    {"synth", 0},
    {"tid", 't'},
    {"uid", 'u'},
    {"vmlinux", 0},
};

/* These take a value only if it is attached, as in -z3. */
static const char letters_with_optional_value[] = "ISz";

/* perf accepts any abbreviation that is not itself an option. */
static const struct valued_option *find_valued(const char *spelling)
{
    if (strcmp(spelling, "--off-cpu") == 0 || strcmp(spelling, "--switch-output") == 0)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(valued_options); i++)
        if (spelling[1] == '-' ? starts_with(valued_options[i].name, spelling + 2)
                               : spelling[1] == valued_options[i].letter)
            return &valued_options[i];
    return NULL;
}

/* Takes the string. */
static const char *keep(struct perf_command *command, char *string)
{
    const char *kept = arena_copy_string(&command->strings, string);
    free(string);
    return kept;
}

/* Returns whether the option takes a value. */
static bool add_option(struct perf_command *command, const char *spelling, const char *value)
{
    const struct valued_option *valued = find_valued(spelling);
    array_push(&command->options, (struct perf_option){spelling, valued ? valued->name : spelling,
                                                       valued ? value : NULL});
    return valued != NULL;
}

/* These two return whether they used the next word too. */
static bool parse_long_option(struct perf_command *command, const char *word, const char *next)
{
    const char *equals = strchr(word, '=');
    if (!equals)
        return add_option(command, word, next);
    const char *spelling = keep(command, format_string("%.*s", (int)(equals - word), word));
    add_option(command, find_valued(spelling) ? spelling : word, equals + 1);
    return false;
}

static bool parse_letters(struct perf_command *command, const char *word, const char *next)
{
    for (const char *letter = word + 1; *letter; letter++) {
        bool takes_rest = strchr(letters_with_optional_value, *letter);
        const char *spelling = keep(command, format_string("-%.*s", takes_rest ? -1 : 1, letter));
        if (add_option(command, spelling, letter[1] ? letter + 1 : next) || takes_rest)
            return !takes_rest && !letter[1];
    }
    return false;
}

struct perf_command perf_command_parse(const char *const *words, size_t count)
{
    struct perf_command command = {0};
    if (count < 2 || !starts_with(last_path_part(words[0]), "perf") ||
        strcmp(words[1], "record") != 0)
        return command;
    size_t at = 2;
    while (at < count && words[at][0] == '-') {
        const char *word = words[at++];
        if (strcmp(word, "--") == 0)
            break;
        at += (word[1] == '-' ? parse_long_option : parse_letters)(&command, word,
                                                                   at < count ? words[at] : "");
    }
    for (; at < count; at++)
        array_push(&command.program, words[at]);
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
    char letter = find_valued(spelling)->letter;
    add_option(command, letter ? keep(command, format_string("-%c", letter)) : spelling, kept);
}

bool perf_command_samples_its_program(const struct perf_command *command)
{
    static const char *const targets[] = {"pid", "tid", "uid", "cpu", "-a", "--all-cpus"};
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (perf_command_find(command, targets[i]))
            return false;
    return command->program.count > 0;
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
    text_append_string(&line, "perf record");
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
