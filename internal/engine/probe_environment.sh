# Prints what is installed, one item on each line, as KIND|NAME|DETAIL|DIRECTORY.
# DIRECTORY is set for a program that is not on PATH. The arguments are the npm packages to look for.

# print_version KIND NAME FLAG [DIRECTORY...] prints nothing for a program that fails, such as a shim with no toolchain.
print_version() {
	kind=$1 name=$2 flag=$3 program='' found_directory=''
	shift 3
	if command -v "$name" >/dev/null; then
		program=$name
	else
		for directory in "$@" /usr/sbin /usr/local/sbin; do
			if [ -x "$directory/$name" ]; then program=$directory/$name found_directory=$directory; fi
		done
	fi
	[ -n "$program" ] || return 0
	output=$("$program" "$flag" 2>&1) || return 0
	printf '%s|%s|%.200s|%s\n' "$kind" "$name" "${output%%
*}" "$found_directory"
}

# print_python starts the interpreter only once, because a version manager's shim is slow.
print_python() {
	python3 -c 'import sys; print(sys.version.split()[0], *sys.path, sep="\n")' | {
		read -r version && printf 'language|python3|%s|\n' "$version"
		while read -r directory; do
			for metadata in "$directory"/*.dist-info "$directory"/*.egg-info; do
				if [ -e "$metadata" ]; then printf 'pip|%s||\n' "${metadata##*/}"; fi
			done
		done
	}
}

exec 2>/dev/null
print_python &
print_version language node --version &
print_version language go version /usr/local/go/bin &
print_version language rustc --version &
print_version language java -version &
print_version language gcc -dumpfullversion &
print_version language ruby --version &
print_version language php --version &
print_version server postgres --version /usr/local/pgsql/bin /usr/pgsql-*/bin /usr/lib/postgresql/*/bin \
	/usr/local/opt/postgresql*/bin /opt/homebrew/opt/postgresql*/bin &
print_version server mariadbd --version /usr/libexec &
print_version server mysqld --version /usr/libexec &
print_version server redis-server --version &
print_version server valkey-server --version &
print_version server mongod --version &
print_version server nginx -v &
for package in "$@"; do
	if [ -f "node_modules/$package/package.json" ]; then
		printf 'npm|%s|%s|\n' "$package" "$(grep -o '"version" *: *"[^"]*"' "node_modules/$package/package.json" | head -n 1)"
	fi
done
wait
