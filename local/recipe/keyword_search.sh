# shellcheck shell=bash disable=SC2154
# Keyword search. A UNIT names a graph: a segmenter's method, with closed_ before it if it knows only the transcripts.
# A set's indexes, references and hits are in exp/kws/LANG/SET, and what was learnt on dev in exp/kws/LANG/models.

# closed_search_units LANG: prints the units that best_closed searches besides words. They have no outside text.
closed_search_units() {
  local method
  for method in $closed_units; do
    if [ "$(richest_text "$1")" = open ]; then echo "closed_$method"; else echo "$method"; fi
  done
}

# other_segmenters LANG: prints the methods that only the published tables need.
other_segmenters() {
  $tables || $search_tables || return 0
  echo random sentencepiece
  if [ -n "$morphs" ] && [ "$1" = "${langs%% *}" ]; then echo {classifier,ranker}{,_without_phones}; fi
}

# main_units LANG: prints the units of the systems paper, best and best_closed.
main_units() { printf '%s\n' phone syllable morfessor "$(closed_search_units "$1")" | awk '!seen[$0]++'; }

# search_units LANG
search_units() { main_units "$1" && other_segmenters "$1"; }

# best_graphs LANG: prints the graphs whose indexes the system best searches. Words come first.
best_graphs() { echo "$(richest_text "$1")" phone syllable morfessor; }

# search_lang LANG UNIT: makes lang_UNIT, later. Morphs share their graph with the whole words, as in the paper.
search_lang() {
  local home=data/$1 method=${2#closed_} text=closed words whole_words segmenter
  if [ "$method" = "$2" ]; then text=$(richest_text "$1"); fi
  words=$home/lm_$text/vocab.txt whole_words=$home/lm_$text/vocab.txt
  case $method in
    *_without_phones) segmenter=(--method "${method%%_*}" --phonetic false "$morphs") ;;
    classifier | ranker) segmenter=(--method "$method" --dictionary "$home/dict_$text" "$morphs") ;;
    morfessor) segmenter=(--method "$method" --max-words "$morfessor_words" "$words") ;;
    *) segmenter=(--method "$method" --dictionary "$home/dict_$text" "$words") ;;
  esac
  if [[ $method =~ ^(phone|syllable)$ ]]; then whole_words=; fi
  later local/subwords/train.py --lang "$1" "${segmenter[@]}" "$home/segmenter_$2"
  later local/subwords/units.py --counts "$words" --whole-words "$whole_words" \
    "$home/segmenter_$2" "$home/dict_$text" "$home/units_$2"
  # shellcheck disable=SC2046
  later local/subwords/lm.py --dev "$home/dev/text" --graph-ngrams "$search_ngrams" \
    --max-ngrams $((8 * search_ngrams)) "$home/units_$2" $(text_sources "$1" "$text") "$home/lm_$2"
  later steps/lang/lang.py --cmd "$train_cmd" --lm "$home/lm_$2" data/multi/phones "$home/units_$2" "$home/lang_$2"
}

# search_graphs LANG: makes the graph of every unit.
search_graphs() {
  local unit
  for unit in $(search_units "$1"); do search_lang "$1" "$unit"; done
  run_waiting
  for unit in $(search_units "$1"); do make_graph tree "$1" "$unit"; done
}

# index_folders LANG FRONT_END SET GRAPH...: prints each graph's index.
index_folders() {
  local graph
  for graph in "${@:4}"; do echo "exp/kws/$1/$3/$(named "$2" index)/$graph"; done
}

frames_folder() { echo "exp/kws/$1/$3/$(named "$2" frames)"; }

# search_model LANG FRONT_END: prints the model that recognised the language best on dev.
search_model() { model_of "$(chosen_kind "$1" "$2")" "$1"; }

# index_for_search LANG FRONT_END SET: later. Decodes in every unit, and indexes those lattices, the words' and the frames.
index_for_search() {
  local lang=$1 set=$3 data=$1/$3 kind model units=main_units graph lattices
  kind=$(chosen_kind "$lang" "$2") model=$(search_model "$lang" "$2")
  if [ "$2" = fbank ]; then units=search_units; fi
  for graph in $($units "$lang"); do
    lattices=exp/decode/$data/$(named "$2" search)/$graph
    decode "$model" "$data" "exp/graph/tree/$lang/$graph" "$lattices" --outputs "exp/outputs/$model/$set" \
      --beam "$search_beam" --lattice-beam "$search_lattice_beam" --max-active "$search_max_active"
    later local/kws/index.py --cmd "$decode_cmd" --lm "data/$lang/lm_$graph" --units "data/$lang/units_$graph" \
      "data/$data" "$lattices" "$(index_folders "$lang" "$2" "$set" "$graph")"
  done
  for graph in $(text_kinds "$lang"); do
    later local/kws/index.py --cmd "$decode_cmd" --lm "data/$lang/lm_$graph" \
      --weights "exp/score/$lang/${kind}_$graph/weights" "data/$data" "$(lattices_of "$lang" "$set" "$kind" "$graph")" \
      "$(index_folders "$lang" "$2" "$set" "$graph")"
  done
  later local/kws/frames.py "${decode_jobs[@]}" --outputs "exp/outputs/$model/$set" \
    "data/$data" "exp/chain/$model" "$(frames_folder "$lang" "$2" "$set")"
}

# word_times LANG SET: later. Aligns the set's transcripts. This lexicon knows its words, so it serves only the references.
word_times() {
  local home=exp/kws/$1/$2
  pronounce "$1" "data/$1/$2" "$home/dict" --phones data/multi/phones/phones.txt
  later steps/lang/lang.py data/multi/phones "$home/dict" "$home/lang"
  later steps/gmm/lattices.py "${train_jobs[@]}" --lattice-beam 1 "data/$1/$2" "$home/lang" exp/gmm/tri3 "$home/lattices"
  later steps/gmm/ctm.py --cmd "$decode_cmd" "data/$1/$2" "$home/lattices" "$home/alignment"
}

# keyword_task LANG SET: later. Makes NIST's three files. The user's own are for test, so that they shape nothing.
keyword_task() {
  local home=exp/kws/$1/$2 options=()
  if [ "$2" = test ]; then
    options=(--unsaid-from "data/$1/dev" --keywords "$(given "$1" keywords)" --ecf "$(given "$1" ecf)")
  fi
  if [ "$2" = test ] && has_given "$1" rttm; then options+=(--rttm "$(given "$1" rttm)"); else
    word_times "$1" "$2"
    options+=(--alignment "$home/alignment")
  fi
  later local/kws/prepare.py --lang "$1" --source-type "$source_type" --min-letters "$keyword_letters" \
    "${options[@]}" --unsaid-from "data/$1/train" "data/$1/train" "data/$1/$2" "$home/task"
}

# score_search LANG SET SYSTEM: later.
score_search() {
  local home=exp/kws/$1/$2
  later local/kws/evaluate.py --lang "$1" --set "$2" --system "$3" "$home/task" "$home/$3" "$home/$3/score"
}

# exact_system LANG SYSTEM UNIT...: later. The published method: each index is searched exactly, and the hits are fused.
exact_system() {
  local lang=$1 system=$2 set home unit lists
  for set in dev test; do
    home=exp/kws/$lang/$set lists=()
    for unit in "${@:3}"; do
      lists+=("$home/exact/$unit")
      later local/kws/search.py --lang "$lang" --units "data/$lang/units_$unit" \
        "$home/task" "$home/index/$unit" "${lists[-1]}"
    done
    if [ $set = dev ]; then
      later local/fusion/tune_hits.py "$home/task" "${lists[@]}" "exp/kws/$lang/models/$system"
    fi
    later local/fusion/fuse_hits.py "exp/kws/$lang/models/$system" "$home/task" "${lists[@]}" "$home/$system"
    score_search "$lang" $set "$system"
  done
}

# detector_system LANG FRONT_END NAME GRAPH...: later. Fuzzy search of these indexes, checked against the frames.
detector_system() {
  local lang=$1 system set home frames indexes
  system=$(named "$2" "$3")
  for set in dev test; do
    home=exp/kws/$lang/$set frames=$(frames_folder "$lang" "$2" $set)
    mapfile -t indexes < <(index_folders "$lang" "$2" $set "${@:4}")
    if [ $set = dev ]; then
      later local/kws/train.py --frames "$frames" "$home/task" "data/$lang/dict_$4" "${indexes[@]}" \
        "exp/kws/$lang/models/$system"
    fi
    later local/kws/detect.py --frames "$frames" "exp/kws/$lang/models/$system" "$home/task" "${indexes[@]}" \
      "$home/$system"
    score_search "$lang" $set "$system"
  done
}

# segmenter_rows LANG: later. The paper's tables: each segmenter, phones + syllables, and those with each morph.
segmenter_rows() {
  local unit
  for unit in phone syllable morfessor $(other_segmenters "$1"); do exact_system "$1" "only_$unit" "$unit"; done
  exact_system "$1" phone+syllable phone syllable
  for unit in $(other_segmenters "$1"); do exact_system "$1" "phone+syllable+$unit" phone syllable "$unit"; done
}
