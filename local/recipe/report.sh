# shellcheck shell=bash disable=SC2154
# The HTML report.

write_report() {
  local title=${recipe##*/}
  if $is_pretrained; then title+=", with a pretrained encoder"; fi
  local/report/results.py --title "$title" exp/results . >/dev/null
  local/report/html_report.py --title "$title" --audio "$report_audio" results.tsv RESULTS.md exp/report
  copy_whole exp/report/report.html report.html
  echo "The report is in $PWD/report.html"
}
