.outcome == "ended" and .ranks == 8 and .transfers == 896 and .last_node_seconds == 0.0026868
and [.sweep[].value] == ["100Gb/s", "400Gb/s"] and .links[0].bytes == 14680064
