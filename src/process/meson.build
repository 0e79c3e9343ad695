core_sources += files(
    'accounts.c',
    'child.c',
    'cpu_mask.c',
    'descriptors.c',
    'growth.c',
    'helper.c',
    'launchers.c',
    'procfs.c',
    'rank.c',
    'scheduler.c',
    'signals.c',
    'target.c',
)
