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


HASHES = {'torch/serialization.py': '7fe6755ba65409b510e75e0435a33f444c893a82ea817ff618a5be5943298a3c'}
EDITS = {'torch/serialization.py': [(1142,
                             1268,
                             'def _save(\n'
                             '    obj,\n'
                             '    zip_file,\n'
                             '    pickle_module,\n'
                             '    pickle_protocol,\n'
                             '    _disable_byteorder_record,\n'
                             '):\n'
                             '    serialized_storages: dict[str, torch.storage.UntypedStorage] = {}\n'
                             '    id_map: dict[int, str] = {}\n'
                             '\n'
                             '    # Since loading storages that view the same data with different dtypes is\n'
                             '    # not supported, we need to keep track of the dtype associated with each\n'
                             '    # storage data_ptr and throw an error if the dtype is ever different.\n'
                             '    # TODO: This feature could be added in the future\n'
                             '    storage_dtypes: dict[int, torch.dtype] = {}\n'
                             '\n'
                             '    def persistent_id(obj):\n'
                             '        # FIXME: the docs say that persistent_id should only return a string\n'
                             '        # but torch store returns tuples. This works only in the binary protocol\n'
                             '        # see\n'
                             '        # https://docs.python.org/2/library/pickle.html#pickling-and-unpickling-external-objects\n'
                             '        # https://github.com/python/cpython/blob/master/Lib/pickle.py#L527-L537\n'
                             '        if isinstance(obj, torch.storage.TypedStorage) or torch.is_storage(obj):\n'
                             '            if isinstance(obj, torch.storage.TypedStorage):\n'
                             '                # TODO: Once we decide to break serialization FC, this case\n'
                             '                # can be deleted\n'
                             '                storage = obj._untyped_storage\n'
                             '                storage_dtype = obj.dtype\n'
                             '                storage_type_str = obj._pickle_storage_type()\n'
                             '                storage_type = getattr(torch, storage_type_str)\n'
                             '                storage_numel = obj._size()\n'
                             '\n'
                             '            else:\n'
                             '                storage = obj\n'
                             '                storage_dtype = torch.uint8\n'
                             '                storage_type = normalize_storage_type(type(obj))\n'
                             '                storage_numel = storage.nbytes()\n'
                             '\n'
                             '            # If storage is allocated, ensure that any other saved storages\n'
                             '            # pointing to the same data all have the same dtype. If storage is\n'
                             "            # not allocated, don't perform this check\n"
                             '            if str(storage.device) != "meta" and storage.data_ptr() != 0:\n'
                             '                if storage.data_ptr() in storage_dtypes:\n'
                             '                    if storage_dtype != storage_dtypes[storage.data_ptr()]:\n'
                             '                        raise RuntimeError(\n'
                             '                            "Cannot save multiple tensors or storages that "\n'
                             '                            "view the same data as different types"\n'
                             '                        )\n'
                             '                else:\n'
                             '                    storage_dtypes[storage.data_ptr()] = storage_dtype\n'
                             '\n'
                             '            storage_key = id_map.setdefault(storage._cdata, str(len(id_map)))\n'
                             '            if hasattr(obj, "_fake_device") and obj._fake_device is not None:\n'
                             '                location = str(obj._fake_device)\n'
                             '            else:\n'
                             '                location = location_tag(storage)\n'
                             '            serialized_storages[storage_key] = storage\n'
                             '\n'
                             '            return ("storage", storage_type, storage_key, location, storage_numel)\n'
                             '\n'
                             '        return None\n'
                             '\n'
                             '    # Write the pickle data for `obj`\n'
                             '    data_buf = io.BytesIO()\n'
                             '\n'
                             '    class PyTorchPickler(pickle_module.Pickler):  # type: ignore[name-defined]\n'
                             '        def persistent_id(self, obj):\n'
                             '            return persistent_id(obj)  # noqa: F821\n'
                             '\n'
                             '    pickler = PyTorchPickler(data_buf, protocol=pickle_protocol)\n'
                             '    pickler.dump(obj)\n'
                             '\n'
                             '    # The class def keeps the persistent_id closure alive, leaking memory.\n'
                             '    del persistent_id\n'
                             '\n'
                             '    data_value = data_buf.getvalue()\n'
                             '    zip_file.write_record("data.pkl", data_value, len(data_value))\n'
                             '    # .format_version is used to track\n'
                             '    #     1. version 1 represents the order of storages being changed from\n'
                             '    #        lexicographical based on keys to numerically ordered based on keys\n'
                             '    #     2. version 2 represents including storage_alignment as a record\n'
                             '    #        within the zipfile\n'
                             '    zip_file.write_record(".format_version", "1", len("1"))\n'
                             '    storage_alignment = str(_get_storage_alignment())\n'
                             '    zip_file.write_record(\n'
                             '        ".storage_alignment", storage_alignment, len(storage_alignment)\n'
                             '    )\n'
                             '\n'
                             '    # Write byte order marker\n'
                             '    if not _disable_byteorder_record:\n'
                             '        if sys.byteorder not in ["little", "big"]:\n'
                             '            raise ValueError("Unknown endianness type: " + sys.byteorder)\n'
                             '\n'
                             '        zip_file.write_record("byteorder", sys.byteorder, len(sys.byteorder))\n'
                             '\n'
                             '    # Write each tensor to a file named tensor/the_tensor_key in the zip archive\n'
                             '    for key in serialized_storages:\n'
                             '        name = f"data/{key}"\n'
                             '        storage = serialized_storages[key]\n'
                             '        num_bytes = storage.nbytes()\n'
                             '        global _serialization_tls\n'
                             '        if _serialization_tls.skip_data:\n'
                             '            zip_file.write_record_metadata(name, num_bytes)\n'
                             '        else:\n'
                             '            # given that we copy things around anyway, we might use storage.cpu()\n'
                             '            # this means to that to get tensors serialized, you need to implement\n'
                             '            # .cpu() on the underlying Storage\n'
                             '            if storage.device.type != "cpu":\n'
                             '                from torch.utils.serialization import config\n'
                             '\n'
                             '                if (\n'
                             '                    config.save.use_pinned_memory_for_d2h\n'
                             '                    and (\n'
                             '                        acc := torch.accelerator.current_accelerator(\n'
                             '                            check_available=True\n'
                             '                        )\n'
                             '                    )\n'
                             '                    is not None\n'
                             '                    and acc.type == storage.device.type\n'
                             '                ):\n'
                             '                    new_storage = torch.empty(\n'
                             '                        num_bytes, dtype=torch.uint8, device="cpu", pin_memory=True\n'
                             '                    ).untyped_storage()\n'
                             '                    new_storage.copy_(storage)\n'
                             '                    torch.accelerator.current_stream(storage.device.index).synchronize()\n'
                             '                    storage = new_storage\n'
                             '                else:\n'
                             '                    storage = storage.cpu()\n'
                             '            # Now that it is on the CPU we can directly copy it into the zip file\n'
                             '            zip_file.write_record(name, storage, num_bytes)\n')]}
apply('torch', 'torch', '2.9.1', HASHES, EDITS, late=True)
