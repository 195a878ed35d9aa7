"""Patches torch 2.7.1 in memory. It refuses any other version.

Import it before or after torch, in every process. No file is changed.

Written by `bugmatrix explain`, from the code of torch 2.8.0. It was verified by a few small
scripts only, not by the tests of torch. The changed code is in EDITS, at the end.
"""

import ast
import glob
import hashlib
import importlib.machinery
import importlib.util
import io
import linecache
import os
import sys
import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Tuple

    # By file, in order: the first line to replace and the first to keep, from 0, and the new text.
    Edits = Dict[str, List[Tuple[int, int, str]]]


def module_name(file: str) -> str:
    parts = file[: -len(".py")].split("/")
    return ".".join(parts[:-1] if parts[-1] == "__init__" else parts)


def package_parent(package: str) -> str:
    """The folder that holds `package`, found without importing it."""
    spec = importlib.machinery.PathFinder.find_spec(package) or importlib.util.find_spec(package)
    if spec is None or not spec.origin:
        raise ImportError("{} is not installed".format(package))
    folder = os.path.dirname(spec.origin)
    return os.path.dirname(folder) if spec.submodule_search_locations else folder


def read_original(path: str) -> bytes:
    if not os.path.exists(path):
        return b""
    with open(path, "rb") as file:
        return file.read()


def edited_text(path: str, edits: "List[Tuple[int, int, str]]") -> str:
    """Also shows the text to tracebacks and to `inspect`, which TorchScript compiles from."""
    lines = io.StringIO(read_original(path).decode(), newline="").readlines()
    for start, end, text in reversed(edits):
        lines[start:end] = [text]
    text = "".join(lines)
    linecache.cache[path] = (len(text), None, io.StringIO(text).readlines(), path)
    return text


class EditedLoader(importlib.machinery.SourceFileLoader):
    edits: "List[Tuple[int, int, str]]" = []  # noqa: RUF012

    def get_source(self, fullname: str) -> str:
        return edited_text(self.path, self.edits)

    def get_code(self, fullname: str) -> "Any":
        return compile(self.get_source(fullname), self.path, "exec", dont_inherit=True)


class Overlay:
    def __init__(self, parent: str, edits: "Edits") -> None:
        self.files = {module_name(f): (os.path.join(parent, f), edits[f]) for f in edits}

    def find_spec(self, name: str, path: object = None, target: object = None) -> "Any":
        if name not in self.files:
            return None
        loader = EditedLoader(name, self.files[name][0])
        loader.edits = self.files[name][1]
        return importlib.util.spec_from_file_location(name, loader.path, loader=loader)


def apply(
    package: str,
    distribution: str,
    version: str,
    hashes: "Dict[str, str]",
    edits: "Edits",
    late: bool,
) -> None:
    parent = package_parent(package)
    found = installed_version(package, distribution, parent)
    if found != version:
        raise ImportError(
            "This fix is for {0} {1} alone, and this is {0} {2}.".format(
                distribution, version, found
            )
        )
    for file, expected in hashes.items():
        if hashlib.sha256(read_original(os.path.join(parent, file))).hexdigest() != expected:
            raise ImportError("{} is not the file that this fix was made for.".format(file))
    overlay = Overlay(parent, edits)
    for other in sys.meta_path:
        theirs = getattr(other, "files", {}) if type(other).__name__ == "Overlay" else {}
        for name in theirs:
            if name in overlay.files and theirs[name] != overlay.files[name]:
                raise ImportError("Another fix has changed {} already.".format(name))
    loaded = [file for file in edits if module_name(file) in sys.modules]
    if loaded and not late:
        raise ImportError("This fix works only if it is imported before {}.".format(package))
    sys.meta_path.insert(0, overlay)
    for file in loaded:
        path = os.path.join(parent, file)
        old, new = ast.parse(read_original(path)), ast.parse(edited_text(path, edits[file]))
        update_module(sys.modules[module_name(file)], old, new, path)


def installed_version(package: str, distribution: str, parent: str) -> str:
    pattern = distribution.replace("-", "_") + "-*.dist-info"
    folders = glob.glob(os.path.join(glob.escape(parent), pattern))
    version = getattr(sys.modules.get(package), "__version__", None)
    if version is None and len(folders) == 1:
        version = os.path.basename(folders[0])[: -len(".dist-info")].split("-")[1]
    if version is None:
        version = getattr(__import__(package), "__version__", "of no known version")
    return str(version).partition("+")[0]


def update_module(module: types.ModuleType, old: ast.Module, new: ast.Module, path: str) -> None:
    """Runs the statements that differ, and points the users of what they replace at the new."""
    before = dict(vars(module))
    future = [node for node in new.body if getattr(node, "module", None) == "__future__"]
    classes = {node.name: node for node in old.body if isinstance(node, ast.ClassDef)}
    for node in differing(old.body, new.body):
        if isinstance(node, ast.ClassDef) and node.name in classes:
            reopen(before[node.name], classes[node.name], node, module)
        tree = ast.parse("")
        tree.body = [*future, node]
        exec(compile(ast.fix_missing_locations(tree), path, "exec"), vars(module))
    vars(module).pop("__reopened__", None)
    for name, was in before.items():
        now = vars(module).get(name)
        if now is not was and isinstance(was, (types.FunctionType, type, dict, list, set)):
            redirect(was, now)


def differing(old: "List[ast.stmt]", new: "List[ast.stmt]") -> "List[ast.stmt]":
    """With a changed statement come the others of its name, such as a property's setter."""
    known = {ast.dump(node) for node in old}
    names = {name_of(node) for node in new if ast.dump(node) not in known} - {""}
    return [node for node in new if ast.dump(node) not in known or name_of(node) in names]


def name_of(node: "Any") -> str:
    for part in ("targets", "target", "value"):
        if hasattr(node, part):
            inner = getattr(node, part)
            return name_of(inner[0] if isinstance(inner, list) else inner)
    return str(getattr(node, "name", None) or getattr(node, "id", ""))


def reopen(cls: type, old: ast.ClassDef, new: ast.ClassDef, module: types.ModuleType) -> None:
    """Rewrites `new` so that running it changes `cls` in place: subclasses and objects follow."""
    if [ast.dump(base) for base in old.bases] != [ast.dump(base) for base in new.bases]:
        return
    for name in {name_of(node) for node in old.body} - {name_of(node) for node in new.body}:
        if name in vars(cls):
            delattr(cls, name)
    members = dict(vars(cls))

    def finish(name: str, bases: object, namespace: "Dict[str, Any]") -> type:
        if "__classcell__" in namespace:  # what `super()` reads
            namespace.pop("__classcell__").cell_contents = cls
        for key, value in namespace.items():
            if key not in ("__qualname__", "__module__") and members.get(key, finish) is not value:
                setattr(cls, key, value)
        return cls

    vars(finish)["__prepare__"] = lambda name, bases: dict(members)
    vars(module)["__reopened__"] = finish
    new.body = differing(old.body, new.body) or [ast.Pass()]
    new.bases, new.decorator_list = [], []
    new.keywords = [ast.keyword("metaclass", ast.Name("__reopened__", ast.Load()))]


def redirect(was: "Any", now: "Any") -> None:
    functions = isinstance(was, types.FunctionType) and isinstance(now, types.FunctionType)
    if (
        functions
        and not (was.__closure__ or now.__closure__)
        and was.__globals__ is now.__globals__
    ):
        # Tables and callbacks hold the old function too.
        was.__code__, was.__defaults__ = now.__code__, now.__defaults__
        was.__kwdefaults__ = now.__kwdefaults__
    for module in list(sys.modules.values()):
        namespace = vars(module) if type(module) is types.ModuleType else {}
        for name in [name for name, value in namespace.items() if value is was]:
            namespace[name] = now


HASHES = {'torch/optim/lr_scheduler.py': '5856b4713fa7985f5f58cc991be5cd38c9752dc8c7639d8bdd9137b24b37225a'}
EDITS = {'torch/optim/lr_scheduler.py': [(73,
                                  73,
                                  'class _initial_mode:\n'
                                  '    def __init__(self, o: "LRScheduler"):\n'
                                  '        self.o = o\n'
                                  '\n'
                                  '    def __enter__(self):\n'
                                  '        self.o._is_initial = True\n'
                                  '\n'
                                  '    def __exit__(self, type, value, traceback):\n'
                                  '        self.o._is_initial = False\n'
                                  '\n'
                                  '\n'),
                                 (133,
                                  137,
                                  '    def _initial_step(self):\n'
                                  '        """Initialize step counts and perform a step."""\n'
                                  '        self._step_count = 0\n'
                                  '        with _initial_mode(self):\n'
                                  '            self.step()\n'),
                                 (213, 213, '\n    _is_initial: bool = False\n'),
                                 (702, 702, 'try:\n    from typing_extensions import override\nexcept ImportError:\n    pass\n'),
                                 (722,
                                  729,
                                  '    @override\n'
                                  '    def get_lr(self) -> "list[float]":\n'
                                  '        """Compute the learning rate of each parameter group."""\n'
                                  '        _warn_get_lr_called_within_step(self)\n'
                                  '\n'
                                  "        # when loading from a checkpoint, we don't want _initial_step (called from the constructor)\n"
                                  '        # to update the lr one more step ahead of itself.\n'
                                  '        if self._is_initial:\n'
                                  '            return [group["lr"] for group in self.optimizer.param_groups]\n'
                                  '        return [group["lr"] * self.gamma for group in self.optimizer.param_groups]\n')]}
apply('torch', 'torch', '2.7.1', HASHES, EDITS, late=True)
