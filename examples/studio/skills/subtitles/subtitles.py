import json
import pathlib
import re
import sys

request = json.load(sys.stdin)
script = pathlib.Path(request["path"]).read_text(encoding="utf-8")
scene = re.search(rf"^## +{re.escape(request['scene'])}(?!\S).*\n((?:(?!## ).*\n?)*)", script, flags=re.M)
if not scene:
    sys.exit(f"{request['path']} has no scene {request['scene']}")


def stamp(ms: int) -> str:
    return f"{ms // 3600000:02}:{ms // 60000 % 60:02}:{ms // 1000 % 60:02},{ms % 1000:03}"


cues: list[str] = []
start = 0
for line in re.findall(r"^[^\s：:]{1,12}[：:] *(.+)$", scene[1], flags=re.M):
    end = start + max(1000, 250 * len(line))
    cues.append(f"{len(cues) + 1}\n{stamp(start)} --> {stamp(end)}\n{line}\n")
    start = end
file = pathlib.Path("subtitles", request["scene"] + ".srt")
file.parent.mkdir(exist_ok=True)
file.write_text("\n".join(cues), encoding="utf-8")
json.dump({"file": file.as_posix(), "cues": len(cues)}, sys.stdout)
