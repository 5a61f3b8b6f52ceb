# shellcheck shell=bash
# What the scripts in tools/ share. Source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

die() {
  say "$@"
  exit 1
}

# Prints the comment that opens the running script.
usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"; }

# configure PRESET [CMAKE_FLAG...]
#
# The scripts share build/, so whatever changes a compiler flag is decided here, for all of them alike.
configure() {
  local preset=$1
  shift
  if [[ ${CI:-} == true ]]; then set -- "$@" -DBATON_WARNINGS_AS_ERRORS=ON; fi
  cmake -S "$root" --preset "$preset" "$@" >/dev/null
}

# Builds batond and baton into build/bin.
build_programs() {
  [[ -x $root/build/bin/batond ]] || say "building in $root/build; the first time takes several minutes"
  configure release
  cmake --build "$root/build" --target batond baton >&2
}
