# shellcheck shell=bash disable=SC2154,SC1091
# One task on a compute node. submission.py puts the variables before these lines.

until [ -d "$folder" ]; do
  [ $SECONDS -lt "$patience" ] || exit 97
  sleep 0.5
  # Listing a folder makes NFS forget that a name was missing from it.
  parent=$folder
  while parent=${parent%/*} && [ -n "$parent" ]; do ls "$parent" >/dev/null 2>&1; done
done
cd "$work" || exit 97

log=${logs[task]} line=${lines[task]} started=$SECONDS
mkdir -p "$(dirname "$log")"
printf '# %s\n# Started at %(%c)T on %s, as task %s of job %s\n' "$line" -1 "$HOSTNAME" "$task" "$job" >"$log"
(
  # Where the scheduler counts GPUs but doesn't set this variable, the task takes those that it was granted, or free ones.
  set -- bash -o pipefail -c "$line"
  if [ "$gpus" -gt 0 ] && [ -z "${CUDA_VISIBLE_DEVICES:-}" ]; then
    unset CUDA_VISIBLE_DEVICES
    set -- python -m utils.launch.gpus "$gpus" "$@"
  elif [ "$gpus" -gt 0 ]; then
    export POLYSPOT_GPU_HOLDER=$$
  fi
  command=("$@")
  set --
  if [ -e path.sh ]; then . ./path.sh; fi
  exec "${command[@]}"
) </dev/null >>"$log" 2>&1
status=$?
printf '# Accounting: time=%s\n# Finished at %(%c)T with status %s\n' $((SECONDS - started)) -1 $status >>"$log"
: >"$folder/$task.$status"
# Grid Engine gives some statuses a meaning.
exit $((status > 0))
