#include "symbols/dwarf/gcc_spelling.h"

#include <ctype.h>

static int nesting_change(char character)
{
    return (character == '<' || character == '(') - (character == '>' || character == ')');
}

/* Found from the end, because "operator<" and "operator<<" start with brackets of their own. */
static const char *argument_list_of(const char *name)
{
    if (!ends_with(name, ">") || ends_with(name, "operator<=>"))
        return NULL;
    int depth = 0;
    for (const char *next = name + strlen(name) - 1; next > name; next--) {
        depth += nesting_change(*next);
        if (depth == 0)
            return next;
    }
    return NULL;
}

static struct bytes trimmed(const char *start, const char *end)
{
    while (start < end && *start == ' ')
        start++;
    while (start < end && end[-1] == ' ')
        end--;
    return (struct bytes){(const uint8_t *)start, (size_t)(end - start)};
}

struct template_name split_template_name(const char *name)
{
    const char *list = argument_list_of(name);
    if (!list)
        return (struct template_name){.base_length = strlen(name)};
    struct template_name parts = {.base_length = (size_t)(list - name), .has_arguments = true};
    const char *start = list + 1;
    int depth = 0;
    for (const char *next = list; *next; next++) {
        depth += nesting_change(*next);
        if (depth > 1 || (depth == 1 && *next != ','))
            continue;
        struct bytes argument = trimmed(start, next);
        if (argument.size)
            array_push(&parts.arguments, argument);
        start = next + 1;
    }
    return parts;
}

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static bool has_prefix(const char *next, const char *end, const char *prefix)
{
    return strlen(prefix) <= (size_t)(end - next) && starts_with(next, prefix);
}

static bool has_word(const char *next, const char *end, const char *word)
{
    size_t length = strlen(word);
    return has_prefix(next, end, word) &&
           (next + length == end || !is_word_character(next[length]));
}

/* Appends the word at `next`, or the one character there, and returns what follows. */
static const char *append_word(struct text *text, const char *next, const char *end)
{
    static const struct {
        const char *gcc, *demangler;
    } spellings[] = {
        {"long long unsigned int", "unsigned long long"},
        {"long long int", "long long"},
        {"long unsigned int", "unsigned long"},
        {"long int", "long"},
        {"short unsigned int", "unsigned short"},
        {"short int", "short"},
        {"__int128 unsigned", "unsigned __int128"},
        {"{anonymous}", "(anonymous namespace)"},
        {"std::nullptr_t", "decltype(nullptr)"},
        {"std::basic_ostream<char, std::char_traits<char> >", "std::ostream"},
        {"std::basic_istream<char, std::char_traits<char> >", "std::istream"},
        {"std::basic_iostream<char, std::char_traits<char> >", "std::iostream"},
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (*next == *spellings[i].gcc && has_word(next, end, spellings[i].gcc)) {
            text_append_string(text, spellings[i].demangler);
            return next + strlen(spellings[i].gcc);
        }
    }
    const char *start = next++;
    while (next < end && is_word_character(*start) && is_word_character(*next))
        next++;
    text_append(text, start, (size_t)(next - start));
    return next;
}

/* Whether the name of a type ends here, so that a `const` in front of it belongs here instead. */
static bool ends_type_name(const char *next, const char *end)
{
    if (*next == ' ' && next + 1 < end)
        return strchr(">[(", next[1]) != NULL;
    return strchr("*&,>)[", *next) != NULL;
}

/* Qualifiers that GCC put in front of a type, and that have yet to be placed behind it. */
struct pending_qualifiers {
    int depth;
    bool is_const, is_volatile;
};

static const char *skip_qualifiers(const char *next, const char *end,
                                   struct pending_qualifiers *qualifiers)
{
    for (;;) {
        bool is_const = has_word(next, end, "const");
        if (!is_const && !has_word(next, end, "volatile"))
            return next;
        *(is_const ? &qualifiers->is_const : &qualifiers->is_volatile) = true;
        next += strlen(is_const ? "const" : "volatile");
        next += next < end && *next == ' ';
    }
}

void append_respelled(struct text *text, const char *spelling, size_t size)
{
    const char *end = spelling + size;
    ARRAY(struct pending_qualifiers) pending = {0};
    int depth = 0;
    for (const char *next = spelling;;) {
        if (next == spelling || strchr("<(", next[-1]) ||
            (next > spelling + 1 && next[-2] == ',')) {
            struct pending_qualifiers qualifiers = {.depth = depth};
            next = skip_qualifiers(next, end, &qualifiers);
            if (qualifiers.is_const || qualifiers.is_volatile)
                array_push(&pending, qualifiers);
        }
        if (pending.count && array_last(&pending)->depth == depth &&
            (next == end || ends_type_name(next, end))) {
            text_append_string(text, array_last(&pending)->is_const ? " const" : "");
            text_append_string(text, array_last(&pending)->is_volatile ? " volatile" : "");
            pending.count--;
            next += has_prefix(next, end, " >");
        }
        if (next == end)
            break;
        depth += nesting_change(*next);
        next = append_word(text, next, end);
    }
    array_free(&pending);
}

/* Moves to the next token that counts and returns its length; 0 at the end. */
static size_t next_token(const char **next)
{
    for (const char *start = *next; *start; *next = ++start) {
        if (*start == '*' || *start == '&' || *start == '-')
            return 1;
        if (*start == '#' || (*start == ':' && isdigit((unsigned char)start[1]))) {
            start += strspn(start + 1, "0123456789");
        } else if (is_word_character(*start)) {
            size_t length = 0;
            while (is_word_character(start[length]))
                length++;
            return length;
        }
    }
    return 0;
}

bool spellings_agree(const char *a, const char *b)
{
    for (;;) {
        size_t a_length = next_token(&a);
        size_t b_length = next_token(&b);
        size_t digits = strspn(a, "0123456789");
        if (digits ? strspn(b, "0123456789") != digits : a_length != b_length)
            return false;
        if (memcmp(a, b, digits ? digits : a_length) != 0)
            return false;
        if (!a_length)
            return true;
        a += a_length;
        b += b_length;
    }
}
