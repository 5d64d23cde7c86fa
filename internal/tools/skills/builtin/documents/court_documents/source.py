"""Reads source files and YAML options, and keeps their line numbers for error messages."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import yaml

MAX_FILE_BYTES = 32 << 20

# XML cannot represent these characters.
_CONTROL_PATTERN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class BuildError(Exception):
    """A source is invalid. The message has the form "path:line: cause; fix"."""


@dataclass(frozen=True)
class Location:
    """A line of a source file, numbered from 1."""

    path: Path
    line: int

    def add_lines(self, count: int) -> Location:
        return Location(self.path, self.line + count)

    def make_error(self, message: str) -> BuildError:
        return BuildError(f"{self.path.as_posix()}:{self.line}: {message}")

    def resolve_file(self, name: str) -> Path:
        """Finds name in the working directory, or else beside the source."""
        for path in (Path(name), self.path.parent / name):
            if path.is_file():
                return path
        raise self.make_error(f"file {name!r} does not exist; give the path of a file in the workspace")


def read_text(path: Path) -> str:
    """Reads a UTF-8 file of at most MAX_FILE_BYTES, and replaces control characters with spaces."""
    if not path.is_file():
        raise BuildError(f"{path.as_posix()}: the file does not exist; write it first")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise BuildError(f"{path.as_posix()}: the file exceeds {MAX_FILE_BYTES >> 20} MiB; split or aggregate it")
    try:
        return _CONTROL_PATTERN.sub(" ", path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Location(path, line).make_error("the file is not UTF-8; convert it to UTF-8") from None


class Options:
    """A YAML node. Scalars stay strings, so that 00123, 1.10 and NO keep their spelling."""

    def __init__(self, node: yaml.Node, start: Location) -> None:
        self._node = node
        self._start = start
        self.location = start.add_lines(node.start_mark.line)

    @property
    def is_scalar(self) -> bool:
        return isinstance(self._node, yaml.ScalarNode)

    def get_scalar(self) -> str:
        if not self.is_scalar:
            raise self.location.make_error("expected text, found a list or mapping; quote a value that starts with [ or {")
        # JSON encodes a character outside the BMP as two escaped surrogates.
        text = self._node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return _CONTROL_PATTERN.sub(" ", text)

    def get_items(self) -> list[Options]:
        """Returns the items of a list. Any other node is a list of one item."""
        if not isinstance(self._node, yaml.SequenceNode):
            return [self]
        return [Options(item, self._start) for item in self._node.value]

    def check_keys(self, allowed_keys: Collection[str]) -> None:
        """Requires a mapping with no unknown or repeated key."""
        if not isinstance(self._node, yaml.MappingNode):
            raise self.location.make_error(f"expected a YAML mapping with the keys {', '.join(allowed_keys)}")
        seen_keys = set()
        for node, _ in self._node.value:
            key = Options(node, self._start)
            name = key.get_scalar()
            if name not in allowed_keys:
                raise key.location.make_error(f"unknown key {name!r}; use {', '.join(allowed_keys)}, and quote values with commas")
            if name in seen_keys:
                raise key.location.make_error(f"key {name!r} is repeated; remove one")
            seen_keys.add(name)

    def get(self, key: str) -> Options | None:
        if not isinstance(self._node, yaml.MappingNode):
            return None
        return next((Options(value, self._start) for name, value in self._node.value if name.value == key), None)

    def require(self, key: str) -> Options:
        value = self.get(key)
        if value is None:
            raise self.location.make_error(f"key {key!r} is required")
        return value

    def get_text(self, key: str) -> str:
        """Returns the value of key, or "" if key is absent."""
        value = self.get(key)
        return value.get_scalar() if value else ""

    def get_choice(self, key: str, choices: Collection[str], default: str) -> str:
        value = self.get(key)
        if value is None:
            return default
        if value.get_scalar() not in choices:
            raise value.location.make_error(f"{key} is {value.get_scalar()!r}; use one of {', '.join(choices)}")
        return value.get_scalar()

    def get_flag(self, key: str) -> bool:
        return self.get_choice(key, ("true", "false"), "false") == "true"


def parse_options(text: str, start: Location) -> Options:
    """Parses YAML or JSON text whose first line is at start."""
    if text.lstrip().startswith("{"):
        text = text.replace("\t", " ")  # JSON may be indented with tabs, and YAML may not
    try:
        node = yaml.compose(text, Loader=yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        location = start.add_lines(error.problem_mark.line if error.problem_mark else 0)
        raise location.make_error(f"invalid YAML: {error.problem}; quote values that contain : # [ or {{") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise start.make_error(f"invalid YAML: {error}") from None
    if node is None:
        raise start.make_error("the YAML is empty; see the examples in SKILL.md")
    return Options(node, start)
