# shellcheck shell=bash disable=SC2154
# Lexicons, LMs and lang directories. TEXT is closed (the training transcripts) or open (outside text too).

# pronounce LANG WORDS OUT [OPTION...]
pronounce() {
  local dictionary
  dictionary=$(given "$1" dictionary)
  # A corpus's importer may have left one.
  if [ -z "$dictionary" ] && [ -e "data/$1/dictionary.txt" ]; then dictionary=data/$1/dictionary.txt; fi
  steps/lexicon/words.py --lang "$1" --dictionary "$dictionary" "${@:4}" "$2" "$3"
}

# text_sources LANG TEXT: prints the folders that prepare_text makes.
text_sources() {
  local format
  echo "data/$1/text/transcripts"
  [ "$2" = open ] || return 0
  for format in text wikipedia counts; do
    if has_given "$1" $format; then echo "data/$1/text/$format"; fi
  done
  if $wordfreq; then echo "data/$1/text/wordfreq"; fi
}

# text_kinds LANG: prints closed, and open if there is outside text. The last is the richest.
text_kinds() {
  echo closed
  if [ "$(text_sources "$1" open)" != "$(text_sources "$1" closed)" ]; then echo open; fi
}

richest_text() { text_kinds "$1" | tail -n 1; }

has_subwords() { [[ " $subword_langs " == *" $1 "* ]]; }

# graphs LANG: prints the name of each of its graphs for recognition.
graphs() {
  local text
  for text in $(text_kinds "$1"); do
    echo "$text"
    if has_subwords "$1"; then echo "${text}_units"; fi
  done
}

# prepare_text LANG
prepare_text() {
  local source files
  for source in $(text_sources "$1" open); do
    case ${source##*/} in
      transcripts) steps/lm/text.py --lang "$1" --keep-duplicates "$keep_duplicates" "data/$1/train/text" "$source" ;;
      wordfreq) steps/lm/frequent_words.py --lang "$1" --words "$vocab_size" "$source" ;;
      *)
        mapfile -t files < <(given "$1" "${source##*/}")
        steps/lm/text.py --lang "$1" --format "${source##*/}" "${files[@]}" "$source"
        ;;
    esac
  done
}

# word_lm LANG NAME SOURCE...: makes lm_NAME.
word_lm() {
  steps/lm/train.py --dev "data/$1/dev/text" --vocab-size "$vocab_size" --graph-ngrams "$graph_ngrams" \
    "${@:3}" "data/$1/lm_$2"
}

# word_lang LANG TEXT: makes lm_TEXT, dict_TEXT and lang_TEXT.
word_lang() {
  local home=data/$1
  # shellcheck disable=SC2046
  word_lm "$1" "$2" $(text_sources "$1" "$2")
  if [ "$2" = open ]; then
    pronounce "$1" "$home/lm_open/vocab.txt" "$home/dict_open" --phones data/multi/phones/phones.txt
  fi
  steps/lang/lang.py --cmd "$train_cmd" --lm "$home/lm_$2" data/multi/phones "$home/dict_$2" "$home/lang_$2"
}

# unit_lang LANG TEXT: makes the segmenter, units, LM and lang directory named TEXT_units.
unit_lang() {
  local home=data/$1 name=$2_units words=data/$1/lm_$2/vocab.txt
  local method=$subwords whole_words=$words cost=$continuation_cost
  # The transcripts alone have too few words for Morfessor to split, or to be worth keeping whole.
  if [ "$2" = closed ]; then method=sentencepiece whole_words='' cost=0; fi
  local/subwords/train.py --method "$method" --lang "$1" --dictionary "$home/dict_$2" \
    "$words" "$home/segmenter_$name"
  local/subwords/units.py --counts "$words" --whole-words "$whole_words" \
    "$home/segmenter_$name" "$home/dict_$2" "$home/units_$name"
  # shellcheck disable=SC2046
  local/subwords/lm.py --dev "$home/dev/text" "$home/units_$name" $(text_sources "$1" "$2") "$home/lm_$name"
  steps/lang/lang.py --cmd "$train_cmd" --lm "$home/lm_$name" --continuation-cost "$cost" \
    data/multi/phones "$home/units_$name" "$home/lang_$name"
}

# pool_lexicons TEXT: makes data/multi/dict_TEXT. A language with no outside text gives its closed lexicon.
pool_lexicons() {
  local lang lexicons=()
  for lang in $langs; do
    if [ "$1" = closed ]; then lexicons+=("data/$lang/dict_closed"); else
      lexicons+=("data/$lang/dict_$(richest_text "$lang")")
    fi
  done
  steps/lang/pool.py --langs "$langs" "${lexicons[@]}" "data/multi/dict_$1"
}

# pooled_lang WORDS NAME [LM]: makes data/multi/lang_NAME from WORDS words of each language's lm_LM, or of its richest.
pooled_lang() {
  local lang lms=()
  for lang in $langs; do lms+=("data/$lang/lm_${3:-$(richest_text "$lang")}"); done
  pool_lexicons open
  steps/lm/pool.py --langs "$langs" --words "$1" --ngrams $((3 * $1)) "${lms[@]}" "data/multi/lm_$2"
  steps/lang/lang.py --cmd "$train_cmd" --lm "data/multi/lm_$2" \
    data/multi/phones data/multi/dict_open "data/multi/lang_$2"
}

# language_models LANG: a closed LM knows only the training transcripts, and an open one adds the outside text.
language_models() {
  local text
  prepare_text "$1"
  for text in $(text_kinds "$1"); do
    word_lang "$1" "$text"
    if has_subwords "$1"; then unit_lang "$1" "$text"; fi
  done
  steps/lm/evaluate.py --lang "$1" --set test --system "lm_$text" "data/$1/lm_$text" "data/$1/test/text" "exp/lm/$1"
}
