# shellcheck shell=bash disable=SC2154,SC2034
detect_terms() { :; }

# gmm_recogniser LANG NAME LANG_FOLDER MODEL: decodes the test set. Only the best path is used, so lattices are thin.
gmm_recogniser() {
  local home=exp/std/$1/gmm/$2
  steps/graph.py --cmd "$decode_cmd" "$3" "$4" "$home/graph"
  steps/decode.py --cmd "$decode_cmd" --nj "$nj" --beam "$gmm_beam" --lattice-beam 0.1 \
    --max-active "$gmm_max_active" "$home/graph" "data/$1/test" "$4" "$home/test"
}

# gmm_recognisers LANG: words and syllables over the triphones, and the demiphone and SPS systems.
gmm_recognisers() {
  local kind model
  gmm_recogniser "$1" word "data/$1/lang_$(richest_text "$1")" exp/gmm/tri2
  gmm_recogniser "$1" syllable "data/$1/lang_syllable" exp/gmm/tri2
  for kind in demiphone sps; do
    model=exp/std/$1/gmm/$kind/model
    local/std/train_subphones.py "${train[@]}" --lang "$1" --kind $kind data/multi/train_sp exp/chain/lats "$model"
    gmm_recogniser "$1" $kind "$model/lang" "$model"
  done
}
