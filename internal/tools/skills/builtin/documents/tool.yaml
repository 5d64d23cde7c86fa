command: PYTHONPATH="$SKILL${PYTHONPATH:+:$PYTHONPATH}" python3 -B -P -m court_documents --stdin
timeout: 3m
input:
  type: object
  properties:
    source: {type: string, description: "A .md or .yaml file. Read SKILL.md for the syntax."}
    output: {type: string, description: "A .docx, .pdf, .pptx, .xlsx or .png path."}
  required: [source, output]
output:
  type: object
  properties:
    output: {type: string}
    page_count: {type: integer}
    page_images: {type: array, items: {type: string}}
    notes: {type: array, items: {type: string}}
  required: [output, page_images]
