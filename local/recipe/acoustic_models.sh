# shellcheck shell=bash disable=SC2154
# LF-MMI models and their decodes. A MODEL or TREE is a folder of exp/chain/, and a GRAPH a language's lang_<GRAPH>.
# A KIND of model is multi, finetuned or mono, as its front end names it. Lattices go to exp/decode/DATA/KIND/GRAPH.

# train_chain DATA LATTICES TREE MODEL [OPTION...]
train_chain() {
  steps/chain/train.py --cmd "$train_cmd" --engine "$engine" --use-gpu "$use_gpu" --workers "$workers" --seed "$seed" \
    --speaker-vectors "$(vectors_of "$1")" "${@:5}" "data/$1" "exp/chain/$2" "exp/chain/$3" "exp/chain/$4"
}

# fine_tune FRONT_END LANG
fine_tune() {
  train_chain "$2/train_sp" lats "tree_$2" "$(named "$1" "finetuned_$2")" --encoder "$(encoder_of "$1")" \
    --init "exp/chain/$(named "$1" multi)" --epochs "$finetune_epochs"
}

# model_of KIND LANG: prints the model of that kind that serves the language.
model_of() { if [[ $1 == *multi ]]; then echo "$1"; else echo "$1_$2"; fi; }

# forward MODEL SET: the one pass of the network over a pooled set, which all its decodes and frame stores read.
forward() {
  steps/chain/forward.py "${decode_jobs[@]}" --use-gpu "$use_gpu" --speaker-vectors "$(vectors_of "multi/$2")" \
    "data/multi/$2" "exp/chain/$1" "exp/outputs/$1/$2"
}

# make_graph TREE LANG GRAPH
make_graph() {
  steps/graph.py --cmd "$decode_cmd" "data/$2/lang_$3" "exp/chain/$1" "exp/graph/$1/$2/$3"
}

# decode MODEL DATA GRAPH_FOLDER OUT [OPTION...]: later. Without --outputs, it runs the network itself.
decode() {
  later steps/decode.py "${decode_jobs[@]}" --use-gpu "$use_gpu" --beam "$beam" --lattice-beam "$lattice_beam" \
    --max-active "$max_active" "${@:5}" "$3" "data/$2" "exp/chain/$1" "$4"
}

has_full_lm() { [ -e "data/$1/lm_$2/full.arpa.gz" ]; }

# rescored LANG GRAPH LATTICES: prints where these lattices are with the full LM's scores.
rescored() { if has_full_lm "$1" "$2"; then echo "$3_rescored"; else echo "$3"; fi; }

# rescore LANG GRAPH LATTICES: later, if the graph's LM was pruned.
rescore() {
  has_full_lm "$1" "$2" || return 0
  later steps/lm/const_arpa.py --cmd "$decode_cmd" "data/$1/lang_$2" "data/$1/lm_$2" "data/$1/full_lm_$2"
  later steps/lm/rescore.py --cmd "$decode_cmd" "data/$1/lang_$2" "data/$1/full_lm_$2" "$3" "$3_rescored"
}

# evaluate LANG SYSTEM DEV_LATTICES TEST_LATTICES: later. Tunes on dev, and scores both sets in exp/score/LANG/SYSTEM.
evaluate() {
  later steps/evaluate.py --cmd "$decode_cmd" --lang "$1" --system "$2" --test-data "data/$1/test" \
    --test-lattices "$4" "data/$1/dev" "$3" "exp/score/$1/$2"
}

# lattices_of LANG SET KIND GRAPH: prints the folder that `recognise` scores.
lattices_of() { rescored "$1" "$4" "exp/decode/$1/$2/$3/$4"; }

# recognise LANG KIND: decodes and scores the language's sets with each graph, as the systems KIND_GRAPH.
recognise() {
  local lang=$1 kind=$2 model graph set
  model=$(model_of "$kind" "$lang")
  for graph in $(graphs "$lang"); do
    for set in dev test; do
      decode "$model" "$lang/$set" "exp/graph/tree/$lang/$graph" "exp/decode/$lang/$set/$kind/$graph" \
        --outputs "exp/outputs/$model/$set"
      rescore "$lang" "$graph" "exp/decode/$lang/$set/$kind/$graph"
    done
    evaluate "$lang" "${kind}_$graph" "$(lattices_of "$lang" dev "$kind" "$graph")" \
      "$(lattices_of "$lang" test "$kind" "$graph")"
  done
  run_waiting
}

# choose_systems LANG FRONT_END: picks, on dev, the best system with no outside text and the best of all.
choose_systems() {
  local lang=$1 home=exp/score/$1 kinds=(multi) kind graph closed=() all=()
  if $finetune; then kinds+=(finetuned); fi
  for kind in "${kinds[@]}"; do
    for graph in $(graphs "$lang"); do
      all+=("$home/$(named "$2" "${kind}_$graph")")
      if [[ $graph == closed* ]]; then closed+=("${all[-1]}"); fi
    done
  done
  if [ -n "$recogniser" ]; then all=("$home/$(named "$2" "${recogniser/open/$(richest_text "$lang")}")"); fi
  later steps/choose.py --system "$(named "$2" best_closed)" "${closed[@]}" "$home/$(named "$2" best_closed)"
  later steps/choose.py "${all[@]}" "$home/$(named "$2" chosen)"
  run_waiting
}

# chosen LANG FRONT_END: prints the KIND_GRAPH that won. The next two print its halves.
chosen() { cat "exp/score/$1/$(named "$2" chosen)/system"; }
chosen_kind() { chosen "$@" | sed -E 's/_(closed|open).*//'; }
chosen_graph() { chosen "$@" | grep -oE '(closed|open).*'; }
