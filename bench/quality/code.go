package main

import (
	"fmt"
	"strings"
)

// assertionScript exits 0 only after its last assertion, so a solution that exits early does not pass.
const assertionScript = `python3 - <<'END' | tail -1 | grep -x 'all passed'
from solution import *
def raises_value_error(f, *args):
    try:
        f(*args)
    except ValueError:
        return True
%s
print("all passed")
END`

// newCodeTask returns a task to write a function. Replacing correctCode with buggyCode in reference gives its wrongAnswer.
func newCodeTask(name, spec, reference, correctCode, buggyCode string, assertions ...string) task {
	return task{
		name: "code-" + name, text: "Write solution.py, using only Python's standard library. " + spec,
		check:     newScriptCheck(fmt.Sprintf(assertionScript, "assert "+strings.Join(assertions, "\nassert "))),
		reference: fileContents{"solution.py": reference}, wrongAnswer: fileContents{"solution.py": strings.Replace(reference, correctCode, buggyCode, 1)},
	}
}

func listCodeTasks() []task {
	return []task{
		newCodeTask("split", "split(cents, weights) shares a whole number of cents in proportion to the weights, and returns a list that adds up exactly. "+
			"Each share is rounded down, and the cents left over go to the largest remainders, the earliest first on a tie. "+
			"It must be exact for amounts of any size, and raise ValueError if the weights add up to zero.", `
def split(cents: int, weights: list[int]) -> list[int]:
    total = sum(weights)
    if not total:
        raise ValueError("no weight")
    shares = [cents * w // total for w in weights]
    order = sorted(range(len(weights)), key=lambda i: -(cents * weights[i] % total))
    for i in order[: cents - sum(shares)]:
        shares[i] += 1
    return shares
`, "cents * w // total", "int(cents * w / total)",
			"split(100, [1, 1, 1]) == [34, 33, 33]", "split(5, [3, 0, 7]) == [2, 0, 3]", "split(10, [1, 2, 4]) == [1, 3, 6]",
			"split(10**20 + 1, [1, 2]) == [33333333333333333334, 66666666666666666667]", "raises_value_error(split, 1, [0, 0])", "raises_value_error(split, 1, [])"),

		newCodeTask("months", "billing_dates(start, count) returns the first count monthly billing dates as ISO strings, beginning with start, an ISO string. "+
			"Billing is on start's day of the month, or on the last day of a month that is too short for it.", `
import calendar, datetime
def billing_dates(start: str, count: int) -> list[str]:
    first, dates = datetime.date.fromisoformat(start), []
    day = first.day
    for n in range(count):
        year, month = divmod(first.year * 12 + first.month - 1 + n, 12)
        day = min(first.day, calendar.monthrange(year, month + 1)[1])
        dates.append(datetime.date(year, month + 1, day).isoformat())
    return dates
`, "min(first.day,", "min(day,",
			`billing_dates("2023-12-31", 4) == ["2023-12-31", "2024-01-31", "2024-02-29", "2024-03-31"]`,
			`billing_dates("2100-01-30", 3) == ["2100-01-30", "2100-02-28", "2100-03-30"]`, `billing_dates("2024-05-01", 0) == []`),

		newCodeTask("gaps", "gaps(busy, start, end) returns the free intervals within [start, end), in order, as tuples, none of them empty. "+
			"busy is a list of half-open (from, to) tuples in any order, which may overlap, nest or lie outside the range. It must not be changed.", `
def gaps(busy: list[tuple[int, int]], start: int, end: int) -> list[tuple[int, int]]:
    free = []
    for a, b in sorted(busy) + [(end, end)]:
        if start < min(a, end):
            free.append((start, min(a, end)))
        start = max(start, b)
    return free
`, "start = max(start, b)", "start = b",
			"gaps([(1, 8), (2, 3)], 0, 10) == [(0, 1), (8, 10)]", "gaps([], 2, 5) == [(2, 5)]", "gaps([(4, 6), (0, 4)], 0, 6) == []",
			"gaps([(20, 30), (-5, -1)], 0, 9) == [(0, 9)]", "(busy := [(5, 6), (1, 2)]) and gaps(busy, 0, 7) and busy == [(5, 6), (1, 2)]"),

		newCodeTask("duration", `seconds(text) reads a duration such as "1d2h30m15s" as a whole number of seconds. Each of the units d, h, m and s may appear once, `+
			"in that order, after ASCII digits, and at least one must. Anything else, white space included, raises ValueError.", `
import re
def seconds(text: str) -> int:
    found = re.fullmatch("".join(f"(?:([0-9]+){unit})?" for unit in "dhms"), text)
    if not text or not found:
        raise ValueError(text)
    return sum(int(n or 0) * size for n, size in zip(found.groups(), (86400, 3600, 60, 1)))
`, "[0-9]", `\\d`,
			`seconds("1d2h30m15s") == 95415`, `seconds("90m") == 5400`, `seconds("0s") == 0`,
			`all(raises_value_error(seconds, t) for t in ["", "5", "h", "1m1h", "1s1s", "-1s", "1.5h", "1h 1m", "1s\n", "\u0663s"])`),

		newCodeTask("order", "order(needs) takes a dict from each job to the list of jobs that it needs, and returns all jobs so that each follows what it needs. "+
			"At each point it takes the alphabetically first job that is ready. A job may appear only as a need. A cycle raises ValueError.", `
def order(needs: dict[str, list[str]]) -> list[str]:
    left, done = set(needs).union(*needs.values()), []
    while left:
        ready = sorted(job for job in left if not left & set(needs.get(job, [])))
        if not ready:
            raise ValueError("cycle")
        done += ready[:1]
        left -= set(done)
    return done
`, "ready[:1]", "ready",
			`order({"b": ["a"], "c": []}) == ["a", "b", "c"]`, `order({"a": ["z", "z"], "m": []}) == ["m", "z", "a"]`, "order({}) == []",
			`raises_value_error(order, {"a": ["a"]})`, `raises_value_error(order, {"a": ["b"], "b": ["a"], "c": []})`,
			`len(order({f"{i:04}": [f"{i + 1:04}"] for i in range(1200)})) == 1201`),
	}
}
