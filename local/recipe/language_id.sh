# shellcheck shell=bash disable=SC2154
# Recognition with the language not given. A front end's passes put their words in exp/lid/SET/<pooled or LANG>.

lid_folder() { echo "exp/$(named "$1" lid)"; }

# neural_rescore LANG GRAPH LATTICES: later, into LATTICES_neural.
neural_rescore() {
  later steps/lm/train_neural.py --cmd "$train_cmd" --use-gpu "$use_gpu" --updates "$neural_updates" \
    "data/$1/lm_$2" "data/$1/dev/text" "exp/lm/neural_$1_$2"
  later steps/lm/rescore_neural.py --cmd "$decode_cmd" --use-gpu "$use_gpu" "exp/lm/neural_$1_$2" "$3" "$3_neural"
}

# fuse LANG DATA GRAPH ENDING OUT KIND...: later. Each kind's lattices are exp/decode/DATA/KIND/GRAPH, with that ending.
fuse() {
  local kind systems=()
  for kind in "${@:6}"; do
    systems+=(--lattices "$(rescored "$1" "$3" "exp/decode/$2/$kind/$3")$4" --weights "exp/score/$1/${kind}_$3/weights")
  done
  later local/fusion/lattices.py --cmd "$decode_cmd" "${systems[@]}" "$5"
}

# fused_kinds LANG FRONT_END: prints the kinds of model whose lattices make up its system.
fused_kinds() {
  if $fusion; then named "$2" multi && named "$2" finetuned; else chosen_kind "$1" "$2"; fi
  if [ "$2" = pretrained ] && $fuse_front_ends; then fused_kinds "$1" fbank; fi
}

# pooled_pass FRONT_END SET: the multilingual model with all languages' LMs. It says which languages are worth a decode.
pooled_pass() {
  local home model lattices dev=
  home=$(lid_folder "$1") model=$(named "$1" multi)
  lattices=exp/decode/multi/$2/$model/pooled
  if [ "$2" = blind ]; then forward "$model" blind; fi
  decode "$model" "multi/$2" exp/graph/tree/multi/pooled "$lattices" --outputs "exp/outputs/$model/$2"
  if [ "$2" = dev ]; then later steps/tune.py --cmd "$decode_cmd" data/multi/dev "$lattices" "$home/weights/pooled"; else
    dev=$home/dev/pooled
  fi
  later local/lid/first_pass.py --cmd "$decode_cmd" --langs "$langs" --dev "$dev" \
    "data/multi/$2" "$lattices" "$home/weights/pooled" "$home/$2/pooled"
}

# language_pass LANG FRONT_END SET: the language's system. Dev and test go through it whole, to compare the methods.
language_pass() {
  local lang=$1 set=$3 data=multi/$3_for_$1 home graph kinds kind model input wanted='' lattices ending=
  home=$(lid_folder "$2") graph=$(chosen_graph "$lang" "$2")
  mapfile -t kinds < <(fused_kinds "$lang" "$2")
  if [ "$set" = blind ] && [ "$lid" = calibrated ]; then
    wanted=$home/blind/pooled/shortlist.$lang data=multi/blind_for_$(named "$2" "$lang")
  fi
  later utils/data/subset.py --utterances "$wanted" "data/multi/$set" "data/$data"
  # The neural LM scores words, and so not the lattices of subword units.
  if $neural_lm && [[ $graph != *_units ]]; then ending=_neural; fi
  for kind in "${kinds[@]}"; do
    model=$(model_of "$kind" "$lang") lattices=exp/decode/$data/$kind/$graph
    input=(--outputs "exp/outputs/$model/$set")
    # A fine-tuned network needs to hear only its shortlist of the blind set.
    if [ "$set" = blind ] && [[ $kind != *multi ]]; then input=(--speaker-vectors "$(vectors_of "$data")"); fi
    decode "$model" "$data" "exp/graph/tree/$lang/$graph" "$lattices" "${input[@]}"
    rescore "$lang" "$graph" "$lattices"
    lattices=$(rescored "$lang" "$graph" "$lattices")
    if [ -n "$ending" ]; then neural_rescore "$lang" "$graph" "$lattices"; fi
    lattices+=$ending
  done
  if [ ${#kinds[@]} -gt 1 ]; then
    lattices=exp/decode/$data/$(named "$2" fused)/${lattices##*/}
    fuse "$lang" "$data" "$graph" "$ending" "$lattices" "${kinds[@]}"
  fi
  if [ "$set" = dev ]; then
    later steps/tune.py --cmd "$decode_cmd" --lang "$lang" "data/$data" "$lattices" "$home/weights/$lang"
  fi
  later steps/best_words.py --cmd "$decode_cmd" "data/$data" "$lattices" "$home/weights/$lang" "$home/$set/$lang"
}

# score_pooled SYSTEM SET WORDS: later.
score_pooled() {
  later steps/score_pooled.py --system "$1" --set-name "$2" "data/multi/$2" "$3/text" "exp/score/multi/$1/$2"
}

# identify_languages FRONT_END: scores the three ways to choose among the passes. That of --lid counts as best.
identify_languages() {
  local home set method scores=()
  home=$(lid_folder "$1")
  # shellcheck disable=SC2046
  later local/lid/train.py --langs "$langs" data/multi/dev "$home/dev/pooled" $(each_language "$home/dev/@") "$home/model"
  for set in $(pooled_sets); do
    for method in oracle mbr calibrated; do
      [ "$set" != blind ] || [ $method = "$lid" ] || continue
      # shellcheck disable=SC2046
      later local/lid/identify.py --method $method --system "$(named "$1" $method)" --model "$home/model" \
        --langs "$langs" --set-name "$set" "data/multi/$set" "$home/$set/pooled" $(each_language "$home/$set/@") \
        "$home/$set/by_$method"
      [ "$set" = blind ] || score_pooled "$(named "$1" $method)" "$set" "$home/$set/by_$method"
    done
  done
  for method in oracle mbr calibrated; do scores+=("exp/score/multi/$(named "$1" $method)/test"); done
  later steps/compare.py "${scores[@]}" "exp/score/multi/$(named "$1" against_oracle)"
  for set in dev test; do score_pooled "$(named "$1" best)" $set "$home/$set/by_$lid"; done
  run_waiting
  if [ -d data/multi/blind ]; then
    copy_whole "$home/blind/by_$lid/text" "$(deliverable "$1" submission.txt)"
    echo "The blind set's transcripts are in $PWD/$(deliverable "$1" submission.txt)"
  fi
}

# fusion_row LANG SYSTEM GRAPH KIND...: later. Scores a fusion with the language given.
fusion_row() {
  local set
  for set in dev test; do fuse "$1" "$1/$set" "$3" "" "exp/decode/$1/$set/$2" "${@:4}"; done
  evaluate "$1" "$2" "exp/decode/$1"/{dev,test}/"$2"
}

# front_end_fusion_row LANG: the pretrained system, with the filter-bank network of the same kind in the same graph.
front_end_fusion_row() {
  local kind
  kind=$(chosen_kind "$1" pretrained)
  fusion_row "$1" pretrained_with_filter_banks "$(chosen_graph "$1" pretrained)" "$kind" "${kind#pretrained_}"
}
