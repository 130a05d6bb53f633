# shellcheck shell=bash disable=SC2154,SC2034
# The system `pretrained`: the stages from 6 on once more, in pretrained/, with an encoder's features as the input.

is_pretrained=false
# What doesn't depend on the network is made once, and linked.
shared_with_pretrained='conf data exp/source exp/gmm exp/graph exp/speaker exp/lm exp/chain/lats exp/chain/tree
  exp/chain/tree_* exp/kws/*/*/dict exp/kws/*/*/lang exp/kws/*/*/lattices exp/kws/*/*/alignment exp/kws/*/*/task'

# --outside-recogniser is a name, a folder with a model's description, or else a folder of N-best lists.
recogniser_is_a_model() {
  [[ $outside_recogniser == [!/]* || (-n $outside_recogniser && -e $outside_recogniser/config.json) ]]
}

check_pretrained_models() {
  if $is_pretrained; then return; fi
  if [ -n "$encoder" ]; then steps/encoder/check.py --layers "$encoder_layers" "$encoder" exp/checked/encoder; fi
  if recogniser_is_a_model; then
    steps/encoder/check.py --recogniser true "$outside_recogniser" exp/checked/recogniser
  fi
}

pretrained_system() {
  local folder rows=exp/results/stage_pretrained.tsv
  if [ -z "$encoder" ]; then rm -f $rows; fi
  if [ -z "$encoder" ] || $is_pretrained || [ "$stop_stage" -lt 6 ]; then return; fi
  printf '\n== The system with the pretrained encoder, in %s\n' "$PWD/pretrained"
  mkdir -p exp/{graph,speaker,lm}
  for folder in $shared_with_pretrained; do
    [ -d "$folder" ] || continue
    mkdir -p "pretrained/$(dirname "$folder")"
    if [ ! -e "pretrained/$folder" ]; then ln -sfnr "$folder" "pretrained/$folder"; fi
  done
  if [ ! -e pretrained/cmd.sh ]; then ln -sfn ../cmd.sh pretrained/cmd.sh; fi
  finish_stage
  mkdir -p "pretrained/$running" && cp "$running/settings.json" "pretrained/$running" && cp -P path.sh steps utils local pretrained
  (cd pretrained && pretrained_stages)
  awk -F '\t' -v OFS='\t' '$1 == "time" && $2 != "total" && sub(/^/, "pretrained_", $2) ||
    sub(/^best/, "pretrained", $2) || $2 ~ /^pretrained/' pretrained/results.tsv >$rows
}

pretrained_stages() {
  local is_pretrained=true work=pretrained stage=$((stage > 6 ? stage : 6)) tables=false search_tables=false
  local network=$encoder_network epochs=$encoder_epochs transfer_options=()
  # shellcheck source=/dev/null
  . "$root/run.sh"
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

# encode DATA [OPTION...]: its pools and subsets share the result, as they share its filter banks.
encode() {
  steps/encoder/encode.py "${train[@]}" --use-gpu "$use_gpu" "${@:2}" exp/encoder "data/$1" "data/$1/encoded"
}

# filter_bank_fusion LANG: the lattices of the best system here, combined with the filter-bank model's in the same graph.
filter_bank_fusion() {
  local lang=$1 chosen set lattices results=()
  chosen=$(<"exp/score/$lang/chosen/system")
  for set in dev test; do
    rescore "$lang" "${chosen#*_}" "exp/decode/$lang/$set/${chosen%%_*}/${chosen#*_}"
    results+=("exp/decode/$lang/$set/with_filter_banks")
    local/fusion/lattices.py --cmd "$decode_cmd" --lattices "$lattices" --weights "exp/score/$lang/$chosen/weights" \
      --lattices "../$lattices" --weights "../exp/score/$lang/$chosen/weights" "${results[-1]}"
  done
  evaluate "$lang" pretrained_with_filter_banks "${results[@]}"
}
