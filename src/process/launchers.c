#include "process/launchers.h"

const struct launcher launchers[] = {
    {
        .name = "torchrun",
        .marker = "TORCHELASTIC_RUN_ID",
        .rank = "RANK",
        .size = "WORLD_SIZE",
        .local_rank = "LOCAL_RANK",
        .local_size = "LOCAL_WORLD_SIZE",
        .job = "TORCHELASTIC_RUN_ID TORCHELASTIC_RESTART_COUNT MASTER_ADDR MASTER_PORT",
        .daemons = "torchrun pt_elastic python*",
        .programs = "torchrun",
        .module = "torch.distributed.run",
        .takes_script = true,
        .flags = "standalone m module no-python virtual-local-rank",
        .one_value =
            "nnodes nproc-per-node rdzv-backend rdzv-endpoint rdzv-id rdzv-conf max-restarts "
            "monitor-interval start-method role log-dir r redirects t tee local-ranks-filter "
            "node-rank master-addr master-port local-addr logs-specs event-log-handler "
            "numa-binding signals-to-handle duplicate-stdout-filters duplicate-stderr-filters",
        .hiding = "run-path",
        .informing = "h help",
    },
    {
        .name = "Open MPI",
        .marker = "OMPI_COMM_WORLD_RANK",
        .rank = "OMPI_COMM_WORLD_RANK",
        .size = "OMPI_COMM_WORLD_SIZE",
        .local_rank = "OMPI_COMM_WORLD_LOCAL_RANK",
        .local_size = "OMPI_COMM_WORLD_LOCAL_SIZE",
        .job = "PMIX_NAMESPACE OMPI_MCA_orte_precondition_transports",
        .daemons = "orterun orted mpirun* mpiexec* oshrun prterun prted prte",
        .programs = "*.openmpi orterun prterun prun oshrun",
        .also_mpiexec = true,
        .has_segments = true,
        .flags = "allow-run-as-root bind-to-core bind-to-socket bycore bynode byslot continuous d "
                 "debug-daemons* debug-devel disable-recovery display-* do-not-* enable-* "
                 "fwd-environment fwd-mpirun-port get-stack-traces hetero-nodes index-argv-by-rank "
                 "leave-session-attached merge-stderr-to-stdout no-aggregate-help no-app-prefix "
                 "nolocal nooversubscribe noprefix novm output-proctable oversubscribe p parsable "
                 "parseable pernode q quiet report-bindings report-child-jobs-separately "
                 "report-state-on-timeout set-sid show-progress system-server* tag-output "
                 "timestamp-output uniform-nodes use-hwthread-cpus use-regexp v verbose xml",
        .one_value =
            "activate add-host* alloc-id alloc-refid am amca app-pmix-prefix app-prefix arch "
            "bind-to bindto c n np N cf cartofile cpu-list cpu-set cpus-per-proc cpus-per-rank "
            "default-hostfile display dvm dvm-uri file forward-signals gpu-support H host hnp "
            "hostfile initial-errhandler keepalive launch-agent machinefile map-by mapby "
            "max-restarts max-vm-size memory-alloc-kinds namespace npernode npersocket "
            "num-connect-retries ompi-server "
            "output output-directory output-filename personality pid pmix-prefix ppr prefix "
            "preload-files pset rank-by rankby "
            "report-events report-pid report-uri rf rankfile rtos runtime-options session-id "
            "set-env spawn-timeout stdin stream-buffering timeout tmpdir "
            "tune unset-env wait-to-connect wd wdir with-ft x xml-file xterm",
        .two_values = "mca gmca omca gomca pmixmca gpmixmca prtemca append-env prepend-env",
        .maybe_value = "display-topo soft",
        .hiding = "app path s preload-binary set-cwd-to-session-dir debug debugger tv stop-*",
        .informing = "h help V version",
    },
    {
        .name = "PALS",
        .marker = "PALS_RANKID",
        .rank = "PALS_RANKID",
        .size = "PMI_SIZE",
        .local_rank = "PALS_LOCAL_RANKID PMI_LOCAL_RANK",
        .local_size = "PALS_LOCAL_SIZE PMI_LOCAL_SIZE",
        .job = "PALS_APID",
        .copies_program = true,
        .programs = "",
        .also_mpiexec = true,
        .has_segments = true,
        .flags = "envall envnone genvall genvnone l label line-buffer no-transfer no-vni "
                 "abort-on-failure no-abort-on-failure v verbose",
        .one_value =
            "n np ppn d depth cpu-bind mem-bind gpu-bind hosts hostfile machinefile envlist "
            "wdir umask pmi rlimits",
        .setting = "env genv",
        .hiding = "configfile path transfer",
        .informing = "h help version",
    },
    {
        .name = "hydra",
        .marker = "MPI_LOCALRANKID",
        .rank = "PMI_RANK PMI_ID",
        .size = "PMI_SIZE",
        .local_rank = "MPI_LOCALRANKID",
        .local_size = "MPI_LOCALNRANKS",
        .job = "I_MPI_HYDRA_UUID",
        .daemons = "hydra_pmi_proxy",
        .programs = "*.hydra *.mpich",
        .also_mpiexec = true,
        .has_segments = true,
        .flags =
            "genvnone genvall envnone envall enable-x disable-x v verbose print-all-exitcodes "
            "profile l prepend-rank disable-auto-cleanup *able-hostname-propagation "
            "skip-launch-node rr nolocal print-rank-map ordered-output silent-abort hybrid-hosts",
        .one_value = "n np ppn perhost grr f hostfile machinefile host hosts wdir gwdir genvlist "
                     "envlist genvexcl envexcl launcher launcher-exec bootstrap bootstrap-exec "
                     "bootstrap-exec-args rmk topolib bind-to binding map-by membind demux iface "
                     "prepend-pattern outfile* errfile* nameserver order-nodes localhost usize "
                     "gpus-per-proc gpu-subdevs-per-proc timeout s rankmap memory-alloc-kinds pmi",
        .setting = "env genv",
        .hiding = "configfile path gpath gdb gtool pmi-port",
        .informing = "h help info version V",
    },
    {
        .name = "jsrun",
        .marker = "JSM_NAMESPACE_RANK",
        .rank = "JSM_NAMESPACE_RANK",
        .size = "JSM_NAMESPACE_SIZE",
        .local_rank = "JSM_NAMESPACE_LOCAL_RANK",
        .local_size = "JSM_NAMESPACE_LOCAL_SIZE",
        .job = "LSB_JOBID PMIX_NAMESPACE",
        .programs = "jsrun",
        .clusters_letters = true,
        .flags = "",
        .one_value = "n nrs p np a tasks_per_rs c cpu_per_rs g gpu_per_rs r rs_per_host b bind l "
                     "latency_priority d launch_distribution E env M smpiargs h chdir e stdio_mode "
                     "o stdio_stdout k stdio_stderr m memory_per_rs",
        .hiding = "f appfile erf_input",
    },
    {
        .name = "flux",
        .marker = "FLUX_TASK_RANK",
        .rank = "FLUX_TASK_RANK",
        .size = "FLUX_JOB_SIZE",
        .local_rank = "FLUX_TASK_LOCAL_ID",
        .job = "FLUX_JOB_ID FLUX_JOB_ID_PATH",
        .daemons = "flux-shell",
        .programs = "flux",
        .subcommand = "run",
        .clusters_letters = true,
        .flags = "l label-io u unbuffered v verbose x exclusive quiet debug",
        .one_value =
            "N nodes n ntasks c cores-per-task g gpus-per-task cores tasks-per-node "
            "tasks-per-core gpus-per-node o setopt S setattr q queue t time-limit B bank "
            "job-name urgency dependency requires begin-time env env-remove env-file rlimit "
            "input output error cwd taskmap signal flags",
    },
    {
        .name = "PMIx", /* as prterun and prun start ranks; they tell no size */
        .marker = "PMIX_RANK",
        .rank = "PMIX_RANK",
        .foreign = "PMIX_NAMESPACE=slurm.*",
        .job = "PMIX_NAMESPACE",
        .daemons = "prterun prted prte",
        .programs = "",
    },
    {
        .name = "srun",
        .marker = "SLURM_STEP_ID", /* a batch script has SLURM_PROCID too */
        .rank = "SLURM_PROCID",
        .size = "SLURM_STEP_NUM_TASKS SLURM_NTASKS",
        .local_rank = "SLURM_LOCALID",
        .local_size = "SLURM_STEP_TASKS_PER_NODE",
        .job = "SLURM_JOB_ID SLURM_STEP_ID",
        .daemons = "slurmstepd*",
        .programs = "srun",
        .has_segments = true,
        .clusters_letters = true,
        .flags =
            "E H O Q X Z l s u v I K k async compress consolidate-segments contiguous "
            "disable-status exact exclusive hold interactive oom-kill-step parsable "
            "spread-segments stepmgr wait-for-children whole "
            "immediate kill-on-bad-exit label nice no-allocate no-kill overcommit overlap "
            "oversubscribe preserve-env propagate pty quiet quit-on-interrupt reboot resv-ports "
            "send-libs spread-job unbuffered use-min-nodes verbose x11",
        .one_value =
            "A B C D F G J L M N S T W b c d e i m n o p q r t w x accel-bind account "
            "acctg-freq bb bbf bcast-exclude begin chdir cluster-constraint clusters comment "
            "constraint core-spec cores-per-socket cpu-bind cpu-freq cpus-per-gpu "
            "cpus-per-task deadline delay-boot dependency distribution epilog error exclude "
            "export extra extra-node-info cluster context ignore-signals pack-group resources "
            "segment treewidth gid gpu-bind gpu-freq gpus gpus-per-* gres gres-flags "
            "het-group hint input job-name jobid licenses mail-type mail-user mcs-label mem "
            "mem-bind mem-per-* mem-update mincpus mpi msg-timeout network nodefile nodelist nodes "
            "ntasks ntasks-per-* tasks-per-node open-mode output partition power prefer "
            "priority profile prolog qos relative reservation signal slurmd-debug "
            "sockets-per-node switches task-epilog task-prolog thread-spec threads "
            "threads-per-core time time-min tmp tres-bind tres-per-task uid wait wckey",
        .hiding = "multi-prog bcast container* environment external-launcher runtime uenv*",
        .informing = "h help usage V version test-only",
    },
    {0},
};
