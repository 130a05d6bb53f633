# shellcheck shell=bash disable=SC2154
# Spoken term detection. A language's files are in exp/std/LANG, and its queries in data/LANG/queries.

std_folder() { echo "exp/$(named "$2" std)/$1"; }

has_spoken_queries() { [ -s "data/$1/queries/utt2spk" ]; }

has_term_tables() { $tables || ${term_tables:-$search_tables}; }

# term_queries LANG: writes both sets' queries, cuts the spoken ones' clips, and gives those every front end's features.
term_queries() {
  local home=data/$1 recorded=
  # With a reference of the user's, the keyword search has not aligned the test set.
  if has_given "$1" rttm; then word_times "$1" test; fi
  if has_given "$1" queries; then
    recorded=$home/recorded_queries
    local/import_corpus.py --lang "$1" "$(given "$1" queries)" "$recorded"
  fi
  later local/std/queries.py --cmd "$decode_cmd" --lang "$1" --min-letters "$keyword_letters" \
    --keywords "$(given "$1" keywords)" --recorded "$recorded" --pooled data/multi/train_sp \
    --pooled-lattices exp/chain/lats --dev-alignment "exp/kws/$1/dev/alignment" \
    --test-alignment "exp/kws/$1/test/alignment" "$home"/{train,dev,test,queries}
  later local/std/states.py exp/gmm/tri2 "exp/std/$1/states/triphone"
  run_waiting
  has_spoken_queries "$1" || return 0
  measure_sound
  features_like_training "$1/queries"
  if [ -n "$encoder" ]; then encode "$1/queries"; fi
  if [ "$vectors" != none ]; then held_out_vectors "$1/queries"; fi
}

# gmm_recogniser LANG NAME LANG_FOLDER MODEL: decodes the test set. Only the best path is used, so lattices are thin.
gmm_recogniser() {
  local home=exp/std/$1/gmm/$2
  steps/graph.py --cmd "$decode_cmd" "$3" "$4" "$home/graph"
  steps/decode.py "${decode_jobs[@]}" --beam "$gmm_beam" --lattice-beam 0.1 \
    --max-active "$gmm_max_active" "$home/graph" "data/$1/test" "$4" "$home/test"
}

# gmm_recognisers LANG: words and syllables over the triphones, and the demiphone and SPS systems.
gmm_recognisers() {
  local kind model
  gmm_recogniser "$1" word "data/$1/lang_$(richest_text "$1")" exp/gmm/tri2
  gmm_recogniser "$1" syllable "data/$1/lang_syllable" exp/gmm/tri2
  for kind in demiphone sps; do
    model=exp/std/$1/gmm/$kind/model
    local/std/train_subphones.py "${train_jobs[@]}" --lang "$1" --kind $kind data/multi/train_sp exp/chain/lats "$model"
    gmm_recogniser "$1" $kind "$model/lang" "$model"
  done
}

# index_transcripts LANG SET NAME SOURCE UNITS [OPTION...]: later. Makes an index for continuous DP.
index_transcripts() {
  later local/std/index.py "${@:6}" "data/$1/$2" "$4" "exp/std/$1/states/$5" "exp/std/$1/$2/index/$3"
}

# published_indexes LANG SET: prints the names of those that the published systems search.
published_indexes() {
  echo word syllable
  if [ "$2" = test ] && has_term_tables; then
    echo demiphone sps gmm_word outside_word{,_demiphone} gmm_syllable outside_syllable{,_demiphone,_sps}
  fi
}

# index_for_tables LANG: later. What only the paper's tables search. Nothing in them is tuned, so dev needs none.
index_for_tables() {
  local home=exp/std/$1 name source units
  gmm_recognisers "$1"
  for name in demiphone sps; do
    later local/std/states.py "$home/gmm/$name/model" "$home/states/$name"
    index_transcripts "$1" test $name "$home/gmm/$name/test" $name
  done
  for name in word syllable; do
    index_transcripts "$1" test "gmm_$name" "$home/gmm/$name/test" triphone
    source=$(given "$1" "${name}_transcripts")
    if [ -z "$source" ]; then
      echo "  no outside $name transcripts are given for $1, so our GMM system's stand in for them"
      source=$home/gmm/$name/test
    fi
    for units in triphone demiphone sps; do
      [ $name$units != wordsps ] || continue
      index_transcripts "$1" test "outside_$name$([ $units = triphone ] || echo "_$units")" "$source" $units \
        --lexicon "data/$1/dict_$(richest_text "$1")"
    done
  done
  if recogniser_is_a_model && has_spoken_queries "$1"; then
    local/std/whisper.py --lang "$1" --model "$outside_recogniser" "data/$1/queries"{,/test.tsv} "$home/whisper"
  fi
}

# outside_nbest LANG: prints the outside recogniser's candidates for the spoken queries, if there are any.
outside_nbest() {
  has_spoken_queries "$1" || return 0
  if recogniser_is_a_model; then echo "exp/std/$1/whisper/nbest.txt"; else given "$1" nbest; fi
}

# index_for_published LANG: later. The 1-best transcripts of the filter-bank system, and those of the tables.
index_for_published() {
  local kind text set
  kind=$(chosen_kind "$1" fbank) text=$(richest_text "$1")
  for set in dev test; do
    index_transcripts "$1" $set word "$(lattices_of "$1" $set "$kind" "$text")" triphone \
      --weights "exp/score/$1/${kind}_$text/weights"
    index_transcripts "$1" $set syllable "exp/decode/$1/$set/search/syllable" triphone
  done
  if has_term_tables; then index_for_tables "$1"; elif [ -n "$outside_transcripts$outside_recogniser" ]; then
    echo "  outside transcripts and recognisers serve only the paper's tables: add" \
      "--$([ -n "${term_tables-}" ] && echo term || echo search)-tables true"
  fi
}

# detect_terms LANG FRONT_END: later.
detect_terms() {
  local lang=$1 home detector model text set name clips='' indexes stores options
  home=$(std_folder "$lang" "$2") detector=exp/kws/$lang/models/$(named "$2" best)
  model=$(search_model "$lang" "$2") text=$(richest_text "$lang")
  if has_spoken_queries "$lang"; then
    clips=$home/clips
    later local/std/listen.py --speaker-vectors "$(vectors_of "$lang/queries")" --beam "$search_beam" \
      --max-active "$search_max_active" "data/$lang/queries" "exp/chain/$model" \
      "exp/graph/tree/$lang"/{"$text",syllable} "$clips"
  fi
  for set in dev test; do
    later local/kws/frames.py "${decode_jobs[@]}" --outputs "exp/outputs/$model/$set" --output output-xent \
      "data/$lang/$set" "exp/chain/$model" "$home/$set/posteriors"
    # shellcheck disable=SC2046
    mapfile -t indexes < <(index_folders "$lang" "$2" $set $(best_graphs "$lang"))
    stores=(--frames "$(frames_folder "$lang" "$2" $set)" --posteriors "$home/$set/posteriors" --clips "$clips")
    options=(--lang "$lang" --system "$(named "$2" best)" --listed "$listed_hits")
    if [ $set = test ]; then options+=(--dev "$home/dev/results"); else
      later local/std/tune.py "${stores[@]}" --states "exp/std/$lang/states/triphone" --lexicon "data/$lang/dict_$text" \
        --lm "data/$lang/lm_$text" "data/$lang"/{queries,dev} "$detector" "${indexes[@]}" "$home/models/best"
    fi
    if [ "$2" = fbank ]; then
      for name in $(published_indexes "$lang" $set); do options+=(--transcripts "$home/$set/index/$name"); done
      if [ $set = test ] && has_term_tables; then options+=(--tables true --nbest "$(outside_nbest "$lang")"); fi
    fi
    later local/std/search.py "${options[@]}" "${stores[@]}" "data/$lang/queries/$set.tsv" "data/$lang/$set" \
      "$home/models/best" "$detector" "${indexes[@]}" "$home/$set/results"
  done
}
