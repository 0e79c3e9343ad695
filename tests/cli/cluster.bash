# shellcheck shell=bash
# A one-node Slurm and a pair of hosts, each in namespaces of its own that end with the test.
# Joining a mount namespace leaves a chroot, so each `nsenter -m` also takes the holder's root.

SERVERS=$ROOT/build/servers

need_network_namespaces() {
    unshare -nupf --mount-proc ip link set lo up 2>/dev/null ||
        skip "network namespaces need root"
}

# new_host NAME [OPTION...]: leaves in HOLDER a process whose namespaces are the host's. teardown ends it.
new_host() {
    unshare -numf --kill-child "${@:2}" sh -c \
        "hostname $1; ip link set lo up; touch $WORK/up-$1; exec ${REAPER-sleep 300}" 3>&- &
    HOLDERS+=($!)
    disown
    wait_for test -e "$WORK/up-$1"
    HOLDER=$(pgrep -P $!)
}

start_slurm() {
    need_network_namespaces
    REAPER='sh -c "sleep 300 & wait"' new_host localhost --pid --mount-proc
    local plugins=("$SERVERS"/usr/lib/*/slurm-wlm) state=$WORK/slurm tool
    mkdir -m 755 "$state"
    export SLURM_CONF=$state/slurm.conf
    cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
AuthInfo=socket=$state/munge
PluginDir=${plugins[0]}
StateSaveLocation=$state
SlurmdSpoolDir=$state
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SchedulerParameters=batch_sched_delay=0
MailProg=/bin/true
NodeName=localhost NodeAddr=127.0.0.1 CPUs=1
PartitionName=all Nodes=localhost Default=YES
END
    local inside="nsenter -t $HOLDER -n -u -m -r -p -w\"\$PWD\" env LD_LIBRARY_PATH=${plugins[0]}"
    for tool in bin/{srun,sbatch,sinfo} sbin/{munged,slurmctld-wlm,slurmd-wlm} ; do
        printf '#!/bin/sh\nexec %s %s "$@"\n' "$inside" "$SERVERS/usr/$tool" >"bin/${tool#*/}"
        chmod +x "bin/${tool#*/}"
    done
    nsenter -t "$HOLDER" -n ip address add 127.0.0.2/8 dev lo # or getaddrinfo finds no network
    (umask 077 && head -c 128 /dev/urandom >"$state/key")
    munged --force --socket "$state/munge" --key-file "$state/key" --pid-file "$state/munged.pid" \
        --log-file "$state/munged.log" --seed-file "$state/seed" 3>&- 2>/dev/null
    slurmctld-wlm 3>&-
    slurmd-wlm -d "$SERVERS/usr/sbin/slurmstepd-wlm" 3>&-
    wait_for sh -c 'sinfo -h -o %T | grep -qx idle'
}

# The hosts alpha and beta, joined by link0. ./remote stands in for ssh, and ACROSS is an Open MPI
# launcher that uses both.
start_two_hosts() {
    need_network_namespaces
    local name number=0
    declare -A holder
    printf '127.0.0.1 localhost\n10.9.0.1 alpha\n10.9.0.2 beta\n' >hosts
    for name in alpha beta; do
        new_host $name
        holder[$name]=$HOLDER
        nsenter -t "$HOLDER" -m -r mount --bind "$WORK/hosts" /etc/hosts
        nsenter -t "$HOLDER" -n -m -r mount -t sysfs none /sys # where UCX looks for links
    done
    ip link add link0 netns "${holder[alpha]}" type veth peer link0 netns "${holder[beta]}" ||
        skip "this kernel has no veth"
    for name in alpha beta; do
        nsenter -t "${holder[$name]}" -n sh -c "ip address add 10.9.0.$((++number))/24 dev link0; ip link set link0 up"
    done
    ALPHA=${holder[alpha]}
    wait_for nsenter -t "$ALPHA" -n sh -c 'ip link show link0 | grep -q "state UP"'

    BETA=${holder[beta]}
    cat >remote <<END
#!/bin/sh
while [ "\${1#-}" != "\$1" ]; do shift; done
shift
exec nsenter -t $BETA -n -u -m -r -w"$WORK" sh -c "\$*"
END
    chmod +x remote
    ACROSS=(mpirun.openmpi --mca plm_rsh_agent "$WORK/remote" --mca pml ob1 --mca btl "tcp,self" --bind-to none)
}

# With a time limit, since a launcher that cannot reach a host waits for ever.
on_alpha() {
    timeout 120 nsenter -t "$ALPHA" -n -u -m -r -w"$WORK" "$@"
}

# on_both_hosts COMMAND...: as a job with a rank on each.
on_both_hosts() {
    on_alpha "${ACROSS[@]}" -H alpha,beta "$@"
}
