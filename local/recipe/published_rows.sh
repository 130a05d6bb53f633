# shellcheck shell=bash disable=SC2154,SC2034
# The rows of BUT's tables that the best system does not need: --tables true. A local variable overrides a setting.

# monolingual_row LANG: a tree and a network from this language alone. Only the GMM that aligns is the pooled one.
monolingual_row() {
  local lang=$1 graph
  graph=$(richest_text "$lang")
  steps/gmm/lattices.py "${train[@]}" "data/$lang/train_sp" data/multi/lang exp/gmm/tri3 "exp/chain/lats_$lang"
  steps/chain/tree.py --cmd "$train_cmd" "data/$lang/train_sp" "exp/chain/lats_$lang" "exp/chain/tree_mono_$lang"
  train_chain "$lang/train_sp" "lats_$lang" "tree_mono_$lang" "mono_$lang" --network "$network" --epochs "$epochs"
  make_graph "tree_mono_$lang" "$lang" "$graph"
  recognise mono "$lang" "tree_mono_$lang" "$graph"
  steps/compare.py "exp/score/$lang"/{multi,mono}_"$graph"/test "exp/score/$lang/mono_against_multi"
}

# refinement_rows LANG: the language's best system with a neural LM, and with system fusion.
refinement_rows() {
  local lang=$1 chosen row neural_lm fusion set lattices results
  chosen=$(<"exp/score/$lang/chosen/system")
  for row in neural_lm fusion; do
    [ $row != fusion ] || $finetune || continue
    neural_lm=false fusion=false results=()
    printf -v $row true
    for set in dev test; do
      refine "$lang" "$lang/$set" "${chosen%%_*}" "${chosen#*_}"
      results+=("$lattices")
    done
    evaluate "$lang" "with_$row" "${results[@]}"
    steps/compare.py "exp/score/$lang"/{"$chosen","with_$row"}/test "exp/score/$lang/${row}_against_chosen"
  done
}

# ladder_model NAME BAND VECTORS: another multilingual model. It shares the main one's alignments, tree and graphs.
ladder_model() {
  local band=$2 vectors=$3 source_extractor='' set
  utils/data/perturb.py --speeds "$speeds" --telephone-share "$telephone_share" data/multi/train "data/$2/train_sp"
  for set in dev test; do utils/data/perturb.py --speeds 1 "data/multi/$set" "data/$2/$set"; done
  for set in train_sp dev test; do make_features "$2" "$2/$set"; done
  speaker_vectors "$3" "$2"/{train_sp,dev,test}
  train_chain "$2/train_sp" lats tree "$1" --network "${ladder_network:-$network}" --epochs "${ladder_epochs:-$epochs}"
}

# ladder_row SYSTEM MODEL BAND VECTORS GRAPH
ladder_row() {
  local vectors=$4 set home=exp/score/multi/$1
  for set in dev test; do
    decode "$2" "$3/$set" "exp/decode/$3/$set/$2" "exp/graph/tree/multi/$5"
    if [ $set = dev ]; then steps/tune.py --cmd "$decode_cmd" "data/$3/dev" "exp/decode/$3/dev/$2/$5" "$home/weights"; fi
    steps/best_words.py --cmd "$decode_cmd" "data/$3/$set" "exp/decode/$3/$set/$2/$5" "$home/weights" "$home/${set}_words"
    score_pooled "$1" $set "$home/${set}_words"
  done
  run_waiting
}

# Each rung changes one thing in the pooled system.
ladder_rows() {
  local lang graph
  for lang in $langs; do
    steps/lm/text.py --lang "$lang" --keep-duplicates true "data/$lang/train/text" "data/$lang/text/repeats"
    steps/lm/text.py --lang "$lang" "data/$lang/train/text" "data/$lang/text/distinct"
    word_lm "$lang" ladder_plain "data/$lang/text/repeats"
    # shellcheck disable=SC2046
    word_lm "$lang" ladder_outside "data/$lang/text/repeats" $(text_sources "$lang" open | tail -n +2)
    # shellcheck disable=SC2046
    word_lm "$lang" ladder_distinct "data/$lang/text/distinct" $(text_sources "$lang" open | tail -n +2)
  done
  for graph in ladder_{plain,outside,distinct}; do
    pooled_lang "$vocab_size" "$graph" "$graph"
    make_graph tree multi "$graph"
  done
  ladder_model narrow_ivector narrow ivector
  ladder_model wide_ivector wide ivector
  ladder_model wide_xvector wide xvector
  ladder_row ladder_narrow narrow_ivector narrow ivector ladder_plain
  ladder_row ladder_wide wide_ivector wide ivector ladder_plain
  ladder_row ladder_xvector wide_xvector wide xvector ladder_plain
  ladder_row ladder_outside wide_xvector wide xvector ladder_outside
  ladder_row ladder_distinct wide_xvector wide xvector ladder_distinct
  steps/compare.py --consecutive true exp/score/multi/ladder_{narrow,wide,xvector,outside,distinct}/test \
    exp/score/multi/ladder
  # The second table's first row is the main model with that last LM.
  ladder_row multi_pooled multi multi "$vectors" ladder_distinct
}
