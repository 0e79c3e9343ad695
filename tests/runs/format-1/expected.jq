(.sampling | .samples == 2954 and .stacks == 299)
and (hot("advance") | .regime == "memory-bound" and (.achieved.value | is(2378510266.51)))
and .degradations == [] and .run.complete and .machine.cores == 2
and (.job_card | row("CPU utilization").n == 13)
and (hot("diffuse") | .samples == 1058 and .callers[0].name == "solve"
    and .inline_frames[0].name == "laplacian"
    and any(.source[0].lines[]; .text | contains("4 * u[at]")))
