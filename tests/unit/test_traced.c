/* What the calls of a trace cost, on traces of two ranks that are written out by hand. */
#include "unit.h"

#include "comm/traced_costs.h"
#include "run/schema.h"

#define LATE 1000000
enum {
    LATENCY = 200, /* ns; and the link carries 10 bytes in each */
    SMALL = 10000,
    LARGE = 100000,
};

static struct run run_on_link(bool is_shared_memory)
{
    struct run run = {.manifest.link = {true, is_shared_memory}};
    for (int i = 0; i < LINK_SIZES; i++)
        for (enum ways ways = ONE_WAY; ways <= BOTH_WAYS; ways++)
            run.manifest.link.seconds[ways][i] = 1e-9 * (LATENCY + (double)link_size(i) / 10);
    (void)array_push(&run.pivot.ranks);
    (void)array_push(&run.pivot.ranks);
    return run;
}

/* All of rank 0 come first. */
static int64_t call(struct run *run, int rank, const char *function, int64_t start_ns,
                    int64_t end_ns)
{
    int64_t id = (int64_t)run->pivot.traced_calls.count;
    *array_push(&run->pivot.traced_calls) =
        (struct traced_call_row){id, rank, function, start_ns, end_ns, 1};
    return id;
}

static void message(struct run *run, int64_t bytes, int64_t send, int64_t sent, int64_t receive,
                    int64_t received)
{
    const struct traced_call_row *calls = run->pivot.traced_calls.items;
    *array_push(&run->pivot.transfers) = (struct transfer_row){
        calls[send].rank,  calls[receive].rank,     .bytes = bytes,           .send_call = send,
        .sent_call = sent, .receive_call = receive, .received_call = received};
}

static void collective(struct run *run, const char *type, int64_t root, int64_t first,
                       int64_t second)
{
    const struct traced_call_row *calls = run->pivot.traced_calls.items;
    *array_push(&run->pivot.collectives) = (struct collective_row){
        type,
        .bytes = LARGE,
        .members = 2,
        .finished = 2,
        .root = root,
        .start_ns = (int64_t)fmax((double)calls[first].start_ns, (double)calls[second].start_ns)};
    *array_push(&run->pivot.collective_parts) = (struct collective_part_row){0, first, first};
    *array_push(&run->pivot.collective_parts) = (struct collective_part_row){0, second, second};
}

static struct call_cost cost_with(const struct run *run, int64_t id, struct call_times times)
{
    struct traced traced;
    struct error err;
    assert_int_equal(traced_open(&traced, run, DEFAULT_EAGER_BYTES, &err), 0);
    traced.call_times = times;
    size_t first = 0, count = 0;
    array_each (step, &traced.steps) {
        first += step->call < id;
        count += step->call == id;
    }
    struct call_cost cost =
        traced_cost(&traced, &run->pivot.traced_calls.items[id], traced.steps.items + first, count);
    traced_close(&traced);
    return cost;
}

#define assert_cost(run, id, meanwhile, after)                               \
    do {                                                                     \
        struct call_cost found = cost_with(run, id, (struct call_times){0}); \
        assert_near((double)found.meanwhile_ns, meanwhile, 1);               \
        assert_near((double)found.after_ns, after, 1);                       \
    } while (0)

TEST(a_small_message_is_copied_in_the_call_that_waits_for_it)
{
    struct run run = run_on_link(true);
    int64_t send = call(&run, 0, "MPI_Send", 0, 100), post = call(&run, 1, "MPI_Irecv", 0, 50),
            wait = call(&run, 1, "MPI_Wait", LATE, LATE + 5000);
    message(&run, SMALL, send, send, post, wait);
    assert_cost(&run, post, 0, 50);
    assert_cost(&run, wait, 1200, 3800);
    run_free(&run);
}

TEST(waiting_for_a_late_sender_costs_nothing)
{
    struct run run = run_on_link(true);
    int64_t send = call(&run, 0, "MPI_Send", LATE, LATE + 100),
            receive = call(&run, 1, "MPI_Recv", 0, LATE + 1500);
    message(&run, SMALL, send, send, receive, receive);
    assert_cost(&run, receive, 1200, 300);
    run_free(&run);
}

TEST(waiting_for_a_sender_to_come_back_to_mpi_costs_nothing)
{
    struct run run = run_on_link(true);
    int64_t post = call(&run, 0, "MPI_Isend", 0, 100),
            wait = call(&run, 0, "MPI_Wait", LATE, LATE + 10000),
            receive = call(&run, 1, "MPI_Recv", 0, LATE + 10000);
    message(&run, LARGE, post, wait, receive, receive);
    assert_cost(&run, receive, 0, 10000);
    run_free(&run);
}

TEST(waiting_for_a_late_receiver_costs_nothing)
{
    struct run run = run_on_link(true);
    int64_t send = call(&run, 0, "MPI_Send", 0, LATE + 1500),
            receive = call(&run, 1, "MPI_Recv", LATE, LATE + 1400);
    message(&run, SMALL, send, send, receive, receive);
    assert_cost(&run, send, 1200, 300);
    run_free(&run);
}

TEST(waiting_for_room_in_a_queue_costs_nothing)
{
    struct run run = run_on_link(true);
    int64_t first = call(&run, 0, "MPI_Send", 0, 100),
            second = call(&run, 0, "MPI_Send", 200, LATE + 150),
            frees = call(&run, 1, "MPI_Recv", LATE, LATE + 100),
            last = call(&run, 1, "MPI_Recv", LATE + LATE, LATE + LATE + 100);
    message(&run, 0, first, first, frees, frees);
    message(&run, 0, second, second, last, last);
    assert_cost(&run, second, 150, 0);
    run_free(&run);
}

TEST(large_messages_take_turns_on_the_link_and_only_the_rest_is_a_cost)
{
    struct run run = run_on_link(true);
    int64_t sends[] = {call(&run, 0, "MPI_Isend", 0, 100), call(&run, 0, "MPI_Isend", 100, 200)},
            sent = call(&run, 0, "MPI_Waitall", 200, LATE + 25000),
            posts[] = {call(&run, 1, "MPI_Irecv", 0, 100), call(&run, 1, "MPI_Irecv", 100, 200)},
            received = call(&run, 1, "MPI_Waitall", LATE, LATE + 25000);
    for (int i = 0; i < 2; i++)
        message(&run, LARGE, sends[i], sent, posts[i], received);
    assert_cost(&run, sent, 0, 5000);
    assert_cost(&run, received, 0, 5000 - LATENCY);
    run_free(&run);
}

TEST(a_collective_costs_what_it_takes_beyond_its_last_member_and_the_link)
{
    struct run run = run_on_link(true);
    int64_t early = call(&run, 0, "MPI_Allreduce", 0, LATE + 30000),
            late = call(&run, 1, "MPI_Allreduce", LATE, LATE + 30000);
    collective(&run, "AllReduce", -1, early, late);
    assert_cost(&run, early, 0, 20000 - 2 * LATENCY);
    assert_cost(&run, late, 0, 20000 - 2 * LATENCY);
    run_free(&run);
}

TEST(a_root_that_is_held_up_by_a_late_member_keeps_none_of_that)
{
    struct run run = run_on_link(true);
    int64_t root = call(&run, 0, "MPI_Bcast", 0, LATE + 12000),
            late = call(&run, 1, "MPI_Bcast", LATE, LATE + 12000);
    collective(&run, "Broadcast", 0, root, late);
    assert_cost(&run, root, 0, 2000);
    assert_cost(&run, late, 10000 + LATENCY, 2000 - LATENCY);
    run_free(&run);
}

TEST(messages_that_beat_the_ping_pong_show_a_faster_link)
{
    struct run run = run_on_link(true);
    int64_t first = call(&run, 0, "MPI_Send", 0, 100),
            second = call(&run, 0, "MPI_Send", LATE, LATE + 100),
            fast = call(&run, 1, "MPI_Recv", 0, 595),
            slow = call(&run, 1, "MPI_Recv", 1000, LATE + 1000);
    message(&run, SMALL, first, first, fast, fast);
    message(&run, SMALL, second, second, slow, slow);
    assert_cost(&run, slow, 600, 400);
    run_free(&run);
}

TEST(congestion_on_a_network_is_no_cost)
{
    struct run run = run_on_link(false);
    int64_t first = call(&run, 0, "MPI_Send", 0, 100), second = call(&run, 0, "MPI_Send", 200, 300),
            waits = call(&run, 1, "MPI_Recv", 0, LATE),
            finds = call(&run, 1, "MPI_Recv", LATE, LATE + LATE);
    message(&run, SMALL, first, first, waits, waits);
    message(&run, SMALL, second, second, finds, finds);
    assert_cost(&run, waits, 0, 0);
    assert_cost(&run, finds, BRIEF_CALL_NS, 0);
    run_free(&run);
}

TEST(a_call_takes_at_least_what_the_transport_of_the_link_asks)
{
    struct run run = run_on_link(true);
    int64_t send = call(&run, 0, "MPI_Isend", 0, 100),
            receive = call(&run, 1, "MPI_Recv", 500, 600);
    message(&run, 0, send, NO_ROW, receive, receive);
    struct call_times tcp = {8e-6, 3e-6};
    struct call_cost sending = cost_with(&run, send, tcp),
                     receiving = cost_with(&run, receive, tcp);
    assert_near((double)(sending.meanwhile_ns + sending.after_ns), 8000, 1);
    assert_near((double)receiving.meanwhile_ns, 3000, 1);
    run_free(&run);
}

TEST(a_link_keeps_its_jump_and_its_quality)
{
    struct run run = run_on_link(true);
    struct measured_link *link = &run.manifest.link, read;
    link->jump[0] = (struct link_point){8192, {7e-7, 7e-7}};
    link->jump[1] = (struct link_point){8200, {18e-7, 18e-7}};
    link->quality = QUALITY_ESTIMATED;
    link->reason = "it rained";
    json_t *json = link_to_json(link);
    link_from_json(&read, json, &run.strings);
    assert_true(read.is_known);
    assert_same(link_seconds(&read, ONE_WAY, 8192), 7e-7);
    assert_same(link_seconds(&read, BOTH_WAYS, 8200), 18e-7);
    assert_same(link_seconds(&read, ONE_WAY, 2000), 4e-7);
    assert_contains(link_describe(&read).text, "disturbed, as it rained");

    json_object_del(json, "jump");
    json_object_del(json, "quality");
    link_from_json(&read, json, &run.strings);
    assert_true(read.is_known);
    assert_int_equal(read.quality, QUALITY_UNAVAILABLE);
    assert_same(link_seconds(&read, ONE_WAY, 8200), 1020e-9);

    json_put_number(json, "send_seconds", -1);
    link_from_json(&read, json, &run.strings);
    assert_false(read.is_known);
    json_decref(json);
    run_free(&run);
}

RUN_TESTS(cmocka_unit_test(a_small_message_is_copied_in_the_call_that_waits_for_it),
          cmocka_unit_test(waiting_for_a_late_sender_costs_nothing),
          cmocka_unit_test(waiting_for_a_sender_to_come_back_to_mpi_costs_nothing),
          cmocka_unit_test(waiting_for_a_late_receiver_costs_nothing),
          cmocka_unit_test(waiting_for_room_in_a_queue_costs_nothing),
          cmocka_unit_test(large_messages_take_turns_on_the_link_and_only_the_rest_is_a_cost),
          cmocka_unit_test(a_collective_costs_what_it_takes_beyond_its_last_member_and_the_link),
          cmocka_unit_test(a_root_that_is_held_up_by_a_late_member_keeps_none_of_that),
          cmocka_unit_test(messages_that_beat_the_ping_pong_show_a_faster_link),
          cmocka_unit_test(congestion_on_a_network_is_no_cost),
          cmocka_unit_test(a_call_takes_at_least_what_the_transport_of_the_link_asks),
          cmocka_unit_test(a_link_keeps_its_jump_and_its_quality))
