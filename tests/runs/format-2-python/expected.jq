.degradations == [] and .sampling.samples == 205 and [.python.processes[].role] == ["main","worker","worker"]
and (.python.lines[0] | .function == "alpha" and .line == 16 and (.seconds.value | is(0.727804938)))
and .findings[0].cause == "interpreter"
