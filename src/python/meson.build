core_sources += files(
    'codes.c',
    'exports.c',
    'interpreter.c',
    'layout.c',
    'lines.c',
    'remote.c',
    'stack.c',
)
