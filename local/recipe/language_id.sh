# shellcheck shell=bash disable=SC2154
# Recognition with the language not given. Each pass's words go to exp/lid/SET/<pooled or LANG>.

# has_neural_lm GRAPH: the neural LM scores words, and so not the lattices of subword units.
has_neural_lm() { $neural_lm && [[ $1 != *_units ]]; }

# heard_by KIND: prints the kinds of model whose lattices make up a system's.
heard_by() { if $fusion; then echo multi finetuned; else echo "$1"; fi; }

# refine LANG DATA KIND GRAPH: sets `lattices` to a decode's, after the rescoring and fusion that the settings ask for.
refine() {
  local lang=$1 home=exp/decode/$2 kind=$3 graph=$4 parts=() part
  for part in $(heard_by "$kind"); do
    rescore "$lang" "$graph" "$home/$part/$graph"
    if has_neural_lm "$graph"; then
      steps/lm/train_neural.py --cmd "$train_cmd" --use-gpu "$use_gpu" --updates "$neural_updates" \
        "data/$lang/lm_$graph" "data/$lang/dev/text" "exp/lm/neural_${lang}_$graph"
      steps/lm/rescore_neural.py --cmd "$decode_cmd" --use-gpu "$use_gpu" \
        "exp/lm/neural_${lang}_$graph" "$lattices" "${lattices}_neural"
      lattices+=_neural
    fi
    parts+=(--lattices "$lattices" --weights "exp/score/$lang/${part}_$graph/weights")
  done
  if $fusion; then
    lattices=$home/fused/${lattices##*/}
    local/fusion/lattices.py --cmd "$decode_cmd" "${parts[@]}" "$lattices"
  fi
}

# pooled_pass SET: the multilingual model with all languages' LMs at once. It says which languages are worth a decode.
pooled_pass() {
  local lattices=exp/decode/multi/$1/multi/pooled dev=exp/lid/dev/pooled
  decode multi "multi/$1" "${lattices%/*}" exp/graph/tree/multi/pooled
  if [ "$1" = dev ]; then
    dev=
    steps/tune.py --cmd "$decode_cmd" data/multi/dev "$lattices" exp/lid/weights/pooled
  fi
  local/lid/first_pass.py --cmd "$decode_cmd" --langs "$langs" --dev "$dev" \
    "data/multi/$1" "$lattices" exp/lid/weights/pooled "exp/lid/$1/pooled"
}

# language_pass LANG SET: the language's best system. Dev and test go through it whole, to compare the methods.
language_pass() {
  local lang=$1 set=$2 data=multi/$2_for_$1 wanted='' chosen kind lattices
  if [ "$set" = blind ] && [ "$lid" = calibrated ]; then wanted=exp/lid/blind/pooled/shortlist.$lang; fi
  # Both systems keep their subsets in one data/, and each has its own shortlist.
  if [ -n "$wanted" ] && $is_pretrained; then data+=_pretrained; fi
  utils/data/subset.py --utterances "$wanted" "data/multi/$set" "data/$data"
  chosen=$(<"exp/score/$lang/chosen/system")
  for kind in $(heard_by "${chosen%%_*}"); do
    decode "$(model_of "$kind" "$lang")" "$data" "exp/decode/$data/$kind" "exp/graph/tree/$lang/${chosen#*_}"
  done
  refine "$lang" "$data" "${chosen%%_*}" "${chosen#*_}"
  if [ "$set" = dev ]; then
    steps/tune.py --cmd "$decode_cmd" --lang "$lang" "data/$data" "$lattices" "exp/lid/weights/$lang"
  fi
  steps/best_words.py --cmd "$decode_cmd" "data/$data" "$lattices" "exp/lid/weights/$lang" "exp/lid/$set/$lang"
}

# score_pooled SYSTEM SET WORDS: later.
score_pooled() {
  later steps/score_pooled.py --system "$1" --set-name "$2" "data/multi/$2" "$3/text" "exp/score/multi/$1/$2"
}

# Scores the three ways to choose among the passes. The setting `lid` names the one that counts as best.
identify_languages() {
  local set method
  # shellcheck disable=SC2046
  later local/lid/train.py --langs "$langs" data/multi/dev exp/lid/dev/pooled $(each_language exp/lid/dev/@) \
    exp/lid/model
  for set in $(pooled_sets); do
    for method in oracle mbr calibrated; do
      [ "$set" != blind ] || [ $method = "$lid" ] || continue
      # shellcheck disable=SC2046
      later local/lid/identify.py --method $method --model exp/lid/model --langs "$langs" --set-name "$set" \
        "data/multi/$set" "exp/lid/$set/pooled" $(each_language "exp/lid/$set/@") "exp/lid/$set/by_$method"
      [ "$set" != blind ] || continue
      score_pooled $method "$set" "exp/lid/$set/by_$method"
    done
  done
  later steps/compare.py exp/score/multi/{oracle,mbr,calibrated}/test exp/score/multi/against_oracle
  for set in dev test; do score_pooled best $set "exp/lid/$set/by_$lid"; done
  run_waiting
  if [ -d data/multi/blind ]; then
    cp "exp/lid/blind/by_$lid/text" submission.txt
    echo "The blind set's transcripts are in $PWD/submission.txt"
  fi
}
