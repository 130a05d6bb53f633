#!/usr/bin/env bash
# The stages of every recipe. Run by itself, this is the demo; a recipe in egs/ sets its settings and sources it.
# The settings are in conf/settings.sh, and the shell functions that the stages share are in local/recipe/.
# shellcheck disable=SC2154
set -euo pipefail
if ! declare -F import_corpus >/dev/null; then
  exec "$(dirname "$(readlink -f "$0")")/egs/demo/run.sh" "$@"
fi

# shellcheck source=utils/stages.sh
. "$root/utils/stages.sh"
# shellcheck source=local/recipe/functions.sh
. "$root/local/recipe/functions.sh"
read_flags "$@"
check_settings
if [ -n "$encoder" ] || recogniser_is_a_model; then enter_work_directory --pretrained; else enter_work_directory; fi
check_given_files
if [ "$stage" -gt 7 ] && [ -d exp/graph/tree ] && [ ! -d exp/outputs ]; then
  echo "These decodes are from polyspot 0.1, and don't say how they were made. The run starts at stage 7."
  stage=7
fi
train_jobs=(--cmd "$train_cmd" --nj "$nj")
decode_jobs=(--cmd "$decode_cmd" --nj "$nj")

if stage 0 "Import the corpus"; then
  import_corpus
fi
if declare -F size_to_data >/dev/null; then size_to_data; fi

if stage 1 "Make features"; then
  pool_languages train
  utils/data/perturb.py --speeds "$speeds" --telephone-share "$telephone_share" data/multi/train data/multi/train_sp
  make_features "$band" multi/train_sp
  measure_sound
  all_languages held_out_features
  for set in dev test; do pool_languages $set; done
  if [ -d data/multi/blind ]; then features_like_training multi/blind; fi
fi

if stage 2 "Make lexicons, and freeze the phones"; then
  for lang in $langs; do
    pronounce "$lang" "data/$lang/train" "data/$lang/dict_closed"
  done
  pool_lexicons closed
  steps/lang/phones.py data/multi/dict_closed data/multi/phones
  steps/lang/lang.py data/multi/phones data/multi/dict_closed data/multi/lang
fi

if stage 3 "Train language models"; then
  all_languages language_models
  pooled_lang "$pooled_words" pooled
fi

if stage 4 "Align with GMMs"; then
  data=(data/multi/train_sp data/multi/lang)
  steps/gmm/flat_start.py "${train_jobs[@]}" "${data[@]}" exp/gmm/mono
  steps/gmm/train.py "${train_jobs[@]}" --kind deltas "${data[@]}" exp/gmm/mono exp/gmm/tri1
  steps/gmm/train.py "${train_jobs[@]}" --kind lda_mllt "${data[@]}" exp/gmm/tri1 exp/gmm/tri2
  steps/gmm/train.py "${train_jobs[@]}" --kind sat "${data[@]}" exp/gmm/tri2 exp/gmm/tri3
  steps/gmm/lattices.py "${train_jobs[@]}" "${data[@]}" exp/gmm/tri3 exp/chain/lats
  steps/gmm/check.py --cmd "$train_cmd" "${data[@]}" exp/gmm/mono exp/chain/lats exp/gmm/check
  echo "An early WER, from a quick search with a GMM. The neural model will do far better."
  early_wer() {
    steps/graph.py --cmd "$decode_cmd" "data/$1/lang_closed" exp/gmm/tri2 "exp/gmm/graph_$1"
    steps/decode.py "${decode_jobs[@]}" --beam 9 --lattice-beam 1 --max-active 200 \
      "exp/gmm/graph_$1" "data/$1/dev" exp/gmm/tri2 "exp/decode/$1/dev/gmm"
    steps/evaluate.py --cmd "$decode_cmd" --lang "$1" --system gmm "data/$1/dev" "exp/decode/$1/dev/gmm" "exp/score/$1/gmm"
  }
  all_languages early_wer
fi

if stage 5 "Extract speaker vectors" && [ "$vectors" != none ]; then
  if [ -z "$source_model" ]; then train_extractor "$vectors" multi; fi
  extract_vectors "$vectors" "$(extractor_folder)" multi/train_sp
  for set in $(pooled_sets); do held_out_vectors "multi/$set"; done
fi

if stage 6 "Train the multilingual LF-MMI model"; then
  steps/chain/tree.py --cmd "$train_cmd" data/multi/train_sp exp/chain/lats exp/chain/tree
  if $filter_bank_system; then
    train_chain multi/train_sp lats tree multi --network "$network" --epochs "$epochs" \
      --init "$source_model" --learning-rate "${transfer_rate-}"
  fi
  if [ -n "$encoder" ]; then
    encode_sets
    train_chain multi/train_sp lats tree pretrained_multi --encoder exp/encoder \
      --network "$encoder_network" --epochs "$encoder_epochs"
  fi
fi

if stage 7 "Decode and score"; then
  for front_end in $(front_ends); do
    for set in dev test; do forward "$(named "$front_end" multi)" $set; done
  done
  recognise_language() {
    for graph in $(graphs "$1"); do make_graph tree "$1" "$graph"; done
    for front_end in $(front_ends); do
      recognise "$1" "$(named "$front_end" multi)"
      if ! $finetune; then choose_systems "$1" "$front_end"; fi
    done
  }
  all_languages recognise_language
fi

if stage 8 "Fine-tune to each language"; then
  for lang in $langs; do
    if $finetune || $tables; then utils/data/subset.py --lang "$lang" data/multi/train_sp "data/$lang/train_sp"; fi
    if $finetune; then
      steps/chain/denominator.py --cmd "$train_cmd" "data/$lang/train_sp" exp/chain/tree "exp/chain/tree_$lang"
      for front_end in $(front_ends); do
        fine_tune "$front_end" "$lang"
        for set in dev test; do forward "$(named "$front_end" "finetuned_$lang")" $set; done
      done
    fi
    if $tables && $filter_bank_system; then monolingual_row "$lang"; fi
  done
  recognise_again() {
    for front_end in $(front_ends); do
      if $finetune; then recognise "$1" "$(named "$front_end" finetuned)"; fi
      choose_systems "$1" "$front_end"
    done
  }
  # A run that starts here may have just turned fine-tuning off.
  if $finetune || [ "$stage" = 8 ]; then all_languages recognise_again; fi
fi

if stage 9 "Find the language, rescore and combine"; then
  # The pooled system decodes all of the audio, and then so does each language's best.
  make_graph tree multi pooled
  for front_end in $(front_ends); do
    for set in $(pooled_sets); do pooled_pass "$front_end" "$set"; done
  done
  run_waiting
  language_passes() {
    for front_end in $(front_ends); do
      for set in $(pooled_sets); do language_pass "$1" "$front_end" "$set"; done
    done
    if $filter_bank_system && $tables; then refinement_rows "$1"; fi
    if $filter_bank_system && [ -n "$encoder" ]; then front_end_fusion_row "$1"; fi
    run_waiting
  }
  all_languages language_passes
  for front_end in $(front_ends); do identify_languages "$front_end"; done
  if $filter_bank_system && $tables; then ladder_rows; fi
fi

if stage 10 "Decode in subword units, and index for search" && $search; then
  index_language() {
    search_graphs "$1"
    for front_end in $(front_ends); do
      for set in dev test; do index_for_search "$1" "$front_end" $set; done
    done
    run_waiting
  }
  all_languages index_language
fi

if stage 11 "Search for keywords" && $search; then
  search_language() {
    for set in dev test; do keyword_task "$1" $set; done
    if $filter_bank_system; then exact_system "$1" paper phone syllable morfessor; fi
    for front_end in $(front_ends); do
      # shellcheck disable=SC2046
      detector_system "$1" "$front_end" best_closed closed $(closed_search_units "$1")
      # shellcheck disable=SC2046
      detector_system "$1" "$front_end" best $(best_graphs "$1")
    done
    if $filter_bank_system && { $tables || $search_tables; }; then segmenter_rows "$1"; fi
    run_waiting
  }
  all_languages search_language
fi

if stage 12 "Detect spoken terms" && $search; then
  detect_in_language() {
    term_queries "$1"
    if $filter_bank_system; then index_for_published "$1"; fi
    for front_end in $(front_ends); do detect_terms "$1" "$front_end"; done
    run_waiting
  }
  all_languages detect_in_language
fi

if stage 13 "Export the model, and write the report"; then
  for front_end in $(front_ends); do export_model "$front_end"; done
  write_report
fi

finish_stages
local/report/results.py --title "${recipe##*/}" exp/results .
