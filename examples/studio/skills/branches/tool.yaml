command: python3 "$SKILL/branches.py"
timeout: 10s
input:
  type: object
  properties:
    path: {type: string, description: The script's file.}
  required: [path]
output:
  type: object
  properties:
    endings: {type: array, items: {type: string}}
    missing: {type: array, items: {type: string}}
    unreachable: {type: array, items: {type: string}}
    endless: {type: array, items: {type: string}}
  required: [endings, missing, unreachable, endless]
