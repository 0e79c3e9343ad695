#include "generated.h"

#include "unit.h"

#include "base/text.h"
#include "ingest/ingest.h"
#include "symbols/binary.h"

#define LAUNCH_NS (1700000000 * NS_PER_S)

static const struct binary *subject(void)
{
    static struct binary *binary;
    struct error err;
    if (!binary && !(binary = binary_open(SUBJECT_PATH, &err)))
        fail_msg("%s", err.text);
    return binary;
}

int64_t offset_of(const char *function)
{
    Elf *elf = binary_elf(subject());
    Elf_Scn *symbols = binary_section(subject(), ".symtab");
    GElf_Shdr table, section;
    GElf_Sym symbol;
    gelf_getshdr(symbols, &table);
    for (int i = 0; gelf_getsym(elf_getdata(symbols, NULL), i, &symbol); i++)
        if (text_equal(elf_strptr(elf, table.sh_link, symbol.st_name), function) &&
            gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &section))
            return (int64_t)(symbol.st_value - section.sh_addr + section.sh_offset);
    fail_msg("subject.c has no function %s", function);
    return 0;
}

void generated_begin(struct generated *generated, int64_t ranks)
{
    analysis_free(&generated->analysis);
    run_free(&generated->run);
    *generated = (struct generated){
        .run = {scratch_directory(),
                {.name = "generated",
                 .machine = {.architecture = "x86_64", .allowed_cores = 64, .allowed_threads = 64},
                 .launch.launcher = ranks > 1 ? "mpirun" : NULL,
                 .ending.seen = true,
                 .thresholds = default_thresholds}},
        .ranks = ranks,
    };
}

void generated_begin_rank(struct generated *generated, int64_t rank, const char *sampler)
{
    struct error err;
    struct path path = run_journal_path(&generated->run, path_of("%d", (int)rank).text);
    assert_int_equal(directory_create(path_parent(path.text).text, &err), 0);
    generated->journal = journal_open(path.text, rank, &err);
    assert_non_null(generated->journal);
    ADD(generated, RECORD_LAUNCH, launch, "node", generated->ranks, generated->ranks, LAUNCH_NS,
        "");
    ADD(generated, RECORD_START, start, sampler, PERIOD_NS, true);
    ADD(generated, RECORD_MODULE, module, MODULE_FILE, SUBJECT_PATH, binary_build_id(subject()));
}

void generated_bucket(struct generated *generated, int64_t start_ns, int64_t end_ns, int64_t lost)
{
    ADD(generated, RECORD_BUCKET, bucket, start_ns, end_ns, lost);
    ADD(generated, RECORD_THREAD, thread, 1, 1);
}

void generated_samples(struct generated *generated, const char *function, int64_t count)
{
    ADD(generated, RECORD_SAMPLES, samples, SUBJECT_MODULE, offset_of(function), count,
        count * PERIOD_NS);
}

void generated_end_rank(struct generated *generated, int64_t wall_ns, int64_t cpu_ns)
{
    struct error err;
    ADD(generated, RECORD_ENDING, ending, .wall_ns = wall_ns, .user_ns = cpu_ns);
    ADD(generated, RECORD_END, end, .processes = 1, .outlived_names = "");
    assert_int_equal(journal_flush(generated->journal, &err), 0);
    journal_close(generated->journal);
    struct ending *ending = &generated->run.manifest.ending;
    ending->wall_seconds = fmax(ending->wall_seconds, seconds_of(wall_ns));
    ending->user_seconds += seconds_of(cpu_ns);
}

void generated_analyse(struct generated *generated)
{
    ingest_run(&generated->run, &(struct ingest_options){.opens_files = true});
    remove_tree(generated->run.directory);
    assert_false(run_is_degraded(&generated->run, DEGRADED_RUN_DAMAGED));
    analyse(&generated->analysis, &generated->run);
}

const struct hotspot *generated_hotspot(const struct generated *generated, const char *function)
{
    array_each (hotspot, &generated->analysis.hotspots)
        if (text_equal(hotspot->function->name, function))
            return hotspot;
    fail_msg("%s is no hotspot", function);
    abort();
}

const struct roofline_point *generated_point(const struct generated *generated,
                                             const char *function)
{
    return point_of(&generated->analysis, generated_hotspot(generated, function));
}

const struct finding *generated_finding(const struct generated *generated, const char *kind)
{
    array_each (finding, &generated->analysis.findings)
        if (text_equal(finding->kind, kind))
            return finding;
    return NULL;
}
