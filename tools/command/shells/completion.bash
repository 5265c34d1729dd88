# Completion for any of catkit's commands, under bash-completion. The command itself says what may come next.
# shellcheck shell=bash

_catkit() {
  # shellcheck disable=SC2034
  local cur prev words cword kind start word
  _init_completion -n '=:' || return
  {
    read -r kind start
    [[ $cur == --*=* ]] && cur=${cur#*=}
    while IFS=$'\t' read -r word _; do
      [[ $word == "$cur"* ]] && COMPREPLY+=("$word")
    done
  } < <(printf '%s\n' "${words[@]:1:cword}" | "${words[0]/#\~/$HOME}" --complete 2>/dev/null)
  case $kind in
    file) _filedir ;;
    folder) _filedir -d ;;
    command)
      # bash's own list also splits words at = and :, so its numbering differs.
      local offset=0 joined='' before
      printf -v before %s "${words[@]:0:start}"
      while [[ ${#joined} -lt ${#before} && $offset -lt $COMP_CWORD ]]; do joined+=${COMP_WORDS[offset++]}; done
      _command_offset $offset
      ;;
  esac
}

complete -F _catkit @name@
