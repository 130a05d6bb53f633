#!/usr/bin/env bash
# The stages of every recipe. Run by itself, this is the demo; a recipe in egs/ sets its settings and sources it.
# The settings are in conf/settings.sh, and the shell functions that the stages share are in local/recipe/.
# shellcheck disable=SC2154
set -euo pipefail
if ! declare -F import_corpus >/dev/null; then
  exec "$(dirname "$(readlink -f "$0")")/egs/demo/run.sh" "$@"
fi

# With --encoder, this file is sourced a second time, for the stages from 6 on.
if ! declare -F stage >/dev/null; then
  # shellcheck source=utils/stages.sh
  . "$root/utils/stages.sh"
  # shellcheck source=local/recipe/functions.sh
  . "$root/local/recipe/functions.sh"
  read_flags "$@"
  check_settings
  if [ -n "$encoder" ] || recogniser_is_a_model; then enter_work_directory --pretrained; else enter_work_directory; fi
fi
check_pretrained_models
train=(--cmd "$train_cmd" --nj "$nj")

if stage 0 "Import the corpus"; then
  import_corpus
fi
if declare -F size_to_data >/dev/null && ! $is_pretrained; then size_to_data; fi

if stage 1 "Make features"; then
  pool_languages train
  utils/data/perturb.py --speeds "$speeds" --telephone-share "$telephone_share" data/multi/train data/multi/train_sp
  make_features "$band" multi/train_sp
  held_out_features() { for set in dev test; do make_features "$band" "$lang/$set"; done; }
  all_languages held_out_features
  for set in dev test; do pool_languages $set; done
  if [ -d data/multi/blind ]; then make_features "$band" multi/blind; fi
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
  language_models() {
    prepare_text "$lang"
    # A closed LM knows only the training transcripts. An open one adds the outside text.
    for text in $(text_kinds "$lang"); do
      word_lang "$lang" "$text"
      if has_subwords "$lang"; then unit_lang "$lang" "$text"; fi
    done
    steps/lm/evaluate.py --lang "$lang" --set test --system "lm_$text" \
      "data/$lang/lm_$text" "data/$lang/test/text" "exp/lm/$lang"
  }
  all_languages language_models
  pooled_lang "$pooled_words" pooled
fi

if stage 4 "Align with GMMs"; then
  data=(data/multi/train_sp data/multi/lang)
  steps/gmm/flat_start.py "${train[@]}" "${data[@]}" exp/gmm/mono
  steps/gmm/train.py "${train[@]}" --kind deltas "${data[@]}" exp/gmm/mono exp/gmm/tri1
  steps/gmm/train.py "${train[@]}" --kind lda_mllt "${data[@]}" exp/gmm/tri1 exp/gmm/tri2
  steps/gmm/train.py "${train[@]}" --kind sat "${data[@]}" exp/gmm/tri2 exp/gmm/tri3
  steps/gmm/lattices.py "${train[@]}" "${data[@]}" exp/gmm/tri3 exp/chain/lats
  steps/gmm/check.py --cmd "$train_cmd" "${data[@]}" exp/gmm/mono exp/chain/lats exp/gmm/check
  echo "An early WER, from a quick search with a GMM. The neural model will do far better."
  early_wer() {
    steps/graph.py --cmd "$decode_cmd" "data/$lang/lang_closed" exp/gmm/tri2 "exp/gmm/graph_$lang"
    steps/decode.py --cmd "$decode_cmd" --nj "$nj" --beam 9 --lattice-beam 1 --max-active 200 \
      "exp/gmm/graph_$lang" "data/$lang/dev" exp/gmm/tri2 "exp/decode/$lang/dev/gmm"
    steps/evaluate.py --cmd "$decode_cmd" --lang "$lang" --system gmm \
      "data/$lang/dev" "exp/decode/$lang/dev/gmm" "exp/score/$lang/gmm"
  }
  all_languages early_wer
fi

if stage 5 "Extract speaker vectors"; then
  if [ "$vectors" != none ]; then
    # shellcheck disable=SC2046
    speaker_vectors "$vectors" multi/train_sp $(held_out_sets)
  fi
fi

if stage 6 "Train the multilingual LF-MMI model"; then
  steps/chain/tree.py --cmd "$train_cmd" data/multi/train_sp exp/chain/lats exp/chain/tree
  if $is_pretrained; then encode_sets; fi
  train_chain multi/train_sp lats tree multi --network "$network" --epochs "$epochs" "${transfer_options[@]}"
fi

if stage 7 "Decode and score"; then
  recognise_language() {
    for graph in $(graphs "$lang"); do make_graph tree "$lang" "$graph"; done
    recognise multi "$lang"
    if ! $finetune; then choose_systems "$lang" multi; fi
  }
  all_languages recognise_language
fi

if stage 8 "Fine-tune to each language"; then
  for lang in $langs; do
    if $finetune || $tables; then utils/data/subset.py --lang "$lang" data/multi/train_sp "data/$lang/train_sp"; fi
    if $finetune; then
      steps/chain/denominator.py --cmd "$train_cmd" "data/$lang/train_sp" exp/chain/tree "exp/chain/tree_$lang"
      train_chain "$lang/train_sp" lats "tree_$lang" "finetuned_$lang" \
        --init exp/chain/multi --epochs "$finetune_epochs"
    fi
    if $tables; then monolingual_row "$lang"; fi
  done
  recognise_again() {
    recognise finetuned "$lang"
    choose_systems "$lang" multi finetuned
  }
  if $finetune; then all_languages recognise_again; fi
fi

if stage 9 "Find the language, rescore and combine"; then
  # Every language's best system hears all of the audio, and so does the pooled one.
  make_graph tree multi pooled
  for set in $(pooled_sets); do pooled_pass "$set"; done
  hear_all() {
    for set in $(pooled_sets); do language_pass "$lang" "$set"; done
    if $tables; then refinement_rows "$lang"; fi
    if $is_pretrained; then filter_bank_fusion "$lang"; fi
  }
  all_languages hear_all
  identify_languages
  if $tables; then ladder_rows; fi
fi

if stage 10 "Decode in subword units, and index for search" && $search; then
  index_language() {
    search_graphs "$lang"
    for set in dev test; do index_for_search "$lang" $set; done
  }
  all_languages index_language
fi

if stage 11 "Search for keywords" && $search; then
  search_language() {
    for set in dev test; do keyword_task "$lang" $set; done
    exact_system "$lang" paper phone syllable morfessor
    # shellcheck disable=SC2046
    detector_system "$lang" best_closed closed $(closed_search_units "$lang")
    # shellcheck disable=SC2046
    detector_system "$lang" best $(best_graphs "$lang")
    if $tables || $search_tables; then segmenter_rows "$lang"; fi
  }
  all_languages search_language
fi

if stage 12 "Detect spoken terms" && $search; then
  detect_in_language() { detect_terms "$lang"; }
  all_languages detect_in_language
fi

pretrained_system

if stage 13 "Export the model, and write the report"; then
  export_model
  write_report
fi

finish_stages
local/report/results.py --title "${recipe##*/}" exp/results .
