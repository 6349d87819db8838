"""What run.sh and the scripts in local/ share."""
