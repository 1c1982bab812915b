#include "symbols/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

enum {
    /* The C++ demangler needs up to 200 bytes of stack for each byte of a symbol. */
    LONGEST_SYMBOL = 16 * 1024,
    LONGEST_NAME = 1024 * 1024,
};

/* `numbered` says that a number came after the word, as in ".isra.0". */
static bool is_clone_suffix(const char *word, size_t length, bool numbered)
{
    static const struct {
        const char *word;
        bool needs_number;
    } suffixes[] = {
        {"cold", false},       {"localalias", false}, {"cfi", false},     {"warm", false},
        {"argprom", false},    {"argelim", false},    {"isra", true},     {"part", true},
        {"constprop", true},   {"clone", true},       {"lto_priv", true}, {"llvm", true},
        {"specialized", true}, {"__uniq", true},      {"__part", true},
    };
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (strncmp(suffixes[i].word, word, length) == 0 && !suffixes[i].word[length])
            return numbered || !suffixes[i].needs_number;
    return false;
}

/* The symbols of JIT code that `perf inject` writes are free text, and have no clones. */
static bool is_identifier(const char *symbol, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)symbol[i]) && isascii(symbol[i]) && !strchr("_.$", symbol[i]))
            return false;
    return true;
}

static size_t length_without_clone_suffixes(const char *symbol, size_t length)
{
    if (!memchr(symbol, '.', length) || !is_identifier(symbol, length))
        return length;
    size_t kept = length;
    for (bool numbered = false;;) {
        const char *dot = memrchr(symbol, '.', length);
        if (!dot)
            return length;
        size_t word_length = (size_t)(symbol + length - dot) - 1;
        bool is_number = word_length && strspn(dot + 1, "0123456789") == word_length;
        /* The number after another word tells functions apart, as in "._omp_fn.1". */
        if (dot == symbol || !(is_number || is_clone_suffix(dot + 1, word_length, numbered)))
            return is_mangled(symbol) ? length : kept;
        numbered = is_number;
        length = (size_t)(dot - symbol);
        kept = is_number ? kept : length;
    }
}

struct bounded_output {
    struct text *text;
    size_t limit;
    jmp_buf overflow;
};

static void append_bounded(const char *piece, size_t size, void *context)
{
    struct bounded_output *output = context;
    if (output->text->count + size > output->limit)
        longjmp(output->overflow, 1);
    text_append(output->text, piece, size);
}

/* Back references let a name expand exponentially, and only a callback can put an end to that. */
static bool append_rust_or_cxx_name(struct text *text, const char *symbol)
{
    const size_t start = text->count;
    struct bounded_output output = {.text = text, .limit = start + LONGEST_NAME};
    if (setjmp(output.overflow) == 0) {
        if (rust_demangle_callback(symbol, DMGL_ANSI, append_bounded, &output))
            return true;
        text->count = start;
        if (cplus_demangle_v3_callback(symbol, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, append_bounded,
                                       &output))
            return true;
    }
    text->count = start;
    return false;
}

/* D's demangler always prints the parameters, and after them qualifiers such as `const`. */
static size_t length_without_d_parameters(const char *name)
{
    size_t length = strlen(name);
    size_t end = length;
    while (end && (islower((unsigned char)name[end - 1]) || name[end - 1] == ' '))
        end--;
    if (!end || name[end - 1] != ')')
        return length;
    for (size_t depth = 0; end--;) {
        depth += name[end] == ')';
        if (name[end] == '(' && --depth == 0)
            return end && name[end - 1] != '!' ? end : length;
    }
    return length;
}

static bool append_d_name(struct text *text, const char *symbol)
{
    char *name = dlang_demangle(symbol, DMGL_DLANG);
    if (!name)
        return false;
    text_append(text, name, length_without_d_parameters(name));
    free(name);
    return true;
}

static bool is_d_symbol(const char *symbol)
{
    return starts_with(symbol, "_D") &&
           (isdigit((unsigned char)symbol[2]) || starts_with(symbol, "_Dmain"));
}

bool is_mangled(const char *symbol)
{
    return starts_with(symbol, "_Z") || is_d_symbol(symbol) ||
           (starts_with(symbol, "_R") && isupper((unsigned char)symbol[2]));
}

static bool append_demangled(struct text *text, const char *symbol, size_t length)
{
    if (length > LONGEST_SYMBOL)
        return false;
    return (is_d_symbol(symbol) ? append_d_name : append_rust_or_cxx_name)(text, symbol);
}

void append_function_name(struct text *text, const char *symbol)
{
    size_t length = strcspn(symbol, "@");
    const char *decoration = symbol + length; /* as in "name@plt" */
    length = length_without_clone_suffixes(symbol, length);
    bool demangled = false;
    if (is_mangled(symbol)) {
        char *bare = symbol[length] ? format_string("%.*s", (int)length, symbol) : NULL;
        demangled = append_demangled(text, bare ? bare : symbol, length);
        free(bare);
    }
    if (!demangled)
        text_append(text, symbol, length);
    text_append_string(text, decoration);
}

bool append_function_as_scope(struct text *text, const char *symbol)
{
    if (!starts_with(symbol, "_Z"))
        return false;
    /* Demangle the name of a made-up local `x` of the function, and take that off again. */
    char *local = format_string("_ZZ%.*sE1x", (int)strcspn(symbol + 2, "."), symbol + 2);
    bool demangled = append_demangled(text, local, strlen(local));
    if (demangled)
        text->count -= strlen("::x");
    free(local);
    return demangled;
}

void append_go_function_name(struct text *text, const char *symbol)
{
    /* The linker marks functions with the calling convention of assembly code; DWARF does not. */
    if (is_mangled(symbol))
        append_function_name(text, symbol);
    else
        text_append(text, symbol,
                    strlen(symbol) - (ends_with(symbol, ".abi0") ? strlen(".abi0") : 0));
}
