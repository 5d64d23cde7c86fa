import json
import re
import sys

text = json.load(sys.stdin)["text"]
characters = len(re.findall(r"[\u3400-\u9fff]", text))
words = len(re.findall(r"[A-Za-z0-9']+", text))
stops = len(re.findall(r"[。！？….!?]+", text))
json.dump({"seconds": round(characters / 4 + words / 2.5 + stops * 0.4, 1)}, sys.stdout)
