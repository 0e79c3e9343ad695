(.sampling.samples == 1343)
and (hot("single_axpy") | .counted.method == "anchored" and (.flops.value | is(3006053940.34)))
