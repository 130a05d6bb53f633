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
enter_work_directory
train=(--cmd "$train_cmd" --nj "$nj")

if stage 0 "Import the corpus"; then
  import_corpus
fi

if stage 1 "Make features"; then
  pool_languages train
  utils/data/perturb.py --speeds "$speeds" --telephone-share "$telephone_share" data/multi/train data/multi/train_sp
  make_features "$band" multi/train_sp
  for set in dev test; do
    for lang in $langs; do make_features "$band" "$lang/$set"; done
    pool_languages $set
  done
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
  for lang in $langs; do
    prepare_text "$lang"
    # A closed LM knows only the training transcripts. An open one adds the outside text.
    for text in $(text_kinds "$lang"); do
      word_lang "$lang" "$text"
      if has_subwords "$lang"; then unit_lang "$lang" "$text"; fi
    done
    steps/lm/evaluate.py --lang "$lang" --set test --system "lm_$text" \
      "data/$lang/lm_$text" "data/$lang/test/text" "exp/lm/$lang"
  done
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
  for lang in $langs; do
    steps/graph.py --cmd "$decode_cmd" "data/$lang/lang_closed" exp/gmm/tri2 "exp/gmm/graph_$lang"
    steps/decode.py --cmd "$decode_cmd" --nj "$nj" --beam 10 --lattice-beam 2 --max-active 400 \
      "exp/gmm/graph_$lang" "data/$lang/dev" exp/gmm/tri2 "exp/decode/$lang/dev/gmm"
    steps/evaluate.py --cmd "$decode_cmd" --lang "$lang" --system gmm \
      "data/$lang/dev" "exp/decode/$lang/dev/gmm" "exp/score/$lang/gmm"
  done
fi

if stage 5 "Extract speaker vectors"; then
  if [ "$vectors" != none ]; then
    # shellcheck disable=SC2046
    speaker_vectors "$vectors" multi/train_sp $(held_out_sets)
  fi
fi

if stage 6 "Train the multilingual LF-MMI model"; then
  steps/chain/tree.py --cmd "$train_cmd" data/multi/train_sp exp/chain/lats exp/chain/tree
  train_chain multi/train_sp lats tree multi --network "$network" --epochs "$epochs"
fi

if stage 7 "Decode and score"; then
  for lang in $langs; do
    for graph in $(graphs "$lang"); do make_graph tree "$lang" "$graph"; done
    recognise multi "$lang"
    if ! $finetune; then choose_systems "$lang" multi; fi
  done
fi

if stage 8 "Fine-tune to each language"; then
  for lang in $langs; do
    if $finetune || $tables; then utils/data/subset.py --lang "$lang" data/multi/train_sp "data/$lang/train_sp"; fi
    if $finetune; then
      steps/chain/denominator.py --cmd "$train_cmd" "data/$lang/train_sp" exp/chain/tree "exp/chain/tree_$lang"
      train_chain "$lang/train_sp" lats "tree_$lang" "finetuned_$lang" \
        --init exp/chain/multi --epochs "$finetune_epochs"
      recognise finetuned "$lang"
      choose_systems "$lang" multi finetuned
    fi
    if $tables; then monolingual_row "$lang"; fi
  done
fi

if stage 9 "Find the language, rescore and combine"; then
  # Every language's best system hears all of the audio, and so does the pooled one.
  make_graph tree multi pooled
  for set in $(pooled_sets); do
    pooled_pass "$set"
    for lang in $langs; do language_pass "$lang" "$set"; done
  done
  identify_languages
  if $tables; then
    for lang in $langs; do refinement_rows "$lang"; done
    ladder_rows
  fi
fi

if stage 10 "Decode in subword units, and index for search" && $search; then
  for lang in $langs; do
    for unit in $(search_units "$lang"); do
      search_lang "$lang" "$unit"
      make_graph tree "$lang" "$unit"
    done
    for set in dev test; do index_for_search "$lang" $set; done
  done
fi

if stage 11 "Search for keywords" && $search; then
  for lang in $langs; do
    for set in dev test; do keyword_task "$lang" $set; done
    exact_system "$lang" paper phone syllable morfessor
    detector_system "$lang" best_closed closed "$(closed_unit "$lang" syllable)"
    detector_system "$lang" best "$(richest_text "$lang")" phone syllable morfessor
    if $tables || $search_tables; then segmenter_rows "$lang"; fi
  done
fi

local/report/results.py --title "${recipe##*/}" exp/results .
