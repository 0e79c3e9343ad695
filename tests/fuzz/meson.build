# Without the option they are only compiled, so that the checks reach them.
stored_runs = '-DSTORED_RUNS="@0@"'.format(meson.project_source_root() / 'tests/runs')
foreach name : ['chakra', 'csv', 'journal', 'kineto', 'launcher', 'line_table', 'mapping', 'network', 'parquet', 'reply', 'tables']
    source = 'fuzz_@0@.c'.format(name)
    if get_option('fuzzers')
        executable('fuzz_' + name, source, dependencies: core, c_args: stored_runs, link_args: '-fsanitize=fuzzer')
    else
        static_library('fuzz_' + name, source, dependencies: core, c_args: stored_runs)
    endif
endforeach
