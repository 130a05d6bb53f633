# shellcheck shell=bash disable=SC2154,SC2034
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

# search_kind LANG: prints multi or finetuned, whichever recognised the language best on dev.
search_kind() { cut -d _ -f 1 "exp/score/$1/chosen/system"; }

# decode_units MODEL DATA NAME UNIT...: decodes in these units, and indexes their lattices later.
decode_units() {
  local lang=${2%/*} units=("${@:4}") unit
  local beam=$search_beam lattice_beam=$search_lattice_beam max_active=$search_max_active
  [ $# -gt 3 ] || return 0
  decode "$1" "$2" "exp/decode/$2/$3" "${units[@]/#/exp/graph/tree/$lang/}"
  for unit in "${units[@]}"; do
    later local/kws/index.py --cmd "$decode_cmd" --lm "data/$lang/lm_$unit" --units "data/$lang/units_$unit" \
      "data/$2" "exp/decode/$2/$3/$unit" "exp/kws/$2/index/$unit"
  done
}

# index_for_search LANG SET: decodes in every unit, and indexes those lattices, the word lattices and the frames.
index_for_search() {
  local lang=$1 data=$1/$2 kind model graph
  kind=$(search_kind "$lang")
  model=$(model_of "$kind" "$lang")
  # shellcheck disable=SC2046
  decode_units "$model" "$data" search $(main_units "$lang")
  # Apart, so that asking for the tables leaves the rest up to date.
  # shellcheck disable=SC2046
  decode_units "$model" "$data" search_tables $(other_segmenters "$lang")
  for graph in $(text_kinds "$lang"); do
    later local/kws/index.py --cmd "$decode_cmd" --lm "data/$lang/lm_$graph" \
      "data/$data" "exp/decode/$data/$kind/$graph" "exp/kws/$data/index/$graph"
  done
  later local/kws/frames.py --cmd "$decode_cmd" --nj "$nj" --speaker-vectors "$(vectors_of "$data")" \
    "data/$data" "exp/chain/$model" "exp/kws/$data/frames"
  run_waiting
}

# word_times LANG SET: aligns the set's transcripts. This lexicon knows its words, so it serves only the references.
word_times() {
  local home=exp/kws/$1/$2
  pronounce "$1" "data/$1/$2" "$home/dict" --phones data/multi/phones/phones.txt
  later steps/lang/lang.py data/multi/phones "$home/dict" "$home/lang"
  later steps/gmm/lattices.py "${train[@]}" --lattice-beam 1 "data/$1/$2" "$home/lang" exp/gmm/tri3 "$home/lattices"
  later steps/gmm/ctm.py --cmd "$decode_cmd" "data/$1/$2" "$home/lattices" "$home/alignment"
  run_waiting
}

# keyword_list LANG: prints the user's list for the test set, if there is one.
keyword_list() {
  local file
  for file in "$keywords/$1".{kwlist.xml,txt} "$keywords"; do
    if [ -n "$keywords" ] && [ -f "$file" ]; then echo "$file" && break; fi
  done
}

# keyword_task LANG SET: makes NIST's three files. The user's own are for test, so that they shape nothing.
keyword_task() {
  local home=exp/kws/$1/$2 options=() rttm=
  if [ "$2" = test ]; then options=(--unsaid-from "data/$1/dev" --keywords "$(keyword_list "$1")"); fi
  if [ "$2" = test ] && [ -n "$keywords" ]; then
    if [ -e "$keywords/$1.rttm" ]; then rttm=$keywords/$1.rttm; fi
    if [ -e "$keywords/$1.ecf.xml" ]; then options+=(--ecf "$keywords/$1.ecf.xml"); fi
    if [ -z "$(keyword_list "$1")" ]; then
      echo "  $keywords has no $1.txt or $1.kwlist.xml, so the keywords are the test set's long words"
    fi
  fi
  if [ -z "$rttm" ]; then
    word_times "$1" "$2"
    options+=(--alignment "$home/alignment")
  fi
  local/kws/prepare.py --lang "$1" --rttm "$rttm" --source-type "$source_type" --min-letters "$keyword_letters" \
    "${options[@]}" --unsaid-from "data/$1/train" "data/$1/train" "data/$1/$2" "$home/task"
}

# score_search LANG SET SYSTEM: later.
score_search() {
  local home=exp/kws/$1/$2
  later local/kws/evaluate.py --lang "$1" --set "$2" --system "$3" "$home/task" "$home/$3" "$home/$3/score"
}

# exact_system LANG SYSTEM UNIT...: the published method. Each index is searched exactly, and the hits are fused.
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
  run_waiting
}

# detector_system LANG SYSTEM GRAPH...: fuzzy search of these indexes, checked against the frames. Words come first.
detector_system() {
  local lang=$1 system=$2 graphs=("${@:3}") set home
  for set in dev test; do
    home=exp/kws/$lang/$set
    if [ $set = dev ]; then
      later local/kws/train.py --frames "$home/frames" "$home/task" "data/$lang/dict_$3" \
        "${graphs[@]/#/$home/index/}" "exp/kws/$lang/models/$system"
    fi
    later local/kws/detect.py --frames "$home/frames" "exp/kws/$lang/models/$system" "$home/task" \
      "${graphs[@]/#/$home/index/}" "$home/$system"
    score_search "$lang" $set "$system"
  done
  run_waiting
}

# segmenter_rows LANG: the paper's tables. Each segmenter alone; phones + syllables; and those with each kind of morph.
segmenter_rows() {
  local unit
  for unit in phone syllable morfessor $(other_segmenters "$1"); do exact_system "$1" "only_$unit" "$unit"; done
  exact_system "$1" phone+syllable phone syllable
  for unit in $(other_segmenters "$1"); do exact_system "$1" "phone+syllable+$unit" phone syllable "$unit"; done
}
