"""The command line, and the entry point of the typed tool."""

import argparse
import json
import sys

from . import BuildError, build_document


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m court_documents", description="Builds one deliverable, and prints JSON.")
    parser.add_argument("source", nargs="?", help="a Markdown, YAML or JSON file")
    parser.add_argument("output", nargs="?", help="a .docx, .pdf, .pptx, .xlsx or .png path")
    parser.add_argument("--stdin", action="store_true", help="read source and output as a JSON object from stdin")
    parser.add_argument("--no-render", action="store_true", help="write no page images")
    arguments = parser.parse_args()
    paths = json.load(sys.stdin) if arguments.stdin else vars(arguments)
    if not paths.get("source") or not paths.get("output"):
        parser.error("source and output are required")
    try:
        result = build_document(paths["source"], paths["output"], render=not arguments.no_render)
    except (BuildError, OSError) as error:
        sys.exit(str(error))
    except ModuleNotFoundError as error:
        sys.exit(f"module {error.name} is not installed; install the pip packages that the front matter of SKILL.md lists")
    print(json.dumps(result, ensure_ascii=False))


if __name__ == "__main__":
    main()
