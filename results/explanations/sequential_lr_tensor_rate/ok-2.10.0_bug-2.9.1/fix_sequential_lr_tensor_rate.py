"""Patches torch 2.9.1 in memory. It refuses any other version.

Import it before or after torch, in every process. No file is changed.

Written by `bugmatrix explain`, from the code of torch 2.10.0. It was verified by a few small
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


HASHES = {'torch/optim/lr_scheduler.py': 'f0ab0a6ec222e2b9352628c7f68b743d9092a8c007d07eb90e46a0f2322be3ed'}
EDITS = {'torch/optim/lr_scheduler.py': [(81,
                                  81,
                                  'def _param_groups_val_list(optimizer: "Optimizer", key: str) -> "list[Any]":\n'
                                  '    """Create a list containing group[key] for each optimizer param_group.\n'
                                  '    Prevents aliasing when group[key] could be a Tensor.\n'
                                  '    Raises a KeyError when group[key] does not exist.\n'
                                  '    """\n'
                                  '    return [\n'
                                  '        group[key].clone() if isinstance(group[key], Tensor) else group[key]\n'
                                  '        for group in optimizer.param_groups\n'
                                  '    ]\n'
                                  '\n'
                                  '\n'),
                                 (87,
                                  141,
                                  '    def __init__(\n'
                                  '        self,\n'
                                  '        optimizer: Optimizer,\n'
                                  '        last_epoch: int = -1,\n'
                                  '    ) -> None:  # noqa: D107\n'
                                  '        # Attach optimizer\n'
                                  '        if not isinstance(optimizer, Optimizer):\n'
                                  '            raise TypeError(f"{type(optimizer).__name__} is not an Optimizer")\n'
                                  '        self.optimizer = optimizer\n'
                                  '\n'
                                  '        # Initialize epoch and base learning rates\n'
                                  '        if last_epoch == -1:\n'
                                  '            for group in optimizer.param_groups:\n'
                                  '                initial_lr = group["lr"]\n'
                                  '                if isinstance(initial_lr, Tensor):\n'
                                  '                    initial_lr = initial_lr.clone()\n'
                                  '                group.setdefault("initial_lr", initial_lr)\n'
                                  '        else:\n'
                                  '            for i, group in enumerate(optimizer.param_groups):\n'
                                  '                if "initial_lr" not in group:\n'
                                  '                    raise KeyError(\n'
                                  '                        f"param \'initial_lr\' is not specified in param_groups[{i}] when resuming scheduler with '
                                  'last_epoch >= 0.\\n"\n'
                                  '                        "This typically happens when:\\n"\n'
                                  '                        "1. You\'re trying to resume training from a checkpoint but haven\'t properly loaded the optimizer '
                                  'state\\n"\n'
                                  '                        "2. You\'re using last_epoch >= 0 for a fresh training run (not recommended)"\n'
                                  '                    )\n'
                                  '        self.base_lrs: "list[float | Tensor]" = _param_groups_val_list(\n'
                                  '            optimizer, "initial_lr"\n'
                                  '        )\n'
                                  '        self.last_epoch = last_epoch\n'
                                  '\n'
                                  '        # Following https://github.com/pytorch/pytorch/issues/20124\n'
                                  '        # We would like to ensure that `lr_scheduler.step()` is called after\n'
                                  '        # `optimizer.step()`\n'
                                  '        def patch_track_step_called(opt: Optimizer):\n'
                                  '            if hasattr(opt.step, "_wrapped_by_lr_sched"):\n'
                                  "                # we've already patched\n"
                                  '                return opt.step\n'
                                  '\n'
                                  '            def wrap_step(step_fn):\n'
                                  '                opt_ref = ref(self.optimizer)\n'
                                  '                func = step_fn.__func__\n'
                                  '\n'
                                  '                @wraps(func)\n'
                                  '                def wrapper(*args, **kwargs):\n'
                                  '                    opt = opt_ref()\n'
                                  '                    opt._opt_called = True  # type: ignore[union-attr]\n'
                                  '                    return func.__get__(opt, opt.__class__)(*args, **kwargs)\n'
                                  '\n'
                                  '                wrapper._wrapped_by_lr_sched = True  # type: ignore[attr-defined]\n'
                                  '                return wrapper\n'
                                  '\n'
                                  '            opt.step = wrap_step(opt.step)  # type: ignore[method-assign]\n'
                                  '\n'
                                  '        patch_track_step_called(self.optimizer)\n'
                                  '        self._initial_step()\n')]}
apply('torch', 'torch', '2.9.1', HASHES, EDITS, late=True)
