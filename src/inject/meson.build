mpi_layer_sources = files(
    'marking.c',
    'mpi/arguments.c',
    'mpi/imports.c',
    'mpi/intercept.c',
    'mpi/library.c',
    'mpi/phases.c',
    'mpi/requests.c',
    'mpi/stages.c',
    'mpi/stats.c',
    'mpi/tracing.c',
    'mpi/wrappers.c',
    'preload.c',
    '../wire/markers.c',
)

nvtx_sources = files(
    'marking.c',
    'nvtx/injection.c',
    'nvtx/ranges.c',
    'preload.c',
    '../wire/markers.c',
)

cuda_sources = files(
    'cuda/injection.c',
    'cuda/libraries.c',
    'cuda/nccl.c',
    'cuda/outbox.c',
    'cuda/records.c',
    'preload.c',
)

host_sources = files(
    'host/lifecycle.c',
    'host/maps.c',
    'host/restrictions.c',
    'host/signals.c',
    'host/stacks.c',
    'host/timers.c',
    'host/waits.c',
    'preload.c',
    '../wire/mailbox.c',
)

timer_sources = host_sources + files('timer/mappings.c', 'timer/sampling.c')

copy_sources = files(
    'count/arena.c',
    'count/copy.c',
    'count/discover.c',
    'count/emit.c',
    'count/lanes.c',
    'count/stores.c',
    'count/transit.c',
    'count/translate.c',
)

count_sources = host_sources + copy_sources + files(
    '../decode/instruction.c',
    'count/anchor.c',
    'count/copy_lock.c',
    'count/decoder.c',
    'count/episodes.c',
    'count/handlers.c',
    'count/regions.c',
)

# Each row becomes libfirn-NAME.so, which is loaded into the application. `inlined` is for one whose
# calls pass through most of its files. `lazy` is for one that never runs in a signal handler, where
# lazy binding takes kilobytes of stack.
injected_libraries = {
    'timer': {'sources': timer_sources},
    # The flag keeps the stand-ins of decoder.c hidden.
    'count': {'sources': count_sources, 'cpu': 'x86_64', 'c_args': ['-DZYDIS_STATIC_BUILD']},
    'mpi': {'sources': mpi_layer_sources, 'inlined': true, 'lazy': true},
    'launch': {'sources': files('launch/hook.c', 'preload.c')},
    'cuda': {'sources': cuda_sources},
    'nvtx': {'sources': nvtx_sources, 'inlined': true},
}
