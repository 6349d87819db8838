# shellcheck shell=bash
# The launcher of parallel jobs, unless --cmd names another. See docs/clusters.md.
#
#   run.py                               this machine
#   slurm.py --mem 2G --max-jobs-run 50  Slurm; the site's partition and account go in conf/sbatch.conf
#   run.pl, slurm.pl, queue.pl           Kaldi's own, found on PATH or under KALDI_ROOT; queue.pl is for Grid Engine

# shellcheck disable=SC2034  # read by the scripts that source this file
cmd="run.py"
