.degradations == [] and .sampling.samples == 2538 and (.threads | length) == 9
and ([.findings[] | select(.cause) | [.cause, .function]] | sort) == [["lock-contention", "update_table"], ["page-faults", "advance"],
    ["sleep", "poll_server"], ["small-io", "write_records"], ["thread-imbalance", "triangular"]]
and (.waits[0] | .kind == "lock" and .line == 62 and (.seconds.value | is(0.536277268)))
and (.openmp.regions[0].barrier_seconds.value | is(0.485611909))
and (.files[0] | .path == "/tmp/example/records.dat" and .written_bytes.value == 5594960)
and .memory.page_faults.value == 195795
