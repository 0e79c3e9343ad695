core_sources += files(
    'annotation_lane.c',
    'endpoint.c',
    'exposition.c',
    'late_marks.c',
    'marks.c',
    'monitor.c',
    'node.c',
    'push.c',
    'recorder.c',
    'spool.c',
)
