package main

import (
	"fmt"
	"slices"
	"strings"
)

// newReviewTask returns a task to find buggyFunctions in a diff. Every function changes, so most changes are harmless.
// hunkBody is the diff's only hunk, without the "@@" header.
func newReviewTask(name, hunkBody string, buggyFunctions ...string) task {
	var oldLineCount, newLineCount int
	var functions []string
	for line := range strings.Lines(hunkBody) {
		if line[0] != '+' {
			oldLineCount++
		}
		if line[0] != '-' {
			newLineCount++
		}
		if signature, ok := strings.CutPrefix(line[1:], "def "); ok {
			function, _, _ := strings.Cut(signature, "(")
			functions = append(functions, function)
		}
	}
	toAnswerFiles := func(names []string) fileContents {
		return fileContents{"answer.json": `{"broken": ["` + strings.Join(names, `", "`) + `"]}`}
	}
	return task{
		name: "review-" + name, reference: toAnswerFiles(buggyFunctions), wrongAnswer: toAnswerFiles(functions),
		inputs: fileContents{"change.diff": fmt.Sprintf("--- a/%s.py\n+++ b/%[1]s.py\n@@ -1,%d +1,%d @@\n%s", name, oldLineCount, newLineCount, hunkBody)},
		text: "The attached diff claims to be a refactoring that changes no behaviour for arguments of the annotated types. Review it. " +
			`Write answer.json as {"broken": ["NAME"]}, with the bare name of every function whose behaviour it does change, and of no other.`,
		check: newAnswerCheck(func(actual struct{ Broken []string }) string {
			if !slices.Equal(slices.Compact(slices.Sorted(slices.Values(actual.Broken))), slices.Sorted(slices.Values(buggyFunctions))) {
				return fmt.Sprintf("named %.8q, and the bugs are in %q", actual.Broken, buggyFunctions)
			}
			return ""
		}),
	}
}

func listReviewTasks() []task {
	return []task{
		newReviewTask("paging", ` def page_count(items: int) -> int:
-    return (items + 19) // 20
+    return -(-items // 20)
 def page(items: list[str], number: int) -> list[str]:
-    start = (number - 1) * 20
-    return items[start : start + 20]
+    return items[20 * number - 20 : 20 * number]
 def last(items: list[str], count: int) -> list[str]:
-    return items[max(len(items) - abs(count), 0) :]
+    return items[-abs(count) :]
 def has_next(items: int, number: int) -> bool:
-    return number * 20 < items
+    return not items <= number * 20
`, "last"),
		newReviewTask("access", ` def may_read(admin: bool, owner: bool, public: bool) -> bool:
-    if admin or owner:
-        return True
-    return public
+    return any((admin, owner, public))
 def may_edit(admin: bool, owner: bool, locked: bool) -> bool:
-    if locked:
-        return False
-    return admin or owner
+    return admin or owner and not locked
 def is_guest(admin: bool, member: bool) -> bool:
-    return not admin and not member
+    return not (admin or member)
 def is_staff(email: str) -> bool:
-    return "@" in email and email.rsplit("@", 1)[1] == "example.com"
+    return email.endswith("@example.com")
`, "may_edit"),
		newReviewTask("settings", ` def retries(given: int | None) -> int:
-    return 3 if given is None else given
+    return given or 3
 def title(given: str | None) -> str:
-    return "Untitled" if given is None or given == "" else given
+    return given or "Untitled"
 def merged(defaults: dict[str, int], own: dict[str, int]) -> dict[str, int]:
-    result = dict(defaults)
-    result.update(own)
-    return result
+    return defaults | own
 def stem(name: str) -> str:
-    return name[:-5] if name.endswith(".yaml") else name
+    return name.rstrip(".yaml")
`, "retries", "stem"),
		newReviewTask("ranking", ` def best(scores: list[int]) -> list[int]:
-    return list(reversed(sorted(scores)))[:3]
+    return sorted(scores, reverse=True)[:3]
 def unique(names: list[str]) -> list[str]:
-    return [name for i, name in enumerate(names) if name not in names[:i]]
+    return list(dict.fromkeys(names))
 def longest_first(names: list[str]) -> list[str]:
-    return sorted(names, key=lambda name: -len(name))
+    return sorted(names, key=len)[::-1]
 def passed(scores: list[int]) -> int:
-    return len([score for score in scores if score >= 60])
+    return sum(score > 59 for score in scores)
`, "longest_first"),
		newReviewTask("seating", ` def empty_row(seats: int) -> list[bool]:
-    return [False for _ in range(seats)]
+    return [False] * seats
 def empty_hall(rows: int, seats: int) -> list[list[bool]]:
-    return [[False] * seats for _ in range(rows)]
+    return [[False] * seats] * rows
 def is_full(row: list[bool]) -> bool:
-    return False not in row
+    return all(row)
 def with_guest(guests: list[str], name: str) -> list[str]:
-    return guests + [name]
+    guests += [name]
+    return guests
`, "empty_hall", "with_guest"),
	}
}
