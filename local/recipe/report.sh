# shellcheck shell=bash disable=SC2154
write_report() { :; }
