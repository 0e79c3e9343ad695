/* Walks and bounds of loops that are written here in assembly, and the emulator beside the CPU. */
#include "unit.h"

#include <sys/mman.h>

#include "symbols/loops/chains.h"
#include "symbols/loops/veil.h"
#include "symbols/loops/walk.h"

enum {
    RAX,
    RDX,
    RCX,
    RBX,
    RSI,
    RDI
};

/* Defines name and name_end around the instructions. */
#define CODE(name, text)                    \
    extern const char name[], name##_end[]; \
    __asm__(".pushsection .text\n" #name ":\n" text "\n" #name "_end: int3\n.popsection")

static bool may_read;

static struct cursor own_code(void *context, uint64_t address)
{
    (void)context;
    return cursor_over((const void *)address, 15);
}

static struct value own_memory(void *context, uint64_t address, int bytes)
{
    struct value value = {0, may_read ? VALUE_SURE : VALUE_UNKNOWN};
    (void)context;
    if (may_read)
        memcpy(&value.bits, (const void *)address, (size_t)bytes);
    return value;
}

static struct walk walk_from(const char *code, const uint64_t *registers, const uint64_t *vectors)
{
    struct walker *walker = walker_new();
    struct walk walk;
    struct walk_start start = {0, own_code,  own_memory, NULL, (uint64_t)code,
                               0, registers, vectors};
    assert_true(walker_walk(walker, &start, &walk));
    walker_free(walker);
    return walk;
}

CODE(columns,
     "addsd (%rdi), %xmm0; addsd 8(%rdi), %xmm0; movsd %xmm0, (%rsi,%rax,8); add %rdx, %rdi;"
     "inc %rax; cmp %rcx, %rax; jl columns; ret");

TEST(a_stride_in_a_register_is_found_and_neighbours_form_one_access)
{
    may_read = false;
    uint64_t registers[16] = {[RDI] = 0x100000, [RDX] = 4000, [RSI] = 0x900000, [RCX] = 100};
    struct walk walk = walk_from(columns, registers, NULL);
    const struct access_facts *read = &walk.accesses[0].facts, *written = &walk.accesses[1].facts;
    assert_int_equal(walk.access_count, 2);
    assert_true(read->pattern == PATTERN_REGULAR && read->step == 4000 && !read->is_written);
    assert_true(read->used_bytes == 16 && read->fetched_bytes == 64 && read->address == 0x100000);
    assert_true(written->step == 8 && written->fetched_bytes == 8 && written->is_written);
    assert_int_equal(walk.facts.even_passes, walk.facts.passes);

    registers[RAX] = 96; /* the loop ends */
    walk = walk_from(columns, registers, NULL);
    assert_true(walk.facts.passes == 3 && walk.facts.even_passes == 2);
}

CODE(look_up,
     "movslq (%rdi), %rax; addsd (%rsi,%rax,8), %xmm0; behind_look_up: add $4, %rdi; jmp look_up");
extern const char behind_look_up[];

TEST(an_index_from_memory_is_followed)
{
    static const int indices[] = {90001, 13, 700555, 4242, 333333, 77, 123456, 654321, 9};
    const uint64_t registers[16] = {[RDI] = (uint64_t)indices, [RSI] = 0x10000000, [RAX] = 1234};
    may_read = true;
    struct walk walk = walk_from(look_up, registers, NULL);
    const struct access_facts *table = &walk.accesses[1].facts;
    assert_true(table->pattern == PATTERN_IRREGULAR && table->step >= 1 << 20);
    assert_int_equal(table->address, 0x10000000 + 8 * 90001);
    assert_int_equal(walk.facts.lost_bytes, 0);

    may_read = false; /* only the sample's own registers tell */
    assert_int_equal(walk_from(look_up, registers, NULL).facts.lost_bytes, 8 * 8);
    walk = walk_from(behind_look_up, registers, NULL);
    assert_int_equal(walk.access_count, 2);
    assert_true(table->pattern == PATTERN_UNKNOWN && table->is_awaited);
    assert_int_equal(table->address, 0x10000000 + 8 * 1234);
}

TEST(a_stored_address_tells_its_page_and_which_bytes_are_the_same)
{
    struct veil veil = veil_new(), other = veil_new();
    bool is_taken[PAGE_BYTES] = {0};
    int alike = 0;
    for (int64_t offset = 0; offset < PAGE_BYTES; offset++) {
        struct access_facts write = {.pattern = PATTERN_FIXED,
                                     .address = 0x7000 + offset,
                                     .is_written = 1},
                            read = {.pattern = PATTERN_IRREGULAR,
                                    .address = 0x7000 + offset,
                                    .step = 4096 + offset};
        int64_t stored = veil_cover(&veil, write).address;
        assert_in_range(stored, 0x7000, 0x7fff);
        assert_false(is_taken[stored - 0x7000]);
        is_taken[stored - 0x7000] = true;
        alike += stored == veil_cover(&other, write).address;
        write.address &= -LINE_BYTES;
        assert_int_equal(veil_cover(&veil, write).address / LINE_BYTES, stored / LINE_BYTES);
        read = veil_cover(&veil, read);
        assert_true(read.address == 0x7000 && read.step == 4096);
    }
    assert_in_range(alike, 0, PAGE_BYTES / 8);
}

CODE(tagged, "ucomisd %xmm0, %xmm1; jae 1f; movb $1, (%rsi); 1: movb $1, (%rdi); jmp tagged");

TEST(an_address_behind_a_guessed_branch_is_doubtful)
{
    const uint64_t registers[16] = {[RDI] = 0x100000, [RSI] = 123456789012};
    struct walk walk = walk_from(tagged, registers, NULL);
    assert_true(walk.accesses[0].facts.address == 123456789012 && walk.accesses[0].is_doubtful);
    assert_false(walk_from(columns, (uint64_t[16]){[RDI] = 64, [RDX] = 8, [RCX] = 100}, NULL)
                     .accesses[0]
                     .is_doubtful);
}

CODE(calling,
     "mov %rbx, %rdi; call bump; add $64, %rbx; jmp calling; bump: lock incq 8(%rdi); ret");

TEST(a_short_call_is_followed)
{
    may_read = false;
    struct walk walk =
        walk_from(calling, (uint64_t[16]){[RBX] = 0x5000, [STACK_POINTER] = 0x70000}, NULL);
    const struct access_facts *access = &walk.accesses[0].facts;
    assert_int_equal(walk.facts.instructions, 6 * walk.facts.passes);
    assert_true(walk.access_count == 1 && access->is_atomic && access->step == 64);
}

CODE(scaling, "movss (%rdi), %xmm1; mulss %xmm0, %xmm1; add $4, %rdi; jmp scaling");

TEST(denormal_operands_are_met_in_memory_and_in_registers)
{
    static const float normal[16] = {1}, tiny[16] = {1e-42F};
    const uint64_t one = 0x3f800000;
    may_read = true;
    uint64_t registers[16] = {[RDI] = (uint64_t)normal};
    assert_int_equal(walk_from(scaling, registers, NULL).facts.denormals, DENORMALS_UNCHECKED);
    assert_int_equal(walk_from(scaling, registers, (uint64_t[16]){one}).facts.denormals,
                     DENORMALS_ABSENT);
    assert_int_equal(walk_from(scaling, registers, (uint64_t[16]){5}).facts.denormals,
                     DENORMALS_MET);
    registers[RDI] = (uint64_t)tiny;
    assert_int_equal(walk_from(scaling, registers, (uint64_t[16]){one}).facts.denormals,
                     DENORMALS_MET);
}

static size_t decode_all(const char *code, const char *end, struct effect *effects)
{
    size_t count = 0;
    for (; code < end; code += effects[count++].instruction.length)
        assert_true(effect_decode(code, 15, (uint64_t)code, &effects[count]));
    return count;
}

CODE(plain_sum,
     "vmovsd (%rdi), %xmm1; vfmadd231sd (%rsi), %xmm1, %xmm0; add $8, %rdi; add $8, %rsi");
CODE(filter, "vfmadd213sd (%rdi), %xmm1, %xmm0; add $8, %rdi");
CODE(prefix_sum, "addsd (%rdi), %xmm0; movsd %xmm0, (%rdi); add $8, %rdi");
CODE(through_array,
     "movsd -8(%rdi,%rax,8), %xmm0; mulsd %xmm1, %xmm0; movsd %xmm0, (%rdi,%rax,8); inc %rax");
CODE(second_order, "movapd %xmm0, %xmm3; movapd %xmm1, %xmm0; mulsd %xmm2, %xmm3; addsd %xmm4, "
                   "%xmm3; movapd %xmm3, %xmm1");
CODE(chase, "addsd 8(%rdi), %xmm0; mov (%rdi), %rdi");
CODE(no_chain, "pxor %xmm0, %xmm0; addsd (%rdi), %xmm0; divsd %xmm1, %xmm0; divsd (%rsi), %xmm0; "
               "movsd %xmm0, (%rdi);"
               "add $8, %rdi; add $8, %rsi; add (%rsi), %rax");

TEST(chains_are_timed_and_told_apart)
{
    static const struct {
        const char *code, *end, *kind;
        double cycles;
        int64_t fixed_divisors;
    } cases[] = {
        {plain_sum, plain_sum_end, CHAIN_REDUCTION, 4},
        {filter, filter_end, CHAIN_RECURRENCE, 4},
        {prefix_sum, prefix_sum_end, CHAIN_RECURRENCE, 4},
        {through_array, through_array_end, CHAIN_RECURRENCE, 9},
        {second_order, second_order_end, CHAIN_RECURRENCE, 4},
        {chase, chase_end, CHAIN_POINTERS, 5},
        {no_chain, no_chain_end, "none", 0, 1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct effect path[16];
        struct bounds bounds = {0};
        chains_find(&bounds, path, decode_all(cases[i].code, cases[i].end, path),
                    pipeline_of("Ice Lake-SP"));
        assert_string_equal(bounds.chain ? bounds.chain : "none", cases[i].kind);
        assert_same(bounds.chain_cycles, cases[i].cycles);
        assert_int_equal(bounds.fixed_divisors, cases[i].fixed_divisors);
    }
}

/* They use rax, rdx, rcx, rsi and rdi alone. Each conditional move follows a comparison. */
CODE(integers,
     "add %rcx, %rax; sub $7, %edx; lea 3(%rax,%rsi,4), %edi; imul $9, %rsi, %rcx; imul %edx, %eax;"
     "movslq %edi, %rsi; cltq; movzbl %cl, %edx; movswl %si, %eax; neg %rcx; not %edi; inc %esi;"
     "dec %rdi; shl $5, %rax; shr $3, %ecx; sar $2, %edx; sar %cl, %rsi; rol $9, %edi; ror $13, "
     "%rax;"
     "and $-16, %rdx; or %edi, %ecx; xor %rsi, %rax; xor %edx, %edx; mul %rsi; mov %ch, %al;"
     "mov $-3, %ecx; movabs $0x123456789, %rdi; xchg %rax, %rsi; shl %rdx; bswap %eax; cqto;"
     "cmp %ecx, %eax; cmovl %rsi, %rdx; cmp %rdi, %rsi; cmova %eax, %ecx; test %edx, %edx; cmovs "
     "%rdi, %rax;"
     "cmp $5, %cl; cmovge %rax, %rsi");

// NOLINTNEXTLINE(readability-non-const-parameter): the assembly writes them
static void run_natively(const struct effect *effects, size_t count, uint64_t *registers)
{
    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
                      -1, 0),
         *at = code;
    for (size_t i = 0; i < count; i++)
        at = mempcpy(at, (const void *)effects[i].instruction.address,
                     effects[i].instruction.length);
    *at = '\xc3';
    __asm__ volatile("sub $128, %%rsp; call *%5; add $128, %%rsp"
                     : "+a"(registers[RAX]), "+d"(registers[RDX]), "+c"(registers[RCX]),
                       "+S"(registers[RSI]), "+D"(registers[RDI])
                     : "b"(code)
                     : "cc", "memory");
    munmap(code, 4096);
}

TEST(what_the_emulator_knows_is_what_the_cpu_computes)
{
    static struct emulator emulator;
    struct effect effects[64];
    size_t count = decode_all(integers, integers_end, effects), known = 0, all = 0;
    for (size_t trial = 0; trial < 100 * count; trial++) {
        const struct effect *first = &effects[trial % count];
        size_t length =
            first->operation == OPERATION_COMPARE || first->operation == OPERATION_TEST ? 2 : 1;
        if (first->operation == OPERATION_MOVE_IF)
            continue;
        uint64_t registers[16];
        for (int number = 0; number < 16; number++) {
            registers[number] = (next_random() << 32 ^ next_random()) >> (next_random() % 2 * 40);
            emulator.registers[number] = (struct value){registers[number], VALUE_SURE};
        }
        run_natively(first, length, registers);
        for (size_t i = 0; i < length; i++)
            emulator_execute(&emulator, first + i);
        bool knows_all = true;
        for (int number = RAX; number <= RDI; number++) {
            knows_all &= emulator.registers[number].certainty != VALUE_UNKNOWN;
            if (emulator.registers[number].certainty &&
                emulator.registers[number].bits != registers[number])
                fail_msg("instruction %zu leaves a wrong register %d", trial % count, number);
        }
        known += knows_all;
        all++;
    }
    assert_true(known > all * 8 / 10);
}

RUN_TESTS(cmocka_unit_test(a_stride_in_a_register_is_found_and_neighbours_form_one_access),
          cmocka_unit_test(an_index_from_memory_is_followed),
          cmocka_unit_test(a_stored_address_tells_its_page_and_which_bytes_are_the_same),
          cmocka_unit_test(an_address_behind_a_guessed_branch_is_doubtful),
          cmocka_unit_test(a_short_call_is_followed),
          cmocka_unit_test(denormal_operands_are_met_in_memory_and_in_registers),
          cmocka_unit_test(chains_are_timed_and_told_apart),
          cmocka_unit_test(what_the_emulator_knows_is_what_the_cpu_computes))
