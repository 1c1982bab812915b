core_sources += files(
  'check_report.c',
  'diff_json.c',
  'diff_text.c',
  'explanation.c',
  'html.c',
  'json.c',
  'json_writer.c',
  'markup.c',
  'shares_json.c',
  'shares_text.c',
  'stats_json.c',
  'stats_text.c',
  'summary_text.c',
)

# The HTML report's parts, as C strings.
page_parts = {
  'PAGE_MARKUP': ['page.html'],
  'PAGE_STYLE': ['page.css'],
  'PAGE_SCRIPTS': [
    'tree.js',
    'views.js',
    'search.js',
    'address.js',
    'elements.js',
    'amounts.js',
    'names.js',
    'colours.js',
    'flames.js',
    'tooltip.js',
    'functions.js',
    'changes.js',
    'summary.js',
    'explorer.js',
    'main.js',
  ],
}
page_text = configuration_data()
foreach macro, parts : page_parts
  text = ''
  foreach part : parts
    text += import('fs').read('page' / part)
  endforeach
  # JavaScript's ??= would be a trigraph.
  text = text.replace('\\', '\\\\').replace('\n', '\\n').replace('??', '?\\?')
  page_text.set_quoted(macro, text)
endforeach
configure_file(output: 'page_text.h', configuration: page_text)
