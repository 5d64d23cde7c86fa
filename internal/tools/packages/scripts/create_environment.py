"""Creates the virtual environment ./environment, and installs the packages of ./request.json in it.

The environment also imports the packages of the interpreter that runs this script, its parent. It is relocatable, because the
sandbox mounts it at other paths. The script must run on Python 3.8, which a repository's own environment may have.

With --check-parent the script creates nothing, and succeeds only if the parent already satisfies the request.
"""

from __future__ import annotations

import glob
import importlib.metadata
import importlib.util
import json
import os
import re
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from typing import Any

ENVIRONMENT = Path("environment").absolute()
PYTHON = str(ENVIRONMENT / "bin" / "python")
# A shell runs the second line, which Python reads as a string.
SHEBANG = b"#!/bin/sh\n'''exec' \"${0%/*}/python\" \"$0\" \"$@\"\n' '''\n"
PIP_SHEBANG_PATTERN = re.compile(rb"#!(/bin/sh\n'''exec' .*\n' '''|.*/environment/bin/python.*)\n")


def list_parent_directories() -> list[str]:
    """Returns the parent's site-packages directories."""
    user_directories = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    return [directory for directory in user_directories + site.getsitepackages() if os.path.isdir(directory)]


def list_pins(directories: list[str]) -> list[str]:
    """Returns NAME==VERSION for each distribution in directories. The first version of a name is the one that Python imports."""
    pins: dict[str, str] = {}
    for distribution in importlib.metadata.distributions(path=directories):
        for name in distribution.metadata.get_all("Name") or []:
            pins.setdefault(re.sub(r"[-_.]+", "-", name).lower(), distribution.version)
    return [f"{name}=={version}" for name, version in pins.items()]


def find_pip() -> str:
    """Returns a script that runs pip: the parent's, the one bundled with Python, or that of the python3 on PATH."""
    spec = importlib.util.find_spec("pip")
    runner = Path(spec.origin).with_name("__pip-runner__.py") if spec and spec.origin else None
    if runner and runner.exists():
        return str(runner)
    for wheel in glob.glob(os.path.join(glob.escape(sysconfig.get_path("stdlib")), "ensurepip", "_bundled", "pip-*.whl")):
        return os.path.join(wheel, "pip")
    result = subprocess.run(["python3", "-c", "import pip; print(pip.__path__[0])"], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"pip is not installed for {sys.executable}; install pip 22.2 or later")
    return os.path.join(result.stdout.strip(), "__pip-runner__.py")


def write_pip_files(requirements: list[str], constraints: list[str]) -> list[str]:
    """Writes requirements and constraints to files, and returns pip's arguments for those files."""
    Path("requirements.txt").write_text("\n".join(requirements), encoding="utf-8")
    Path("constraints.txt").write_text("\n".join(constraints), encoding="utf-8")
    return ["-r", "requirements.txt", "-c", "constraints.txt"]


def check_parent(requirements: list[str], constraints: list[str]) -> int:
    """Returns 0 if the parent has every requirement and its dependencies."""
    # A lookup is much faster than pip, and raises an exception for a missing distribution.
    for requirement in requirements:
        if ";" not in requirement:
            importlib.metadata.distribution(re.split(r"[^\w.-]", requirement)[0])
    arguments = ["install", "--dry-run", "--no-index", *write_pip_files(requirements, constraints)]
    return subprocess.call([sys.executable, find_pip(), *arguments], env={**os.environ, "PIP_BREAK_SYSTEM_PACKAGES": "1"})


def run_pip(requirements: list[str], constraints: list[str], *options: str) -> None:
    """Installs requirements, and exits if pip fails."""
    if not requirements:
        return
    indexes = [os.environ["SANSHENG_SERVICE_URL"] + path for path in os.environ["SANSHENG_INDEX_PATHS"].split()]
    variables = {**os.environ, "PIP_INDEX_URL": indexes[0], "PIP_EXTRA_INDEX_URL": " ".join(indexes[1:])}
    variables.update(PIP_RETRIES="2", PIP_TIMEOUT="120", PIP_NO_INPUT="1", PIP_PREFER_BINARY="1", PIP_PROGRESS_BAR="off")
    arguments = ["install", "--no-cache-dir", "--no-warn-script-location", *write_pip_files(requirements, constraints), *options]
    status = subprocess.call([PYTHON, find_pip(), *arguments], env=variables)
    if status != 0:
        sys.exit(status)


def write_project_metadata(site_packages: Path, project: dict[str, Any]) -> None:
    """Writes the metadata that an editable installation of project would have."""
    directory = site_packages / (re.sub(r"[^\w.]+", "_", project["name"]) + "-" + re.sub(r"[^\w.]+", "_", project["version"]) + ".dist-info")
    directory.mkdir(exist_ok=True)
    (directory / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: {project['version']}\n", encoding="utf-8")
    (directory / "entry_points.txt").write_text(project["entry_points"], encoding="utf-8")


def write_scripts(directories: list[str]) -> None:
    """Makes pip's scripts relocatable, and adds the missing console scripts of the distributions in directories."""
    for script in (ENVIRONMENT / "bin").iterdir():
        if script.is_symlink() or not script.is_file():
            continue
        content = script.read_bytes()
        match = PIP_SHEBANG_PATTERN.match(content)
        if match:
            script.write_bytes(SHEBANG + content[match.end() :])
    for distribution in importlib.metadata.distributions(path=directories):
        for entry_point in distribution.entry_points:
            script = ENVIRONMENT / "bin" / os.path.basename(entry_point.name)
            target = re.match(r"([\w.]+)\s*:\s*([\w.]+)", entry_point.value)
            if entry_point.group != "console_scripts" or not target or os.path.lexists(script):
                continue
            code = f"import sys\nfrom {target[1]} import {target[2].split('.')[0]}\nif __name__ == '__main__':\n    sys.exit({target[2]}())\n"
            script.write_bytes(SHEBANG + code.encode())
            script.chmod(0o755)


def main() -> None:
    request = json.loads(Path("request.json").read_text(encoding="utf-8"))
    if "--check-parent" in sys.argv:
        sys.exit(check_parent(request["requirements"], request["constraints"] or []))
    venv.create(ENVIRONMENT, symlinks=True)
    # The activation scripts have the path of the installation, which commands do not see.
    for script in (ENVIRONMENT / "bin").glob("[Aa]ctivate*"):
        script.unlink()
    (ENVIRONMENT / "bin" / "activate").write_text("# The environment is already on PATH.\ndeactivate() { :; }\n", encoding="utf-8")
    (ENVIRONMENT / ".gitignore").write_text("*\n", encoding="utf-8")
    site_packages = next(ENVIRONMENT.glob("lib/*/site-packages"))
    parent_directories = list_parent_directories()
    # Python reads .pth files in order of name, so the parent's packages come last.
    path_file = site_packages / "zz_sansheng.pth"

    constraints = request["constraints"] or []
    if request["keeps_parent_versions"]:
        path_file.write_text("\n".join(parent_directories), encoding="utf-8")
        constraints += list_pins(parent_directories)
    run_pip(request["hashed_requirements"], [], "--no-deps", "--require-hashes")
    run_pip(request["requirements"], constraints)

    for project in request["projects"] or []:
        write_project_metadata(site_packages, project)
    workspace = f"os.environ.get('SANSHENG_WORKSPACE', {os.getcwd()!a})"
    lines = [f"import os, sys; sys.path.append(os.path.normpath(os.path.join({workspace}, {path!a})))" for path in request["source_directories"] or []]
    lines += [f"import site; site.addsitedir({directory!a})" for directory in parent_directories]
    path_file.write_text("\n".join(lines) + "\n", encoding="utf-8")
    # sys.path has the packages of the parent's own parent too.
    write_scripts([str(site_packages), *sys.path])
    Path("versions.txt").write_text("\n".join(list_pins([str(site_packages), *parent_directories])), encoding="utf-8")

    # With this directory on PYTHONPATH, the parent imports the environment's packages after its own.
    (ENVIRONMENT / "hook").mkdir()
    hook = (
        f"import os, site, sys\nif sys.version_info[:2] == {tuple(sys.version_info[:2])}:\n"
        f"    directory = os.path.normpath(os.path.join(__file__, '../..', {str(site_packages.relative_to(ENVIRONMENT))!a}))\n"
        "    if directory not in sys.path:\n        site.addsitedir(directory)\n"
    )
    (ENVIRONMENT / "hook" / "sitecustomize.py").write_text(hook, encoding="utf-8")


if __name__ == "__main__":
    main()
