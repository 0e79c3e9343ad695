.degradations == [] and .sampling.samples == 3015 and [.phases[] | [.name, .ranks]] == [["mandelbrot-1",2],["halo-2",2]]
and .balance.busiest_rank == 1 and (.balance.imbalance.value | is(1.90818032024))
and (call("MPI_Isend") | [.count, .bytes]) == [1200,314572800]
