# shellcheck shell=bash disable=SC2154
# What a run hands over: the model that the `polyspot` command reads, and the report.

# deliverable FRONT_END NAME: prints where its system's model or submission goes.
deliverable() { if [ "$1" = fbank ]; then echo "$2"; else mkdir -p "$1" && echo "$1/$2"; fi; }

# describe_search LANG FRONT_END: later.
describe_search() {
  local terms
  terms=$(std_folder "$1" "$2")/models/best
  [ -d "$terms" ] || terms=
  # shellcheck disable=SC2046
  later local/model/describe_search.py --terms "$terms" "exp/kws/$1/models/$(named "$2" best)" \
    $(index_folders "$1" "$2" dev $(best_graphs "$1")) "exp/kws/$1/models/$(named "$2" search)"
}

# export_model FRONT_END: each of these folders says how it was made, and the model is all that they name.
export_model() {
  local lang home parts=()
  home=$(lid_folder "$1")
  for lang in $langs; do
    parts+=(--words "$home/dev/$lang" --lexicon "data/$lang/dict_closed")
    if $search; then describe_search "$lang" "$1" && parts+=(--search "exp/kws/$lang/models/$(named "$1" search)"); fi
  done
  if [ "$lid" = calibrated ]; then parts+=(--first-pass "$home/dev/pooled" --calibration "$home/model"); fi
  measure_sound
  later local/model/export.py --langs "$langs" "${parts[@]}" --network "exp/chain/$(named "$1" multi)" \
    --extractor "$(extractor_folder)" --encoder "$(encoder_of "$1")" --sound exp/sound \
    --gmm exp/gmm/tri3 --phones data/multi/phones "$(deliverable "$1" model)"
  run_waiting
}

write_report() {
  local/report/results.py --title "${recipe##*/}" exp/results . >/dev/null
  local/report/html_report.py --title "${recipe##*/}" --audio "$report_audio" results.tsv RESULTS.md exp/report
  copy_whole exp/report/report.html report.html
  echo "The report is in $PWD/report.html"
}
