command: python3 "$SKILL/subtitles.py"
timeout: 10s
input:
  type: object
  properties:
    path: {type: string, description: The script's file.}
    scene: {type: string, pattern: "^[A-Za-z0-9_-]+$", description: "The scene's id, such as S1."}
  required: [path, scene]
output:
  type: object
  properties:
    file: {type: string}
    cues: {type: integer}
  required: [file, cues]
