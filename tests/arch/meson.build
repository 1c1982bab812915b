test_sources += files(
)
