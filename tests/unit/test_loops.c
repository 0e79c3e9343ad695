#include "unit.h"

#include "analysis/roofline/loop_rate.h"
#include "symbols/loops/counter.h"

#define CODE(bytes) bytes, sizeof(bytes) - 1

TEST(instructions_count_by_the_rules)
{
    static const struct {
        const char *code;
        size_t size;
        int64_t flops_double, flops_single, bytes, masked, uncounted, flops_half;
    } cases[] = {
        {CODE("\xf2\x0f\x58\xc1"), 1},                         /* addsd */
        {CODE("\x0f\x59\x07"), 0, 4, 16},                      /* mulps (%rdi) */
        {CODE("\xc4\xe2\xf5\xb8\x07"), 8, 0, 32},              /* vfmadd231pd ymm, (%rdi) */
        {CODE("\x62\xf2\x75\x58\xb8\x07"), 0, 32, 4},          /* vfmadd231ps zmm, broadcast */
        {CODE("\x62\xf1\xf5\x49\x58\xc2"), 8, 0, 0, 1},        /* vaddpd zmm{k1} */
        {CODE("\xc4\xe2\xed\x93\x04\xcf"), 0, 0, 32},          /* vgatherqpd ymm */
        {CODE("\x66\x0f\x38\x39\xc1")},                        /* pminsd */
        {CODE("\xf2\x0f\x2a\xc0")},                            /* cvtsi2sd */
        {CODE("\x48\x01\x07"), 0, 0, 16},                      /* add %rax, (%rdi) */
        {CODE("\x48\x8d\x04\x37")},                            /* lea */
        {CODE("\x0f\x18\x0f")},                                /* prefetcht0 */
        {CODE("\x0f\x1f\x04\x00")},                            /* nopl (%rax,%rax) */
        {CODE("\x50"), 0, 0, 8},                               /* push */
        {CODE("\xde\xc1"), 0, 0, 0, 0, 1},                     /* faddp */
        {CODE("\x66\x0f\x3a\x40\xc1\xff"), 0, 0, 0, 0, 1},     /* dpps */
        {CODE("\x62\xf5\x74\x48\x58\xc2"), .flops_half = 32},  /* vaddph zmm */
        {CODE("\x62\xf6\x75\x08\xb9\xc2"), .flops_half = 2},   /* vfmadd231sh */
        {CODE("\x62\xf6\x76\x48\x56\xc2"), .flops_half = 128}, /* vfmaddcph zmm */
        {CODE("\x62\xf2\x76\x48\x52\xc2"), .flops_half = 64},  /* vdpbf16ps zmm */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct instruction decoded;
        assert_true(instruction_decode(cases[i].code, cases[i].size, 0, &decoded));
        assert_int_equal(decoded.length, cases[i].size);
        assert_int_equal(decoded.work.flops_double, cases[i].flops_double);
        assert_int_equal(decoded.work.flops_single, cases[i].flops_single);
        assert_int_equal(decoded.work.flops_half, cases[i].flops_half);
        assert_int_equal(decoded.work.bytes, cases[i].bytes);
        assert_int_equal(decoded.work.masked, cases[i].masked);
        assert_int_equal(decoded.work.uncounted, cases[i].uncounted);
    }
}

TEST(progress_is_the_same_before_and_after_the_increment)
{
    /* 0: addsd (%rdi,%rax,8), %xmm0;  5: add $2, %rax;  9: cmp %rax, %rsi;  12: jne 0;  ret */
    struct flow flow;
    struct counter counter;
    struct progress before, after;
    assert_true(flow_build(
        &flow, cursor_over(CODE("\xf2\x0f\x58\x04\xc7\x48\x83\xc0\x02\x48\x39\xc6\x75\xf2\xc3")),
        0));
    assert_true(flow_is_own_loop(&flow, 0));
    assert_null(counter_find(&counter, flow.blocks.items));
    assert_true(
        counter_read(&counter, 0, (uint64_t[16]){[0] = 10, [4] = 100, [5] = 0x1000}, &before));
    assert_true(
        counter_read(&counter, 9, (uint64_t[16]){[0] = 12, [4] = 100, [5] = 0x1000}, &after));
    assert_true(before.remaining == 44 && after.remaining == 44);
    assert_true(before.ends[0] == 0x1000 + 98 * 8 && after.ends[0] == before.ends[0]);
    flow_free(&flow);
}

TEST(any_bytes_give_a_flow_or_a_refusal)
{
    int built = 0;
    for (int trial = 0; trial < 20000; trial++) {
        uint8_t code[12];
        for (size_t i = 0; i < sizeof code; i++) /* rich in short branches */
            code[i] = next_random() % 3 ? (uint8_t)next_random()
                      : i % 2           ? (uint8_t)(0 - next_random() % 8)
                                        : 0x75;
        struct flow flow;
        bool whole = flow_build(&flow, cursor_over(code, sizeof code), 0x1000);
        for (size_t i = 0; whole && i < flow.blocks.count; i++) {
            int depth;
            bool *loop = flow_loop_around(&flow, i, &depth);
            assert_true(loop ? loop[i] && depth > 0 : depth == 0);
            free(loop);
        }
        built += whole;
        flow_free(&flow);
    }
    assert_true(built > 1000);
}

enum {
    PAIRS = 400
};
#define INTERRUPT_NS 10000

/* Pairs from a loop that makes one iteration a nanosecond, over and over a sweep of `trips`; a
 * share of its time goes to sweeps of 1000. */
static struct loop_rate rate_of_sweeps(int64_t trips, double short_share)
{
    struct pair_row pairs[PAIRS];
    for (int i = 0; i < PAIRS; i++) {
        int64_t length = i < short_share * PAIRS ? 1000 : trips,
                working_ns = (int64_t)(next_random() % 390000);
        int64_t first = (int64_t)(next_random() % (uint64_t)length);
        pairs[i] = (struct pair_row){
            .weight = 1,
            .spacing_ns = working_ns + INTERRUPT_NS,
            .in_function = 1,
            .in_loop = 1,
            .same_sweep = 1,
            .first_remaining = first,
            .second_remaining = ((first - working_ns) % length + length) % length,
        };
    }
    return rate_from_registers(&(struct loop_row){.nest_obstacle = "none around it"}, pairs, PAIRS,
                               INTERRUPT_NS);
}

TEST(a_sweep_of_any_length_gets_its_rate_or_none)
{
    for (int64_t trips = 100; trips < 100000000; trips += trips / 7) {
        struct loop_rate rate = rate_of_sweeps(trips, 0);
        assert_true(rate.refusal || fabs(rate.iterations_per_second / 1e9 - 1) < 1e-9);
        assert_true(rate.refusal || trips > 200000);
    }
    assert_null(rate_of_sweeps(10000000, 0).refusal);
    assert_contains(rate_of_sweeps(10000000, 0.02).refusal, "some of its sweeps");
}

TEST(instructions_tell_their_masks_and_how_they_can_be_moved)
{
    static const struct {
        const char *bytes;
        enum form form;
        int64_t masked_flops;
        bool is_masked_move;
    } cases[] = {
        {"\x62\xf1\xf5\x49\x58\xc2", FORM_PLAIN, 8}, /* vaddpd %zmm2, %zmm1, %zmm0{%k1} */
        {"\x62\xf1\xf5\x48\x58\xc2", FORM_PLAIN},
        {"\x62\xf1\xfd\x49\x11\x37", FORM_PLAIN, 0, true}, /* vmovupd %zmm6, (%rdi){%k1} */
        {"\x62\xf1\xfd\x48\x11\x37", FORM_PLAIN},
        {"\xc4\xe2\x75\x2f\x37", FORM_PLAIN, 0, true}, /* vmaskmovpd */
        {"\x66\x66\x48\xe8\1\1\1\1", FORM_CALL},       /* as for __tls_get_addr */
        {"\x67\xe8\1\1\1\1", FORM_CALL},
        {"\x66\xe8\1\1\1\1", FORM_FIXED},
        {"\x3e\xff\xe0", FORM_INDIRECT_JUMP}, /* notrack */
        {"\xf3\xc3", FORM_RETURN},
        {"\x0f\x05", FORM_FIXED},
        {"\xc7\xf8\1\1\1\1", FORM_FIXED}, /* xbegin */
        {"\xcc", FORM_FIXED},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct instruction instruction;
        assert_true(
            instruction_decode(cases[i].bytes, strlen(cases[i].bytes), 0x1000, &instruction));
        assert_int_equal(instruction.encoding.form, cases[i].form);
        assert_int_equal(instruction.has_mask ? instruction.work.flops_double : 0,
                         cases[i].masked_flops);
        assert_int_equal(instruction.is_masked_move, cases[i].is_masked_move);
    }
}

RUN_TESTS(cmocka_unit_test(instructions_tell_their_masks_and_how_they_can_be_moved),
          cmocka_unit_test(instructions_count_by_the_rules),
          cmocka_unit_test(progress_is_the_same_before_and_after_the_increment),
          cmocka_unit_test(any_bytes_give_a_flow_or_a_refusal),
          cmocka_unit_test(a_sweep_of_any_length_gets_its_rate_or_none))
