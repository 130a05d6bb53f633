# shellcheck shell=bash disable=SC2154
# The step sequences that run.sh uses more than once. They name things by their folders in the work directory:
# DATA is under data/ (cs/dev), a MODEL or TREE under exp/chain/, and a GRAPH is a language's lang_<GRAPH>.

# shellcheck source=local/recipe/language_models.sh
. "$root/local/recipe/language_models.sh"
# shellcheck source=local/recipe/acoustic_models.sh
. "$root/local/recipe/acoustic_models.sh"
# shellcheck source=local/recipe/language_id.sh
. "$root/local/recipe/language_id.sh"
# shellcheck source=local/recipe/published_rows.sh
. "$root/local/recipe/published_rows.sh"
# shellcheck source=local/recipe/keyword_search.sh
. "$root/local/recipe/keyword_search.sh"
# shellcheck source=local/recipe/term_detection.sh
. "$root/local/recipe/term_detection.sh"
# shellcheck source=local/recipe/transfer.sh
. "$root/local/recipe/transfer.sh"
# shellcheck source=local/recipe/pretrained.sh
. "$root/local/recipe/pretrained.sh"
# shellcheck source=local/recipe/export.sh
. "$root/local/recipe/export.sh"
# shellcheck source=local/recipe/report.sh
. "$root/local/recipe/report.sh"

one_of() {
  local name=$1
  shift
  [[ " $* " == *" ${!name} "* ]] || fail "--${name//_/-} takes one of: $*"
}

# Refuses at once what would otherwise fail hours later.
check_settings() {
  local name
  if declare -F adjust_settings >/dev/null; then adjust_settings; fi
  [[ $langs =~ ^[a-zA-Z0-9_\ -]*[a-zA-Z][a-zA-Z0-9_\ -]*$ && " $langs " != *" multi "* ]] ||
    fail "--langs takes language codes, separated by spaces"
  one_of engine torch nnet3
  one_of vectors none ivector xvector
  one_of subwords sentencepiece morfessor
  one_of lid calibrated mbr
  one_of source_type bnews cts splitcts confmtg
  [ -f "$band" ] || one_of band wide narrow
  for name in network encoder_network ${ladder_network:+ladder_network}; do
    [ -f "${!name}" ] || [ -f "$root/conf/nnet/${!name}.toml" ] ||
      fail "--${name//_/-} ${!name} is no file, nor in conf/nnet"
  done
  [[ $recogniser =~ ^((multi|finetuned)_(closed|open)(_units)?)?$ ]] ||
    fail "--recogniser takes multi or finetuned, then _closed or _open, and perhaps _units"
  [[ $recogniser != finetuned* ]] || $finetune || fail "--recogniser $recogniser needs --finetune true"
  [[ $subword_langs != *,* ]] || fail "--subword-langs takes language codes, separated by spaces"
  for name in $langs; do
    [[ $recogniser != *_units ]] || has_subwords "$name" || fail "--recogniser $recogniser needs --subword-langs"
  done
  [[ -z $encoder || -f $encoder/config.json || (! -e $encoder && $encoder =~ ^[[:alnum:]][^/\ ]*/[^/\ ]+$) ]] ||
    fail "--encoder takes a Hugging Face name such as openai/whisper-small, or a folder with config.json"
  [[ "$closed_units " =~ ^((phone|syllable|morfessor)\ +)+$ ]] ||
    fail "--closed-units takes one or more of phone, syllable and morfessor, separated by spaces"
  [[ $encoder_layers =~ ^[0-9\ ]*$ ]] || fail "--encoder-layers takes whole numbers, separated by spaces"
  for name in spoken_queries outside_transcripts outside_recogniser; do
    [ ! -f "${!name}" ] || fail "--${name//_/-} takes a folder: see docs/term-detection.md"
  done
  [[ $outside_recogniser != /* || -e $outside_recogniser ]] ||
    fail "--outside-recogniser $outside_recogniser does not exist"
  [ -z "$extractor" ] || [ "$vectors" = xvector ] || fail "--extractor needs --vectors xvector"
  [ -z "$speaker_corpus" ] || [ "$vectors" != none ] || fail "--speaker-corpus needs --vectors"
  if $fusion && ! $finetune; then fail "--fusion true needs --finetune true"; fi
  for name in dictionaries outside_text wikipedia word_counts speaker_corpus extractor keywords morphs \
    spoken_queries outside_transcripts; do
    [ -z "${!name}" ] || [ -e "${!name}" ] || fail "--${name//_/-} ${!name} does not exist"
    [[ ! -f ${!name} || $name =~ ^(speaker_corpus|extractor|morphs)$ || $langs != *" "* ]] ||
      fail "--${name//_/-} takes a folder when there are several languages"
  done
}

# import_and_hold_out SOURCE LANG: imports the training data, and holds dev out from it.
import_and_hold_out() {
  local part
  local/import_corpus.py --lang "$2" --role train "$1" "data/$2/train_and_dev"
  for part in train dev; do utils/data/hold_out.py --part $part "data/$2/train_and_dev" "data/$2/$part"; done
}

# import_tables FOLDER LANG: imports FOLDER/{train,dev,test}.tsv. With no dev.tsv, dev is held out from train.
import_tables() {
  local tables=$1 lang=$2
  if [ -e "$tables/dev.tsv" ]; then
    local/import_corpus.py --lang "$lang" --role train "$tables/train.tsv" "data/$lang/train"
    local/import_corpus.py --lang "$lang" "$tables/dev.tsv" "data/$lang/dev"
  else
    import_and_hold_out "$tables/train.tsv" "$lang"
  fi
  local/import_corpus.py --lang "$lang" "$tables/test.tsv" "data/$lang/test"
}

# pool_languages SET
pool_languages() {
  # shellcheck disable=SC2046
  utils/data/pool.py --langs "$langs" $(each_language "data/@/$1") "data/multi/$1"
}

# make_features BAND DATA
make_features() {
  local config=$1
  [ -f "$config" ] || config=$root/conf/features/$1.toml
  steps/features.py "${train[@]}" --config "$config" "data/$2"
  if $is_pretrained; then encode "$2"; fi
}

pooled_sets() {
  echo dev test
  if [ -d data/multi/blind ]; then echo blind; fi
}

held_out_sets() {
  local set
  each_language "@/dev @/test"
  for set in $(pooled_sets); do echo "multi/$set"; done
}
