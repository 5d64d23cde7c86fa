# Converts the merged output of cargo test to the output that was asked for. With is_quiet it produces the form of
# cargo test -q. With has_stderr it sends cargo's own lines to stderr.

function print_diagnostic(line) {
	if (has_stderr)
		print line | "cat >&2"
	else
		print line
}

function end_progress_line() {
	printf " %d/%d\n", finished_count, total_count
	column = 0
}

function print_terse_result(name, status) {
	if (status ~ /^FAILED/) {
		if (column > 0)
			end_progress_line()
		finished_count++
		sub(/ - (should panic|compile fail|compile)$/, "", name)
		print name " --- FAILED"
		return
	}
	printf "%s", (status ~ /^ok/ ? "." : "i")
	finished_count++
	if (++column == 87)
		end_progress_line()
}

{
	text = $0
	gsub(/\033\[[0-9;]*m/, "", text)
}

# Cargo aligns the verb of a status line to the right, in 12 columns.
substr(text, 1, 13) ~ /^ +[A-Z][a-z-]+ $/ && length(text) > 13 && (!has_started || text ~ /^ +(Running|Doc-tests) /) {
	has_started = has_started || text ~ /^ +(Running [^`]|Running .*-[0-9a-f]+`$|Doc-tests )/
	if (!is_quiet)
		print_diagnostic($0)
	next
}

text ~ /^running [0-9]+ tests?$/ {
	has_started = 1
	is_summary = finished_count = column = 0
	total_count = $2
}

text ~ /^error: [0-9]+ targets? failed/ { is_summary = 1 }

!has_started || is_summary || text ~ /^error: (doc)?test failed/ {
	print_diagnostic($0)
	next
}

is_quiet && text ~ /^test .* \.\.\. (ok|FAILED|ignored(, .*)?)$/ {
	separator = index(text, " ... ")
	print_terse_result(substr(text, 6, separator - 6), substr(text, separator + 5))
	next
}

{ print }
