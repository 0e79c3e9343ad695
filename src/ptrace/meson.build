core_sources += files(
    'affinity.c',
    'budget.c',
    'calls.c',
    'check.c',
    'interpreters.c',
    'mappings.c',
    'observer.c',
    'paths.c',
    'rota.c',
    'sample.c',
    'sampler.c',
    'schedule.c',
    'stop.c',
    'tasks.c',
    'thread.c',
    'thread_state.c',
    'traffic.c',
    'visit.c',
    'wakeup.c',
    'weights.c',
)

if host_machine.cpu_family() == 'x86_64'
    core_sources += files('syscalls.c', 'transfer.c')
else
    core_sources += files('unsupported.c')
endif
