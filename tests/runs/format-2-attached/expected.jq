.degradations == [] and .sampling.samples == 977 and .run.attached == {"pid":14720,"process_ended":false}
and .run.exit_code == null and (hot("diffuse").seconds.value | is(0.477203279))
