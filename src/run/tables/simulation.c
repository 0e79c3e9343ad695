#include "run/tables/declare.h"

/* clang-format off */
const struct table_schema simulation_tables[] = {
    {TABLE(replays, replay_row, "One row if a simulation replays a traced run."), .columns = {
        {COLUMN(replay_row, run, "its name")},
        {OPTIONAL(replay_row, link, "in words, if a ping-pong gave the network")},
        {AMOUNT(replay_row, measured_ns, "from the first return from `MPI_Init` to the last call of `MPI_Finalize`")},
        {COLUMN(replay_row, calls, "in the trace")},
        {COLUMN(replay_row, unfaithful_calls, "those that are not replayed as they were")},
        {COLUMN(replay_row, unfaithful_share, "the share of the ranks' time in `unfaithful_calls`")},
        {OPTIONAL(replay_row, faster, "what `--faster` has changed, in words")},
        {AMOUNT(replay_row, is_timeline, "1 if it is a GPU timeline, which is measured from a common start of its ranks")},
        {AMOUNT(replay_row, steps, "of training, in such a timeline")},
    }},
    {TABLE(sweeps, sweep_row, "The simulations of a sweep. The other tables are of its first."), .columns = {
        {COLUMN(sweep_row, setting, "that is swept")},
        {COLUMN(sweep_row, value, "as given")},
        {COLUMN(sweep_row, number, "in bytes a second or seconds; 0 for a topology")},
        {COLUMN(sweep_row, last_node_ns, "the result; -1 if the ranks did not come to their end")},
        {COLUMN(sweep_row, path_computing_ns, "on its critical path, or -1")},
    }},
    {TABLE(simulations, simulation_row, "One row in a simulated run, and else none. Its times count from `StartTime`."), .columns = {
        {COLUMN(simulation_row, traces, "their prefix")},
        {COLUMN(simulation_row, network, "in words")},
        {COLUMN(simulation_row, outcome, "`ended`, `stopped` or `deadlock`")},
        {AMOUNT(simulation_row, shards, "the simulator's processes")},
        {AMOUNT(simulation_row, until_ns, "the end of the last rank, the stop time, or the deadlock")},
        {AMOUNT(simulation_row, bin_ns, "the width of the bins of `sim_spans` and `sim_courses`")},
        {COLUMN(simulation_row, all_sends, "that the traces hold, with those of collectives")},
        {COLUMN(simulation_row, all_bytes, "in `all_sends`")},
        {COLUMN(simulation_row, all_computations, "that the traces hold")},
    }},
    {TABLE(sim_ranks, sim_rank_row, "The simulated ranks."), .columns = {
        {ID(sim_rank_row)},
        {AMOUNT(sim_rank_row, server, "on which it ran")},
        {AMOUNT(sim_rank_row, ended, "1 if it came to its end")},
        {AMOUNT(sim_rank_row, end_ns, "when it ended, or else when the run did")},
        {AMOUNT(sim_rank_row, last_node_ns, "when the last of its nodes finished")},
        {AMOUNT(sim_rank_row, computing_ns, "the time in which any node ran that does not communicate")},
        {AMOUNT(sim_rank_row, path_computing_ns, "such time on the critical path to its last node, through all ranks, and beside its transfers")},
        {AMOUNT(sim_rank_row, sends, "finished, without synchronization barriers")},
        {AMOUNT(sim_rank_row, receives, "finished, without synchronization barriers")},
        {AMOUNT(sim_rank_row, computations, "finished")},
        {COLUMN(sim_rank_row, sent_bytes, "in the finished sends")},
        {COLUMN(sim_rank_row, received_bytes, "in the finished receives")},
    }},
    {TABLE(sim_spans, sim_span_row, "When the ranks computed. Empty bins are left out."), .columns = {
        {ROW_OF(sim_ranks, sim_span_row, rank, "the rank")},
        {AMOUNT(sim_span_row, bin, "from 0")},
        {COLUMN(sim_span_row, computing_ns, "within the bin")},
    }},
    {TABLE(sim_courses, sim_course_row, "Progress and traffic over time. Empty bins are left out."), .columns = {
        {COLUMN(sim_course_row, name, "`bytes`, `sends` or `computations` finished; or a layer of links, for the bytes that it carried")},
        {AMOUNT(sim_course_row, bin, "from 0")},
        {COLUMN(sim_course_row, amount, "within the bin")},
    }},
    {TABLE(sim_links, sim_link_row, "Each direction of a link that carried traffic."), .columns = {
        {COLUMN(sim_link_row, from, "the sending device, such as `server-3`")},
        {COLUMN(sim_link_row, to, "the receiving device")},
        {COLUMN(sim_link_row, layer, "the kinds of device that it joins")},
        {COLUMN(sim_link_row, bandwidth, "in bytes a second")},
        {COLUMN(sim_link_row, bytes, "carried, with headers and what NCCL's protocols add")},
        {AMOUNT(sim_link_row, busy_ns, "the time in which it had a flow")},
        {AMOUNT(sim_link_row, full_ns, "the time in which it was full")},
        {AMOUNT(sim_link_row, most_flows, "at one time")},
    }},
    {TABLE(sim_notes, sim_note_row, "What the simulator has to say."), .columns = {
        {COLUMN(sim_note_row, kind, "`warning`, `notice`, `blocked` for a node in a deadlock, or `unfaithful` for calls that a replay changes")},
        {COLUMN(sim_note_row, text, "a sentence")},
    }},
    {0},
};
/* clang-format on */
