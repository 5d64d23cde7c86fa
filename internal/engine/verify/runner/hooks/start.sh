# shellcheck shell=bash
# Attaches the hooks and runs the check. The check's shell sources this file.

if [ -z "${BASH_VERSION-}" ]; then
	echo "A check requires bash, which is not on PATH." >&2
	exit 127
fi

for __check_shim in "$SANSHENG_HOOKS"/shims/*; do
	if type -P "${__check_shim##*/}" >/dev/null; then
		PATH=$__check_shim:$PATH
	fi
done
export SANSHENG_WORKSPACE=$PWD
export PYTHONPATH=$SANSHENG_HOOKS/python${PYTHONPATH:+:$PYTHONPATH}
export NODE_OPTIONS="--require \"$SANSHENG_HOOKS/preload.cjs\"${NODE_OPTIONS:+ $NODE_OPTIONS}"
# Disables cached test results, also for a go that is called by its path.
export GOFLAGS="${GOFLAGS:+$GOFLAGS }-count=1"

. "$SANSHENG_HOOKS/library.sh"
__check_initialize "$SANSHENG_HOOKS"
. "$SANSHENG_HOOKS/check.sh"
__check_finish
