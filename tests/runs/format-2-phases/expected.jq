.degradations == [] and .sampling.samples == 2661 and .trace.calls == 204
and [.phases[] | [.name, .count, .ranks, .largest_cost.name]] == [["pcontrol-1", 100, 2, "pack"], ["pcontrol-2", 100, 2, "unpack"]]
and (.phases[1].seconds.value | is(0.935185125))
and (.costs[0] | .name == "unpack" and (.seconds.value | is(1.60035327819)))
and (call("MPI_Allreduce") | [.count, .bytes]) == [200, 1600]
and (counter("cpu-time").total.value | is(2.69456))
