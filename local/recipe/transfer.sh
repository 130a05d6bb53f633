# shellcheck shell=bash disable=SC2154,SC2034
# Settings that come from the data, and from a trained model that the training starts from.

# The folder of that model, once start_from has fetched it.
source_model=

# if_given SETTING: prints its value, if it was a flag.
if_given() {
  if is_given "$1"; then echo "${!1}"; fi
}

# unless_given SETTING VALUE: sets it, unless it was a flag.
unless_given() {
  if ! is_given "$1"; then
    printf -v "$1" %s "$2"
  elif [ "${!1}" != "$2" ]; then
    echo "  --${1//_/-} stays as given: ${!1}"
  fi
}

# adopt_settings FILE: takes the `name value` lines that a step has written.
adopt_settings() {
  local name value
  while read -r name value; do unless_given "$name" "$value"; done <"$1"
}

# start_from MODEL: the training starts from this model, and so takes its network, features and speaker vectors.
start_from() {
  local/new_language/source_model.py --network "$(if_given network)" "$1" exp/source
  adopt_settings exp/source/settings
  source_model=exp/source
}

# size_settings LANG
size_settings() {
  local options=(--network "$(if_given network)")
  if [ -n "$source_model" ]; then options=(--network "$network" --transfer true); fi
  local/new_language/size.py --lang "$1" --engine "$engine" --use-gpu "$use_gpu" "${options[@]}" \
    "data/$1/train" "data/$1/dev" "data/$1/size"
  adopt_settings "data/$1/size/settings"
}
