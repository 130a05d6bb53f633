# shellcheck shell=bash disable=SC2154
# The rows of BUT's tables that the best system does not need: --tables true. They are of the filter-bank system.

# monolingual_row LANG: a tree and a network from this language alone. Only the GMM that aligns is the pooled one.
monolingual_row() {
  local lang=$1 graph set
  graph=$(richest_text "$lang")
  steps/gmm/lattices.py "${train_jobs[@]}" "data/$lang/train_sp" data/multi/lang exp/gmm/tri3 "exp/chain/lats_$lang"
  steps/chain/tree.py --cmd "$train_cmd" "data/$lang/train_sp" "exp/chain/lats_$lang" "exp/chain/tree_mono_$lang"
  train_chain "$lang/train_sp" "lats_$lang" "tree_mono_$lang" "mono_$lang" --network "$network" --epochs "$epochs"
  make_graph "tree_mono_$lang" "$lang" "$graph"
  for set in dev test; do
    if [ "$vectors" != none ]; then held_out_vectors "$lang/$set"; fi
    decode "mono_$lang" "$lang/$set" "exp/graph/tree_mono_$lang/$lang/$graph" "exp/decode/$lang/$set/mono/$graph" \
      --speaker-vectors "$(vectors_of "$lang/$set")"
    rescore "$lang" "$graph" "exp/decode/$lang/$set/mono/$graph"
  done
  evaluate "$lang" "mono_$graph" "$(lattices_of "$lang" dev mono "$graph")" "$(lattices_of "$lang" test mono "$graph")"
  later steps/compare.py "exp/score/$lang"/{multi,mono}_"$graph"/test "exp/score/$lang/mono_against_multi"
  run_waiting
}

# refinement_rows LANG: later. The language's best system with a neural LM, and with system fusion.
refinement_rows() {
  local lang=$1 home=exp/score/$1 best kind graph set lattices=()
  best=$(chosen "$lang" fbank) kind=$(chosen_kind "$lang" fbank) graph=$(chosen_graph "$lang" fbank)
  for set in dev test; do
    lattices+=("$(lattices_of "$lang" $set "$kind" "$graph")")
    if [[ $graph != *_units ]]; then neural_rescore "$lang" "$graph" "${lattices[-1]}" && lattices[-1]+=_neural; fi
  done
  evaluate "$lang" with_neural_lm "${lattices[@]}"
  later steps/compare.py "$home"/{"$best",with_neural_lm}/test "$home/neural_lm_against_chosen"
  if $finetune; then
    fusion_row "$lang" with_fusion "$graph" multi finetuned
    later steps/compare.py "$home"/{"$best",with_fusion}/test "$home/fusion_against_chosen"
  fi
}

# ladder_model BAND VECTORS: the multilingual model BAND_VECTORS. It shares the main one's alignments, tree and graphs.
ladder_model() {
  local set
  utils/data/perturb.py --speeds "$speeds" --telephone-share "$telephone_share" data/multi/train "data/$1/train_sp"
  for set in dev test; do utils/data/perturb.py --speeds 1 "data/multi/$set" "data/$1/$set"; done
  for set in train_sp dev test; do make_features "$1" "$1/$set"; done
  train_extractor "$2" "$1"
  for set in train_sp dev test; do extract_vectors "$2" "exp/speaker/$2/$1/extractor" "$1/$set"; done
  train_chain "$1/train_sp" lats tree "$1_$2" --speaker-vectors "exp/speaker/$2/$1/train_sp" \
    --network "${ladder_network:-$network}" --epochs "${ladder_epochs:-$epochs}"
}

# pooled_row SYSTEM POOL SET LATTICES: later.
pooled_row() {
  local home=exp/score/multi/$1
  if [ "$3" = dev ]; then later steps/tune.py --cmd "$decode_cmd" "data/$2/dev" "$4" "$home/weights"; fi
  later steps/best_words.py --cmd "$decode_cmd" "data/$2/$3" "$4" "$home/weights" "$home/$3_words"
  score_pooled "$1" "$3" "$home/$3_words"
}

# ladder_row SYSTEM BAND VECTORS GRAPH: later.
ladder_row() {
  local set lattices
  for set in dev test; do
    lattices=exp/decode/$2/$set/$2_$3/$4
    decode "$2_$3" "$2/$set" "exp/graph/tree/multi/$4" "$lattices" --speaker-vectors "exp/speaker/$3/$2/$set"
    pooled_row "$1" "$2" $set "$lattices"
  done
}

# Each rung changes one thing in the pooled system.
ladder_rows() {
  local lang graph set lattices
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
  ladder_model narrow ivector
  ladder_model wide ivector
  ladder_model wide xvector
  ladder_row ladder_narrow narrow ivector ladder_plain
  ladder_row ladder_wide wide ivector ladder_plain
  ladder_row ladder_xvector wide xvector ladder_plain
  ladder_row ladder_outside wide xvector ladder_outside
  ladder_row ladder_distinct wide xvector ladder_distinct
  later steps/compare.py --consecutive true exp/score/multi/ladder_{narrow,wide,xvector,outside,distinct}/test \
    exp/score/multi/ladder
  # The second table's first row is the main model with that last LM.
  for set in dev test; do
    lattices=exp/decode/multi/$set/multi/ladder_distinct
    decode multi multi/$set exp/graph/tree/multi/ladder_distinct $lattices --outputs exp/outputs/multi/$set
    pooled_row multi_pooled multi $set $lattices
  done
  run_waiting
}
