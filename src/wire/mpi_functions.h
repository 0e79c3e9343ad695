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
 *   RECENT                           newer than MPI 3.0, so the library may lack it
 *
 * Where the send arguments mean nothing with MPI_IN_PLACE, a row uses the receive arguments. A row
 * of L also has a form with large counts, such as MPI_Send_c, which counts under the same name. */
#ifndef FIRN_WIRE_MPI_FUNCTIONS_H
#define FIRN_WIRE_MPI_FUNCTIONS_H

/* clang-format off */
#define MPI_SEND_FORMS(X, Name, Iname, name) \
    X(Name, name, 6, TO(4, 6), SUPPLIES(ONE, 2, 3)) \
    X(Iname, i##name, 7, TO(4, 6), SUPPLIES(ONE, 2, 3), MAKES(7)) \
    X(Name##_init, name##_init, 7, TO(4, 6), SUPPLIES(ONE, 2, 3), PERSISTS(7))

#define MPI_COLLECTIVE_FORMS(X, Name, Iname, name, arguments, ...) \
    X(Name, name, arguments, __VA_ARGS__) \
    X(Iname, i##name, (arguments) + 1, __VA_ARGS__, MAKES((arguments) + 1)) \
    X(Name##_init, name##_init, (arguments) + 2, __VA_ARGS__, PERSISTS((arguments) + 2), RECENT)

#define MPI_FUNCTIONS(X, L) \
    X(Init, init, 0, .stage = STAGE_OPENS) \
    X(Init_thread, init_thread, 2, .stage = STAGE_OPENS) \
    X(Finalize, finalize, 0, .stage = STAGE_CLOSES) \
    X(Session_init, session_init, 3, .stage = STAGE_OPENS, .session = 3, RECENT) \
    X(Session_finalize, session_finalize, 1, .stage = STAGE_CLOSES, .session = 1, RECENT) \
    X(Abort, abort, 2) \
    MPI_SEND_FORMS(L, Send, Isend, send) \
    MPI_SEND_FORMS(L, Bsend, Ibsend, bsend) \
    MPI_SEND_FORMS(L, Rsend, Irsend, rsend) \
    MPI_SEND_FORMS(L, Ssend, Issend, ssend) \
    L(Sendrecv, sendrecv, 12, TO(4, 11), SUPPLIES(ONE, 2, 3), .source = 9) \
    L(Sendrecv_replace, sendrecv_replace, 9, TO(4, 8), SUPPLIES(ONE, 2, 3), .source = 6) \
    L(Isendrecv, isendrecv, 12, TO(4, 11), SUPPLIES(ONE, 2, 3), .source = 9, MAKES(12), RECENT) \
    L(Isendrecv_replace, isendrecv_replace, 9, TO(4, 8), SUPPLIES(ONE, 2, 3), .source = 6, MAKES(9), RECENT) \
    L(Recv, recv, 7, FROM(4, 6)) \
    L(Irecv, irecv, 7, FROM(4, 6), MAKES(7)) \
    L(Recv_init, recv_init, 7, FROM(4, 6), PERSISTS(7)) \
    X(Psend_init, psend_init, 9, TO(5, 7), SUPPLIES(PARTITIONS, 3, 4), PERSISTS(9), RECENT) \
    X(Precv_init, precv_init, 9, FROM(5, 7), PERSISTS(9), RECENT) \
    X(Pready, pready, 2, RECENT) \
    X(Pready_range, pready_range, 3, RECENT) \
    X(Pready_list, pready_list, 3, RECENT) \
    X(Parrived, parrived, 3, RECENT) \
    L(Mrecv, mrecv, 5) \
    L(Imrecv, imrecv, 5, MAKES(5)) \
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
    X(Request_get_status_all, request_get_status_all, 4, RECENT) \
    X(Request_get_status_any, request_get_status_any, 5, RECENT) \
    X(Request_get_status_some, request_get_status_some, 5, RECENT) \
    X(Cancel, cancel, 1, CANCELS(1)) \
    X(Request_free, request_free, 1, FREES(1)) \
    L(Buffer_detach, buffer_detach, 2) \
    X(Buffer_flush, buffer_flush, 0, RECENT) \
    X(Buffer_iflush, buffer_iflush, 1, MAKES(1), RECENT) \
    L(Comm_detach_buffer, comm_detach_buffer, 3, RECENT) \
    X(Comm_flush_buffer, comm_flush_buffer, 1, RECENT) \
    X(Comm_iflush_buffer, comm_iflush_buffer, 2, MAKES(2), RECENT) \
    L(Session_detach_buffer, session_detach_buffer, 3, RECENT) \
    X(Session_flush_buffer, session_flush_buffer, 1, RECENT) \
    X(Session_iflush_buffer, session_iflush_buffer, 2, MAKES(2), RECENT) \
    MPI_COLLECTIVE_FORMS(X, Barrier, Ibarrier, barrier, 1, AMONG(1)) \
    MPI_COLLECTIVE_FORMS(L, Bcast, Ibcast, bcast, 5, ROOTED(4, 5), INSTEAD(ONE, 2, 3)) \
    MPI_COLLECTIVE_FORMS(L, Reduce, Ireduce, reduce, 7, AMONG(7), SUPPLIES(ONE, 3, 4), .reduces_to = 6) \
    MPI_COLLECTIVE_FORMS(L, Allreduce, Iallreduce, allreduce, 6, AMONG(6), SUPPLIES(ONE, 3, 4)) \
    MPI_COLLECTIVE_FORMS(L, Scan, Iscan, scan, 6, AMONG(6), SUPPLIES(ONE, 3, 4)) \
    MPI_COLLECTIVE_FORMS(L, Exscan, Iexscan, exscan, 6, AMONG(6), SUPPLIES(ONE, 3, 4)) \
    MPI_COLLECTIVE_FORMS(L, Reduce_scatter, Ireduce_scatter, reduce_scatter, 6, AMONG(6), SUPPLIES(SUM, 3, 4)) \
    MPI_COLLECTIVE_FORMS(L, Reduce_scatter_block, Ireduce_scatter_block, reduce_scatter_block, 6, AMONG(6), SUPPLIES(EACH, 3, 4)) \
    MPI_COLLECTIVE_FORMS(L, Gather, Igather, gather, 8, ROOTED(7, 8), SUPPLIES(ONE, 2, 3), INSTEAD(ONE, 5, 6)) \
    MPI_COLLECTIVE_FORMS(L, Gatherv, Igatherv, gatherv, 9, ROOTED(8, 9), SUPPLIES(ONE, 2, 3), INSTEAD(OWN, 5, 7)) \
    MPI_COLLECTIVE_FORMS(L, Scatter, Iscatter, scatter, 8, ROOTED(7, 8), INSTEAD(EACH, 2, 3)) \
    MPI_COLLECTIVE_FORMS(L, Scatterv, Iscatterv, scatterv, 9, ROOTED(8, 9), INSTEAD(SUM, 2, 4)) \
    MPI_COLLECTIVE_FORMS(L, Allgather, Iallgather, allgather, 7, AMONG(7), SUPPLIES(ONE, 5, 6)) \
    MPI_COLLECTIVE_FORMS(L, Allgatherv, Iallgatherv, allgatherv, 8, AMONG(8), SUPPLIES(OWN, 5, 7)) \
    MPI_COLLECTIVE_FORMS(L, Alltoall, Ialltoall, alltoall, 7, AMONG(7), SUPPLIES(EACH, 5, 6)) \
    MPI_COLLECTIVE_FORMS(L, Alltoallv, Ialltoallv, alltoallv, 9, AMONG(9), SUPPLIES(SUM, 2, 4), INSTEAD(SUM, 6, 8)) \
    MPI_COLLECTIVE_FORMS(L, Alltoallw, Ialltoallw, alltoallw, 9, AMONG(9), SUPPLIES(TYPED, 2, 4), INSTEAD(TYPED, 6, 8)) \
    MPI_COLLECTIVE_FORMS(L, Neighbor_allgather, Ineighbor_allgather, neighbor_allgather, 7, NEIGHBOURS(7), SUPPLIES(ONE, 2, 3)) \
    MPI_COLLECTIVE_FORMS(L, Neighbor_allgatherv, Ineighbor_allgatherv, neighbor_allgatherv, 8, NEIGHBOURS(8), SUPPLIES(ONE, 2, 3)) \
    MPI_COLLECTIVE_FORMS(L, Neighbor_alltoall, Ineighbor_alltoall, neighbor_alltoall, 7, NEIGHBOURS(7), SUPPLIES(EACH, 2, 3)) \
    MPI_COLLECTIVE_FORMS(L, Neighbor_alltoallv, Ineighbor_alltoallv, neighbor_alltoallv, 9, NEIGHBOURS(9), SUPPLIES(SUM, 2, 4)) \
    MPI_COLLECTIVE_FORMS(L, Neighbor_alltoallw, Ineighbor_alltoallw, neighbor_alltoallw, 9, NEIGHBOURS(9), SUPPLIES(TYPED, 2, 4)) \
    X(Comm_dup, comm_dup, 2, .makes_group = true) \
    X(Comm_dup_with_info, comm_dup_with_info, 3, .makes_group = true) \
    X(Comm_idup, comm_idup, 3, MAKES(3)) \
    X(Comm_idup_with_info, comm_idup_with_info, 4, MAKES(4), RECENT) \
    X(Comm_split, comm_split, 4, .makes_group = true) \
    X(Comm_split_type, comm_split_type, 5, .makes_group = true) \
    X(Comm_create, comm_create, 3, .makes_group = true) \
    X(Comm_create_group, comm_create_group, 4, .makes_group = true) \
    X(Comm_create_from_group, comm_create_from_group, 5, .makes_group = true, RECENT) \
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
    X(Intercomm_create_from_groups, intercomm_create_from_groups, 8, RECENT) \
    X(Intercomm_merge, intercomm_merge, 3, .makes_group = true) \
    L(Put, put, 8, SUPPLIES(ONE, 2, 3), .target = 4) \
    L(Rput, rput, 9, SUPPLIES(ONE, 2, 3), .target = 4, MAKES(9)) \
    L(Get, get, 8) \
    L(Rget, rget, 9, MAKES(9)) \
    L(Accumulate, accumulate, 9, SUPPLIES(ONE, 2, 3), .target = 4) \
    L(Raccumulate, raccumulate, 10, SUPPLIES(ONE, 2, 3), .target = 4, MAKES(10)) \
    L(Get_accumulate, get_accumulate, 12) \
    L(Rget_accumulate, rget_accumulate, 13, MAKES(13)) \
    X(Fetch_and_op, fetch_and_op, 7) \
    X(Compare_and_swap, compare_and_swap, 7) \
    L(Win_create, win_create, 6) \
    L(Win_allocate, win_allocate, 6) \
    L(Win_allocate_shared, win_allocate_shared, 6) \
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
    L(File_read, file_read, 5, SUPPLIES(ONE, 3, 4)) \
    L(File_read_all, file_read_all, 5, SUPPLIES(ONE, 3, 4)) \
    L(File_read_at, file_read_at, 6, SUPPLIES(ONE, 4, 5)) \
    L(File_read_at_all, file_read_at_all, 6, SUPPLIES(ONE, 4, 5)) \
    X(File_set_size, file_set_size, 2) \
    X(File_preallocate, file_preallocate, 2) \
    L(File_read_ordered, file_read_ordered, 5, SUPPLIES(ONE, 3, 4)) \
    L(File_read_shared, file_read_shared, 5, SUPPLIES(ONE, 3, 4)) \
    L(File_read_all_begin, file_read_all_begin, 4, SUPPLIES(ONE, 3, 4)) \
    X(File_read_all_end, file_read_all_end, 3) \
    L(File_read_at_all_begin, file_read_at_all_begin, 5, SUPPLIES(ONE, 4, 5)) \
    X(File_read_at_all_end, file_read_at_all_end, 3) \
    L(File_write_all_begin, file_write_all_begin, 4, SUPPLIES(ONE, 3, 4)) \
    X(File_write_all_end, file_write_all_end, 3) \
    L(File_write_at_all_begin, file_write_at_all_begin, 5, SUPPLIES(ONE, 4, 5)) \
    X(File_write_at_all_end, file_write_at_all_end, 3) \
    L(File_read_ordered_begin, file_read_ordered_begin, 4, SUPPLIES(ONE, 3, 4)) \
    X(File_read_ordered_end, file_read_ordered_end, 3) \
    L(File_iread, file_iread, 5, SUPPLIES(ONE, 3, 4), MAKES(5)) \
    L(File_iread_at, file_iread_at, 6, SUPPLIES(ONE, 4, 5), MAKES(6)) \
    L(File_iread_shared, file_iread_shared, 5, SUPPLIES(ONE, 3, 4), MAKES(5)) \
    L(File_iread_all, file_iread_all, 5, SUPPLIES(ONE, 3, 4), MAKES(5), RECENT) \
    L(File_iread_at_all, file_iread_at_all, 6, SUPPLIES(ONE, 4, 5), MAKES(6), RECENT) \
    L(File_write_ordered_begin, file_write_ordered_begin, 4, SUPPLIES(ONE, 3, 4)) \
    X(File_write_ordered_end, file_write_ordered_end, 3) \
    L(File_iwrite, file_iwrite, 5, SUPPLIES(ONE, 3, 4), MAKES(5)) \
    L(File_iwrite_at, file_iwrite_at, 6, SUPPLIES(ONE, 4, 5), MAKES(6)) \
    L(File_iwrite_shared, file_iwrite_shared, 5, SUPPLIES(ONE, 3, 4), MAKES(5)) \
    L(File_iwrite_all, file_iwrite_all, 5, SUPPLIES(ONE, 3, 4), MAKES(5), RECENT) \
    L(File_iwrite_at_all, file_iwrite_at_all, 6, SUPPLIES(ONE, 4, 5), MAKES(6), RECENT) \
    L(File_write, file_write, 5, SUPPLIES(ONE, 3, 4)) \
    L(File_write_all, file_write_all, 5, SUPPLIES(ONE, 3, 4)) \
    L(File_write_at, file_write_at, 6, SUPPLIES(ONE, 4, 5)) \
    L(File_write_at_all, file_write_at_all, 6, SUPPLIES(ONE, 4, 5)) \
    L(File_write_ordered, file_write_ordered, 5, SUPPLIES(ONE, 3, 4)) \
    L(File_write_shared, file_write_shared, 5, SUPPLIES(ONE, 3, 4))

enum mpi_function {
#define AS_CONSTANT(Name, ...) FUNCTION_##Name,
    MPI_FUNCTIONS(AS_CONSTANT, AS_CONSTANT)
#undef AS_CONSTANT
    FUNCTION_COUNT
};
/* clang-format on */

#endif
