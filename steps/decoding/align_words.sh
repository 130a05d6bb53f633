#!/usr/bin/env bash
# usage: steps/decoding/align_words.sh ALIGN_LEXICON MODEL <weighted lattices >word-aligned lattices
#
# Kaldi's aligner has a state for each sequence of tokens whose frames are yet to come, and on unclear speech those
# multiply without bound. So it is held to a multiple of the lattice's size, and what it gives up on is thinned.
set -euo pipefail
lexicon=$1 model=$2 tmp=$(mktemp -d)
trap 'rm -r "$tmp"' EXIT

# Kaldi's status 1 says that there was no lattice, or that half of them end inside a word, as a lone clip may.
kaldi() { "$@" || [ $? = 1 ]; }

# align MAX_EXPAND: the lattices that succeed join those that are done.
align() {
  local ark=$tmp/$BASHPID.$1.ark
  kaldi lattice-align-words-lexicon --max-expand="$1" "$lexicon" "$model" ark:- "ark,scp:$ark,$tmp/new"
  cat "$tmp/new" >>"$tmp/done"
}

: >"$tmp/done"
kaldi lattice-copy ark:- "ark,scp:$tmp/in.ark,$tmp/all"
align 20 <"$tmp/in.ark"
for thin in "lattice-limit-depth --max-arcs-per-frame="{100,10} lattice-1best; do
  awk 'FILENAME == ARGV[1] { aligned[$1]; next } !($1 in aligned)' "$tmp/done" "$tmp/all" >"$tmp/left"
  [ -s "$tmp/left" ] || break
  # shellcheck disable=SC2086
  kaldi $thin "scp:$tmp/left" ark:- | kaldi lattice-minimize ark:- ark:- | align 100
done
awk 'FILENAME == ARGV[1] { line[$1] = $0; next } $1 in line { print line[$1] }' "$tmp/done" "$tmp/all" |
  kaldi lattice-copy scp:- ark:-
