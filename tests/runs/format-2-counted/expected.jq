.degradations == [] and .sampling.samples == 2544 and (.run.flops.value | is(8757163821.69))
and (hot("diffuse") | .counted.method == "windows" and (.flops.value | is(5334619686.58)))
