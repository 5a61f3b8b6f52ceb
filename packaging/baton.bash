# shellcheck shell=bash
# Completes the commands and flags of baton and batond, by asking their --help.

_baton_complete() {
  local command=("$1") word help choices current=${COMP_WORDS[COMP_CWORD]}
  local list_commands='/^Commands:/,/^$/s/^  \([a-z][a-z-]*\).*/\1/p'
  help=$("$1" --help 2>/dev/null)
  # Only the names of commands are passed on, so that completing can never run one.
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    sed -n "$list_commands" <<<"$help" | grep -qxF -- "$word" || continue
    command+=("$word")
    help=$("${command[@]}" --help 2>/dev/null)
  done
  if [[ $current == -* ]]; then
    choices=$({ echo "$help" && "$1" --help; } | sed -n 's/^  \(-[a-zA-Z],\)\?\(--[a-z-]\+\).*/\2/p' | sort -u)
  else
    choices=$(sed -n "$list_commands" <<<"$help")
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}

complete -o default -F _baton_complete baton batond
