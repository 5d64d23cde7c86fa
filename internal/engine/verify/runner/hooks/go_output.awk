# Converts the output of a Go test binary under -test.v=test2json to its output without -test.v.

function indent(text) {
	gsub(/\n/, "\n    ", text)
	return "    " substr(text, 1, length(text) - 4)
}

# A subtest's name may contain slashes, so its parent is the longest prefix that is running.
function find_parent(name) {
	while (sub(/\/[^\/]*$/, "", name))
		if (name in logs)
			return name
	return ""
}

function handle_framed_line(line,    fields, name, parent) {
	split(line, fields, " ")
	name = fields[3]
	is_in_log = 0
	if (fields[1] == "===") {
		current = name
		if (fields[2] == "RUN")
			logs[name] = ""
	} else if (fields[1] == "---") {
		parent = find_parent(name)
		if (fields[2] == "FAIL:" && parent != "")
			logs[parent] = logs[parent] indent(line "\n" logs[name])
		else if (fields[2] == "FAIL:")
			printf "%s\n%s", line, logs[name]
		delete logs[name]
	} else {
		print line
	}
}

{
	marker = index($0, "\026")
	if (marker > 0) {
		printf "%s", substr($0, 1, marker - 1)
		handle_framed_line(substr($0, marker + 1))
		next
	}
	# The testing package brackets an error's text with these two characters, and doubles each escape character.
	gsub(/[\016\017]/, "")
	is_in_log = (current in logs) && ($0 ~ /^    [^ ]+:[0-9]+: / || is_in_log && $0 ~ /^        /)
	if (is_in_log) {
		gsub(/\033\033/, "\033")
		logs[current] = logs[current] $0 "\n"
	} else {
		print
	}
}
