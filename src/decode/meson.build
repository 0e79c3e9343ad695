core_sources += files(
    'effect.c',
    'instruction.c',
    'pipeline.c',
    'work.c',
)
