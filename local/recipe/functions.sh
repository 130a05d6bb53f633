# shellcheck shell=bash disable=SC2154
# The step sequences that run.sh calls. A function marked "later" queues its steps for the next run_waiting.

# shellcheck source=local/recipe/settings.sh
. "$root/local/recipe/settings.sh"
# shellcheck source=local/recipe/data.sh
. "$root/local/recipe/data.sh"
# shellcheck source=local/recipe/language_models.sh
. "$root/local/recipe/language_models.sh"
# shellcheck source=local/recipe/front_ends.sh
. "$root/local/recipe/front_ends.sh"
# shellcheck source=local/recipe/acoustic_models.sh
. "$root/local/recipe/acoustic_models.sh"
# shellcheck source=local/recipe/transfer.sh
. "$root/local/recipe/transfer.sh"
# shellcheck source=local/recipe/language_id.sh
. "$root/local/recipe/language_id.sh"
# shellcheck source=local/recipe/published_rows.sh
. "$root/local/recipe/published_rows.sh"
# shellcheck source=local/recipe/keyword_search.sh
. "$root/local/recipe/keyword_search.sh"
# shellcheck source=local/recipe/term_detection.sh
. "$root/local/recipe/term_detection.sh"
# shellcheck source=local/recipe/export.sh
. "$root/local/recipe/export.sh"
