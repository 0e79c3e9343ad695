core_sources += files(
    'journal_read.c',
    'journal_write.c',
    'layouts.c',
    'mailbox.c',
    'markers.c',
    'python.c',
)
