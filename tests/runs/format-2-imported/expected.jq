.run.imported and .degradations == [] and (.gpu.ranks[0].span_seconds.value | is(0.009104816))
and ([.gpu.collectives[] | [.bytes, .count, .late_rank]][0] == [4000000, 2, 1]) and .findings[0].function == "log"
