#include "report/markup.h"

#include "base/numbers.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

void write_xml_text(FILE *out, const char *text)
{
    static const char special[] = "&<>\"";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;"};
    for (; *text; text++) {
        const char *match = strchr(special, *text);
        if (match)
            fputs(entities[match - special], out);
        else
            fputc(*text, out);
    }
}

void write_markdown_text(FILE *out, const char *text)
{
    for (const char *next = text; *next; next++) {
        bool joins_words = *next == '_' && next > text && isalnum((unsigned char)next[-1]) &&
                           isalnum((unsigned char)next[1]);
        if (strchr("\\`*_[]<>|&~#$@", *next) && !joins_words)
            fputc('\\', out);
        fputc(*next, out);
    }
}

static void write_fence(FILE *out, size_t length)
{
    for (size_t i = 0; i < length; i++)
        fputc('`', out);
}

void write_markdown_code(FILE *out, const char *text)
{
    size_t longest = 0;
    for (size_t run = 0, i = 0; text[i]; i++) {
        run = text[i] == '`' ? run + 1 : 0;
        longest = MAX(longest, run);
    }
    const char *padding = longest ? " " : "";
    write_fence(out, longest + 1);
    fputs(padding, out);
    for (; *text; text++) {
        if (*text == '|')
            fputc('\\', out);
        fputc(*text, out);
    }
    fputs(padding, out);
    write_fence(out, longest + 1);
}
