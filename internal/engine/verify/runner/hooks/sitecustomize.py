"""Records the results of pytest and unittest. Python imports this module at startup, from PYTHONPATH.

It runs in the project's interpreter, so it supports Python 3.8. It imports little, and ignores its own errors.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

REPORT_VARIABLE = "SANSHENG_REPORT"
WORKSPACE = os.environ.get("SANSHENG_WORKSPACE", "")
# Tests may replace the attributes of os, so these are bound at startup.
_open, _write, _close, _environment = os.open, os.write, os.close, os.environ
_OPEN_FLAGS = os.O_WRONLY | os.O_APPEND | os.O_CREAT


class Report:
    """The events of one run. While it is open, a nested runner finds no REPORT_VARIABLE and records nothing."""

    def __init__(self) -> None:
        self.prefix = _environment.pop(REPORT_VARIABLE)
        self.path = f"{self.prefix}-{os.urandom(8).hex()}.events"
        self.write("start")

    def write(self, event: str, test_id: str = "") -> None:
        line = event + "\t" + test_id.replace("\n", "\\n") + "\n"
        try:
            descriptor = _open(self.path, _OPEN_FLAGS, 0o600)
            try:
                _write(descriptor, line.encode("utf-8", "backslashreplace"))
            finally:
                _close(descriptor)
        except OSError:
            pass

    def close(self) -> None:
        self.write("end")
        _environment[REPORT_VARIABLE] = self.prefix


def get_relative_path(path: str) -> str:
    """Returns path relative to the workspace, if it is inside."""
    path = os.path.abspath(path)
    return path[len(WORKSPACE) + 1 :] if path.startswith(WORKSPACE + "/") else path


class PytestPlugin:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.root = ""
        self.failure_count = 0
        self.has_load_error = False

    def get_id(self, node_id: str) -> str:
        return (self.root + node_id) or "."

    def pytest_cmdline_main(self, config: Any) -> None:
        options = ("version", "help", "collectonly", "markers", "showfixtures", "setuponly", "setupplan", "cacheshow")
        if any(getattr(config.option, option, None) for option in options):
            self.report.write("discard")

    # The marker of pytest.hookimpl(tryfirst=True). The first implementation to return a status is the last to be called.
    pytest_cmdline_main.pytest_impl = {"tryfirst": True}  # type: ignore[attr-defined]

    def pytest_sessionstart(self, session: Any) -> None:
        root = str(getattr(session.config, "rootpath", WORKSPACE))
        self.root = "" if root == WORKSPACE else get_relative_path(root) + "/"

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.failure_count += 1
            self.has_load_error = True
            self.report.write("load_error", self.get_id(report.nodeid))
        elif report.skipped:
            self.report.write("skipped", self.get_id(report.nodeid))

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.failure_count += report.failed
        # A subtest that passes says nothing about its test.
        is_test_call = report.when == "call" and not hasattr(report, "context")
        if report.failed or report.skipped or report.passed and is_test_call:
            self.report.write(report.outcome, self.get_id(report.nodeid))

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        # pytest-cov counts a missed threshold in testsfailed. A collection error gives status 2, or 4 for a named test.
        is_explained = exitstatus in (0, 1) or exitstatus in (2, 4) and self.has_load_error
        if session.testsfailed > self.failure_count or not is_explained:
            self.report.write("other_failure")


def patch_pytest(module: Any) -> None:
    get_config, prepare_config = module.get_config, module._prepareconfig
    conftest_error = module.ConftestImportFailure
    plugins: list[PytestPlugin] = []

    def get_config_with_plugin(*arguments: Any, **keywords: Any) -> Any:
        config = get_config(*arguments, **keywords)
        if plugins:
            plugin = plugins.pop()
            try:
                config.pluginmanager.register(plugin, "sansheng-report")
                config.add_cleanup(plugin.report.close)
            except Exception:
                plugin.report.write("discard")
        return config

    def prepare_config_with_report(*arguments: Any, **keywords: Any) -> Any:
        if REPORT_VARIABLE not in _environment:
            return prepare_config(*arguments, **keywords)
        report = Report()
        plugins.append(PytestPlugin(report))
        try:
            return prepare_config(*arguments, **keywords)
        except conftest_error as error:
            report.write("load_error", get_relative_path(str(error.path)))
            raise

    module.get_config, module._prepareconfig = get_config_with_plugin, prepare_config_with_report


def find_module_file(name: str) -> str:
    """Returns the relative path of the module with the dotted name, or name if it has none."""
    for directory in sys.path:
        for suffix in (".py", "/__init__.py"):
            path = os.path.join(directory, name.replace(".", "/") + suffix)
            if os.path.isfile(path):
                return get_relative_path(path)
    return name


def record_unittest_result(report: Report, event: str, test: Any) -> None:
    test = getattr(test, "test_case", test) if type(test).__name__ == "_SubTest" else test
    test_class = type(test)
    path = getattr(sys.modules.get(test_class.__module__), "__file__", None)
    if test_class.__module__ == "unittest.loader":  # stands for a module that failed to import, or was skipped
        report.write("load_error" if event == "failed" else event, find_module_file(test._testMethodName))
    elif path is None or test_class.__module__.split(".")[0] in ("unittest", "doctest"):
        report.write(event, test.id())
    else:
        report.write(event, f"{get_relative_path(path)}::{test_class.__qualname__}::{test._testMethodName}")


UNITTEST_EVENTS = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSubTest": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}


def observe_unittest_method(report: Report, result: Any, name: str) -> None:
    method = getattr(result, name)

    def record(test: Any, *arguments: Any, **keywords: Any) -> Any:
        try:
            if name != "addSubTest" or arguments[1] is not None:
                record_unittest_result(report, UNITTEST_EVENTS[name], test)
        except Exception:
            pass
        return method(test, *arguments, **keywords)

    setattr(result, name, record)


has_run_suite = False


def patch_unittest_suite(module: Any) -> None:
    run = module.TestSuite.run

    def run_with_report(suite: Any, result: Any, *arguments: Any, **keywords: Any) -> Any:
        global has_run_suite
        if REPORT_VARIABLE not in _environment or not hasattr(result, "__dict__"):
            return run(suite, result, *arguments, **keywords)
        has_run_suite = True
        report = Report()
        for name in UNITTEST_EVENTS:
            if hasattr(result, name):
                observe_unittest_method(report, result, name)
        outcome = run(suite, result, *arguments, **keywords)
        report.close()
        return outcome

    module.TestSuite.run = run_with_report


def patch_unittest_main(module: Any) -> None:
    create_tests = module.TestProgram.createTests

    def create_tests_with_report(*arguments: Any, **keywords: Any) -> Any:
        if REPORT_VARIABLE not in _environment:
            return create_tests(*arguments, **keywords)
        report = Report()  # shows that a runner ran, even if a test module exits on import
        try:
            return create_tests(*arguments, **keywords)
        finally:
            report.close()

    module.TestProgram.createTests = create_tests_with_report


def watch_unittest_script(path: str) -> None:
    """Records a run of `python test_x.py`, which can exit or fail before it calls unittest.main."""
    if "test" not in os.path.basename(path) or not os.path.isfile(path):
        return
    with open(path, "rb") as script:
        if b"unittest.main(" not in script.read():
            return
    import atexit

    report, script_id = Report(), get_relative_path(path)
    report.close()

    def record_load_error() -> None:
        if not has_run_suite and hasattr(sys, "last_value"):  # set by an uncaught exception
            report.write("load_error", script_id)

    atexit.register(record_load_error)


class PatchingFinder:
    """Calls a function on each of some modules after its import."""

    def __init__(self, patches: dict[str, Callable[[Any], None]]) -> None:
        self.patches = patches

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self.patches:
            return None
        from importlib.machinery import PathFinder, SourceFileLoader

        spec = PathFinder.find_spec(name, path, target)
        if spec is None or type(spec.loader) is not SourceFileLoader:
            return None
        execute_module, patch = spec.loader.exec_module, self.patches[name]

        def execute_and_patch(module: ModuleType) -> None:
            execute_module(module)
            try:
                patch(module)
            except AttributeError:  # an unsupported version
                pass

        setattr(spec.loader, "exec_module", execute_and_patch)
        return spec


def run_shadowed_sitecustomize() -> None:
    """Runs the sitecustomize that Python would have imported without this one."""
    from importlib.machinery import PathFinder

    directory = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != directory]
    spec = PathFinder.find_spec("sitecustomize")
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sitecustomize"])


if REPORT_VARIABLE in _environment:
    sys.meta_path.insert(
        0,
        PatchingFinder(
            {"_pytest.config": patch_pytest, "unittest.suite": patch_unittest_suite, "unittest.main": patch_unittest_main}
        ),
    )
    try:
        watch_unittest_script(sys.argv[0])
    except (OSError, AttributeError, IndexError):
        pass
run_shadowed_sitecustomize()
