core_sources += files(
    'files.c',
    'perfetto.c',
    'records.c',
    'stacks.c',
)
