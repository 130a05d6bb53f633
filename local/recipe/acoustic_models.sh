# shellcheck shell=bash disable=SC2154
# Speaker vectors, LF-MMI models, and their decodes. Lattices go to exp/decode/DATA/MODEL/GRAPH.

# speaker_vectors KIND TRAIN_DATA DATA...: trains an extractor, and writes exp/speaker/KIND/DATA for each.
speaker_vectors() {
  local kind=$1 source=$2 home=exp/speaker/$1/${2%/*}/extractor data
  if [ -n "${source_extractor-}" ]; then home=$source_extractor; else
    if [ -n "$speaker_corpus" ]; then
      source=${2%/*}/speakers
      local/import_corpus.py --lang "${langs%% *}" "$speaker_corpus" "data/$source"
      make_features "$band" "$source"
    fi
    if [ "$kind" != xvector ]; then local extractor=; fi
    steps/speaker/train.py "${train[@]}" --kind "$kind" --pretrained "$extractor" --epochs "$extractor_epochs" \
      --use-gpu "$use_gpu" "data/$source" "$home"
  fi
  for data in "${@:2}"; do
    steps/speaker/extract.py "${train[@]}" --use-gpu "$use_gpu" "$home" "data/$data" "exp/speaker/$kind/$data"
  done
}

extractor_folder() { echo "${source_extractor:-exp/speaker/$vectors/multi/extractor}"; }

# vectors_of DATA: prints its speaker vectors' folder, if any. A part of a pooled set uses the whole's.
vectors_of() {
  local data=${1%_for_*}
  if [ ! -d "exp/speaker/$vectors/$data" ]; then data=multi/${data#*/}; fi
  if [ "$vectors" != none ]; then echo "exp/speaker/$vectors/$data"; fi
}

# train_chain DATA LATTICES TREE MODEL [OPTION...]
train_chain() {
  local encoder=
  if $is_pretrained; then encoder=exp/encoder; fi
  steps/chain/train.py --cmd "$train_cmd" --engine "$engine" --use-gpu "$use_gpu" --workers "$workers" --seed "$seed" \
    --speaker-vectors "$(vectors_of "$1")" --encoder "$encoder" "${@:5}" \
    "data/$1" "exp/chain/$2" "exp/chain/$3" "exp/chain/$4"
}

# make_graph TREE LANG GRAPH
make_graph() {
  steps/graph.py --cmd "$decode_cmd" "data/$2/lang_$3" "exp/chain/$1" "exp/graph/$1/$2/$3"
}

# model_of KIND LANG: prints the folder name of the multi, finetuned or mono model that serves a language.
model_of() {
  if [ "$1" = multi ]; then echo multi; else echo "$1_$2"; fi
}

# decode MODEL DATA OUT GRAPH_FOLDER...: each graph's lattices go to OUT/<its name>.
decode() {
  local out=$3
  [ $# -gt 4 ] || out=$3/${4##*/}
  steps/decode.py --cmd "$decode_cmd" --nj "$nj" --speaker-vectors "$(vectors_of "$2")" \
    --beam "$beam" --lattice-beam "$lattice_beam" --max-active "$max_active" "${@:4}" "data/$2" "exp/chain/$1" "$out"
}

# rescore LANG GRAPH LATTICES: sets `lattices` to these or, if the graph's LM was pruned, to their rescored copy.
rescore() {
  lattices=$3
  [ -e "data/$1/lm_$2/full.arpa.gz" ] || return 0
  lattices=$3_rescored
  steps/lm/const_arpa.py --cmd "$decode_cmd" "data/$1/lang_$2" "data/$1/lm_$2" "data/$1/full_lm_$2"
  steps/lm/rescore.py --cmd "$decode_cmd" "data/$1/lang_$2" "data/$1/full_lm_$2" "$3" "$lattices"
}

# evaluate LANG SYSTEM DEV_LATTICES TEST_LATTICES: tunes on dev, and scores both sets in exp/score/LANG/SYSTEM.
evaluate() {
  steps/evaluate.py --cmd "$decode_cmd" --lang "$1" --system "$2" --test-data "data/$1/test" --test-lattices "$4" \
    "data/$1/dev" "$3" "exp/score/$1/$2"
}

# recognise KIND LANG [TREE GRAPH]: decodes and scores the language's sets as KIND_GRAPH, by default with each graph.
recognise() {
  local kind=$1 lang=$2 tree=${3:-tree} names set graph lattices results
  names=${4:-$(graphs "$lang")}
  for set in dev test; do
    # shellcheck disable=SC2046,SC2086
    decode "$(model_of "$kind" "$lang")" "$lang/$set" "exp/decode/$lang/$set/$kind" \
      $(printf "exp/graph/$tree/$lang/%s\n" $names)
  done
  for graph in $names; do
    results=()
    for set in dev test; do
      rescore "$lang" "$graph" "exp/decode/$lang/$set/$kind/$graph"
      results+=("$lattices")
    done
    evaluate "$lang" "${kind}_$graph" "${results[@]}"
  done
}

# choose_systems LANG KIND...: picks, on dev, the best system with no outside text and the best of all.
choose_systems() {
  local lang=$1 kind graph closed=() all=()
  for kind in "${@:2}"; do
    for graph in $(graphs "$lang"); do
      all+=("exp/score/$lang/${kind}_$graph")
      if [[ $graph == closed* ]]; then closed+=("${all[-1]}"); fi
    done
  done
  if [ -n "$recogniser" ]; then all=("exp/score/$lang/${recogniser/open/$(richest_text "$lang")}"); fi
  steps/choose.py --system best_closed "${closed[@]}" "exp/score/$lang/best_closed"
  steps/choose.py "${all[@]}" "exp/score/$lang/chosen"
}
