# shellcheck shell=bash
# What the programs with known MPI calls must give, on any MPI.

# [name, count, bytes] over three ranks, and [from, to, messages, bytes].
check_known_calls() {
    check 'undegraded'
    check '[.mpi.calls[] | [.name, .count, .bytes]] | sort == [
        ["MPI_Allreduce", 3, 96], ["MPI_Alltoallv", 6, 288], ["MPI_Barrier", 3, 0], ["MPI_Bcast", 3, 72],
        ["MPI_Comm_free", 3, 0], ["MPI_Comm_split", 3, 0], ["MPI_Finalize", 3, 0], ["MPI_Gather", 3, 120],
        ["MPI_Init_thread", 3, 0], ["MPI_Irecv", 30, 0], ["MPI_Isend", 30, 24000], ["MPI_Recv", 1, 0],
        ["MPI_Recv_init", 3, 0], ["MPI_Request_free", 6, 0], ["MPI_Send", 4, 48], ["MPI_Send_init", 3, 0],
        ["MPI_Startall", 15, 840], ["MPI_Waitall", 45, 0]] or error'
    check '[.mpi.matrix[] | [.from, .to, .messages, .bytes]] == [[0, 1, 10, 8000], [0, 2, 5, 280],
        [1, 0, 5, 280], [1, 2, 10, 8000], [2, 0, 11, 8048], [2, 1, 5, 280]]'
    check '[.ranks[].sent_bytes.value] == [8448, 8520, 8496]'
    [[ -z ${1-} ]] || check "any(.mpi.sites[]; .name == \"MPI_Isend\" and .place == \"$1:$(line_of "$1" ring-site)\")"
}

# calls_are JSON: [name, count, bytes] of all but MPI_Init and MPI_Finalize.
calls_are() {
    check undegraded
    is "$(ask '[.mpi.calls[] | select(.name | test("^MPI_(Init|Finalize)") | not) | [.name, .count, .bytes]] | sort' -c)" "$(jq -c . <<<"$1")"
}

matrix_is() {
    is "$(ask '[.mpi.matrix[] | select(.messages > 0) | [.from, .to, .messages, .bytes]]' -c)" "$1"
}

# check_part PART LAUNCHER...: of mpi4_calls.c, built as ./app.
check_part() {
    profile auto -- "${@:2}" -n 2 ./app "$1"
    case $1 in
    large)
        calls_are '[["MPI_Allreduce", 2, 64], ["MPI_Alltoallv", 2, 128], ["MPI_Bcast", 2, 20000000000],
            ["MPI_Isendrecv", 2, 96], ["MPI_Recv", 1, 0], ["MPI_Send", 1, 72], ["MPI_Wait", 2, 0]]'
        matrix_is '[[0,1,2,120],[1,0,1,48]]'
        ;;
    persistent)
        calls_are '[["MPI_Allreduce_init", 2, 0], ["MPI_Bcast_init", 2, 0], ["MPI_Request_free", 4, 0],
            ["MPI_Startall", 6, 288], ["MPI_Waitall", 6, 0]]'
        ;;
    partitioned)
        calls_are '[["MPI_Pready", 2, 0], ["MPI_Pready_range", 2, 0], ["MPI_Precv_init", 1, 0], ["MPI_Psend_init", 1, 0],
            ["MPI_Request_free", 2, 0], ["MPI_Start", 4, 640], ["MPI_Wait", 4, 0]]'
        matrix_is '[[1,0,2,640]]'
        ;;
    sessions)
        calls_are '[["MPI_Comm_create_from_group", 2, 0], ["MPI_Comm_free", 2, 0], ["MPI_Recv", 1, 0],
            ["MPI_Session_finalize", 2, 0], ["MPI_Session_init", 2, 0], ["MPI_Ssend", 1, 88]]'
        matrix_is '[[0,1,1,88]]'
        check '.balance.busiest_rank == 0 and (.balance.imbalance.value | between(1.3; 1.7))'
        ;;
    esac
}
