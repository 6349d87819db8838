"""A real Slurm of one node, listening on loopback only, with all of its files in one scratch directory."""

import contextlib
import getpass
import os
import socket
import subprocess
import tempfile
import time
from pathlib import Path

PROGRAMS = ("mungekey", "munged", "slurmctld", "slurmd", "sbatch", "squeue", "scancel", "sinfo")

CONFIG = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
KillWait=5
ReturnToService=2
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=localhost Default=YES MaxTime=INFINITE State=UP
PartitionName=shared Nodes=localhost MaxTime=INFINITE State=UP
PartitionName=short Nodes=localhost MaxTime=1 State=UP
PartitionName=closed Nodes=localhost MaxTime=INFINITE State=DOWN
"""  # Kaldi's slurm.pl asks for the partition "shared" unless it is given a config


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


@contextlib.contextmanager
def slurm_node():
    """Start the daemons and yield the value for SLURM_CONF."""
    # Not under pytest's tmp_path: munge needs a short socket path that everyone may traverse.
    with tempfile.TemporaryDirectory(prefix="slurm") as name, contextlib.ExitStack() as stack:
        home = Path(name)
        home.chmod(0o755)
        config = home / "slurm.conf"
        config.write_text(CONFIG.format(home=home, user=getpass.getuser(), ports=free_ports()))
        env = {**os.environ, "SLURM_CONF": str(config)}
        log = stack.enter_context((home / "daemons.log").open("ab"))

        def start(*command):
            daemon = subprocess.Popen(command, env=env, cwd=home, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            stack.callback(daemon.wait)
            stack.callback(daemon.terminate)

        def ask(*command):
            return subprocess.run(command, env=env, capture_output=True, text=True).stdout.strip()

        def wait_until(condition):
            deadline = time.monotonic() + 90
            while not condition():
                assert time.monotonic() < deadline, (home / "daemons.log").read_text()
                time.sleep(0.1)

        subprocess.run(["mungekey", "--create", f"--keyfile={home}/munge.key"], check=True)
        files = [f"--{kind}-file={home}/munge.{kind}" for kind in ("key", "pid", "seed")]
        start("munged", "--foreground", f"--socket={home}/munge.socket", *files)
        wait_until((home / "munge.socket").exists)
        start("slurmctld", "-D", "-c")
        start("slurmd", "-D", "-N", "localhost")
        wait_until(lambda: ask("sinfo", "--noheader", "--partition=main", "--format=%t") == "idle")
        try:
            yield str(config)
        finally:
            ask("scancel", "--me")
            wait_until(lambda: not ask("squeue", "--noheader"))
