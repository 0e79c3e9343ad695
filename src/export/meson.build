core_sources += files(
    'chakra.c',
    'csv.c',
    'perfetto.c',
    'records.c',
    'stacks.c',
)
