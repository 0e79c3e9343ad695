project(
    'firn', 'c',
    version: '0.1.0',
    license: 'MIT',
    meson_version: '>=0.61',
    default_options: [
        'c_std=gnu17', 'cpp_std=c++17', 'buildtype=debugoptimized', 'warning_level=2',
    ],
)

if not get_option('preloaded_only')
    add_languages('cpp', native: false)
endif

cc = meson.get_compiler('c')
add_project_arguments(
    '-D_GNU_SOURCE', '-DFIRN_VERSION="@0@"'.format(meson.project_version()),
    '-Wshadow', '-Wconversion', '-Wformat=2', '-Wvla', '-Wundef',
    # Tables leave their trailing members zero, and paths and messages are cut on purpose.
    '-Wno-missing-field-initializers',
    cc.get_supported_arguments('-Wno-format-truncation'),
    language: ['c', 'cpp'],
)
add_project_arguments('-Wmissing-prototypes', '-Wstrict-prototypes', '-Wwrite-strings', language: 'c')

headers = include_directories('src')
subdir('src')

# What is loaded into an application needs no more than glibc 2.17, whichever glibc and flags build it.
libc_stubs = custom_target(
    'libc-stubs', output: ['stub-libdl.so.2', 'stub-libpthread.so.0', 'stub-libc.so.6'],
    command: [find_program('scripts/libc-stubs'), '@OUTDIR@', cc.cmd_array(), get_option('c_link_args')],
    depend_files: 'scripts/libc-stubs',
)
old_libc_c_args = ['-include', meson.current_source_dir() / 'src/inject/old_libc.h']
# Before 2.34, a library that stands in for pthread_create needs libpthread behind it even if it calls nothing there.
old_libc_link_args = [
    '-nodefaultlibs', '-Wl,-z,defs', '-Wl,--no-as-needed', libc_stubs[0].full_path(), libc_stubs[1].full_path(),
    libc_stubs[2].full_path(), '-lc_nonshared', '-lgcc',
]
# Newer toolchains can default to forms that only newer loaders know.
newer_forms_off = cc.get_supported_link_arguments('-Wl,-z,nopack-relative-relocs', '-Wl,-z,nomark-plt')
old_tls = cc.get_supported_arguments('-mtls-dialect=gnu')

# clang's would need a linker plug-in.
across_files = cc.get_id() == 'gcc' ? ['-flto', '-flto-partition=one', '-O3'] : []
foreach name, library : injected_libraries
    if library.get('cpu', host_machine.cpu_family()) == host_machine.cpu_family()
        inlining = library.get('inlined', false) ? across_files : []
        shared_library(
            'firn-' + name, library['sources'], 'src/inject/old_libc.c',
            include_directories: headers,
            gnu_symbol_visibility: 'hidden',
            c_args: [old_libc_c_args, old_tls, library.get('c_args', []), inlining],
            link_args: [
                old_libc_link_args, newer_forms_off, old_tls,
                library.get('lazy', false) ? [] : ['-Wl,-z,now'], '-Wl,-z,nodelete', inlining,
            ],
            link_depends: libc_stubs[0],
            override_options: ['b_sanitize=none', 'optimization=2'],
        )
    endif
endforeach
if get_option('preloaded_only')
    subdir_done()
endif

# Without a description for pkg-config, toml++ is used as the header that it also is.
toml = dependency('tomlplusplus', method: 'pkg-config', required: false)
meson.get_compiler('cpp').has_header('toml++/toml.h', dependencies: toml, required: true)
libraries = [
    dependency('libdw'), dependency('libelf'), dependency('zlib'), dependency('libzstd'),
    dependency('jansson'), dependency('hwloc'), dependency('libmd'), toml,
    dependency('libutf8proc'), dependency('yajl'), dependency('yaml-0.1'), dependency('iconv'),
    dependency('libcurl').partial_dependency(compile_args: true, includes: true),
    dependency('libmicrohttpd').partial_dependency(compile_args: true, includes: true), dependency('threads'),
    cc.find_library('iberty', has_headers: 'libiberty/demangle.h'), cc.find_library('m'),
    cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h'),
    cc.find_library('dl', required: false),
]

# One archive: each program takes from it, and links, only what it uses.
core = declare_dependency(
    link_with: static_library(
        'firn', core_sources, include_directories: headers, dependencies: libraries,
        # gcc would clear each mid-sized struct with `rep stos`, which is slow to start.
        c_args: cc.get_supported_arguments('-mstringop-strategy=libcall'),
    ),
    include_directories: headers,
    dependencies: libraries,
)

executable('firn', 'src/cli/main.c', dependencies: core)
executable('firn-agent', 'src/agent/main.c', dependencies: core)

executable('firn-sensors', 'src/monitor/main.c', dependencies: core)

executable('synthetic-run', 'bench/synthetic_run.c', dependencies: core)

executable('describe', 'packaging/describe.c', dependencies: core)

executable('front', 'packaging/front.c')

executable('signal-witness', 'src/process/witness_main.c', include_directories: headers)

# Optimised and uninstrumented in every build: its speed is what it measures.
executable(
    'firn-calibrate', calibrator_sources,
    include_directories: headers,
    dependencies: [dependency('threads'), cc.find_library('m')],
    override_options: ['b_sanitize=none', 'optimization=2'],
)

# An adapter for each MPI that is here, and the source from which firn builds one for any other.
configure_file(input: 'src/inject/mpi/adapter.h', output: 'adapter.h', copy: true)
configure_file(input: 'src/wire/transport.h', output: 'transport.h', copy: true)
adapter_source = [
    configure_file(input: 'src/inject/mpi/adapter.c', output: 'adapter.c', copy: true),
    configure_file(input: 'src/inject/mpi/transport.c', output: 'transport.c', copy: true),
]
foreach compiler, soname : {'mpicc.openmpi': 'libmpi.so.40', 'mpicc.mpich': 'libmpich.so.12'}
    mpicc = find_program(compiler, required: false)
    if mpicc.found() and not meson.is_cross_build()
        custom_target(
            compiler, input: adapter_source, output: 'mpi-adapter-' + soname, build_by_default: true,
            depend_files: ['src/inject/mpi/adapter.h', 'src/wire/transport.h', 'src/inject/old_libc.h'], depends: libc_stubs,
            command: [
                mpicc, '-O2', '-g', '-Wall', '-Wextra', '-shared', '-fPIC', old_libc_c_args, '@INPUT@',
                old_libc_link_args, '-Wl,--as-needed', '-o', '@OUTPUT@',
            ],
        )
    endif
endforeach

if get_option('unit_tests')
    subdir('tests/unit')
endif
if get_option('unit_tests') or get_option('fuzzers')
    subdir('tests/fuzz')
endif
