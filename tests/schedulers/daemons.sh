#!/usr/bin/env bash
# usage: daemons.sh slurm|gridengine FOLDER
# Starts a scheduler as the first process of new namespaces (see sandbox.py), and ends when its input does.
set -euo pipefail
kind=$1 home=$2
cd "$home"

# The only network is our own loopback, and the only user is not root, whom Grid Engine refuses.
ip link set lo up
ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, the C library tells Slurm that there is no IPv4
hostname head
echo "127.0.0.1 head localhost" >hosts
echo "tester:x:$(id -u):$(id -g)::$home:/bin/bash" >passwd
echo "tester:x:$(id -g):" >group
for file in hosts passwd group; do mount --bind $file /etc/$file; done

# A compute node has its own copy of the folder `slow`, which a test keeps in step as late as it likes.
mkdir slow slow_on_node
on_node() {
  unshare --mount --mount-proc bash -c 'mount --bind slow_on_node slow && exec "$@"' - "$@"
}

wait_until() {
  for _ in {1..600}; do
    if eval "$1" >/dev/null 2>&1; then return; fi
    sleep 0.1
  done
  echo "waited in vain for: $1" >&2
  return 1
}

start_slurm() {
  head -c 128 /dev/urandom >munge.key
  chmod 600 munge.key
  munged --force --key-file munge.key --socket "$home/munge" --pid-file munge.pid --log-file munge.log \
    --seed-file munge.seed
  cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=head
SlurmUser=tester
SlurmdUser=tester
AuthInfo=socket=$home/munge
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool_%n
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd_%n.pid
SlurmctldLogFile=$home/slurmctld.log
SlurmdLogFile=$home/slurmd_%n.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
AccountingStorageType=accounting_storage/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
KillWait=2
GresTypes=gpu
NodeName=node[1-2] NodeHostname=head NodeAddr=127.0.0.1 Port=[7001-7002] CPUs=4 RealMemory=200000 Gres=gpu:2
PartitionName=main Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2
END
  # Slurm hands out any device file as a GPU.
  printf "Name=gpu File=/dev/%s\n" zero full >gres.conf
  slurmctld
  for node in node1 node2; do on_node slurmd -N $node; done
  wait_until "sinfo -h -p main -t idle -o %D | grep -x 2"
}

# set_fields FILE NAME VALUE...
set_fields() {
  local file=$1
  shift
  while [ $# -gt 0 ]; do
    sed -i "s|^$1 .*|$1 $2|" "$file"
    shift 2
  done
}

start_gridengine() {
  local shipped=/usr/share/gridengine common=$SGE_ROOT/default/common
  mkdir -p "$common" spooldb qmaster/job_scripts execd
  ln -s /var/lib/gridengine/{bin,lib,util,utilbin} "$SGE_ROOT"
  echo head >"$common/act_qmaster"
  cp $shipped/default-bootstrap "$common/bootstrap"
  set_fields "$common/bootstrap" admin_user tester spooling_params "$home/spooldb" qmaster_spool_dir "$home/qmaster"
  cp $shipped/default-configuration global
  set_fields global execd_spool_dir "$home/execd" mailer /bin/true load_report_time 0:0:2 \
    reporting_params "accounting=true flush_time=00:00:01"
  /usr/lib/gridengine/spoolinit berkeleydb libspoolb "$home/spooldb" init
  /usr/lib/gridengine/spooldefaults configuration global
  /usr/lib/gridengine/spooldefaults complexes $shipped/util/resources/centry
  /usr/lib/gridengine/spooldefaults usersets $shipped/util/resources/usersets
  /usr/lib/gridengine/spooldefaults managers tester
  sge_qmaster
  wait_until "qconf -sh"
  qconf -as head
  qconf -ssconf >scheduler
  set_fields scheduler schedule_interval 0:0:1 flush_submit_sec 1 flush_finish_sec 1 job_load_adjustments NONE
  qconf -Msconf scheduler
  { qconf -sc && echo "gpu gpu INT <= YES YES 0 0"; } >complexes
  qconf -Mc complexes
  cp $shipped/util/resources/pe/smp smp
  qconf -Ap smp
  qconf -sq >queue
  set_fields queue qname all.q hostlist head slots 8 load_thresholds NONE pe_list smp complex_values gpu=2
  qconf -Aq queue
  on_node sge_execd
  wait_until "qhost | grep lx-"
}

"start_$kind" >&2
echo ready
read -r || true
