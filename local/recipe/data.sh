# shellcheck shell=bash disable=SC2154
# Data directories and their features. DATA names one under data/, such as cs/dev.

# learn_alphabet LANG SOURCE: comes before any import of the language.
learn_alphabet() { local/alphabet.py --lang "$1" --tier "$tier" "$2" "data/$1/alphabet"; }

# import LANG SOURCE DATA [OPTION...]
import() {
  local/import_corpus.py --lang "$1" --tier "$tier" --channel "$channel" --speaker-pattern "$speaker_pattern" \
    "${@:4}" "$2" "data/$3"
}

# import_and_hold_out SOURCE LANG: imports the training data, and holds dev out from it.
import_and_hold_out() {
  local part
  learn_alphabet "$2" "$1"
  import "$2" "$1" "$2/train_and_dev" --role train
  for part in train dev; do utils/data/hold_out.py --part $part "data/$2/train_and_dev" "data/$2/$part"; done
}

# source_in FOLDER NAME...: prints the first table, manifest or folder there that has one of these names.
source_in() {
  local name source
  for name in "${@:2}"; do
    for source in "$1/$name"{.tsv,.csv,.jsonl,.json,}; do
      if [ -e "$source" ]; then echo "$source" && return; fi
    done
  done
}

# import_tables FOLDER LANG: imports the folder's train, dev and test. With no dev, that is held out from train.
import_tables() {
  local train_source dev_source test_source
  train_source=$(source_in "$1" train) dev_source=$(source_in "$1" dev validation) test_source=$(source_in "$1" test)
  [ -n "$train_source" ] && [ -n "$test_source" ] || fail "$1 needs a train.tsv and a test.tsv, or such folders"
  if [ -n "$dev_source" ]; then
    learn_alphabet "$2" "$train_source"
    import "$2" "$train_source" "$2/train" --role train
    import "$2" "$dev_source" "$2/dev"
  else
    import_and_hold_out "$train_source" "$2"
  fi
  import "$2" "$test_source" "$2/test"
}

# pool_languages SET
pool_languages() {
  # shellcheck disable=SC2046
  utils/data/pool.py --langs "$langs" $(each_language "data/@/$1") "data/multi/$1"
}

pooled_sets() {
  echo dev test
  if [ -d data/multi/blind ]; then echo blind; fi
}

# make_features BAND DATA [OPTION...]
make_features() {
  local config=$1
  [ -f "$config" ] || config=$root/conf/features/$1.toml
  steps/features.py "${train_jobs[@]}" --config "$config" "${@:3}" "data/$2"
}

measure_sound() { steps/measure_sound.py data/multi/train_sp exp/sound; }

# features_like_training DATA: as the exported model makes them, with quiet audio raised and a missing band filled in.
features_like_training() { make_features "$band" "$1" --like exp/sound; }

# held_out_features LANG
held_out_features() {
  features_like_training "$1/dev"
  features_like_training "$1/test"
}
