#!/usr/bin/env bash
# Stands in for the program that it is named after, attaches that program's hook, and runs the program.

# A script may export its options through SHELLOPTS.
set +eux
program=${0##*/}
# A version manager's shim searches PATH again, and must not find this one.
PATH=:$PATH:
while [[ $PATH == *":${0%/*}:"* ]]; do
	PATH=${PATH/":${0%/*}:"/:}
done
PATH=${PATH#:}
PATH=${PATH%:}
[[ -n $SANSHENG_REPORT && -n $SANSHENG_HOOKS ]] || exec "$program" "$@"
report=$SANSHENG_REPORT-$$$RANDOM

run_go() {
	local subcommand=$1 argument
	[[ $1 != -C ]] || subcommand=$3
	[[ $1 != -C=* ]] || subcommand=$2
	[[ $subcommand == test && $GOFLAGS != *-exec* ]] && type -P awk >/dev/null || exec go "$@"
	for argument; do
		case ${argument/#--/-} in
		-args) break ;;
		-c | -n | -h | -help | -exec | -exec=* | -list | -list=* | -bench | -bench=* | -fuzz | -fuzz=*) exec go "$@" ;;
		esac
	done
	# A binary for another platform needs the go command's own choice of an executor.
	[[ $GOOS != js && $GOOS != wasip1 ]] || exec go "$@"
	export GOFLAGS="$GOFLAGS -count=1 '-exec=\"$SANSHENG_HOOKS/go_exec.sh\"'"
	if [[ /dev/fd/1 -ef /dev/fd/2 ]]; then
		go "$@" 2>&1 | tee "$report.gocommand" # one pipe keeps the order of the two streams
	else
		go "$@" | tee "$report.gocommand"
	fi
	exit "${PIPESTATUS[0]}"
}

run_cargo() {
	local arguments=() argument subcommand='' is_quiet=0 is_harness_argument=0 has_stderr=1
	for argument; do
		case $argument in
		--no-run | --list | -h | --help | --format* | --message-format*) exec cargo "$@" ;;
		esac
		if ((is_harness_argument)); then
			arguments+=("$argument")
			continue
		fi
		case $argument in
		-q | --quiet) is_quiet=1 ;; # quiet output does not name the tests, so cargo_output.awk produces it instead
		--no-fail-fast) ;;
		--) is_harness_argument=1 && arguments+=(--) ;;
		-* | +*) arguments+=("$argument") ;;
		*)
			arguments+=("$argument")
			[[ -n $subcommand ]] || arguments+=(--no-fail-fast)
			subcommand=${subcommand:-$argument}
			;;
		esac
	done
	[[ $subcommand == test || $subcommand == t ]] && type -P awk >/dev/null || exec cargo "$@"
	[[ ! /dev/fd/1 -ef /dev/fd/2 ]] || has_stderr=0
	unset SANSHENG_REPORT
	if ((is_quiet || has_stderr)); then
		cargo "${arguments[@]}" 2>&1 | tee "$report.cargo" |
			awk -v is_quiet="$is_quiet" -v has_stderr="$has_stderr" -f "$SANSHENG_HOOKS/cargo_output.awk"
	else
		cargo "${arguments[@]}" 2>&1 | tee "$report.cargo"
	fi
	exit "${PIPESTATUS[0]}"
}

case $program in
go) run_go "$@" ;;
cargo) run_cargo "$@" ;;
node)
	# The main process of node --test does not load preload.cjs. This report shows a run that finds no file.
	# Without isolation, the reporters subscribe before preload.cjs loads, so only the exit status is known.
	[[ " $* " != *" --test "* || $* == *test-isolation?none* ]] || echo end >"$report.events"
	exec node "$@"
	;;
*)
	[[ $PYTHONPATH == "$SANSHENG_HOOKS/python"* ]] || export PYTHONPATH=$SANSHENG_HOOKS/python${PYTHONPATH:+:$PYTHONPATH}
	exec "$program" "$@"
	;;
esac
