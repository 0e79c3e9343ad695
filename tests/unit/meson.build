executable('print_reference', 'print_reference.c', dependencies: core)
executable('portable-journal', '../tools/portable_journal.c', dependencies: core)

cmocka = dependency('cmocka')
foreach name : ['agent', 'analysis', 'compare', 'counted', 'counter', 'document', 'export', 'journal', 'json', 'launch', 'loops', 'machine', 'parquet', 'perf_budget', 'points', 'python', 'recording', 'roofline', 'run', 'secrets', 'simulation', 'symbols', 'telemetry', 'traced']
    test(name, executable('test_' + name, 'test_@0@.c'.format(name), dependencies: [core, cmocka]), timeout: 300)
endforeach

unit_cases = '-DUNIT_CASES="@0@"'.format(meson.current_source_dir() / 'units.tsv')
test('base', executable('test_base', 'test_base.c', c_args: unit_cases, dependencies: [core, cmocka]), timeout: 300)

subject = shared_module('subject', 'subject.c', c_args: '-g0', link_args: '-Wl,--build-id', override_options: ['b_sanitize=none'])
generated = static_library('generated', 'generated.c', dependencies: [core, cmocka], c_args: '-DSUBJECT_PATH="@0@"'.format(subject.full_path()))
foreach name : ['balance', 'flops', 'sampling', 'selection', 'shares']
    program = executable('test_' + name, 'test_@0@.c'.format(name), link_with: generated, dependencies: [core, cmocka])
    test(name, program, depends: subject, timeout: 300)
endforeach

if host_machine.cpu_family() == 'x86_64'
    test('copy', executable('test_copy', 'test_copy.c', copy_sources, '../../src/inject/preload.c', dependencies: [core, cmocka]), timeout: 300, priority: 1)
    test('walks', executable('test_walks', 'test_walks.c', dependencies: [core, cmocka]), timeout: 300)
    foreach level : ['0', '2']
        blockers = static_library('blockers' + level, 'blockers.c', c_args: '-fno-omit-frame-pointer', override_options: ['b_sanitize=none', 'optimization=' + level])
        test('unwind-O' + level, executable('test_unwind_O' + level, 'test_unwind.c', link_with: blockers, dependencies: [core, cmocka]), timeout: 300)
    endforeach
endif
