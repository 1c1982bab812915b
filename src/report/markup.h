/* Writes printable UTF-8 into markup so that it stays text. */
#pragma once

#include <stdio.h>

/* For XML and HTML, between tags or in a quoted attribute. */
void write_xml_text(FILE *out, const char *text);

/* For GitHub's and GitLab's Markdown. Prose may stand anywhere; a code span, in a table's cell. */
void write_markdown_text(FILE *out, const char *text);
void write_markdown_code(FILE *out, const char *text);
