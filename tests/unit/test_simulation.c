#include "unit.h"

#include "base/units.h"
#include "comm/nccl.h"
#include "sim/ring_times.h"
#include "sim/sharing.h"

enum {
    LINKS = 12,
    FLOWS = 40,
    MOST_MEMBERS = 17,
};

struct bench {
    struct link links[LINKS];
    struct flow flows[FLOWS];
    float weights[FLOWS][LINKS]; /* 0 where it does not cross */
    bool is_on[FLOWS];
};

static double fair_share(const struct bench *bench, int link, const double *rates,
                         const bool *is_fixed)
{
    double spare = bench->links[link].capacity, rising = 0;
    for (int flow = 0; flow < FLOWS; flow++) {
        double weight = bench->is_on[flow] ? bench->weights[flow][link] : 0;
        spare -= is_fixed[flow] ? weight * rates[flow] : 0;
        rising += is_fixed[flow] ? 0 : weight;
    }
    return rising > 0 ? spare / rising : INFINITY;
}

/* The textbook's way: all rates rise together, and those of a link stop when it is full. */
static void solve_plainly(const struct bench *bench, double *rates)
{
    bool is_fixed[FLOWS] = {0};
    for (;;) {
        int tightest = -1;
        double least = INFINITY;
        for (int link = 0; link < LINKS; link++) {
            double share = fair_share(bench, link, rates, is_fixed);
            tightest = share < least ? link : tightest;
            least = fmin(least, share);
        }
        if (tightest < 0)
            return;
        for (int flow = 0; flow < FLOWS; flow++) {
            rates[flow] = is_fixed[flow] ? rates[flow] : least;
            is_fixed[flow] |= bench->weights[flow][tightest] > 0;
        }
    }
}

static void start_flow(struct bench *bench, struct sharing *sharing, size_t flow, double *offered)
{
    link_list path = {0};
    float weights[LINKS];
    size_t first = next_random() % LINKS, odds = 2 + next_random() % 12;
    bench->flows[flow] = (struct flow){.bytes = (double)(1 + next_random() % 4) * 1000};
    for (size_t link = 0; link < LINKS; link++) {
        float weight = bench->weights[flow][link] = link != first && next_random() % odds ? 0
                                                    : flow % 3
                                                        ? 1
                                                        : 0.25F * (float)(4 + next_random() % 12);
        if (weight > 0) {
            weights[path.count] = weight;
            *array_push(&path) = &bench->links[link];
            offered[link] += bench->flows[flow].bytes * weight;
        }
    }
    bench->is_on[flow] = true;
    sharing_add(sharing, &bench->flows[flow], path.items, weights, path.count);
    array_free(&path);
}

static void check_rates(const struct bench *bench)
{
    double rates[FLOWS] = {0};
    solve_plainly(bench, rates);
    for (int link = 0; link < LINKS; link++) {
        double load = 0;
        for (int flow = 0; flow < FLOWS; flow++)
            load += bench->is_on[flow] ? bench->flows[flow].rate * bench->weights[flow][link] : 0;
        assert_true(load <= bench->links[link].capacity * (1 + 1e-9));
    }
    for (int flow = 0; flow < FLOWS; flow++)
        assert_true(!bench->is_on[flow] || fabs(bench->flows[flow].rate / rates[flow] - 1) < 1e-8);
}

TEST(random_flows_get_the_rates_of_a_plain_solver_and_move_all_their_bytes)
{
    static struct bench bench;
    struct event_queue events;
    struct layer layer = {0};
    struct sharing sharing = {&events};
    double offered[LINKS] = {0}, moved[FLOWS] = {0};
    event_queue_init(&events);
    for (int link = 0; link < LINKS; link++)
        bench.links[link] = (struct link){0.01 * (double)(1 + next_random() % 4), &layer};
    for (int64_t now = 0, round = 0; now != NEVER; round++) {
        for (struct sim_event *due; (due = event_queue_pop(&events, now));) {
            struct flow *flow = OWNER_OF(due, struct flow, due);
            assert_near(moved[flow - bench.flows], flow->bytes, 0.05);
            bench.is_on[flow - bench.flows] = false;
            moved[flow - bench.flows] = 0;
            sharing_remove(&sharing, flow, 1);
        }
        for (uint64_t left = round < 20000 ? next_random() % (round / 500 % 2 ? 3 : 8) : 0; left;
             left--) {
            size_t flow = next_random() % FLOWS;
            if (!bench.is_on[flow])
                start_flow(&bench, &sharing, flow, offered);
        }
        sharing_solve(&sharing, now);
        check_rates(&bench);
        int64_t next = event_queue_next_ps(&events),
                pause = now + 1 + (int64_t)(next_random() % 900000);
        next = round < 20000 && pause < next ? pause : next;
        for (int flow = 0; flow < FLOWS; flow++)
            moved[flow] += bench.is_on[flow] ? bench.flows[flow].rate * (double)(next - now) : 0;
        now = next;
    }
    for (int link = 0; link < LINKS; link++) {
        assert_true(offered[link] > 1e6 && bench.links[link].bytes == offered[link]);
        array_free(&bench.links[link].flows);
    }
    sharing_free(&sharing);
    event_queue_free(&events);
}

TEST(an_event_queue_keeps_time_and_turn_while_appointments_move)
{
    static struct entry {
        struct sim_event due;
        int64_t time, turn;
    } entries[100];
    struct event_queue events;
    event_queue_init(&events);
    for (int64_t turn = 0; turn < 100000; turn++) {
        struct entry *entry = &entries[turn < 100 ? (uint64_t)turn : next_random() % 100];
        entry->time = (int64_t)(next_random() % (turn % 2 ? 20 : 1000000));
        entry->turn = turn;
        event_queue_schedule(&events, &entry->due, entry->time);
        assert_true(event_queue_next_ps(&events) <= entry->time);
    }
    assert_true(events.slots.count < 2000);
    struct entry last = {.time = -1};
    for (int i = 0; i < 100; i++) {
        struct entry entry = *(struct entry *)event_queue_pop(&events, NEVER);
        assert_true(entry.time > last.time || (entry.time == last.time && entry.turn > last.turn));
        last = entry;
    }
    assert_true(event_queue_next_ps(&events) == NEVER);
    event_queue_free(&events);
}

struct pairing {
    struct {
        int32_t from, to, tag;
    } key;
    int sends, receives;
};

struct expansion {
    struct map pairings;
    int64_t transfers, bytes, coflow_size;
};

static void add_step(struct expansion *all, const struct part *part, const struct step *step)
{
    for (int32_t i = 0; i < step->to.count; i++) {
        int32_t key[] = {part->member, peers_at(&step->to, i, part->members),
                         step->to.tag + i * step->to.tag_stride};
        assert_true(key[1] >= 0 && key[1] < part->members && key[1] != part->member);
        ((struct pairing *)map_add(&all->pairings, key, NULL))->sends++;
    }
    for (int32_t i = 0; i < step->from.count; i++) {
        int32_t key[] = {peers_at(&step->from, i, part->members), part->member,
                         step->from.tag + i * step->from.tag_stride};
        ((struct pairing *)map_add(&all->pairings, key, NULL))->receives++;
    }
    all->coflow_size = step->coflow_size;
    all->transfers += step->to.count;
    all->bytes += step->to.count * step->bytes;
}

/* In nodes of so many, and a last one of the rest. */
static struct expansion expand(const struct algorithm *algorithm, int32_t members, int32_t root,
                               int32_t node_size)
{
    int32_t starts[MOST_MEMBERS + 1], in_order[MOST_MEMBERS], rest = (members - 1) % node_size + 1;
    struct node_position positions[MOST_MEMBERS];
    struct layout layout = {(members + node_size - 1) / node_size, rest, .starts = starts, in_order,
                            positions};
    layout.loners = node_size == 1 ? members : rest == 1;
    starts[layout.nodes] = members;
    for (int32_t member = members; member-- > 0;) {
        starts[member / node_size] = in_order[member] = member;
        positions[member] = (struct node_position){member / node_size, member % node_size};
    }
    struct expansion all = {MAP_OF(struct pairing)};
    struct step step;
    for (struct part part = {algorithm, members, 0, root, 1000, &layout}; part.member < members;
         part.member++)
        for (int strand = 0; strand < MOST_STRANDS; strand++)
            for (int32_t number = 0; part_step(&part, strand, number, &step); number++)
                add_step(&all, &part, &step);
    map_each (struct pairing, pairing, &all.pairings)
        assert_true(pairing->sends == 1 && pairing->receives == 1);
    assert_true(algorithm->pattern != PATTERN_PIPELINE || all.coflow_size == all.transfers);
    map_free(&all.pairings);
    return all;
}

TEST(each_send_of_each_algorithm_has_one_receive)
{
    for (const struct algorithm *algorithm = algorithms; algorithm->name; algorithm++)
        for (int32_t members = 1; members <= MOST_MEMBERS;
             members += algorithm->traits & TRAIT_POWER_OF_TWO ? members : 1)
            for (int32_t root = 0; root < members; root++)
                assert_true(expand(algorithm, members, root, 1 + root % 5).transfers >=
                            members - 1);
}

TEST(an_all_reduce_moves_the_same_bytes_by_any_algorithm)
{
    const struct {
        const char *name;
        int64_t transfers;
    } cases[] = {{"ring", 112},   {"tree", 14},     {"double-tree", 28}, {"halving-doubling", 48},
                 {"direct", 112}, {"nccl-ring", 8}, {"nccl-tree", 28},   {"hierarchical", 8}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct expansion all = expand(algorithm_of(ALL_REDUCE, cases[i].name), 8, 0, 1);
        assert_int_equal(all.transfers, cases[i].transfers);
        assert_int_equal(all.bytes, 14000);
    }
}

TEST(a_rings_times_are_those_of_its_steps)
{
    for (int round = 0; round < 2000; round++) {
        struct ring_member ring[MOST_MEMBERS];
        double left[2][MOST_MEMBERS];
        int32_t members = 2 + (int32_t)(next_random() % (MOST_MEMBERS - 1)),
                steps = 1 + (int32_t)(next_random() % 60);
        for (int32_t i = 0; i < members; i++) {
            ring[i] = (struct ring_member){(double)(next_random() % 4 ? 0 : next_random() % 3000),
                                           (double)(next_random() % 3 ? 10 : next_random() % 100),
                                           (double)(next_random() % (round % 2 ? 5 : 200))};
            left[0][i] = ring[i].start + ring[i].sending;
        }
        for (int32_t step = 1; step < steps; step++)
            for (int32_t i = 0, before = members - 1; i < members; before = i++)
                left[step % 2][i] =
                    ring[i].sending +
                    fmax(left[1 - step % 2][i], left[1 - step % 2][before] + ring[before].latency);
        ring_times(ring, members, steps);
        for (int32_t i = 0; i < members; i++)
            assert_near(ring[i].left, left[1 - steps % 2][i], 1e-6);
    }
}

TEST(a_map_finds_what_is_left_after_removals)
{
    struct map map = MAP_OF(struct { uint64_t key; });
    static bool is_in[20000];
    for (int i = 0; i < 400000; i++) {
        uint64_t key = next_random() % COUNT_OF(is_in);
        void *entry = map_find(&map, &key);
        assert_int_equal(entry != NULL, is_in[key]);
        entry ? map_remove(&map, entry) : (void)map_add(&map, &key, NULL);
        is_in[key] = !entry;
    }
    map_free(&map);
}

TEST(rates_need_a_unit_that_tells_bits_from_bytes)
{
    double value;
    assert_true(parse_byte_rate("400Gb/s", &value) && value == 50e9);
    assert_true(parse_byte_rate("1.5 GiB/s", &value) && value == 0x1.8p30);
    assert_false(parse_byte_rate("400", &value) || parse_byte_rate("400gb/s", &value) ||
                 parse_byte_rate("1,5GB/s", &value));
    assert_true(parse_bytes("4KB", &value) && value == 4000);
    assert_true(parse_seconds("2 ms", &value) && value == 0.002);
    assert_false(parse_seconds("", &value) || parse_seconds("nan", &value) ||
                 parse_bytes("4K", &value));
}

RUN_TESTS(cmocka_unit_test(random_flows_get_the_rates_of_a_plain_solver_and_move_all_their_bytes),
          cmocka_unit_test(an_event_queue_keeps_time_and_turn_while_appointments_move),
          cmocka_unit_test(each_send_of_each_algorithm_has_one_receive),
          cmocka_unit_test(an_all_reduce_moves_the_same_bytes_by_any_algorithm),
          cmocka_unit_test(a_rings_times_are_those_of_its_steps),
          cmocka_unit_test(a_map_finds_what_is_left_after_removals),
          cmocka_unit_test(rates_need_a_unit_that_tells_bits_from_bytes))
