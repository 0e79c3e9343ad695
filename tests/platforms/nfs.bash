# shellcheck shell=bash
# For a guest's side: an NFS server and two clients, alpha and beta. Each client has a network, a name and a mount of
# its own, so that it shares no cache with the other, and the server tells them apart. Both see the export at ./nfs,
# and the guest's own disk at ./disk. The server has the export at ./export.

start_server() {
    load_modules loop ext4 crc32c_generic nfsd nfsv3 nfsv4 veth bridge
    ip link add switch type bridge
    ip address add 10.9.0.100/24 dev switch
    ip link set switch up
    printf '127.0.0.1 localhost\n10.9.0.1 alpha\n10.9.0.2 beta\n10.9.0.100 guest\n' >/run/hosts
    mount --bind /run/hosts /etc/hosts

    local name
    for name in export disk; do
        truncate -s 256M /run/$name.image
        mkfs.ext4 -q /run/$name.image
        mkdir $name
        mount -o loop /run/$name.image $name
        chmod 777 $name
    done
    mount -t tmpfs none /var/lib
    mkdir -p /var/lib/nfs/v4recovery
    touch /var/lib/nfs/{etab,rmtab}
    mount -t nfsd none /proc/fs/nfsd
    nfs_tool exportfs -i -o rw,fsid=0,no_subtree_check,no_root_squash "10.9.0.0/24:$WORK/export"
    cat /etc/passwd - <<<_rpc:x:900:900::/:/bin/false >/run/passwd
    mount --bind /run/passwd /etc/passwd
    mkdir -m 777 /run/rpcbind
    nfs_tool rpcbind
    nfs_tool rpc.mountd
    nfs_tool rpc.nfsd --grace-time 10 4
}

nfs_tool() {
    PATH=/run/debian/sbin:/run/debian/usr/sbin LD_LIBRARY_PATH=/run/debian/usr/lib/x86_64-linux-gnu:/run/debian/lib/x86_64-linux-gnu "$@"
}

# start_client NAME NUMBER VERSION
start_client() {
    local source=10.9.0.100:/ options=vers=$3,addr=10.9.0.100
    [[ $3 != 3 ]] || source=10.9.0.100:$WORK/export options+=,proto=tcp,mountproto=tcp,nolock
    unshare -num sh -c "hostname $1; ip link set lo up; mount -t sysfs none /sys; echo \$\$ >/run/$1; exec sleep infinity" &
    wait_for test -s "/run/$1"
    ip link add "$1" master switch up type veth peer link0 netns "$(<"/run/$1")"
    on "$1" sh -ec "ip address add 10.9.0.$2/24 dev link0; ip link set link0 up; mount -i -t nfs -o $options $source $WORK/nfs"
}

# start_nfs VERSION: ACROSS is a launcher of four ranks, by turns on each client, and ./remote its ssh.
start_nfs() {
    PATH=$PATH:/sbin
    mkdir nfs
    start_server
    start_client alpha 1 "$1"
    start_client beta 2 "$1"
    on alpha sh -c "touch $WORK/nfs/first; rm $WORK/nfs/first" # waits until the server's period of grace is over
    cat >remote <<'SCRIPT'
#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
host=$1
shift
exec nsenter -t "$(cat "/run/$host")" -n -u -m sh -c "$*"
SCRIPT
    chmod +x remote
    # shellcheck disable=SC2034
    ACROSS=(mpirun.mpich -hosts "alpha,beta" -n 4 -launcher ssh -launcher-exec "$WORK/remote" -iface link0)
    # MPICH's launcher dies of SIGPIPE if it passes the end of its input on to ranks that are gone.
    exec <>bin/input
}

# Leaves what the server holds in ./served.
stop_nfs() {
    cp -r export served
    umount -l export disk
}

# on CLIENT COMMAND...
on() {
    nsenter -t "$(<"/run/$1")" -n -u -m "${@:2}"
}
