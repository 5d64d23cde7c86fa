# Replaces the program name in $1 with its path in the host's toolchain. If the program starts with "#!/usr/bin/env NAME",
# the interpreter is prepended, because a repository may later put a program called NAME on PATH.

# find_program NAME prints the path of NAME. It skips the first entry of PATH, which commands can write to.
find_program() {
	sansheng_path=$(PATH=${PATH#"$HOME/.local/bin:"} && command -v -- "$1")
	if [ ! -x "$sansheng_path" ]; then
		printf 'program not found: %s\n' "$1" >&2
		return 127
	fi
	printf '%s' "$sansheng_path"
}

sansheng_program=$(find_program "$1") || exit
shift
set -- "$sansheng_program" "$@"
sansheng_shebang=$(head -c 256 "$1" | LC_ALL=C sed -n '1s|^#! */usr/bin/env  *\(-S  *\)\{0,1\}||p' 2>/dev/null)
if [ -n "$sansheng_shebang" ]; then
	set -f
	# shellcheck disable=SC2086 # the interpreter may have arguments
	set -- $sansheng_shebang "$@"
	set +f
	sansheng_program=$(find_program "$1") || exit
	shift
	set -- "$sansheng_program" "$@"
fi
