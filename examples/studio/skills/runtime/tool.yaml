command: python3 "$SKILL/runtime.py"
timeout: 10s
input:
  type: object
  properties:
    text: {type: string, description: The words that are spoken.}
  required: [text]
output:
  type: object
  properties:
    seconds: {type: number}
  required: [seconds]
