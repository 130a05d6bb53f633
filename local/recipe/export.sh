# shellcheck shell=bash disable=SC2154
# The folder model/, which the `polyspot` command reads. docs/using-a-model.md has its layout.

# carry PLACE SOURCE...: has these files, or the files of these folders, copied to model/PLACE.
carry() {
  local source
  for source in "${@:2}"; do parts+=(--part "$source" --to "$1"); done
}

# carry_recogniser LANG: the system that stage 9 lets hear the language, with what `refine` does to its lattices.
carry_recogniser() {
  local lang=$1 home=langs/$1 chosen graph kind network networks=
  chosen=$(<"exp/score/$lang/chosen/system")
  graph=${chosen#*_}
  for kind in $(heard_by "${chosen%%_*}"); do
    network=$(model_of "$kind" "$lang")
    networks+=" $network"
    carry "chain/$network" "exp/chain/$network"
    if $fusion; then carry "$home/fusion/$network" "exp/score/$lang/${kind}_$graph/weights/weights.json"; fi
  done
  parts+=(--networks "$lang$networks")
  carry "$home/graph" "exp/graph/tree/$lang/$graph"
  carry "$home" "exp/lid/weights/$lang/weights.json"
  if [ -e "data/$lang/lm_$graph/full.arpa.gz" ]; then
    carry "$home/graph_lm" "data/$lang/lang_$graph"/{G.fst,words.txt}
    carry "$home/full_lm" "data/$lang/full_lm_$graph"
  fi
  if has_neural_lm "$graph"; then
    carry "$home/neural_lm" "exp/lm/neural_${lang}_$graph"
    carry "$home/neural_lm/ngram" "data/$lang/lm_$graph"/{lm.json,ngrams.safetensors,vocab.txt}
  fi
}

# carry_search LANG: what the systems `best` of stages 11 and 12 index and search with.
carry_search() {
  local lang=$1 home=langs/$1/search graphs graph network
  graphs=$(best_graphs "$lang")
  network=$(model_of "$(search_kind "$lang")" "$lang")
  parts+=(--search "$lang $network $graphs")
  carry "chain/$network" "exp/chain/$network"
  for graph in $graphs; do
    carry "$home/$graph/graph" "exp/graph/tree/$lang/$graph"
    carry "$home/$graph/lm" "data/$lang/lm_$graph/vocab.txt"
    if [ "$graph" != "$(richest_text "$lang")" ]; then carry "$home/$graph/units" "data/$lang/units_$graph"/*.{json,txt}; fi
  done
  carry "$home/detector" "exp/kws/$lang/models/best"
  if [ -d "exp/std/$lang/models/best" ]; then carry "$home/terms" "exp/std/$lang/models/best"; fi
}

export_model() {
  local lang parts=()
  carry chain/multi exp/chain/multi
  carry gmm exp/gmm/tri3
  carry phones data/multi/phones
  if [ "$vectors" != none ]; then carry extractor "$(extractor_folder)"; fi
  if [ -e exp/chain/multi/encoder.json ]; then carry encoder exp/encoder; fi
  if [ "$lid" = calibrated ] && [ "$(wc -w <<<"$langs")" -gt 1 ]; then
    carry lid exp/lid/model exp/lid/weights/pooled/weights.json exp/lid/dev/pooled/confusable.json
    carry lid/graph exp/graph/tree/multi/pooled
  fi
  for lang in $langs; do
    carry_recogniser "$lang"
    if $search; then carry_search "$lang"; fi
  done
  local/model/export.py --training data/multi/train --lid "$lid" --beams "$beam $lattice_beam $max_active" \
    --search-beams "$search_beam $search_lattice_beam $search_max_active" "${parts[@]}" model
}
