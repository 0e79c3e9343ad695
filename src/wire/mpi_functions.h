/* The one table of the MPI functions that firn counts. The wrappers for C and for each Fortran
 * binding follow from it. A row is the C name, the Fortran name, the number of Fortran arguments
 * before the error code, and where the arguments of interest stand, counted from 1:
 *
 *   TO, FROM (peer, communicator)    a point-to-point call; with .source if it does both
 *   AMONG (communicator)             a collective; ROOTED (root, communicator) if it has a root
 *   SUPPLIES (extent, count, type)   the data that this rank hands over, or reads from a file
 *   INSTEAD (extent, count, type)    the same at the root, or else with MPI_IN_PLACE
 *   MAKES, PERSISTS, STARTS, AWAITS, FREES, CANCELS (request); .requests is an array's length
 *   COMPLETES (requests)             some of an array; .flag, .indices and .done_count tell which
 *
 * Where the send arguments mean nothing with MPI_IN_PLACE, a row uses the receive arguments. All
 * are in MPI 3.0: a wrapper for a function that the library lacks would fool a weak reference. */
#ifndef FIRN_WIRE_MPI_FUNCTIONS_H
#define FIRN_WIRE_MPI_FUNCTIONS_H

/* clang-format off */
#define MPI_SEND_FORMS(X, Name, Iname, name) \
    X(Name, name, 6, TO(4, 6), SUPPLIES(ONE, 2, 3)) \
    X(Iname, i##name, 7, TO(4, 6), SUPPLIES(ONE, 2, 3), MAKES(7)) \
    X(Name##_init, name##_init, 7, TO(4, 6), SUPPLIES(ONE, 2, 3), PERSISTS(7))

#define MPI_COLLECTIVE_FORMS(X, Name, Iname, name, arguments, ...) \
    X(Name, name, arguments, __VA_ARGS__) \
    X(Iname, i##name, (arguments) + 1, __VA_ARGS__, MAKES((arguments) + 1))

#define MPI_FUNCTIONS(X) \
    X(Init, init, 0, .stage = STAGE_OPENS) \
    X(Init_thread, init_thread, 2, .stage = STAGE_OPENS) \
    X(Finalize, finalize, 0, .stage = STAGE_CLOSES) \
    X(Abort, abort, 2) \
    MPI_SEND_FORMS(X, Send, Isend, send) \
    MPI_SEND_FORMS(X, Bsend, Ibsend, bsend) \
    MPI_SEND_FORMS(X, Rsend, Irsend, rsend) \
    MPI_SEND_FORMS(X, Ssend, Issend, ssend) \
    X(Sendrecv, sendrecv, 12, TO(4, 11), SUPPLIES(ONE, 2, 3), .source = 9) \
    X(Sendrecv_replace, sendrecv_replace, 9, TO(4, 8), SUPPLIES(ONE, 2, 3), .source = 6) \
    X(Recv, recv, 7, FROM(4, 6)) \
    X(Irecv, irecv, 7, FROM(4, 6), MAKES(7)) \
    X(Recv_init, recv_init, 7, FROM(4, 6), PERSISTS(7)) \
    X(Mrecv, mrecv, 5) \
    X(Imrecv, imrecv, 5, MAKES(5)) \
    X(Probe, probe, 4, FROM(1, 3), .only_looks = true) \
    X(Iprobe, iprobe, 5, FROM(1, 3), .only_looks = true) \
    X(Mprobe, mprobe, 5, FROM(1, 3)) \
    X(Improbe, improbe, 6, FROM(1, 3), .flag = 4) \
    X(Start, start, 1, STARTS(1)) \
    X(Startall, startall, 2, STARTS(2), .requests = 1) \
    X(Wait, wait, 2, AWAITS(1)) \
    X(Waitall, waitall, 3, AWAITS(2), .requests = 1) \
    X(Waitany, waitany, 4, COMPLETES(2), .indices = 3) \
    X(Waitsome, waitsome, 5, COMPLETES(2), .done_count = 3, .indices = 4) \
    X(Test, test, 3, AWAITS(1), .flag = 2) \
    X(Testall, testall, 4, COMPLETES(2), .flag = 3) \
    X(Testany, testany, 5, COMPLETES(2), .indices = 3, .flag = 4) \
    X(Testsome, testsome, 5, COMPLETES(2), .done_count = 3, .indices = 4) \
    X(Request_get_status, request_get_status, 3) \
    X(Cancel, cancel, 1, CANCELS(1)) \
    X(Request_free, request_free, 1, FREES(1)) \
    X(Buffer_detach, buffer_detach, 2) \
    MPI_COLLECTIVE_FORMS(X, Barrier, Ibarrier, barrier, 1, AMONG(1)) \
    MPI_COLLECTIVE_FORMS(X, Bcast, Ibcast, bcast, 5, ROOTED(4, 5), INSTEAD(ONE, 2, 3)) \
    MPI_COLLECTIVE_FORMS(X, Reduce, Ireduce, reduce, 7, AMONG(7), SUPPLIES(ONE, 3, 4), .reduces_to = 6) \
    MPI_COLLECTIVE_FORMS(X, Allreduce, Iallreduce, allreduce, 6, AMONG(6), SUPPLIES(ONE, 3, 4)) \
    MPI_COLLECTIVE_FORMS(X, Scan, Iscan, scan, 6, AMONG(6), SUPPLIES(ONE, 3, 4)) \
    MPI_COLLECTIVE_FORMS(X, Exscan, Iexscan, exscan, 6, AMONG(6), SUPPLIES(ONE, 3, 4)) \
    MPI_COLLECTIVE_FORMS(X, Reduce_scatter, Ireduce_scatter, reduce_scatter, 6, AMONG(6), SUPPLIES(SUM, 3, 4)) \
    MPI_COLLECTIVE_FORMS(X, Reduce_scatter_block, Ireduce_scatter_block, reduce_scatter_block, 6, AMONG(6), SUPPLIES(EACH, 3, 4)) \
    MPI_COLLECTIVE_FORMS(X, Gather, Igather, gather, 8, ROOTED(7, 8), SUPPLIES(ONE, 2, 3), INSTEAD(ONE, 5, 6)) \
    MPI_COLLECTIVE_FORMS(X, Gatherv, Igatherv, gatherv, 9, ROOTED(8, 9), SUPPLIES(ONE, 2, 3), INSTEAD(OWN, 5, 7)) \
    MPI_COLLECTIVE_FORMS(X, Scatter, Iscatter, scatter, 8, ROOTED(7, 8), INSTEAD(EACH, 2, 3)) \
    MPI_COLLECTIVE_FORMS(X, Scatterv, Iscatterv, scatterv, 9, ROOTED(8, 9), INSTEAD(SUM, 2, 4)) \
    MPI_COLLECTIVE_FORMS(X, Allgather, Iallgather, allgather, 7, AMONG(7), SUPPLIES(ONE, 5, 6)) \
    MPI_COLLECTIVE_FORMS(X, Allgatherv, Iallgatherv, allgatherv, 8, AMONG(8), SUPPLIES(OWN, 5, 7)) \
    MPI_COLLECTIVE_FORMS(X, Alltoall, Ialltoall, alltoall, 7, AMONG(7), SUPPLIES(EACH, 5, 6)) \
    MPI_COLLECTIVE_FORMS(X, Alltoallv, Ialltoallv, alltoallv, 9, AMONG(9), SUPPLIES(SUM, 2, 4), INSTEAD(SUM, 6, 8)) \
    MPI_COLLECTIVE_FORMS(X, Alltoallw, Ialltoallw, alltoallw, 9, AMONG(9), SUPPLIES(TYPED, 2, 4), INSTEAD(TYPED, 6, 8)) \
    MPI_COLLECTIVE_FORMS(X, Neighbor_allgather, Ineighbor_allgather, neighbor_allgather, 7, NEIGHBOURS(7), SUPPLIES(ONE, 2, 3)) \
    MPI_COLLECTIVE_FORMS(X, Neighbor_allgatherv, Ineighbor_allgatherv, neighbor_allgatherv, 8, NEIGHBOURS(8), SUPPLIES(ONE, 2, 3)) \
    MPI_COLLECTIVE_FORMS(X, Neighbor_alltoall, Ineighbor_alltoall, neighbor_alltoall, 7, NEIGHBOURS(7), SUPPLIES(EACH, 2, 3)) \
    MPI_COLLECTIVE_FORMS(X, Neighbor_alltoallv, Ineighbor_alltoallv, neighbor_alltoallv, 9, NEIGHBOURS(9), SUPPLIES(SUM, 2, 4)) \
    MPI_COLLECTIVE_FORMS(X, Neighbor_alltoallw, Ineighbor_alltoallw, neighbor_alltoallw, 9, NEIGHBOURS(9), SUPPLIES(TYPED, 2, 4)) \
    X(Comm_dup, comm_dup, 2, .makes_group = true) \
    X(Comm_dup_with_info, comm_dup_with_info, 3, .makes_group = true) \
    X(Comm_idup, comm_idup, 3, MAKES(3)) \
    X(Comm_split, comm_split, 4, .makes_group = true) \
    X(Comm_split_type, comm_split_type, 5, .makes_group = true) \
    X(Comm_create, comm_create, 3, .makes_group = true) \
    X(Comm_create_group, comm_create_group, 4, .makes_group = true) \
    X(Comm_free, comm_free, 1) \
    X(Comm_spawn, comm_spawn, 8) \
    X(Comm_spawn_multiple, comm_spawn_multiple, 9) \
    X(Comm_accept, comm_accept, 5) \
    X(Comm_connect, comm_connect, 5) \
    X(Comm_disconnect, comm_disconnect, 1) \
    X(Cart_create, cart_create, 6, .makes_group = true) \
    X(Cart_sub, cart_sub, 3, .makes_group = true) \
    X(Graph_create, graph_create, 6, .makes_group = true) \
    X(Dist_graph_create, dist_graph_create, 9, .makes_group = true) \
    X(Dist_graph_create_adjacent, dist_graph_create_adjacent, 10, .makes_group = true) \
    X(Intercomm_create, intercomm_create, 6) \
    X(Intercomm_merge, intercomm_merge, 3, .makes_group = true) \
    X(Put, put, 8, SUPPLIES(ONE, 2, 3), .target = 4) \
    X(Rput, rput, 9, SUPPLIES(ONE, 2, 3), .target = 4, MAKES(9)) \
    X(Get, get, 8) \
    X(Rget, rget, 9, MAKES(9)) \
    X(Accumulate, accumulate, 9, SUPPLIES(ONE, 2, 3), .target = 4) \
    X(Raccumulate, raccumulate, 10, SUPPLIES(ONE, 2, 3), .target = 4, MAKES(10)) \
    X(Get_accumulate, get_accumulate, 12) \
    X(Rget_accumulate, rget_accumulate, 13, MAKES(13)) \
    X(Fetch_and_op, fetch_and_op, 7) \
    X(Compare_and_swap, compare_and_swap, 7) \
    X(Win_create, win_create, 6) \
    X(Win_allocate, win_allocate, 6) \
    X(Win_allocate_shared, win_allocate_shared, 6) \
    X(Win_create_dynamic, win_create_dynamic, 3) \
    X(Win_free, win_free, 1) \
    X(Win_fence, win_fence, 2) \
    X(Win_start, win_start, 3) \
    X(Win_complete, win_complete, 1) \
    X(Win_post, win_post, 3) \
    X(Win_wait, win_wait, 1) \
    X(Win_test, win_test, 2) \
    X(Win_lock, win_lock, 4) \
    X(Win_lock_all, win_lock_all, 2) \
    X(Win_unlock, win_unlock, 2) \
    X(Win_unlock_all, win_unlock_all, 1) \
    X(Win_flush, win_flush, 2) \
    X(Win_flush_all, win_flush_all, 1) \
    X(Win_flush_local, win_flush_local, 2) \
    X(Win_flush_local_all, win_flush_local_all, 1) \
    X(File_open, file_open, 5) \
    X(File_close, file_close, 1) \
    X(File_set_view, file_set_view, 6) \
    X(File_sync, file_sync, 1) \
    X(File_read, file_read, 5, SUPPLIES(ONE, 3, 4)) \
    X(File_read_all, file_read_all, 5, SUPPLIES(ONE, 3, 4)) \
    X(File_read_at, file_read_at, 6, SUPPLIES(ONE, 4, 5)) \
    X(File_read_at_all, file_read_at_all, 6, SUPPLIES(ONE, 4, 5)) \
    X(File_set_size, file_set_size, 2) \
    X(File_preallocate, file_preallocate, 2) \
    X(File_read_ordered, file_read_ordered, 5, SUPPLIES(ONE, 3, 4)) \
    X(File_read_shared, file_read_shared, 5, SUPPLIES(ONE, 3, 4)) \
    X(File_read_all_begin, file_read_all_begin, 4, SUPPLIES(ONE, 3, 4)) \
    X(File_read_all_end, file_read_all_end, 3) \
    X(File_read_at_all_begin, file_read_at_all_begin, 5, SUPPLIES(ONE, 4, 5)) \
    X(File_read_at_all_end, file_read_at_all_end, 3) \
    X(File_write_all_begin, file_write_all_begin, 4, SUPPLIES(ONE, 3, 4)) \
    X(File_write_all_end, file_write_all_end, 3) \
    X(File_write_at_all_begin, file_write_at_all_begin, 5, SUPPLIES(ONE, 4, 5)) \
    X(File_write_at_all_end, file_write_at_all_end, 3) \
    X(File_write, file_write, 5, SUPPLIES(ONE, 3, 4)) \
    X(File_write_all, file_write_all, 5, SUPPLIES(ONE, 3, 4)) \
    X(File_write_at, file_write_at, 6, SUPPLIES(ONE, 4, 5)) \
    X(File_write_at_all, file_write_at_all, 6, SUPPLIES(ONE, 4, 5)) \
    X(File_write_ordered, file_write_ordered, 5, SUPPLIES(ONE, 3, 4)) \
    X(File_write_shared, file_write_shared, 5, SUPPLIES(ONE, 3, 4))

enum mpi_function {
#define AS_CONSTANT(Name, ...) FUNCTION_##Name,
    MPI_FUNCTIONS(AS_CONSTANT)
#undef AS_CONSTANT
    FUNCTION_COUNT
};
/* clang-format on */

#endif
