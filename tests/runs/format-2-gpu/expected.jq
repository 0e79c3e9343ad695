.degradations == [] and (.gpu.kernels[0] | .name == "void gemm<float>(float*, int)" and .count == 15 and (.seconds.value | is(0.0015)))
and .job_card.stats.kernels.total_dispatches == 20 and .gpu.mean.idle_causes.host > 0.39
