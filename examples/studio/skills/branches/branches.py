import json
import re
import sys

with open(json.load(sys.stdin)["path"], encoding="utf-8") as script:
    parts = re.split(r"^## +(\S+).*$", script.read(), flags=re.M)
scenes = dict(zip(parts[1::2], parts[2::2]))
if not scenes:
    sys.exit("the script has no scene; begin each with '## ID'")
choices = {name: re.findall(r"^-> *(\S+)", text, flags=re.M) for name, text in scenes.items()}
endings = {name for name, text in scenes.items() if re.search(r"^END\s*$", text, flags=re.M)}


def reach(start: str) -> set[str]:
    seen, queue = {start}, [start]
    while queue:
        fresh = set(choices.get(queue.pop(), [])) - seen
        seen |= fresh
        queue += fresh
    return seen


reachable = reach(next(iter(scenes)))
json.dump({
    "endings": sorted(endings & reachable),
    "missing": sorted({target for targets in choices.values() for target in targets} - scenes.keys()),
    "unreachable": sorted(scenes.keys() - reachable),
    "endless": sorted(name for name in scenes if not reach(name) & endings),
}, sys.stdout, ensure_ascii=False)
