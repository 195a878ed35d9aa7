"""Patches torch 1.13.1 in memory. It refuses any other version.

Import it before or after torch, in every process. No file is changed.

Written by `bugmatrix explain`, from the code of torch 2.0.0. It was verified by a few small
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


HASHES = {'torch/serialization.py': '63202d3b9b528218aa1b95713ee9c697d552ff3972c2923132f6ac8c34ff1229'}
EDITS = {'torch/serialization.py': [(652,
                             795,
                             'def load(\n'
                             '    f: FILE_LIKE,\n'
                             '    map_location: MAP_LOCATION = None,\n'
                             '    pickle_module: Any = None,\n'
                             '    *,\n'
                             '    weights_only: bool = False,\n'
                             '    **pickle_load_args: Any\n'
                             ') -> Any:\n'
                             '    # Reference: https://github.com/pytorch/pytorch/issues/54354\n'
                             '    # The first line of this docstring overrides the one Sphinx generates for the\n'
                             "    # documentation. We need it so that Sphinx doesn't leak `pickle`s path from\n"
                             "    # the build environment (e.g. `<module 'pickle' from '/leaked/path').\n"
                             '\n'
                             '    """load(f, map_location=None, pickle_module=pickle, *, weights_only=False, **pickle_load_args)\n'
                             '\n'
                             '    Loads an object saved with :func:`torch.save` from a file.\n'
                             '\n'
                             "    :func:`torch.load` uses Python's unpickling facilities but treats storages,\n"
                             '    which underlie tensors, specially. They are first deserialized on the\n'
                             '    CPU and are then moved to the device they were saved from. If this fails\n'
                             "    (e.g. because the run time system doesn't have certain devices), an exception\n"
                             '    is raised. However, storages can be dynamically remapped to an alternative\n'
                             '    set of devices using the :attr:`map_location` argument.\n'
                             '\n'
                             '    If :attr:`map_location` is a callable, it will be called once for each serialized\n'
                             '    storage with two arguments: storage and location. The storage argument\n'
                             '    will be the initial deserialization of the storage, residing on the CPU.\n'
                             '    Each serialized storage has a location tag associated with it which\n'
                             '    identifies the device it was saved from, and this tag is the second\n'
                             "    argument passed to :attr:`map_location`. The builtin location tags are ``'cpu'``\n"
                             "    for CPU tensors and ``'cuda:device_id'`` (e.g. ``'cuda:2'``) for CUDA tensors.\n"
                             '    :attr:`map_location` should return either ``None`` or a storage. If\n'
                             '    :attr:`map_location` returns a storage, it will be used as the final deserialized\n'
                             '    object, already moved to the right device. Otherwise, :func:`torch.load` will\n'
                             "    fall back to the default behavior, as if :attr:`map_location` wasn't specified.\n"
                             '\n'
                             '    If :attr:`map_location` is a :class:`torch.device` object or a string containing\n'
                             '    a device tag, it indicates the location where all tensors should be loaded.\n'
                             '\n'
                             '    Otherwise, if :attr:`map_location` is a dict, it will be used to remap location tags\n'
                             '    appearing in the file (keys), to ones that specify where to put the\n'
                             '    storages (values).\n'
                             '\n'
                             '    User extensions can register their own location tags and tagging and\n'
                             '    deserialization methods using :func:`torch.serialization.register_package`.\n'
                             '\n'
                             '    Args:\n'
                             '        f: a file-like object (has to implement :meth:`read`, :meth:`readline`, :meth:`tell`, and :meth:`seek`),\n'
                             '            or a string or os.PathLike object containing a file name\n'
                             '        map_location: a function, :class:`torch.device`, string or a dict specifying how to remap storage\n'
                             '            locations\n'
                             '        pickle_module: module used for unpickling metadata and objects (has to\n'
                             '            match the :attr:`pickle_module` used to serialize file)\n'
                             '        weights_only: Indicates whether unpickler should be restricted to\n'
                             '            loading only tensors, primitive types and dictionaries\n'
                             '        pickle_load_args: (Python 3 only) optional keyword arguments passed over to\n'
                             '            :func:`pickle_module.load` and :func:`pickle_module.Unpickler`, e.g.,\n'
                             '            :attr:`errors=...`.\n'
                             '\n'
                             '    .. warning::\n'
                             '        :func:`torch.load()` unless `weights_only` parameter is set to `True`,\n'
                             '        uses ``pickle`` module implicitly, which is known to be insecure.\n'
                             '        It is possible to construct malicious pickle data which will execute arbitrary code\n'
                             '        during unpickling. Never load data that could have come from an untrusted\n'
                             '        source in an unsafe mode, or that could have been tampered with. **Only load data you trust**.\n'
                             '\n'
                             '    .. note::\n'
                             '        When you call :func:`torch.load()` on a file which contains GPU tensors, those tensors\n'
                             "        will be loaded to GPU by default. You can call ``torch.load(.., map_location='cpu')``\n"
                             '        and then :meth:`load_state_dict` to avoid GPU RAM surge when loading a model checkpoint.\n'
                             '\n'
                             '    .. note::\n'
                             '        By default, we decode byte strings as ``utf-8``.  This is to avoid a common error\n'
                             "        case ``UnicodeDecodeError: 'ascii' codec can't decode byte 0x...``\n"
                             '        when loading files saved by Python 2 in Python 3.  If this default\n'
                             '        is incorrect, you may use an extra :attr:`encoding` keyword argument to specify how\n'
                             "        these objects should be loaded, e.g., :attr:`encoding='latin1'` decodes them\n"
                             "        to strings using ``latin1`` encoding, and :attr:`encoding='bytes'` keeps them\n"
                             '        as byte arrays which can be decoded later with ``byte_array.decode(...)``.\n'
                             '\n'
                             '    Example:\n'
                             '        >>> # xdoctest: +SKIP("undefined filepaths")\n'
                             "        >>> torch.load('tensors.pt')\n"
                             '        # Load all tensors onto the CPU\n'
                             "        >>> torch.load('tensors.pt', map_location=torch.device('cpu'))\n"
                             '        # Load all tensors onto the CPU, using a function\n'
                             "        >>> torch.load('tensors.pt', map_location=lambda storage, loc: storage)\n"
                             '        # Load all tensors onto GPU 1\n'
                             "        >>> torch.load('tensors.pt', map_location=lambda storage, loc: storage.cuda(1))\n"
                             '        # Map tensors from GPU 1 to GPU 0\n'
                             "        >>> torch.load('tensors.pt', map_location={'cuda:1':'cuda:0'})\n"
                             '        # Load tensor from io.BytesIO object\n'
                             "        >>> with open('tensor.pt', 'rb') as f:\n"
                             '        ...     buffer = io.BytesIO(f.read())\n'
                             '        >>> torch.load(buffer)\n'
                             "        # Load a module with 'ascii' encoding for unpickling\n"
                             "        >>> torch.load('module.pt', encoding='ascii')\n"
                             '    """\n'
                             '    torch._C._log_api_usage_once("torch.load")\n'
                             '    UNSAFE_MESSAGE = (\n'
                             '        "Weights only load failed. Re-running `torch.load` with `weights_only` set to `False`"\n'
                             '        " will likely succeed, but it can result in arbitrary code execution."\n'
                             '        "Do it only if you get the file from a trusted source. WeightsUnpickler error: "\n'
                             '    )\n'
                             '    # Add ability to force safe only weight loads via environment variable\n'
                             '    if os.getenv("TORCH_FORCE_WEIGHTS_ONLY_LOAD", "0").lower() in [\'1\', \'y\', \'yes\', \'true\']:\n'
                             '        weights_only = True\n'
                             '\n'
                             '    if weights_only:\n'
                             '        if pickle_module is not None:\n'
                             '            raise RuntimeError("Can not safely load weights when explicit pickle_module is specified")\n'
                             '    else:\n'
                             '        if pickle_module is None:\n'
                             '            pickle_module = pickle\n'
                             '\n'
                             '    _check_dill_version(pickle_module)\n'
                             '\n'
                             "    if 'encoding' not in pickle_load_args.keys():\n"
                             "        pickle_load_args['encoding'] = 'utf-8'\n"
                             '\n'
                             "    with _open_file_like(f, 'rb') as opened_file:\n"
                             '        if _is_zipfile(opened_file):\n'
                             '            # The zipfile reader is going to advance the current file position.\n'
                             '            # If we want to actually tail call to torch.jit.load, we need to\n'
                             '            # reset back to the original position.\n'
                             '            orig_position = opened_file.tell()\n'
                             '            with _open_zipfile_reader(opened_file) as opened_zipfile:\n'
                             '                if _is_torchscript_zip(opened_zipfile):\n'
                             '                    warnings.warn("\'torch.load\' received a zip file that looks like a TorchScript archive"\n'
                             '                                  " dispatching to \'torch.jit.load\' (call \'torch.jit.load\' directly to"\n'
                             '                                  " silence this warning)", UserWarning)\n'
                             '                    opened_file.seek(orig_position)\n'
                             '                    return torch.jit.load(opened_file, map_location=map_location)\n'
                             '                if weights_only:\n'
                             '                    try:\n'
                             '                        return _load(opened_zipfile, map_location, _weights_only_unpickler, **pickle_load_args)\n'
                             '                    except RuntimeError as e:\n'
                             '                        raise pickle.UnpicklingError(UNSAFE_MESSAGE + str(e)) from None\n'
                             '                return _load(opened_zipfile, map_location, pickle_module, **pickle_load_args)\n'
                             '        if weights_only:\n'
                             '            try:\n'
                             '                return _legacy_load(opened_file, map_location, _weights_only_unpickler, **pickle_load_args)\n'
                             '            except RuntimeError as e:\n'
                             '                raise pickle.UnpicklingError(UNSAFE_MESSAGE + str(e)) from None\n'
                             '        return _legacy_load(opened_file, map_location, pickle_module, **pickle_load_args)\n')]}
apply('torch', 'torch', '1.13.1', HASHES, EDITS, late=True)
