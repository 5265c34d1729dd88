# Completion for any of catkit's commands. The command itself says what may come next.

function __catkit_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l lines (printf '%s\n' $words[2..] "$current" | $words[1] --complete 2>/dev/null)
    set -l option (string match -r -- '^--[^=]*=' "$current")
    set -l value (string replace -r -- '^--[^=]*=' '' "$current" | string unescape)
    set -l offers $lines[2..]
    switch "$lines[1]"
        case file
            set -a offers (__fish_complete_path "$value")
        case folder
            set -a offers (__fish_complete_directories "$value")
        case 'command *'
            set -l start (math (string split ' ' $lines[1])[2] + 1)
            complete -C (string join -- ' ' (string escape -- $words[$start..]) "$current")
            return
    end
    printf '%s\n' "$option"$offers
end

complete -c @name@ -f -a '(__catkit_complete)'
