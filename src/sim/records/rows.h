/* The columns of the record files, for simulated and for traced runs. */
#ifndef FIRN_SIM_RECORDS_ROWS_H
#define FIRN_SIM_RECORDS_ROWS_H

#include <stdbool.h>

#include "base/buffer.h"
#include "run/pivot.h"

#define HOSTS_HEADING "Host,ChakraCapable,NicType"
#define APPS_HEADING "AppName,Core"
#define MAPPING_HEADING "ChakraId,Hostname,NicNodeID,ServerNodeID,ServerID,Core,IPAddress"
#define TRANSFERS_HEADING                                                                         \
    "time_utc,metric_name,sim_time_sec,perf_metric_usec,metric_path,metric_aggregation_id,start_" \
    "time_sec,is_added_synchronization_flow,comm_tag,group_size,flow_comm_size,sending_app_name," \
    "receiving_app_name"
#define PROGRESS_HEADING                                                                        \
    "sim_time_sec,CDF_send_bytes,CDF_chakra_sends_completed,CDF_chakra_receives_completed,CDF_" \
    "chakra_sends_fully_acked,CDF_chakra_computations_completed"
#define COMPLETIONS_HEADING                                                                        \
    "metric_path,chakra_app_logical_id,chakra_trace_completion_time_us,chakra_full_payload_bytes_" \
    "sent,chakra_full_payload_bytes_received,num_chakra_sends_completed,num_chakra_receives_"      \
    "completed,num_chakra_sends_fully_acked,num_chakra_computations_completed,total_chakra_"       \
    "computation_time_us,post_annotated_results_path"
#define COLLECTIVES_HEADING                                                                        \
    "collective_hash,comm_type,comm_size,pg_name,pg_size,simulation_start_time_us,simulation_end_" \
    "time_us,use_max_as_collective_start_time,is_valid"
#define PERCENTILES_HEADING                                                                        \
    "comm_type,expansion_algo,comm_size,pg_size,count,mean_run_time_us,p50_run_time_us,p99_run_"   \
    "time_us,p99_9_run_time_us,p100_run_time_us,mean_ideal_ratio,p50_ideal_ratio,p99_ideal_ratio," \
    "p99_9_ideal_ratio,p100_ideal_ratio"

/* In the order of the columns of progress. */
enum tally {
    TALLY_BYTES,
    TALLY_SENDS,
    TALLY_RECEIVES,
    TALLY_ACKNOWLEDGED,
    TALLY_COMPUTATIONS,
    TALLY_COUNT,
};

struct flow_row {
    const char *stamp;
    int64_t start_ns, end_ns, bytes;
    int32_t from, to, tag;

    const char *collective; /* its type; NULL for a plain send, which leaves the rest zeroed */
    int64_t hash, collective_bytes;
    int32_t members;
    bool is_synchronization;
};

void add_seconds(struct buffer *out, int64_t ns);

/* Without the end of its line. */
void add_mapping_row(struct buffer *out, int32_t rank, const char *host, uint32_t server,
                     int shard);
void add_transfer_row(struct buffer *out, const struct flow_row *row);
void add_progress_row(struct buffer *out, int64_t ns, const double *done, const double *totals);
void add_completion_row(struct buffer *out, const struct sim_rank_row *row, int64_t acknowledged,
                        int64_t work_ns, const char *annotated);
void add_collective_row(struct buffer *out, const struct collective_row *row, int64_t origin_ns,
                        bool starts_with_last);
void add_percentile_rows(struct buffer *out, const struct pivot *pivot);

#endif
