# shellcheck shell=bash disable=SC2154,SC2034
# Spoken term detection. A language's files are in exp/std/LANG, and its queries in data/LANG/queries.

# term_queries LANG: writes both sets' queries, and cuts the spoken ones' clips.
term_queries() {
  local home=data/$1 options=(--keywords "$(keyword_list "$1")")
  # With a reference of the user's, the keyword search has not aligned the test set.
  if [ -n "$keywords" ] && [ -e "$keywords/$1.rttm" ]; then word_times "$1" test; fi
  if [ -n "$spoken_queries" ] && [ -e "$spoken_queries/$1.tsv" ]; then
    local/import_corpus.py --lang "$1" "$spoken_queries/$1.tsv" "$home/recorded_queries"
    options+=(--recorded "$home/recorded_queries")
  elif [ -n "$spoken_queries" ]; then
    echo "  $spoken_queries has no $1.tsv, so the spoken queries are cut from the other sets"
  fi
  local/std/queries.py --cmd "$decode_cmd" --lang "$1" --min-letters "$keyword_letters" "${options[@]}" \
    --pooled data/multi/train_sp --pooled-lattices exp/chain/lats --dev-alignment "exp/kws/$1/dev/alignment" \
    --test-alignment "exp/kws/$1/test/alignment" "$home"/{train,dev,test,queries}
}

# hear_queries LANG MODEL: the word and the syllable system transcribe the clips.
hear_queries() {
  local data=$1/queries graphs=("$(richest_text "$1")" syllable)
  make_features "$band" "$data"
  if [ "$vectors" != none ]; then
    steps/speaker/extract.py "${train[@]}" --use-gpu "$use_gpu" \
      "$(extractor_folder)" "data/$data" "exp/speaker/$vectors/$data"
  fi
  later local/std/listen.py --speaker-vectors "$(vectors_of "$data")" --beam "$search_beam" \
    --max-active "$search_max_active" "data/$data" "exp/chain/$2" "${graphs[@]/#/exp/graph/tree/$1/}" "exp/std/$1/clips"
}

# gmm_recogniser LANG NAME LANG_FOLDER MODEL: decodes the test set. Only the best path is used, so lattices are thin.
gmm_recogniser() {
  local home=exp/std/$1/gmm/$2
  steps/graph.py --cmd "$decode_cmd" "$3" "$4" "$home/graph"
  steps/decode.py --cmd "$decode_cmd" --nj "$nj" --beam "$gmm_beam" --lattice-beam 0.1 \
    --max-active "$gmm_max_active" "$home/graph" "data/$1/test" "$4" "$home/test"
}

# gmm_recognisers LANG: words and syllables over the triphones, and the demiphone and SPS systems.
gmm_recognisers() {
  local kind model
  gmm_recogniser "$1" word "data/$1/lang_$(richest_text "$1")" exp/gmm/tri2
  gmm_recogniser "$1" syllable "data/$1/lang_syllable" exp/gmm/tri2
  for kind in demiphone sps; do
    model=exp/std/$1/gmm/$kind/model
    local/std/train_subphones.py "${train[@]}" --lang "$1" --kind $kind data/multi/train_sp exp/chain/lats "$model"
    gmm_recogniser "$1" $kind "$model/lang" "$model"
  done
}

# index_transcripts LANG SET NAME SOURCE UNITS [OPTION...]: adds an index for the DP to the array `inputs`.
index_transcripts() {
  inputs+=(--transcripts "exp/std/$1/$2/index/$3")
  later local/std/index.py "${@:6}" "data/$1/$2" "$4" "exp/std/$1/states/$5" "${inputs[-1]}"
}

# table_inputs LANG: adds to `inputs` what only the paper's tables search. Nothing in them is tuned, so dev needs none.
table_inputs() {
  local home=exp/std/$1 name source units nbest=$outside_recogniser/$1.nbest.txt
  gmm_recognisers "$1"
  for name in demiphone sps; do
    later local/std/states.py "$home/gmm/$name/model" "$home/states/$name"
    index_transcripts "$1" test $name "$home/gmm/$name/test" $name
  done
  for name in word syllable; do
    index_transcripts "$1" test "gmm_$name" "$home/gmm/$name/test" triphone
    source=$outside_transcripts/$1.$name.txt
    if [ -z "$outside_transcripts" ] || [ ! -e "$source" ]; then
      echo "  no outside $name transcripts are given for $1, so our GMM system's stand in for them"
      source=$home/gmm/$name/test
    fi
    for units in triphone demiphone sps; do
      [ $name$units != wordsps ] || continue
      index_transcripts "$1" test "outside_$name$([ $units = triphone ] || echo "_$units")" "$source" $units \
        --lexicon "data/$1/dict_$(richest_text "$1")"
    done
  done
  inputs+=(--tables true)
  if [ -z "$outside_recogniser" ] || [ ! -s "data/$1/queries/utt2spk" ]; then return; fi
  if recogniser_is_a_model; then
    nbest=$home/whisper/nbest.txt
    local/std/whisper.py --lang "$1" --model "$outside_recogniser" \
      "data/$1/queries" "data/$1/queries/test.tsv" "${nbest%/*}"
  elif [ ! -e "$nbest" ]; then
    echo "  there is no $nbest, so the outside recogniser's rows are not run for $1"
    return
  fi
  inputs+=(--nbest "$nbest")
}

# detect_terms LANG
detect_terms() {
  local lang=$1 home=exp/std/$1 detector=exp/kws/$1/models/best kind model text set graphs clips='' inputs shared
  local tables_flag=search-tables
  if [ -n "${term_tables-}" ]; then tables_flag=term-tables; fi
  kind=$(search_kind "$lang") text=$(richest_text "$lang")
  model=$(model_of "$kind" "$lang")
  read -ra graphs <<<"$(best_graphs "$lang")"
  term_queries "$lang"
  if [ -s "data/$lang/queries/utt2spk" ]; then
    hear_queries "$lang" "$model"
    clips=$home/clips
  fi
  later local/std/states.py exp/gmm/tri2 "$home/states/triphone"
  for set in dev test; do
    later local/kws/frames.py --cmd "$decode_cmd" --nj "$nj" --speaker-vectors "$(vectors_of "$lang/$set")" \
      --output output-xent "data/$lang/$set" "exp/chain/$model" "$home/$set/posteriors"
    shared=(--frames "exp/kws/$lang/$set/frames" --posteriors "$home/$set/posteriors" --clips "$clips") inputs=()
    index_transcripts "$lang" $set word "exp/decode/$lang/$set/$kind/$text" triphone \
      --weights "exp/score/$lang/${kind}_$text/weights"
    index_transcripts "$lang" $set syllable "exp/decode/$lang/$set/search/syllable" triphone
    if [ $set = dev ]; then
      later local/std/tune.py "${shared[@]}" --states "$home/states/triphone" --lexicon "data/$lang/dict_$text" \
        --lm "data/$lang/lm_$text" "data/$lang"/{queries,dev} "$detector" "${graphs[@]/#/exp/kws/$lang/dev/index/}" \
        "$home/models/best"
    else
      inputs+=(--dev "$home/dev/results")
      if ! $is_pretrained && { $tables || ${term_tables:-$search_tables}; }; then
        table_inputs "$lang"
      elif ! $is_pretrained && [ -n "$outside_transcripts$outside_recogniser" ]; then
        echo "  outside transcripts and recognisers serve only the paper's tables: add --$tables_flag true"
      fi
    fi
    later local/std/search.py --lang "$lang" --listed "$listed_hits" "${shared[@]}" "${inputs[@]}" \
      "data/$lang/queries/$set.tsv" "data/$lang/$set" "$home/models/best" "$detector" \
      "${graphs[@]/#/exp/kws/$lang/$set/index/}" "$home/$set/results"
    if $is_pretrained && [ -n "$clips" ]; then
      inputs=()
      if [ $set = test ]; then inputs=(--dev "$home/dev/encoder_dtw"); fi
      later local/std/match_features.py --lang "$lang" --system pretrained_dtw --listed "$listed_hits" "${inputs[@]}" \
        "data/$lang/queries/$set.tsv" "data/$lang/queries/encoded" "data/$lang/$set" "data/$lang/$set/encoded" \
        "$home/$set/posteriors" "$home/$set/encoder_dtw"
    fi
  done
  run_waiting
}
