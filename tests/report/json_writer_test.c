/* jansson is the reference for the writer's text. */
#include "report/json_writer.h"
#include "support/support.h"

#include <float.h>
#include <math.h>

/* Takes the reference. The caller frees the result. */
static char *written(json_t *value, enum json_style style)
{
    char *text;
    size_t size;
    struct json_writer writer = {.out = open_memstream(&text, &size), .style = style};
    json_put(&writer, NULL, value);
    fclose(writer.out);
    return text;
}

static void assert_as_jansson(json_t *value, enum json_style style)
{
    bool is_report = style == STYLE_REPORT;
    char *dump =
        json_dumps(value, JSON_REAL_PRECISION(12) | (is_report ? JSON_INDENT(2) : JSON_COMPACT));
    char *expected = format_string("%s%s", dump, is_report ? "\n" : "");
    char *text = written(value, style);
    size_t same = 0;
    while (text[same] && text[same] == expected[same])
        same++;
    cr_assert_eq(text[same], expected[same], "%.40s is not %.40s", text + same, expected + same);
    free(text);
    free(expected);
    free(dump);
}

static void add_with_neighbours(json_t *numbers, double number)
{
    json_array_append_new(numbers, json_real(nextafter(number, 0)));
    json_array_append_new(numbers, json_real(number));
    json_array_append_new(numbers, json_real(-nextafter(number, INFINITY)));
}

Test(json_writer, numbers_are_rounded_and_spelled_as_by_jansson)
{
    json_t *numbers = json_pack("[f, f, f, f]", 0.0, -0.0, DBL_MAX, DBL_TRUE_MIN);
    uint64_t random = 1;
    for (int exponent = -30; exponent <= 30; exponent++) {
        double power = pow(10, exponent);
        add_with_neighbours(numbers, power);
        add_with_neighbours(numbers, 0.9999999999995 * power);
        for (int i = 0; i < 200; i++) {
            random = random * 6364136223846793005U + 1442695040888963407U;
            double digits = (double)((random >> 16) % 1000000000000U);
            add_with_neighbours(numbers, (digits + 0.5) * power);
            add_with_neighbours(numbers, (double)random / power);
            add_with_neighbours(numbers, i * power);
        }
    }
    assert_as_jansson(numbers, STYLE_REPORT);
}

Test(json_writer, values_are_laid_out_and_escaped_as_by_jansson)
{
    for (enum json_style style = STYLE_REPORT; style <= STYLE_PAGE; style++)
        assert_as_jansson(json_pack("{s:[], s:{}, s:[i, n, b, b, [{s:s}]], s:s}", "a", "b", "\"",
                                    -7, true, false, "", "", "text",
                                    "\"\\/\b\f\n\r\t\x01\x1f\x7f é>"),
                          style);
}

Test(json_writer, a_page_holds_nothing_that_could_end_its_element)
{
    char *text = written(json_pack("{s:s}", "<", "</script>"), STYLE_PAGE);
    cr_assert_str_eq(text, "{\"\\u003c\":\"\\u003c/script>\"}");
    free(text);
}
