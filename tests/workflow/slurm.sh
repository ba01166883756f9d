#!/usr/bin/env bash
# Run a small study through a real one-node SLURM, and compare its files with a local run's.
# Needs root, snakemake on the PATH, and Debian's slurmctld slurmd slurm-client munge iproute2.
set -euo pipefail

# The daemons must see no network but their own loopback, and /etc/slurm is replaced for them.
if [[ "${1:-}" != --isolated ]]; then
    exec unshare --net --mount --uts -- bash "$0" --isolated
fi
if [[ "$(ip -o link show up)" ]]; then
    echo "refusing to start SLURM outside a new network namespace" >&2
    exit 1
fi

root="$(cd "$(dirname "$0")/../.." && pwd)"
work="$(mktemp -d)"
daemons=()

finish() {
    local code=$?
    if ((${#daemons[@]})); then
        timeout 10 scancel --user root 2>/dev/null || true
        kill "${daemons[@]}" 2>/dev/null || true
        wait "${daemons[@]}" 2>/dev/null || true
    fi
    if ((code)); then echo "failed; the logs are in $work" >&2; else rm -rf "$work"; fi
}
trap finish EXIT

start() {
    "$@" > "$work/$1.log" 2>&1 &
    daemons+=($!)
}

await() {
    for _ in {1..600}; do
        if "$@" > /dev/null 2>&1; then return; fi
        sleep 0.2
    done
    echo "gave up waiting for: $*" >&2
    return 1
}

node_is_idle() { [[ "$(sinfo --noheader --format %t)" == idle ]]; }
has_a_job() { [[ "$(squeue --noheader --states all)" ]]; }

hostname localhost
ip link set lo up
# glibc looks up no name unless some address is other than 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

chmod 755 "$work"
mkdir -m 755 "$work"/{etc,munge,state,spool,study}
echo "CgroupPlugin=cgroup/v1" > "$work/etc/cgroup.conf"
cat > "$work/etc/slurm.conf" <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$work/munge/socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=1000
ReturnToService=2
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=debug Nodes=ALL Default=YES MaxTime=60 State=UP
CONF
# srun, inside a job, ignores SLURM_CONF.
mount --bind "$work/etc" /etc/slurm

(umask 077 && head -c 1024 /dev/urandom > "$work/munge/key")
start munged --foreground --key-file "$work/munge/key" --socket "$work/munge/socket" \
    --pid-file "$work/munge/pid" --seed-file "$work/munge/seed"
await munge --no-input --socket "$work/munge/socket"
start slurmctld -D
start slurmd -D
await node_is_idle

cd "$work/study"
cp "$root/examples/own_methods/methods.py" .
cat > study.yaml <<'YAML'
studies:
  - name: small
    model: ising
    theta: {field: 0.05, coupling: 0.15}
    statistics: {diagonal: "x[0,0]*x[1,1]"}
    estimators: [empirical, efficient, "methods:coding"]
    sides: [16, 32]
    replicates: 2048
    show: [convergence, "methods:histograms"]
  - name: sized
    model: ising
    theta: {coupling: 0.4}
    statistics: {lag: "x[0]*x[2]"}
    sides: [128, 1024]
    precision: 0.01
    show: []
YAML
run() { timeout 900 snakemake --snakefile "$root/Snakefile" --configfile study.yaml "$@"; }

run --cores 1 --config results=local
# This cluster keeps no accounts, so only squeue knows of its jobs.
run --profile "$root/workflow/profiles/slurm" --config results=cluster chunk_replicates=1536 \
    --slurm-no-account --slurm-status-command squeue \
    --slurm-init-seconds-before-status-checks 1 --seconds-between-status-checks 1 &
snakemake=$!

# The run must end as it was started, though the config changes while its jobs are queued.
await has_a_job
sed -i 's/replicates: 2048/replicates: 4096/; s/coupling: 0.15/coupling: 0.1/' study.yaml
wait "$snakemake"

for folder in datasets tables figures; do
    diff --recursive --brief "local/$folder" "cluster/$folder"
done
echo "SLURM ran the study, and every dataset, table and figure equals the local run's."
