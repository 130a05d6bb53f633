# shellcheck shell=bash disable=SC2154
# Refuses at once the settings that would otherwise fail hours later.

one_of() {
  local name=$1
  shift
  [[ " $* " == *" ${!name} "* ]] || fail "--${name//_/-} takes one of: $*"
}

# --outside-recogniser is a name, a folder with a model's description, or else a folder of N-best lists.
recogniser_is_a_model() {
  [[ $outside_recogniser == [!/]* || (-n $outside_recogniser && -e $outside_recogniser/config.json) ]]
}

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
  $filter_bank_system || [ -n "$encoder" ] || fail "--filter-bank-system false needs --encoder"
  if $fuse_front_ends && ! { $filter_bank_system && [ -n "$encoder" ]; }; then
    fail "--fuse-front-ends true needs --encoder, and the filter-bank system"
  fi
  for name in dictionaries outside_text wikipedia word_counts speaker_corpus extractor keywords morphs \
    spoken_queries outside_transcripts; do
    [ -z "${!name}" ] || [ -e "${!name}" ] || fail "--${name//_/-} ${!name} does not exist"
    [[ ! -f ${!name} || $name =~ ^(speaker_corpus|extractor|morphs)$ || $langs != *" "* ]] ||
      fail "--${name//_/-} takes a folder when there are several languages"
  done
}

# The checks that need the work directory's programs.
check_given_files() {
  local nbest=$outside_recogniser
  if [ -n "$encoder" ]; then steps/encoder/check.py --layers "$encoder_layers" "$encoder" exp/checked/encoder; fi
  if recogniser_is_a_model; then
    nbest=
    steps/encoder/check.py --recogniser true "$outside_recogniser" exp/checked/recogniser
  fi
  local/given_files.py --langs "$langs" --dictionaries "$dictionaries" --outside-text "$outside_text" \
    --wikipedia "$wikipedia" --word-counts "$word_counts" --keywords "$keywords" --spoken-queries "$spoken_queries" \
    --outside-transcripts "$outside_transcripts" --outside-recogniser "$nbest" exp/given
}

# given LANG KIND: prints the user's files of that kind, one on each line.
given() { cat "exp/given/$1.$2"; }

has_given() { [ -s "exp/given/$1.$2" ]; }
