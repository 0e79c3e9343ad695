core_sources += files(
    'calibration.c',
    'cgroup.c',
    'describe.c',
    'events.c',
    'microarchitecture.c',
    'perf_access.c',
    'perf_counter.c',
    'pfm.c',
)

calibrator_sources = files(
    '../base/array.c',
    '../base/buffer.c',
    '../base/error.c',
    '../base/memory.c',
    '../base/statistics.c',
    '../base/text.c',
    'calibrator/kernels.c',
    'calibrator/main.c',
    'calibrator/team.c',
)
