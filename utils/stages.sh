# shellcheck shell=bash disable=SC2154
# What run.sh needs besides its stages: flags, the work directory, and the `stage` test.
# conf/settings.sh says how a setting is declared. The logic is in utils/workdir/.

running=exp/results/running
running_stage=

fail() {
  echo "run.sh: ERROR: $*" >&2
  exit 1
}

# declared FILE...: prints the settings' lines, and the headings that they stand under.
declared() { grep -hE '^[a-z][a-z0-9_]*=.*  # |^# (Stage [0-9]+|Any stage):' "$@" || true; }

setting_names() { declared "$recipe/run.sh" "$root/conf/settings.sh" | sed -n 's/^\([a-z0-9_]*\)=.*/\1/p'; }

# describe: turns the lines of `declared` into help. A heading with no settings left under it is not shown.
describe() {
  local line name heading=
  while IFS= read -r line; do
    if [[ $line == "# "* ]]; then heading=$'\n'${line#"# "}$'\n' && continue; fi
    name=${line%%=*}
    printf '%s  %-22s %s%s\n' "$heading" "--${name//_/-}" "${line#*  # }" "${!name:+ (default: ${!name})}"
    heading=
  done
}

show_help() {
  local name everyday
  everyday=$(sed -n 's/^# Everyday: //p' "$root/conf/settings.sh")
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$recipe/run.sh" | grep -v '^shellcheck'
  echo "A work directory remembers its flags. The value \`default\` takes one back, as in --epochs default."
  { echo "# This recipe's flags" && declared "$recipe/run.sh" | sed '/^#/d'; } | describe
  printf '\nEveryday flags\n  %-22s %s\n' --list "list the stages"
  for name in $everyday; do grep "^$name=" "$root/conf/settings.sh"; done | describe
  declared "$root/conf/settings.sh" | grep -vE "^(${everyday// /|})=" | describe
}

list_stages() {
  sed -n 's/^if stage \([0-9]*\) "\([^"]*\)".*/\1\t\2/p' "$root/run.sh"
}

# start_in_python ACTION: see utils/workdir/start.py.
start_in_python() (
  for each_setting in "${!default_of[@]}"; do
    printf '%s\0' "$each_setting" "${default_of[$each_setting]}" "${!each_setting}"
  done | {
    # shellcheck source=path.sh
    . "$root/path.sh"
    python=$(bash "$root/utils/setup/find_python.sh") || exit
    "$python" -m utils.workdir.start "$1" "$recipe" "${run_flags[@]}"
  }
)

# read_flags FLAG...: sets the settings, from the flags and from what the work directory remembers.
read_flags() {
  local word assignments
  declare -gA default_of=()
  run_flags=("$@")
  for word; do
    case $word in
      --help | -h) show_help; exit ;;
      --list) list_stages; exit ;;
    esac
  done
  for word in $(setting_names); do default_of[$word]=${!word}; done
  assignments=$(start_in_python read) || exit
  eval "$assignments"
}

# is_given SETTING: whether it is a flag, of this run or a remembered one.
is_given() { [[ " ${given_settings[*]} " == *" $1 "* ]]; }

# enter_work_directory [INSTALL_OPTION...]: installs, makes the work directory look like a Kaldi recipe, and moves into it.
enter_work_directory() {
  local link
  "$root/utils/setup/install.sh" "$@"
  # shellcheck source=path.sh
  . "$root/path.sh"
  mkdir -p "$work"
  {
    printf '%s\nexport KALDI_ROOT=%q POLYSPOT_TOOLS=%q POLYSPOT_PYTHON=%q\n. %q\n' \
      "$path_sh_header" "$KALDI_ROOT" "$POLYSPOT_TOOLS" "$POLYSPOT_PYTHON" "$root/path.sh"
    # Lines that the user has added stay.
    [ ! -e "$work/path.sh" ] || sed '1d; /^export KALDI_ROOT=.* POLYSPOT_PYTHON=/,+1d' "$work/path.sh"
  } >"$work/.path.sh.$$"
  mv "$work/.path.sh.$$" "$work/path.sh"
  mkdir -p "$work/exp/results"
  exec {run_lock}>>"$work/exp/lock"
  flock -n "$run_lock" || { echo "Waiting for another run in $work" >&2 && flock "$run_lock"; }
  remember_after=$(start_in_python enter) || exit
  export POLYSPOT_STARTED_IN=$PWD
  cd "$work" || exit
  trap 'forget_refused_settings $?' EXIT
  for link in steps utils local; do ln -sfn "$root/$link" $link; done
  [ -e cmd.sh ] || ln -sfn "$root/cmd.sh" cmd.sh
  # shellcheck source=cmd.sh
  . ./cmd.sh
}

# forget_refused_settings STATUS: a run that fails before its new settings have served a stage leaves the former ones.
forget_refused_settings() {
  if [ "$1" = 1 ] && [ -e $running/former_settings.json ]; then mv $running/former_settings.json exp/settings.json; fi
}

# copy_whole SOURCE TARGET: nobody ever finds half of the target.
copy_whole() { cp "$1" $running/copy && mv $running/copy "$2"; }

remember_settings() {
  rm -f $running/former_settings.json
  copy_whole $running/settings.json exp/settings.json
}

# The figures that the running stage's steps have recorded replace those of its last run.
finish_stage() {
  [ -n "$running_stage" ] || return 0
  local name=${POLYSPOT_STAGE_RESULTS##*/}
  # The model and the report are of the stages as they were.
  cmp -s "$POLYSPOT_STAGE_RESULTS" "exp/results/$name" || rm -f exp/results/stage13.{tsv,json}
  mv "$POLYSPOT_STAGE_RESULTS" "exp/results/$name" || exit
  copy_whole $running/settings.json "exp/results/${name%.tsv}.json" || exit
  if [ "$running_stage" -ge "$remember_after" ]; then remember_settings || exit; fi
  running_stage=
  unset POLYSPOT_STAGE_RESULTS
}

finish_stages() {
  local product
  finish_stage
  remember_settings
  for product in model:model pretrained/model:pretrained/model report.html:exp/report; do
    if [ -e ${product%:*} ] && ! grep -qs "^step.${product#*:}/" exp/results/stage13.tsv; then
      echo "${product%:*} is left from an earlier run, and may not be the system that RESULTS.md describes."
    fi
  done
}

# stage NUMBER TITLE: whether to run the stage. The one before it has finished.
stage() {
  finish_stage
  [ "$1" -ge "$stage" ] && [ "$1" -le "$stop_stage" ] || return 1
  printf '\n== Stage %s: %s (%d:%02d)\n' "$1" "$2" $((SECONDS / 60)) $((SECONDS % 60))
  running_stage=$1
  printf -v POLYSPOT_STAGE_RESULTS '%s/stage%02d.tsv' $running "$1"
  export POLYSPOT_STAGE_RESULTS
  : >"$POLYSPOT_STAGE_RESULTS" || exit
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

cores=

# all_languages FUNCTION [ARGUMENT...]: calls FUNCTION LANG ARGUMENT... for all languages at once.
all_languages() {
  local codes lang parts=$running/languages rows=() runs=() run status=0
  read -ra codes <<<"$langs"
  rm -rf $parts
  : "${cores:=$(python -c 'from utils.launch.machine import core_count; print(core_count())')}"
  for lang in "${codes[@]}"; do
    mkdir -p "$parts/$lang"
    rows+=("$parts/$lang/${POLYSPOT_STAGE_RESULTS##*/}")
    : >"${rows[-1]}"
    (
      # Bash makes background jobs deaf to Ctrl-C.
      trap - INT QUIT
      trap 'exit 143' TERM
      if [[ $decode_cmd == utils/run.py* && ${#codes[@]} -gt 1 ]]; then
        # On this machine they share the jobs and the threads. Threads that outnumber the cores crawl.
        export POLYSPOT_LANGUAGES_AT_ONCE=${#codes[@]}
        export OMP_NUM_THREADS=${OMP_NUM_THREADS:-$(((cores + ${#codes[@]} - 1) / ${#codes[@]}))}
      fi
      POLYSPOT_STAGE_RESULTS=${rows[-1]} "$1" "$lang" "${@:2}"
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
