# shellcheck shell=bash disable=SC2154
# What networks read. A FRONT_END is fbank or pretrained, and has a system of its own; either may add speaker vectors.

front_ends() {
  if $filter_bank_system; then echo fbank; fi
  if [ -n "$encoder" ]; then echo pretrained; fi
}

# named FRONT_END NAME: prints what its system calls a folder, a model or a row. Its `best` is `pretrained`.
named() {
  case $1:$2 in
    fbank:*) echo "$2" ;;
    *:best*) echo "$1${2#best}" ;;
    *) echo "$1_$2" ;;
  esac
}

# encoder_of FRONT_END: prints its encoder's folder, if it has one.
encoder_of() { if [ "$1" = pretrained ]; then echo exp/encoder; fi; }

# encode DATA [OPTION...]: its pools and subsets share the result, as they share its filter banks.
encode() {
  steps/encoder/encode.py "${train_jobs[@]}" --use-gpu "$use_gpu" "${@:2}" exp/encoder "data/$1" "data/$1/encoded"
}

# Learns what to keep of the encoder's layers, and encodes every set once.
encode_sets() {
  local data
  steps/encoder/fit.py --cmd "$train_cmd" --use-gpu "$use_gpu" --layers "$encoder_layers" \
    --filter-banks "$join_filter_banks" --encoder "$encoder" data/multi/train_sp exp/chain/tree exp/encoder
  encode multi/train_sp --each-copy "$encode_copies"
  for data in $(each_language "@/dev @/test"); do encode "$data"; done
  if [ -d data/multi/blind ]; then encode multi/blind; fi
}

# train_extractor KIND POOL: writes exp/speaker/KIND/POOL/extractor, from POOL/train_sp or the speaker corpus.
train_extractor() {
  local data=$2/train_sp pretrained=
  if [ -n "$speaker_corpus" ]; then
    data=$2/speakers
    local/import_corpus.py --lang "${langs%% *}" "$speaker_corpus" "data/$data"
    make_features "$([ "$2" = multi ] && echo "$band" || echo "$2")" "$data"
  fi
  if [ "$1" = xvector ]; then pretrained=$extractor; fi
  steps/speaker/train.py "${train_jobs[@]}" --kind "$1" --pretrained "$pretrained" --epochs "$extractor_epochs" \
    --use-gpu "$use_gpu" "data/$data" "exp/speaker/$1/$2/extractor"
}

# extractor_folder: prints that of the main systems, if they have one.
extractor_folder() {
  if [ "$vectors" = none ]; then return; fi
  if [ -n "$source_model" ]; then echo "$source_model/extractor"; else echo "exp/speaker/$vectors/multi/extractor"; fi
}

# extract_vectors KIND EXTRACTOR DATA [OPTION...]
extract_vectors() {
  steps/speaker/extract.py "${train_jobs[@]}" --use-gpu "$use_gpu" "${@:4}" "$2" "data/$3" "exp/speaker/$1/$3"
}

# held_out_vectors DATA: each utterance stands alone, as a clip does for the exported model.
held_out_vectors() { extract_vectors "$vectors" "$(extractor_folder)" "$1" --carry-over 1; }

# vectors_of DATA: prints its speaker vectors' folder, if any. A part of a pooled set uses the whole's.
vectors_of() {
  if [ "$vectors" = none ]; then return; fi
  case $1 in
    */train_sp) echo "exp/speaker/$vectors/multi/train_sp" ;;
    *) echo "exp/speaker/$vectors/${1%_for_*}" ;;
  esac
}
