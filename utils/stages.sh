# shellcheck shell=bash disable=SC2154
# What run.sh needs besides its stages: flags, the work directory, and the `stage` test.
# A setting is a line `name=value  # help` in conf/settings.sh or a recipe's run.sh. Help that starts with PATH: marks
# a path, which is made absolute, since the stages run inside the work directory.

given_flags=" "
install_options=()

fail() {
  echo "run.sh: ERROR: $*" >&2
  exit 1
}

settings_lines() {
  grep -hE '^[a-z][a-z0-9_]*=.*  # ' "$root/conf/settings.sh" "$recipe/run.sh"
}

show_help() {
  local line name
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$recipe/run.sh" | grep -v '^shellcheck'
  printf '\n  %-22s %s\n' --list "list the stages"
  settings_lines | while IFS= read -r line; do
    name=${line%%=*}
    printf '  %-22s %s%s\n' "--${name//_/-}" "${line#*  # }" "${!name:+ (default: ${!name})}"
  done
}

list_stages() {
  sed -n 's/^if stage \([0-9]*\) "\([^"]*\)".*/\1\t\2/p' "$root/run.sh"
}

read_flags() {
  local name value line
  while [ $# -gt 0 ]; do
    case $1 in
      --help | -h) show_help && exit ;;
      --list) list_stages && exit ;;
      --*=*) name=${1%%=*} value=${1#*=} && shift ;;
      --*)
        [ $# -gt 1 ] || fail "$1 needs a value"
        name=$1 value=$2 && shift 2
        ;;
      *) fail "unexpected argument $1; --help lists the flags" ;;
    esac
    name=${name#--} && name=${name//-/_}
    if [[ ! $name =~ ^[a-z0-9_]+$ ]] || ! line=$(settings_lines | grep "^$name="); then
      fail "there is no flag --${name//_/-}; --help lists them"
    fi
    if [[ ${!name} =~ ^(true|false)$ && ! $value =~ ^(true|false)$ ]]; then
      fail "--${name//_/-} takes true or false"
    fi
    if [[ $line =~ ^$name=[0-9.]+\  && ! $value =~ ^[0-9]*\.?[0-9]+$ ]]; then
      fail "--${name//_/-} takes a number"
    fi
    # A setting that takes a name or a file is a path where such a file exists, and conf/ has none of that name.
    if [[ -n $value && $line == *"# PATH:"* ]] ||
      [[ $line == *"# NAME or PATH:"* && -e $value && -z $(compgen -G "$root/conf/*/$value.toml") ]]; then
      value=$(realpath -ms -- "$value")
    fi
    printf -v "$name" %s "$value"
    given_flags+="$name "
  done
  [[ $stage =~ ^[0-9]+$ && $stop_stage =~ ^[0-9]+$ ]] || fail "--stage and --stop-stage take numbers; --list shows them"
}

# is_given SETTING: whether it was a flag.
is_given() { [[ $given_flags == *" $1 "* ]]; }

# Makes the work directory look like a Kaldi recipe, and moves into it.
enter_work_directory() {
  local link
  "$root/utils/setup/install.sh" "${install_options[@]}"
  # shellcheck source=path.sh
  . "$root/path.sh"
  work=${work:-$recipe/work}
  mkdir -p "$work/exp/results"
  export POLYSPOT_STARTED_IN=$PWD
  cd "$work" || exit
  [ ! . -ef "$root" ] || fail "the work directory can't be polyspot's own folder"
  exec {run_lock}>>exp/lock
  flock -n "$run_lock" || { echo "Waiting for another run in $work" >&2 && flock "$run_lock"; }
  for link in steps utils local; do
    [ -L $link ] || [ ! -e $link ] || fail "$work/$link is in the way of polyspot's own; choose another --work"
    ln -sfn "$root/$link" $link
  done
  [ -e cmd.sh ] || ln -sfn "$root/cmd.sh" cmd.sh
  local header="# Written by run.sh, for the jobs and for you."
  [ ! -s path.sh ] || [ "$(head -n 1 path.sh)" = "$header" ] || fail "$work/path.sh is not ours; choose another --work"
  printf '%s\nexport KALDI_ROOT=%q POLYSPOT_TOOLS=%q POLYSPOT_PYTHON=%q\n. %q\n' \
    "$header" "$KALDI_ROOT" "$POLYSPOT_TOOLS" "$POLYSPOT_PYTHON" "$root/path.sh" >.path.sh
  mv .path.sh path.sh
  # shellcheck source=cmd.sh
  . ./cmd.sh
}

# Whether to run a stage. The figures that its steps record replace those of its last run.
stage() {
  [ "$1" -ge "$stage" ] && [ "$1" -le "$stop_stage" ] || return 1
  printf '\n== Stage %s: %s (%d:%02d)\n' "$1" "$2" $((SECONDS / 60)) $((SECONDS % 60))
  printf -v POLYSPOT_STAGE_RESULTS 'exp/results/stage%02d.tsv' "$1"
  export POLYSPOT_STAGE_RESULTS
  : >"$POLYSPOT_STAGE_RESULTS"
}

# later STEP ARGUMENT...: the step waits for run_waiting, which runs all such steps in one Python process.
waiting=()
later() { waiting+=("$@" ";"); }

run_waiting() {
  utils/run_steps.py "${waiting[@]}"
  waiting=()
}

# Prints a pattern once for each language, with @ standing for its code.
each_language() {
  local code
  for code in $langs; do echo "${1//@/$code}"; done
}

# share_of TOTAL PARTS: rounds up.
share_of() { echo $((($1 + $2 - 1) / $2)); }

# all_languages FUNCTION: calls it for each `lang`, all at once. On this machine they share the cores.
all_languages() {
  local codes cores lang parts=exp/results/parts rows=() runs=() run status=0 nj=$nj train
  read -ra codes <<<"$langs"
  if [[ $decode_cmd == utils/run.py* && ${#codes[@]} -gt 1 ]]; then
    cores=$(env -u OMP_NUM_THREADS nproc)
    nj=$(share_of "${nj:-$cores}" ${#codes[@]})
    # A step's own NumPy or PyTorch would take every core, and threads that outnumber the cores crawl.
    local -x OMP_NUM_THREADS=${OMP_NUM_THREADS:-$(share_of "$cores" ${#codes[@]})}
  fi
  # shellcheck disable=SC2034
  train=(--cmd "$train_cmd" --nj "$nj")
  rm -rf $parts
  for lang in "${codes[@]}"; do
    mkdir -p "$parts/$lang"
    rows+=("$parts/$lang/${POLYSPOT_STAGE_RESULTS##*/}")
    : >"${rows[-1]}"
    (
      # Bash makes background jobs deaf to Ctrl-C.
      trap - INT QUIT
      trap 'exit 143' TERM
      POLYSPOT_STAGE_RESULTS=${rows[-1]} "$1"
    ) &
    runs+=($!)
  done
  # Ctrl-C has reached the steps already, and a second signal would cut their cleaning short.
  trap 'wait; exit 130' INT
  trap 'stop_runs "${runs[@]}"; exit 143' TERM
  for run in "${runs[@]}"; do
    wait -n || { status=$? && break; }
  done
  # The first failure stops the others, so that their output doesn't bury it.
  if [ $status != 0 ] && [ $status != 127 ]; then stop_runs "${runs[@]}" && exit $status; fi
  for run in "${runs[@]}"; do wait "$run"; done
  trap - INT TERM
  # The stage took as long as its slowest language.
  awk -F '\t' '$1 != "time" { print; next } { name = $2; if ((sum[FILENAME] += $7) > most) most = sum[FILENAME] }
    END { if (most) printf "time\t%s\tall\tall\tall\tseconds\t%.2f\n", name, most }' \
    "${rows[@]}" >>"$POLYSPOT_STAGE_RESULTS"
  rm -r $parts
}

# stop_runs PID...: interrupts the step that each subshell is running, and waits while it cancels its jobs.
stop_runs() {
  local run
  for run; do
    # shellcheck disable=SC2046
    kill "$run" $(cat "/proc/$run/task/$run/children") || true
  done 2>/dev/null
  wait
}
