#!/usr/bin/env bash
# Runs a Go test binary, as go test's -exec. It records the verbose output, and prints the output that was asked for.

set +eux
[[ -n $SANSHENG_REPORT ]] || exec "$@"
report=$SANSHENG_REPORT-$$$RANDOM.gobinary
unset SANSHENG_REPORT
# A test that runs the go command must not inherit this script.
GOFLAGS=${GOFLAGS% \'-exec=*}

# The working directory is the package's.
module_directory=$PWD
while [[ -n $module_directory && ! -f $module_directory/go.mod ]]; do
	module_directory=${module_directory%/*}
done
module=$(awk '$1 == "module" { gsub(/["\r]/, "", $2); print $2; exit }' "$module_directory/go.mod" 2>/dev/null)
echo "$module${PWD#"$module_directory"}" >"$report"

is_verbose=0
for argument; do
	case $argument in
	-test.v | -test.v=true | -test.v=test2json) is_verbose=1 ;;
	esac
done
if ((is_verbose)); then
	"$@" 2>&1 | tee -a "$report"
else
	"$1" -test.v=test2json "${@:2}" 2>&1 | tee -a "$report" | awk -f "$SANSHENG_HOOKS/go_output.awk"
fi
status=${PIPESTATUS[0]}
printf '\nexit %d\n' "$status" >>"$report"
exit "$status"
