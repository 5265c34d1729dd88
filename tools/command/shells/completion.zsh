#compdef @name@
# The command itself says what may come next.

local -a lines offers expl
lines=(${(f)"$(printf '%s\n' "${(@Q)words[2,CURRENT]}" | ${(Q)words[1]/#\~/$HOME} --complete 2>/dev/null)"})
if [[ $lines[1] == command\ * ]]; then
  compset -n $((${lines[1]#command } + 1))
  _normal
  return
fi
compset -P 1 '--*='
offers=(${${lines[2,-1]%$'\t'}/$'\t'/:})
local result=1
_describe argument offers && result=0
case $lines[1] in
  file) _files && result=0 ;;
  folder) _files -/ && result=0 ;;
esac
return result
