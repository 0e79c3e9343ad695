.degradations == [] and .sampling.samples == 2003
and (.findings[0] | .cause == "memory-bandwidth" and .function == "update" and .line == 12 and (.evidence[-1] | contains("replay")))
and (.hotspots[0] | .regime == "memory-bound" and .roofline.level == "DRAM" and .achieved.value <= .attainable.value)
and (.hotspots[0].loop | .cycles.arithmetic == 2.5 and ([.streams[] | select(.level == "DRAM").fetched_bytes] | add | round) == 16)
