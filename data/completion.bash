# shellcheck shell=bash
# Bash completion for xcap, xcapanalyse, netplot and xcaplab. Options come from their --help.

_xcap() {
	# shellcheck disable=SC2034
	local cur prev words cword split choices='' i
	_init_completion -s -n = || return

	for ((i = 1; i < cword; i++)); do
		if [[ ${words[i]} == -- && $1 == *@(xcap|xcaplab) ]]; then
			_command_offset $((i + 1))
			return
		fi
	done

	case ${1##*/}:$prev in
	xcap:-i | xcap:--interface)
		_available_interfaces
		return
		;;
	xcap:-p | xcap:--pid)
		_pids
		return
		;;
	xcap:--print-format) choices='text json' ;;
	xcapanalyse:--by) choices='user program display' ;;
	*:--from | *:--to) choices='connected mapped painted settled' ;;
	*:--table) choices='traffic messages waits connections findings callers actions predictions' ;;
	*:--via) choices='raw ssh ssh-compressed nx nxagent xpra vnc vnc-ssh vnc-ssh-compressed vnc-over-x vnc-over-x-compressed' ;;
	netplot:--format) choices='html png svg pdf xpl' ;;
	netplot:--theme) choices='light dark' ;;
	netplot:--view) choices='actions states round-trips requests replies sequence all' ;;
	xcaplab:--charts) choices='svg png pdf' ;;
	xcapanalyse:--predict) choices=paper ;;
	xcaplab:*) ((cword > 1)) || choices='run matrix advise' ;;
	esac

	if [[ $cur == -* ]]; then
		local help=--help
		[[ $1 != *xcaplab || ${words[1]} != @(run|matrix|advise) ]] || help="${words[1]} --help"
		choices=$(_parse_help "$1" "$help")
	fi
	if [[ -z $choices ]]; then
		_filedir
		return
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$cur")
	[[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace
}

complete -F _xcap xcap xcapanalyse netplot xcaplab
