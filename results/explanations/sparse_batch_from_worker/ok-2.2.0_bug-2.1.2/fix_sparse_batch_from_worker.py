"""Patches torch 2.1.2 in memory. It refuses any other version.

Import it before or after torch, in every process. No file is changed.

Written by `bugmatrix explain`, from the code of torch 2.2.0. It was verified by a few small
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


HASHES = {'torch/backends/cuda/__init__.py': '7de79c33d909fe071291386b1ebb55a442bd63f85f490a19cac632edc2ff812b',
 'torch/fx/experimental/symbolic_shapes.py': '28208cff8a57a492df521d941acb6a2141838e4ee1eef6ef7bd9ad8d92993fee',
 'torch/multiprocessing/reductions.py': '369d67c82283d1af3a4fdfc283fb9f5668732f9db443978118ffefc95947a7d0',
 'torch/nested/_internal/__init__.py': 'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855',
 'torch/nested/_internal/nested_tensor.py': 'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855',
 'torch/nested/_internal/ops.py': 'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855',
 'torch/nested/_internal/sdpa.py': 'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855'}
EDITS = {'torch/backends/cuda/__init__.py': [(298,
                                      298,
                                      '\n'
                                      '\n'
                                      'def can_use_flash_attention(params: "SDPAParams", debug: bool = False) -> bool:\n'
                                      '    r"""Check if FlashAttention can be utilized in scaled_dot_product_attention.\n'
                                      '\n'
                                      '    Args:\n'
                                      '        params: An instance of SDPAParams containing the tensors for query,\n'
                                      '                key, value, an optional attention mask, dropout rate, and\n'
                                      '                a flag indicating if the attention is causal.\n'
                                      '        debug: Whether to logging.warn debug information as to why FlashAttention could not be run.\n'
                                      '            Defaults to False.\n'
                                      '\n'
                                      '    Returns:\n'
                                      '        True if FlashAttention can be used with the given parameters; otherwise, False.\n'
                                      '\n'
                                      '    Note:\n'
                                      '        This function is dependent on a CUDA-enabled build of PyTorch. It will return False\n'
                                      '        in non-CUDA environments.\n'
                                      '    """\n'
                                      '    return torch._C._can_use_flash_attention(params, debug)\n'),
                                     (298,
                                      298,
                                      '\n'
                                      '\n'
                                      'def can_use_efficient_attention(params: "SDPAParams", debug: bool = False) -> bool:\n'
                                      '    r"""Check if efficient_attention can be utilized in scaled_dot_product_attention.\n'
                                      '\n'
                                      '    Args:\n'
                                      '        params: An instance of SDPAParams containing the tensors for query,\n'
                                      '                key, value, an optional attention mask, dropout rate, and\n'
                                      '                a flag indicating if the attention is causal.\n'
                                      '        debug: Whether to logging.warn with information as to why efficient_attention could not be run.\n'
                                      '            Defaults to False.\n'
                                      '\n'
                                      '    Returns:\n'
                                      '        True if efficient_attention can be used with the given parameters; otherwise, False.\n'
                                      '\n'
                                      '    Note:\n'
                                      '        This function is dependent on a CUDA-enabled build of PyTorch. It will return False\n'
                                      '        in non-CUDA environments.\n'
                                      '    """\n'
                                      '    return torch._C._can_use_mem_efficient_attention(params, debug)\n')],
 'torch/fx/experimental/symbolic_shapes.py': [(3695,
                                               3695,
                                               '\n'
                                               '\n'
                                               'def is_symbolic(val: "Union[int, SymInt, float, SymFloat, bool, SymBool]") -> bool:\n'
                                               '    if isinstance(val, (int, float, bool)):\n'
                                               '        return False\n'
                                               '    return val.node.is_symbolic()\n'),
                                              (3695,
                                               3695,
                                               '\n'
                                               '\n'
                                               'def _iterate_exprs(val: "Union[SymInt, torch.Tensor]") -> "Iterable[sympy.Basic]":\n'
                                               '    if isinstance(val, SymTypes):\n'
                                               '        # This allow applies to the jagged layout NestedTensor case as\n'
                                               '        # singleton ints are not symbolic\n'
                                               '        if is_symbolic(val):\n'
                                               '            yield val.node.expr\n'
                                               '    elif isinstance(val, sympy.Basic):\n'
                                               '        yield val\n'
                                               '    elif isinstance(val, (int, float, bool)):\n'
                                               '        pass\n'
                                               '    elif isinstance(val, torch.Tensor):\n'
                                               '        yield from _iterate_exprs(val.size())\n'
                                               '        yield from _iterate_exprs(val.stride())\n'
                                               '        yield from _iterate_exprs(val.storage_offset())\n'
                                               '    elif isinstance(val, (tuple, list)):\n'
                                               '        for s in val:\n'
                                               '            yield from _iterate_exprs(s)\n'
                                               '    else:\n'
                                               '        raise AssertionError(f"cannot extract sympy expressions from {val} {type(val)}")\n'),
                                              (3695,
                                               3695,
                                               '\n'
                                               '\n'
                                               'def has_free_symbols(val: "Union[SymInt, torch.Tensor]") -> bool:\n'
                                               '    """Faster version of bool(free_symbols(val))"""\n'
                                               '    return not all(e.is_number for e in _iterate_exprs(val))\n')],
 'torch/multiprocessing/reductions.py': [(188,
                                          188,
                                          'def rebuild_nested_tensor(\n'
                                          '    rebuild_buffer_func,\n'
                                          '    rebuild_buffer_args,\n'
                                          '    rebuild_sizes_func,\n'
                                          '    rebuild_sizes_args,\n'
                                          '    rebuild_strides_func,\n'
                                          '    rebuild_strides_args,\n'
                                          '    rebuild_offsets_func,\n'
                                          '    rebuild_offsets_args,\n'
                                          '):\n'
                                          '    buffer = rebuild_buffer_func(*rebuild_buffer_args)\n'
                                          '    sizes = rebuild_sizes_func(*rebuild_sizes_args)\n'
                                          '    strides = rebuild_strides_func(*rebuild_strides_args)\n'
                                          '    offsets = rebuild_offsets_func(*rebuild_offsets_args)\n'
                                          '    return torch._nested_view_from_buffer_copy(buffer, sizes, strides, offsets)\n'
                                          '\n'
                                          '\n'),
                                         (188,
                                          188,
                                          'def reduce_nested_tensor(nt):\n'
                                          '    rebuild_buffer_func, rebuild_buffer_args = reduce_tensor(nt.values())\n'
                                          '    rebuild_sizes_func, rebuild_sizes_args = reduce_tensor(nt._nested_tensor_size())\n'
                                          '    rebuild_strides_func, rebuild_strides_args = reduce_tensor(\n'
                                          '        nt._nested_tensor_strides()\n'
                                          '    )\n'
                                          '    rebuild_offsets_func, rebuild_offsets_args = reduce_tensor(\n'
                                          '        nt._nested_tensor_storage_offsets()\n'
                                          '    )\n'
                                          '\n'
                                          '    return (\n'
                                          '        rebuild_nested_tensor,\n'
                                          '        (\n'
                                          '            rebuild_buffer_func,\n'
                                          '            rebuild_buffer_args,\n'
                                          '            rebuild_sizes_func,\n'
                                          '            rebuild_sizes_args,\n'
                                          '            rebuild_strides_func,\n'
                                          '            rebuild_strides_args,\n'
                                          '            rebuild_offsets_func,\n'
                                          '            rebuild_offsets_args,\n'
                                          '        ),\n'
                                          '    )\n'
                                          '\n'
                                          '\n'),
                                         (188,
                                          188,
                                          'def rebuild_sparse_coo_tensor(\n'
                                          '    rebuild_indices_func,\n'
                                          '    rebuild_indices_args,\n'
                                          '    rebuild_values_func,\n'
                                          '    rebuild_values_args,\n'
                                          '    shape,\n'
                                          '    is_coalesced,\n'
                                          '):\n'
                                          '    indices = rebuild_indices_func(*rebuild_indices_args)\n'
                                          '    values = rebuild_values_func(*rebuild_values_args)\n'
                                          '    return torch.sparse_coo_tensor(indices, values, shape, is_coalesced=is_coalesced)\n'
                                          '\n'
                                          '\n'),
                                         (188,
                                          188,
                                          'def rebuild_sparse_compressed_tensor(\n'
                                          '    rebuild_compressed_indices_func,\n'
                                          '    rebuild_compressed_indices_args,\n'
                                          '    rebuild_plain_indices_func,\n'
                                          '    rebuild_plain_indices_args,\n'
                                          '    rebuild_values_func,\n'
                                          '    rebuild_values_args,\n'
                                          '    shape,\n'
                                          '    layout,\n'
                                          '):\n'
                                          '    compressed_indices = rebuild_compressed_indices_func(\n'
                                          '        *rebuild_compressed_indices_args\n'
                                          '    )\n'
                                          '    plain_indices = rebuild_plain_indices_func(*rebuild_plain_indices_args)\n'
                                          '    values = rebuild_values_func(*rebuild_values_args)\n'
                                          '    return torch.sparse_compressed_tensor(\n'
                                          '        compressed_indices, plain_indices, values, shape, layout=layout\n'
                                          '    )\n'
                                          '\n'
                                          '\n'),
                                         (188,
                                          188,
                                          'def reduce_sparse_tensor(sparse):\n'
                                          '    if sparse.layout is torch.sparse_coo:\n'
                                          '        rebuild_indices_func, rebuild_indices_args = reduce_tensor(sparse._indices())\n'
                                          '        rebuild_values_func, rebuild_values_args = reduce_tensor(sparse._values())\n'
                                          '        return (\n'
                                          '            rebuild_sparse_coo_tensor,\n'
                                          '            (\n'
                                          '                rebuild_indices_func,\n'
                                          '                rebuild_indices_args,\n'
                                          '                rebuild_values_func,\n'
                                          '                rebuild_values_args,\n'
                                          '                sparse.shape,\n'
                                          '                sparse.is_coalesced(),\n'
                                          '            ),\n'
                                          '        )\n'
                                          '    else:\n'
                                          '        if sparse.layout in {torch.sparse_csr, torch.sparse_bsr}:\n'
                                          '            compressed_indices = sparse.crow_indices()\n'
                                          '            plain_indices = sparse.col_indices()\n'
                                          '        elif sparse.layout in {torch.sparse_csc, torch.sparse_bsc}:\n'
                                          '            compressed_indices = sparse.ccol_indices()\n'
                                          '            plain_indices = sparse.row_indices()\n'
                                          '        else:\n'
                                          '            raise NotImplementedError(sparse.layout)\n'
                                          '        (\n'
                                          '            rebuild_compressed_indices_func,\n'
                                          '            rebuild_compressed_indices_args,\n'
                                          '        ) = reduce_tensor(compressed_indices)\n'
                                          '        rebuild_plain_indices_func, rebuild_plain_indices_args = reduce_tensor(\n'
                                          '            plain_indices\n'
                                          '        )\n'
                                          '        rebuild_values_func, rebuild_values_args = reduce_tensor(sparse.values())\n'
                                          '        return (\n'
                                          '            rebuild_sparse_compressed_tensor,\n'
                                          '            (\n'
                                          '                rebuild_compressed_indices_func,\n'
                                          '                rebuild_compressed_indices_args,\n'
                                          '                rebuild_plain_indices_func,\n'
                                          '                rebuild_plain_indices_args,\n'
                                          '                rebuild_values_func,\n'
                                          '                rebuild_values_args,\n'
                                          '                sparse.shape,\n'
                                          '                sparse.layout,\n'
                                          '            ),\n'
                                          '        )\n'
                                          '\n'
                                          '\n'),
                                         (188,
                                          336,
                                          'def reduce_tensor(tensor):\n'
                                          '    if tensor.requires_grad and not tensor.is_leaf:\n'
                                          '        raise RuntimeError(\n'
                                          '            "Cowardly refusing to serialize non-leaf tensor which requires_grad, "\n'
                                          '            "since autograd does not support crossing process boundaries.  "\n'
                                          '            "If you just want to transfer the data, call detach() on the tensor "\n'
                                          '            "before serializing (e.g., putting it on the queue)."\n'
                                          '        )\n'
                                          '\n'
                                          '    check_serializing_named_tensor(tensor)\n'
                                          '    torch.utils.hooks.warn_if_has_hooks(tensor)\n'
                                          '\n'
                                          '    # Note [CUDA IPC and the caching allocator]\n'
                                          '    # ~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~\n'
                                          '    # When you send a CUDA tensor over IPC, you might expect that you will\n'
                                          '    # get out the same storage from the other end.  However, the CUDA caching\n'
                                          '    # allocator makes it difficult to preserve this invariant.  Consider\n'
                                          '    # the following situation: a tensor of size 0x100 points to offset 0x20 of\n'
                                          '    # a storage at 0xA100 of size 0x100.  (For simplicity, all of these\n'
                                          '    # sizes are given in bytes).  HOWEVER, with the caching allocator, this storage\n'
                                          '    # might be part of a larger cudaMalloc allocation 0xA000 of size 0x4000.\n'
                                          '    #\n'
                                          '    # When we want to send this CUDA tensor over IPC, we must send the\n'
                                          '    # *entire* cudaMalloc allocation, i.e., the 0xA000 region, not just\n'
                                          '    # the storage 0xA100 (because that is what CUDA supports).  So, on the\n'
                                          '    # other end, there simply isn\'t any way to say, "Wait, you gave me\n'
                                          '    # a bigger region (0xA000) than the one I wanted (0xA100)".\n'
                                          '    #\n'
                                          '    # OK, so if you sent the cudaMalloc allocation, can you just wrap that up as\n'
                                          '    # one storage itself? No, because this cudaMalloc allocation might contain\n'
                                          '    # storages of mixed types: float, bytes, double... If you make the entire\n'
                                          "    # allocation a single storage of a type A, we'll hit an error when constructing\n"
                                          '    # a tensor of type B on the storage.\n'
                                          '    #\n'
                                          '    # cudaIpcMemHandle is an identifier to access the sender cudaMalloc allocation on the\n'
                                          '    # receiver side. However, cudaIpcMemHandles from each device in a given process may\n'
                                          '    # only be opened by one context per device per other process.\n'
                                          '    # If we open and close a memory handle multiples times in a process, CUDA is allowed\n'
                                          "    # to give it a different address; similarly, once we close the memory, we're not\n"
                                          '    # allowed to access it(and the storage/tensor built on top of it), even if it is\n'
                                          '    # still live in the original process. As we cannot make a cudaMalloc allocation\n'
                                          '    # to a single storage in one go, this requires us to cache the device pointer for\n'
                                          '    # each cudaIpcMemHandle on C++ side to reconstruct types of storages, while keep\n'
                                          '    # the old ones alives.\n'
                                          '    # See [https://docs.nvidia.com/cuda/cuda-runtime-api/group__CUDART__DEVICE.html]\n'
                                          '    #\n'
                                          '    # This is fine, because all we need to do is to save our position in the allocation,\n'
                                          '    # and reconstruct storage and tensor from it.\n'
                                          '    # 0xA000 ->  -------CUDA Allocation------\n'
                                          '    #           |                            |\n'
                                          '    #           |                            |\n'
                                          '    #           |                            |\n'
                                          '    #           |                            |\n'
                                          '    # 0xA100 ->  --------storage1 begin------\n'
                                          '    #           |                            |\n'
                                          '    # 0xA120 ->  --------tensor1 begin ------\n'
                                          '    #           |                            |\n'
                                          '    #           |                            |\n'
                                          '    #           |                            |\n'
                                          '    #           |                            |\n'
                                          '    #           |                            |\n'
                                          '    # 0xA160 ->  --------tensor1 end---------\n'
                                          '    #           |                            |\n'
                                          '    #           |                            |\n'
                                          '    #           |                            |\n'
                                          '    # 0xA200 ->  --------storage1 end--------\n'
                                          '    #           |                            |\n'
                                          '    # 0xE000 ->  --------CUDA allocation-----\n'
                                          '    #\n'
                                          '    # To send tensor1, the following info are required from sender to receiver for\n'
                                          '    # storage recontruction.\n'
                                          '    #   1. cudaIpcMemHandle of 0xA000(which can be mapped to a basePtr in receiver process).\n'
                                          "    #      basePtr may not be exactly 0xA000 since it's a different process.\n"
                                          '    #   2. offset(0xA100) of storage1 in the CUDA allocation.\n'
                                          '    #   3. size of storage1(0x100).\n'
                                          '    #\n'
                                          '    # On receiver side:\n'
                                          '    #   1. Get the devPtr of the MemHandle to access the memory, reconstruct a storage\n'
                                          '    #      of the same type using (basePtr, offset, size).\n'
                                          '    #   2. we can reconstruct the tensor on top of the reconstructed storage\n'
                                          '    #   Tensor(size=0x040, offset=0x020, storage=Storage(data=basePtr+0xA100, size=0x0100))\n'
                                          '    #\n'
                                          '    # This strategy has a few implications:\n'
                                          '    #\n'
                                          '    # 1. When we serialize a CUDA tensor for IPC, we cannot do it all in one\n'
                                          '    #    go (non-compositionally), and this requires to have a global map\n'
                                          '    #    memHandle -> devPtr for each process.\n'
                                          '    #\n'
                                          '    # 2. We MUST NOT let the new IPC tensor be resizable.  Originally, a resize\n'
                                          '    #    of the storage beyond 0x100 would merely have caused us to do a\n'
                                          "    #    reallocation.  You don't really want to do this, but if you did,\n"
                                          '    #    all that would happen is that you would lose IPC sharing.  But if\n'
                                          '    #    you do this in the new world, we will happily let you write out of\n'
                                          '    #    bounds of your "allocation", clobbering unrelated data in the cached\n'
                                          '    #    allocator block.  BAD!\n'
                                          '    #\n'
                                          '    # By the way, in old versions of PyTorch, we supported this situation\n'
                                          '    # natively using a "storage view", which permitted multiple storages to be\n'
                                          '    # views on each other.  But this was the *only* use of storage views, so we\n'
                                          '    # eliminated it so that we could just use tensor views to implement the same\n'
                                          '    # thing.\n'
                                          '    #\n'
                                          '\n'
                                          '    # TODO: Handle distinguishing between subclass and non-subclass versions of NT better\n'
                                          '    # https://github.com/pytorch/pytorch/issues/110543\n'
                                          '    from torch.nested._internal.nested_tensor import NestedTensor\n'
                                          '\n'
                                          '    if tensor.is_nested and not isinstance(tensor, NestedTensor):\n'
                                          '        return reduce_nested_tensor(tensor)\n'
                                          '\n'
                                          '    if tensor.layout in {\n'
                                          '        torch.sparse_coo,\n'
                                          '        torch.sparse_csr,\n'
                                          '        torch.sparse_bsr,\n'
                                          '        torch.sparse_csc,\n'
                                          '        torch.sparse_bsc,\n'
                                          '    }:\n'
                                          '        return reduce_sparse_tensor(tensor)\n'
                                          '\n'
                                          '    storage = tensor._typed_storage()\n'
                                          '\n'
                                          '    if storage._untyped_storage.device.type == "cuda":\n'
                                          '        (\n'
                                          '            device,\n'
                                          '            handle,\n'
                                          '            storage_size_bytes,\n'
                                          '            storage_offset_bytes,\n'
                                          '            ref_counter_handle,\n'
                                          '            ref_counter_offset,\n'
                                          '            event_handle,\n'
                                          '            event_sync_required,\n'
                                          '        ) = storage._share_cuda_()\n'
                                          '        tensor_offset = tensor.storage_offset()\n'
                                          '        shared_cache[handle] = StorageWeakRef(storage)\n'
                                          '        # _backward_hooks purposely omitted here, see\n'
                                          "        # Note [Don't serialize hooks]\n"
                                          '        return (\n'
                                          '            rebuild_cuda_tensor,\n'
                                          '            (\n'
                                          '                type(tensor),\n'
                                          '                tensor.size(),\n'
                                          '                tensor.stride(),\n'
                                          '                tensor_offset,  # tensor offset in its storage\n'
                                          '                type(storage),\n'
                                          '                tensor.dtype,\n'
                                          '                device,\n'
                                          '                handle,  # identifier which CUDA allocation is the storage in.\n'
                                          '                storage_size_bytes,  # size(in bytes) of the storage\n'
                                          '                storage_offset_bytes,  # offset(in bytes) of the storage in the CUDA allocation\n'
                                          '                tensor.requires_grad,\n'
                                          '                ref_counter_handle,\n'
                                          '                ref_counter_offset,\n'
                                          '                event_handle,\n'
                                          '                event_sync_required,\n'
                                          '            ),\n'
                                          '        )\n'
                                          '\n'
                                          "    # _backward_hooks purposely omitted here, see Note [Don't serialize hooks]\n"
                                          '    metadata = (\n'
                                          '        tensor.storage_offset(),\n'
                                          '        tensor.size(),\n'
                                          '        tensor.stride(),\n'
                                          '        tensor.requires_grad,\n'
                                          '    )\n'
                                          '    return (rebuild_tensor, (type(tensor), storage, metadata))\n')],
 'torch/nested/_internal/__init__.py': [(0, 0, '# This module comes from another release.\n')],
 'torch/nested/_internal/nested_tensor.py': [(0, 0, '# This module comes from another release.\n'),
                                             (0, 0, 'import torch\n'),
                                             (0, 0, 'try:\n    from torch._C import DispatchKeySet\nexcept ImportError:\n    pass\n'),
                                             (0, 0, 'try:\n    from torch._C import DispatchKey\nexcept ImportError:\n    pass\n'),
                                             (0, 0, 'from torch.fx.experimental.symbolic_shapes import has_free_symbols\n'),
                                             (0, 0, 'from torch.utils.weak import WeakTensorKeyDictionary\n'),
                                             (0, 0, '_tensor_symint_registry = WeakTensorKeyDictionary()\n\n\n'),
                                             (0, 0, '_tensor_id_counter = 0\n\n\n'),
                                             (0,
                                              0,
                                              'def get_tensor_symint(tensor, *, coeff=1):\n'
                                              '    import torch\n'
                                              '    global _tensor_id_counter\n'
                                              '    if tensor not in _tensor_symint_registry:\n'
                                              '        _tensor_symint_registry[tensor] = torch._C._get_singleton_int(\n'
                                              '            _tensor_id_counter, coeff\n'
                                              '        )\n'
                                              '        _tensor_id_counter += 1\n'
                                              '    return _tensor_symint_registry[tensor]\n'
                                              '\n'
                                              '\n'),
                                             (0,
                                              0,
                                              'class NestedTensor(torch.Tensor):\n'
                                              '    _values: "torch.Tensor"  # type: ignore[assignment]\n'
                                              '    _offsets: "torch.Tensor"\n'
                                              '    _lengths: "Optional[torch.Tensor]"\n'
                                              '    # NOTE [ Singleton ints for ragged sizes and strides ]\n'
                                              '    #\n'
                                              '    # Jagged layout tensors are tensors that represent a n-dim tensor with a\n'
                                              '    # ragged dimension, but are backed by an (n-1)-dim tensor underneath, e.g.,\n'
                                              '    # a jagged tensor with outer shape [B, x, D] is represented internally by a\n'
                                              '    # tensor with shape [sum(x), D] where we introduce what we call a singleton\n'
                                              '    # (or skolem) denoted as "x" here (but sometimes denoted with "*" to\n'
                                              '    # represent the ragged dimension, and sum(x) represents the dim of the inner\n'
                                              '    # tensor or equivalently the sum of all the sizes of the constituent\n'
                                              "    # tensors' varying lengths.\n"
                                              '    #\n'
                                              '    # We also use singleton ints to represent the strides of this tensor.\n'
                                              '    # For example, a jagged tensor with shape [B, x, D] can be strided in two\n'
                                              '    # ways: [xD, D, 1] and [x, 1, sum(x)], where xD represents x multiplied by D\n'
                                              '    _size: "Tuple[int, ...]"\n'
                                              '    _stride: "Tuple[int, ...]"\n'
                                              '    # Indicates that the nth dimension is ragged\n'
                                              '    _ragged_idx: int\n'
                                              '    # SDPA Metadata\n'
                                              '    _max_seqlen: int\n'
                                              '    _min_seqlen: int\n'
                                              '\n'
                                              '    @staticmethod\n'
                                              '    def __new__(\n'
                                              '        cls,\n'
                                              '        values,\n'
                                              '        offsets,\n'
                                              '        *,\n'
                                              '        lengths=None,\n'
                                              '        **kwargs,\n'
                                              '    ):\n'
                                              '        ks = DispatchKeySet(DispatchKey.NestedTensor)\n'
                                              '        ks = ks.add(DispatchKey.AutogradNestedTensor)\n'
                                              '        r = torch.Tensor._make_wrapper_subclass(  # type: ignore[attr-defined]\n'
                                              '            cls,\n'
                                              '            (0,),\n'
                                              '            (0,),\n'
                                              '            0,\n'
                                              '            torch.contiguous_format,\n'
                                              '            values.dtype,\n'
                                              '            torch.jagged,\n'
                                              '            values.device,\n'
                                              '            False,\n'
                                              '            kwargs.get("requires_grad", False),\n'
                                              '            "sizes",\n'
                                              '            False,\n'
                                              '            True,  # dispatch_layout\n'
                                              '            ks,\n'
                                              '        )\n'
                                              '        return r\n'
                                              '\n'
                                              '    def __init__(self, values, offsets, *, lengths=None, **kwargs):\n'
                                              '        super().__init__()\n'
                                              '        # Only support jagged for now.\n'
                                              '        assert offsets is not None\n'
                                              '        assert offsets.ndim == 1\n'
                                              '        assert not isinstance(values, NestedTensor)\n'
                                              '\n'
                                              '        # Query cache for the symint associated with offsets or lengths\n'
                                              '        # (create a new one if needed).\n'
                                              '        ragged_source = offsets if lengths is None else lengths\n'
                                              '        ragged_size = get_tensor_symint(ragged_source, coeff=1)\n'
                                              '        self._ragged_idx = kwargs.get("_ragged_idx", 1)\n'
                                              '        B = offsets.shape[0] - 1\n'
                                              '        Ds = values.shape[: self._ragged_idx - 1] + values.shape[self._ragged_idx :]\n'
                                              '\n'
                                              '        nested_size = [B]\n'
                                              '        nested_size.extend(Ds[: self._ragged_idx - 1])\n'
                                              '        nested_size.append(ragged_size)\n'
                                              '        nested_size.extend(Ds[self._ragged_idx - 1 :])\n'
                                              '        self._size = tuple(nested_size)\n'
                                              '\n'
                                              '        stride = values.stride()\n'
                                              '        self._strides = (ragged_size * stride[self._ragged_idx - 1], *stride)\n'
                                              '\n'
                                              '        if values.requires_grad:\n'
                                              '            raise ValueError(\n'
                                              '                "NestedTensor values cannot require grad, please "\n'
                                              '                "detach before passing to NestedTensor constructor"\n'
                                              '            )\n'
                                              '        self._values = values\n'
                                              '        self._offsets = offsets\n'
                                              '        self._lengths = lengths\n'
                                              '\n'
                                              '        # SDPA metadata\n'
                                              '        def get_sdpa_extreme_seqlen(func, tensor):\n'
                                              '            return int(func(tensor).item())\n'
                                              '\n'
                                              '        # Note: Not using kwargs.get to avoid execution of get_sdpa_extreme_seqlen\n'
                                              '        # unless it is really needed\n'
                                              '        self._max_seqlen = (\n'
                                              '            kwargs["_max_seqlen"]\n'
                                              '            if "_max_seqlen" in kwargs\n'
                                              '            else get_sdpa_extreme_seqlen(\n'
                                              '                torch.max, offsets.diff() if lengths is None else lengths\n'
                                              '            )\n'
                                              '        )\n'
                                              '        self._min_seqlen = (\n'
                                              '            kwargs["_min_seqlen"]\n'
                                              '            if "_min_seqlen" in kwargs\n'
                                              '            else get_sdpa_extreme_seqlen(\n'
                                              '                torch.min, offsets.diff() if lengths is None else lengths\n'
                                              '            )\n'
                                              '        )\n'
                                              '\n'
                                              '    def values(self):\n'
                                              '        return self._values\n'
                                              '\n'
                                              '    def offsets(self):\n'
                                              '        return self._offsets\n'
                                              '\n'
                                              '    def lengths(self):\n'
                                              '        return self._lengths\n'
                                              '\n'
                                              '    def __repr__(self):\n'
                                              '        # We should implement this in torch/_tensor_str.py instead\n'
                                              '        grad_fn_str = (\n'
                                              '            f", requires_grad={self.requires_grad}" if self.requires_grad else ""\n'
                                              '        )\n'
                                              '        if self.grad_fn:\n'
                                              '            grad_fn_str = f", grad_fn={self.grad_fn}"\n'
                                              '        return f"NestedTensor(size={self._size}, offsets={self._offsets}{grad_fn_str}, '
                                              'contiguous={self._lengths is None})"\n'
                                              '\n'
                                              '    def __reduce_ex__(self, proto):\n'
                                              '        state = torch._utils._get_obj_state(self)\n'
                                              '\n'
                                              '        # SymNodes are not serializable\n'
                                              '        assert "_size" in state and "_strides" in state\n'
                                              '        state = dict(state)\n'
                                              '        del state["_size"]\n'
                                              '        del state["_strides"]\n'
                                              '\n'
                                              '        func = NestedTensor\n'
                                              '        args = (self._values, self._offsets)\n'
                                              '        return (torch._tensor._rebuild_from_type_v2, (func, type(self), args, state))\n'
                                              '\n'
                                              '    def __tensor_flatten__(self):\n'
                                              '        ctx = {\n'
                                              '            "requires_grad": self.requires_grad,\n'
                                              '            "ragged_size": self._size[self._ragged_idx],\n'
                                              '            "max_seqlen": self._max_seqlen,\n'
                                              '            "min_seqlen": self._min_seqlen,\n'
                                              '            "ragged_idx": self._ragged_idx,\n'
                                              '        }\n'
                                              '        inner_tensors = ["_values", "_offsets"]\n'
                                              '        if self._lengths is not None:\n'
                                              '            inner_tensors.append("_lengths")\n'
                                              '        return inner_tensors, ctx\n'
                                              '\n'
                                              '    @staticmethod\n'
                                              '    def __tensor_unflatten__(inner_tensors: "Dict", meta):\n'
                                              '        assert len(inner_tensors) >= 2 and len(inner_tensors) <= 3\n'
                                              '        values = inner_tensors["_values"]\n'
                                              '        offsets = inner_tensors["_offsets"]\n'
                                              '        lengths = inner_tensors.get("_lengths", None)\n'
                                              '\n'
                                              '        # NOTE [ Storing symbolic values as plain attributes on subclasses ]\n'
                                              '        #\n'
                                              '        # When a subclass like NestedTensor stores a "size-like" value (which\n'
                                              "        # can either be Symintified or not) into meta, it's responsible for:\n"
                                              '        #\n'
                                              '        #   (1) Propagating that symint during torch dispatch when performing\n'
                                              '        #       operations, i.e. torch dispatch plays the role of a meta kernel.\n'
                                              '        #\n'
                                              '        #   (2) Facilitating the behavior around symbolic -> non-symbolic\n'
                                              '        #       conversions and vice versa, see below.\n'
                                              '        #\n'
                                              '        # [ non-symbolic -> symbolic (fakification in meta_utils) ]\n'
                                              '        #\n'
                                              '        # __tensor_unflatten__ is passed symbolic dense tensors and meta from\n'
                                              '        # non-symbolic subclasses. In this case, the subclass is responsible for\n'
                                              '        # intercepting meta["ragged_size"] for example and replacing it with the\n'
                                              '        # symintified version.\n'
                                              '        #\n'
                                              '        # [ symbolic -> non-symbolic ]\n'
                                              '        #\n'
                                              '        # __tensor_unflatten__ is passed non-symbolic dense tensors and with\n'
                                              '        # meta extracted from fake subclasses. In this case the subclass gets\n'
                                              '        # propagated the meta["ragged_size"] which is still a symint and the\n'
                                              "        # subclass is responsible for making sure that the symint doesn't leak.\n"
                                              '        #\n'
                                              '        # Note that we cannot simply check if is_fake(values) because\n'
                                              '        # during aot autograd, FunctionalTensors are not fake but hold\n'
                                              '        # symbolic sizes.\n'
                                              '        ragged_source = offsets if lengths is None else lengths\n'
                                              '        if has_free_symbols(ragged_source) or has_free_symbols(values):\n'
                                              '            # Associate offsets or lengths (possibly fake, possibly functionalized)\n'
                                              '            # with the ragged_size.\n'
                                              '            _tensor_symint_registry[ragged_source] = meta["ragged_size"]\n'
                                              '\n'
                                              '        return NestedTensor(\n'
                                              '            values,\n'
                                              '            offsets=offsets,\n'
                                              '            lengths=lengths,\n'
                                              '            requires_grad=meta["requires_grad"],\n'
                                              '            _max_seqlen=meta["max_seqlen"],\n'
                                              '            _min_seqlen=meta["min_seqlen"],\n'
                                              '            _ragged_idx=meta["ragged_idx"],\n'
                                              '        )\n'
                                              '\n'
                                              '    @classmethod\n'
                                              '    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):\n'
                                              '        kwargs = {} if kwargs is None else kwargs\n'
                                              '\n'
                                              '        # Lazy import to avoid circular dependency\n'
                                              '        from .ops import lookup_jagged\n'
                                              '\n'
                                              '        fn = lookup_jagged(func, *args, **kwargs)\n'
                                              '        if fn is not None:\n'
                                              '            return fn(*args, **kwargs)\n'
                                              '\n'
                                              '        raise NotImplementedError(func)\n'
                                              '\n'
                                              '    @classmethod\n'
                                              '    def __torch_function__(cls, func, types, args=(), kwargs=None):\n'
                                              '        if kwargs is None:\n'
                                              '            kwargs = {}\n'
                                              '\n'
                                              '        from .ops import jagged_torch_function\n'
                                              '\n'
                                              '        try:\n'
                                              '            return jagged_torch_function(func, *args, **kwargs)\n'
                                              '        except NotImplementedError:\n'
                                              '            pass\n'
                                              '        with torch._C.DisableTorchFunctionSubclass():\n'
                                              '            return func(*args, **kwargs)\n'
                                              '\n'
                                              '\n')],
 'torch/nested/_internal/ops.py': [(0, 0, '# This module comes from another release.\n'),
                                   (0, 0, 'import functools\n'),
                                   (0, 0, 'JAGGED_OPS_TABLE: "Dict[Any, Any]" = {}\n\n\n'),
                                   (0,
                                    0,
                                    'def extract_kwargs(arg):\n'
                                    '    kwargs = {\n'
                                    '        "offsets": arg.offsets(),\n'
                                    '        "_max_seqlen": arg._max_seqlen,\n'
                                    '        "_min_seqlen": arg._min_seqlen,\n'
                                    '    }\n'
                                    '    return kwargs\n'
                                    '\n'
                                    '\n'),
                                   (0,
                                    0,
                                    'def jagged_unary_pointwise(func, *args, **kwargs):\n'
                                    '    from torch.nested._internal.nested_tensor import NestedTensor\n'
                                    '    return NestedTensor(\n'
                                    '        func(args[0]._values, *args[1:], **kwargs), **extract_kwargs(args[0])\n'
                                    '    )\n'
                                    '\n'
                                    '\n'),
                                   (0,
                                    0,
                                    'def check_schema(schema_str: str, func, *args, **kwargs) -> None:\n'
                                    '    import torch\n'
                                    '    from torch.nested._internal.nested_tensor import NestedTensor\n'
                                    '    named_arg_types = schema_str.split(", ")\n'
                                    '    num_optional_args = sum([x.endswith("?") for x in named_arg_types])\n'
                                    '    min_args = len(named_arg_types) - num_optional_args\n'
                                    '\n'
                                    '    if not (len(args) >= min_args and len(args) <= len(named_arg_types)):\n'
                                    '        raise ValueError(\n'
                                    '            f"NestedTensor {func.__name__}({schema_str}): expected at least {min_args} "\n'
                                    '            f"arguments and at most {len(named_arg_types)} arguments, but got: "\n'
                                    '            f"{len(args)} arguments"\n'
                                    '        )\n'
                                    '\n'
                                    '    arg_type_check_fns = {\n'
                                    '        "t": lambda x: isinstance(x, torch.Tensor) and not isinstance(x, NestedTensor),\n'
                                    '        "jt": lambda x: isinstance(x, NestedTensor)\n'
                                    '        and x._lengths is None,  # ops with "jt" require contiguous JT only\n'
                                    '        "jt_all": lambda x: isinstance(\n'
                                    '            x, NestedTensor\n'
                                    '        ),  # ops with "jt_all" can accept all kinds of JT\n'
                                    '        "any": lambda x: True,\n'
                                    '    }\n'
                                    '    for i, named_arg_type in enumerate(named_arg_types):\n'
                                    '        name, arg_type = named_arg_type.split(": ")\n'
                                    '        is_optional = arg_type.endswith("?")\n'
                                    '        normalized_arg_type = arg_type[:-1] if is_optional else arg_type\n'
                                    '        if normalized_arg_type not in arg_type_check_fns.keys():\n'
                                    '            raise AssertionError(f"Unknown arg type: {normalized_arg_type}")\n'
                                    '\n'
                                    '        if i >= len(args):\n'
                                    '            if not is_optional:\n'
                                    '                raise ValueError(\n'
                                    '                    f"NestedTensor {func.__name__}({schema_str}) "\n'
                                    '                    f"missing required argument: {name}"\n'
                                    '                )\n'
                                    '            continue\n'
                                    '\n'
                                    '        if not arg_type_check_fns[normalized_arg_type](args[i]):\n'
                                    '            raise ValueError(\n'
                                    '                f"NestedTensor {func.__name__}({schema_str}): {name} should be of "\n'
                                    '                f"type {arg_type}, but got: {type(args[i])}"\n'
                                    '            )\n'
                                    '\n'
                                    '\n'),
                                   (0,
                                    0,
                                    'def raggedness_matches(nt, size):\n'
                                    '    end = nt._ragged_idx + 1\n'
                                    '    return list(nt._size[:end]) == list(size[:end])\n'
                                    '\n'
                                    '\n'),
                                   (0,
                                    0,
                                    'def squeeze_leading_ones(t):\n'
                                    '    # Note: [ Squeezing leading ones ]\n'
                                    '    #\n'
                                    '    # Squeeze leading ones from t.\n'
                                    '    #\n'
                                    '    # We want:\n'
                                    '    #   (B, j0, ?, ?) + (1, 1, ?, ?) -> (B, j0, ?, ?)\n'
                                    '    #   (B, j0, ?, ?) + (1, 1, 1, ?, ?) -> (1, B, j0, ?, ?)  (not yet supported)\n'
                                    '    #\n'
                                    '    # 1) Squeeze extra ones and grab values from NT\n'
                                    '    #   (1, 1, ?, ?) -> (?, ?)   and   (sum(*), ?, ?) -> (B, j0, ?, ?)\n'
                                    '    # 2) Do dense broadcasting:\n'
                                    '    #   (sum(*), ?, ?) + (?, ?) -> (sum(*), ?, ?)\n'
                                    '    # 3) Construct nested tensor\n'
                                    '    #   (sum(*), ?, ?) -> (B, j0, ?, ?)\n'
                                    '    #\n'
                                    '    # If unsqueezing on the 0th dim becomes supported, we would unsqueeze\n'
                                    '    # at step (4) and we would need to update this function to record how\n'
                                    '    # many ones we unsqueezed.\n'
                                    '    while t.shape[0] == 1:\n'
                                    '        t = t.squeeze(0)\n'
                                    '    return t\n'
                                    '\n'
                                    '\n'),
                                   (0,
                                    0,
                                    'def jagged_binary_pointwise(func, *args, **kwargs):\n'
                                    '    from torch.nested._internal.nested_tensor import NestedTensor\n'
                                    '    import torch\n'
                                    '    a, b = args[0], args[1]\n'
                                    '    assert isinstance(a, NestedTensor) or isinstance(b, NestedTensor)\n'
                                    '\n'
                                    '    mismatch_error_msg = (\n'
                                    '        f"cannot call binary pointwise function {func.__name__} with inputs of shapes "\n'
                                    '        f"{a.shape} and {b.shape}"\n'
                                    '    )\n'
                                    '\n'
                                    '    # a is NT, b is NT\n'
                                    '    if isinstance(a, NestedTensor) and isinstance(b, NestedTensor):\n'
                                    '        # ex: (B, j0, D) + (B, j0, D)\n'
                                    '        # ex: (B, j0, D) + (B, j0, 1)\n'
                                    '        if raggedness_matches(a, b.shape):\n'
                                    '            return NestedTensor(\n'
                                    '                func(a._values, b._values, *args[2:], **kwargs), **extract_kwargs(a)\n'
                                    '            )\n'
                                    '        raise RuntimeError(mismatch_error_msg)\n'
                                    '\n'
                                    '    # either a is NT or b is NT at this point\n'
                                    '    a_is_nt = isinstance(a, NestedTensor)\n'
                                    '    extracted_kwargs = extract_kwargs(a) if a_is_nt else extract_kwargs(b)\n'
                                    '\n'
                                    '    # === Handle broadcasting across the batch / ragged dims ===\n'
                                    '\n'
                                    '    # Easy case: take advantage of pre-existing broadcasting logic\n'
                                    '    # ex: (B, j0, ?, ?) + (?) -> (B, j0, ?, ?)\n'
                                    '    # ex: (B, j0, ?, ?) + (?, ?) -> (B, j0, ?, ?)\n'
                                    '    # ex: (B, j0, ?, ?) + (1, 1, ?, ?) -> (B, j0, ?, ?)\n'
                                    '    nt, t = (a, b) if a_is_nt else (b, a)\n'
                                    '    # See Note: [ Squeezing leading ones ]\n'
                                    '    if t.dim() > nt.dim():\n'
                                    '        raise NotImplementedError("NYI: broadcasting NT with T with larger dim")\n'
                                    '    t_squeezed = squeeze_leading_ones(t)\n'
                                    '    if nt.dim() >= t_squeezed.dim() + 2:\n'
                                    '        lhs, rhs = (nt._values, t_squeezed) if a_is_nt else (t_squeezed, nt._values)\n'
                                    '        return NestedTensor(func(lhs, rhs, *args[2:], **kwargs), **extracted_kwargs)\n'
                                    '\n'
                                    '    # Harder case: do manual broadcasting over unbound components\n'
                                    '    # when NT dim == non-NT dim\n'
                                    '    # ex: (B, j0, D_0, D_1) + (B, 1, D_0, D_1) -> (B, j0, D_0, D_1)\n'
                                    '    if a.dim() == b.dim():\n'
                                    '        # ex: (B, j0, D_0, D_1) + (1, 1, D_0, D_1) -> should\n'
                                    '        # be (B, j0, D_0, D_1) but not yet supported\n'
                                    '        if a.shape[0] != b.shape[0]:\n'
                                    '            raise RuntimeError(mismatch_error_msg)\n'
                                    '\n'
                                    '        # need to use offsets to broadcast across ragged dim properly\n'
                                    '        # NB: inefficient fallback here; Triton codegen can help this\n'
                                    '        # TODO: Make this work with autograd\n'
                                    '        outputs = []\n'
                                    '        for a_comp, b_comp in zip(a.unbind(), b.unbind()):\n'
                                    '            outputs.append(func(a_comp, b_comp, *args[2:], **kwargs))\n'
                                    '        new_values = torch.cat(outputs, dim=0)\n'
                                    '        return NestedTensor(new_values, **extracted_kwargs)\n'
                                    '\n'
                                    '    # ex: (B, j0, D_0, D_1) + (A, B, 1, D_0, D_1) -> error because this breaks the invariant\n'
                                    '    # that ragged dim is wrt left-most batch dim\n'
                                    '    raise RuntimeError(mismatch_error_msg)\n'
                                    '\n'
                                    '\n'),
                                   (0,
                                    0,
                                    'def lookup_jagged(func, *args, **kwargs) -> "Optional[Callable]":\n'
                                    '    import torch\n'
                                    '    dispatch_func = JAGGED_OPS_TABLE.get(func, None)\n'
                                    '    if dispatch_func is not None:\n'
                                    '        return dispatch_func\n'
                                    '\n'
                                    '    # Handle pointwise fallbacks\n'
                                    '    if torch.Tag.pointwise in func.tags:\n'
                                    '        # Assume there aren\'t additional tensors that aren\'t the "unary/binary" args\n'
                                    '        num_tensor_args = sum([isinstance(x, torch.Tensor) for x in args])\n'
                                    '        if num_tensor_args == 1:\n'
                                    '            return functools.partial(jagged_unary_pointwise, func)\n'
                                    '        elif num_tensor_args == 2:\n'
                                    '            check_schema("lhs: any, rhs: any", func, *args, **kwargs)\n'
                                    '            return functools.partial(jagged_binary_pointwise, func)\n'
                                    '\n'
                                    '    return None\n'
                                    '\n'
                                    '\n'),
                                   (0,
                                    0,
                                    'def _outer_to_inner_dim(ndim, dim):\n    assert dim >= 0 and dim < ndim\n    return 0 if dim < 2 else dim - 1\n\n\n'),
                                   (0,
                                    0,
                                    'def _wrap_jagged_dim(ndim, dim, op_name):\n'
                                    '    from torch._prims_common import canonicalize_dims\n'
                                    '\n'
                                    '    wrapped = canonicalize_dims(ndim, dim)\n'
                                    '    if wrapped < 2:\n'
                                    '        raise RuntimeError(\n'
                                    '            f"{op_name}(): not supported for NestedTensor on dim=0 or dim=1"\n'
                                    '        )\n'
                                    '    return _outer_to_inner_dim(ndim, wrapped)\n'
                                    '\n'
                                    '\n'),
                                   (0,
                                    0,
                                    'def jagged_torch_function(func, *args, **kwargs):\n'
                                    '    import torch\n'
                                    '    from torch.nested._internal.sdpa import jagged_scaled_dot_product_attention\n'
                                    '    from torch.fx.operator_schemas import normalize_function\n'
                                    '    from torch.nested._internal.nested_tensor import NestedTensor\n'
                                    '    # SDPA has special kernels that handle nested tensors.\n'
                                    '    # Dispatch to the correct implementation here\n'
                                    '    if func is torch._C._nn.scaled_dot_product_attention:\n'
                                    '        return jagged_scaled_dot_product_attention(*args, **kwargs)\n'
                                    '\n'
                                    "    # Handle flatten() here because it's CompositeImplicit.\n"
                                    '    if func.__name__ == "flatten":\n'
                                    '\n'
                                    '        def _flatten_sig(input, start_dim=0, end_dim=-1):\n'
                                    '            pass\n'
                                    '\n'
                                    '        _, new_kwargs = normalize_function(\n'
                                    '            _flatten_sig, args=args, kwargs=kwargs, normalize_to_only_use_kwargs=True\n'
                                    '        )\n'
                                    '\n'
                                    '        inp = new_kwargs.pop("input")\n'
                                    '        new_kwargs["start_dim"] = _wrap_jagged_dim(\n'
                                    '            inp.dim(), new_kwargs["start_dim"], "flatten"\n'
                                    '        )\n'
                                    '        new_kwargs["end_dim"] = _wrap_jagged_dim(\n'
                                    '            inp.dim(), new_kwargs["end_dim"], "flatten"\n'
                                    '        )\n'
                                    '\n'
                                    '        return NestedTensor(func(inp._values, **new_kwargs), **extract_kwargs(inp))\n'
                                    '\n'
                                    '    raise NotImplementedError(func)\n'
                                    '\n'
                                    '\n')],
 'torch/nested/_internal/sdpa.py': [(0, 0, '# This module comes from another release.\n'),
                                    (0, 0, 'try:\n    from torch._C import _SDPBackend as SDPBackend\nexcept ImportError:\n    pass\n'),
                                    (0,
                                     0,
                                     'def _validate_sdpa_input(\n'
                                     '    query: "torch.Tensor",\n'
                                     '    key: "torch.Tensor",\n'
                                     '    value: "torch.Tensor",\n'
                                     '    attn_mask: "Optional[torch.Tensor]" = None,\n'
                                     '    dropout_p=0.0,\n'
                                     '    is_causal=False,\n'
                                     '    scale=None,\n'
                                     '):\n'
                                     '    from torch.nested._internal.nested_tensor import NestedTensor\n'
                                     '    import torch\n'
                                     '    if (\n'
                                     '        not isinstance(query, NestedTensor)\n'
                                     '        or not isinstance(key, NestedTensor)\n'
                                     '        or not isinstance(value, NestedTensor)\n'
                                     '    ):\n'
                                     '        raise ValueError(\n'
                                     '            f"Expected query, key, and value to be nested tensors, "\n'
                                     '            f"but got query.is_nested: {query.is_nested}, key.is_nested: {key.is_nested}, "\n'
                                     '            f"and value.is_nested: {value.is_nested} instead."\n'
                                     '        )\n'
                                     '    if query.dtype != key.dtype or query.dtype != value.dtype:\n'
                                     '        raise ValueError(\n'
                                     '            f"Expected query, key, and value to have the same dtype, "\n'
                                     '            f"but got query.dtype: {query.dtype}, key.dtype: {key.dtype}, "\n'
                                     '            f"and value.dtype: {value.dtype} instead."\n'
                                     '        )\n'
                                     '    if query.device != key.device or query.device != value.device:\n'
                                     '        raise ValueError(\n'
                                     '            f"Expected query, key, and value to have the same device type, "\n'
                                     '            f"but got query.device: {query.device}, key.device: {key.device}, "\n'
                                     '            f"and value.device: {value.device} instead."\n'
                                     '        )\n'
                                     '    if query.dim() < 2 or key.dim() < 2 or value.dim() < 2:\n'
                                     '        raise ValueError(\n'
                                     '            f"Expected query, key, and value to all be  at least 2 dimensional, but got query.dim: "\n'
                                     '            f"{query.dim()}, key.dim: {key.dim()} and value.dim: {value.dim()} instead."\n'
                                     '        )\n'
                                     '    if query._ragged_idx != key._ragged_idx or query._ragged_idx != value._ragged_idx:\n'
                                     '        raise ValueError(\n'
                                     '            f"Expected query, key, and value to all be ragged on the same dimension, but got ragged "\n'
                                     '            f"dims {query._ragged_idx}, {key._ragged_idx}, and {value._ragged_idx}, respectively."\n'
                                     '        )\n'
                                     '    if attn_mask is not None:\n'
                                     '        # TODO: Figure out whether masks are actually supported for this layout or not\n'
                                     '        raise ValueError("Masks are not yet supported!")\n'
                                     '        if attn_mask.dtype != torch.bool and attn_mask.dtype != query.dtype:\n'
                                     '            raise ValueError(\n'
                                     '                f"Expected attn_mask dtype to be bool or to match query dtype, but got attn_mask.dtype: "\n'
                                     '                f"{attn_mask.dtype}, and query.dtype: {query.dtype} instead."\n'
                                     '            )\n'
                                     '\n'
                                     '\n'),
                                    (0, 0, 'try:\n    from torch._C import _SDPAParams as SDPAParams\nexcept ImportError:\n    pass\n'),
                                    (0,
                                     0,
                                     'def _check_batch_size_nested(params: "SDPAParams", debug=False) -> bool:\n'
                                     '    # This is expected to be called after check_tensor_shapes ensuring that the\n'
                                     "    # size() calls won't error since the inputs are all 4 dimensional\n"
                                     '    q_batch_size = params.query.size(0)\n'
                                     '    k_batch_size = params.key.size(0)\n'
                                     '    v_batch_size = params.value.size(0)\n'
                                     '\n'
                                     '    # num_heads logic for nested input is checked in\n'
                                     '    # check_for_seq_len_0_nested_tensor as there is handling there to make sure\n'
                                     '    # num_heads is not ragged\n'
                                     '    return q_batch_size == k_batch_size and q_batch_size == v_batch_size\n'
                                     '\n'
                                     '\n'),
                                    (0, 0, 'import logging\n'),
                                    (0, 0, 'log = logging.getLogger(__name__)\n\n\n'),
                                    (0,
                                     0,
                                     'def _check_head_dim_size_flash_nested(params: "SDPAParams", debug=False) -> bool:\n'
                                     '    max_size = 256\n'
                                     '    query_size_last = params.query.size(-1)\n'
                                     '    key_size_last = params.key.size(-1)\n'
                                     '    value_size_last = params.value.size(-1)\n'
                                     '    same_head_dim_size = (\n'
                                     '        query_size_last == key_size_last and query_size_last == value_size_last\n'
                                     '    )\n'
                                     '    if not (\n'
                                     '        same_head_dim_size\n'
                                     '        and (query_size_last % 8 == 0)\n'
                                     '        and (query_size_last <= max_size)\n'
                                     '    ):\n'
                                     '        if debug:\n'
                                     '            log.warning(\n'
                                     '                "For NestedTensor inputs, Flash attention requires q,k,v to have the same "\n'
                                     '                "last dimension and to be a multiple of 8 and less than or equal to 256. "\n'
                                     '                "Got Query.size(-1): %d, Key.size(-1): %d, Value.size(-1): %d instead.",\n'
                                     '                query_size_last,\n'
                                     '                key_size_last,\n'
                                     '                value_size_last,\n'
                                     '            )\n'
                                     '        return False\n'
                                     '    return True\n'
                                     '\n'
                                     '\n'),
                                    (0,
                                     0,
                                     'def _check_for_seq_len_0_and_consistent_head_dim_nested_helper(\n'
                                     '    param: "torch.Tensor", param_name: str, debug=False\n'
                                     ') -> bool:\n'
                                     '    from torch.nested._internal.nested_tensor import NestedTensor\n'
                                     '    assert isinstance(param, NestedTensor), "param should be a jagged NT"\n'
                                     '\n'
                                     '    if param._ragged_idx == 1:\n'
                                     '        # num_head_dims is ragged\n'
                                     '        if debug:\n'
                                     '            log.warning(\n'
                                     '                "Fused kernels do not support ragged num_head_dims, %s has a ragged num_heads.",\n'
                                     '                param_name,\n'
                                     '            )\n'
                                     '        return False\n'
                                     '\n'
                                     '    # This is being called inside sdp with shape [batch, heads, {seq_len}, dim]\n'
                                     '    if param._min_seqlen == 0:\n'
                                     '        if debug:\n'
                                     '            log.warning(\n'
                                     '                "Fused kernels do not support seq_len == 0, %s has a seq len of 0.",\n'
                                     '                param_name,\n'
                                     '            )\n'
                                     '        return False\n'
                                     '\n'
                                     '    return True\n'
                                     '\n'
                                     '\n'),
                                    (0,
                                     0,
                                     'def _try_broadcast_param_size(q_size, k_size, v_size, param_name, debug=False) -> bool:\n'
                                     '    max_size = max(q_size, k_size, v_size)\n'
                                     '    if (\n'
                                     '        (q_size != max_size and q_size != 1)\n'
                                     '        or (k_size != max_size and k_size != 1)\n'
                                     '        or (v_size != max_size and v_size != 1)\n'
                                     '    ):\n'
                                     '        if debug:\n'
                                     '            log.warning(\n'
                                     '                "Both fused kernels require query, key and value to have broadcastable %s, "\n'
                                     '                "got Query %s %d, Key %s %d, Value %s %d instead.",\n'
                                     '                param_name,\n'
                                     '                param_name,\n'
                                     '                q_size,\n'
                                     '                param_name,\n'
                                     '                k_size,\n'
                                     '                param_name,\n'
                                     '                v_size,\n'
                                     '            )\n'
                                     '        return False\n'
                                     '    return True\n'
                                     '\n'
                                     '\n'),
                                    (0,
                                     0,
                                     'def _check_for_seq_len_0_nested(params: "SDPAParams", debug=False) -> bool:\n'
                                     '    # When this function is called we are assured that the nt is dim==4\n'
                                     '    q_is_safe = (\n'
                                     '        _check_for_seq_len_0_and_consistent_head_dim_nested_helper(\n'
                                     '            params.query, "query", debug\n'
                                     '        )\n'
                                     '        if params.query.is_nested\n'
                                     '        else True\n'
                                     '    )\n'
                                     '    # short circuit if any is unsafe\n'
                                     '    if not q_is_safe:\n'
                                     '        return False\n'
                                     '\n'
                                     '    k_is_safe = (\n'
                                     '        _check_for_seq_len_0_and_consistent_head_dim_nested_helper(\n'
                                     '            params.key, "key", debug\n'
                                     '        )\n'
                                     '        if params.key.is_nested\n'
                                     '        else True\n'
                                     '    )\n'
                                     '    # short circuit if any is unsafe\n'
                                     '    if not k_is_safe:\n'
                                     '        return False\n'
                                     '\n'
                                     '    v_is_safe = (\n'
                                     '        _check_for_seq_len_0_and_consistent_head_dim_nested_helper(\n'
                                     '            params.value, "value", debug\n'
                                     '        )\n'
                                     '        if params.value.is_nested\n'
                                     '        else True\n'
                                     '    )\n'
                                     '    # short circuit if any is unsafe\n'
                                     '    if not v_is_safe:\n'
                                     '        return False\n'
                                     '\n'
                                     '    # We now know none of the inputs have ragged num_heads, so we can safely\n'
                                     '    # access .size(1)\n'
                                     '    q_num_heads = params.query.size(1)\n'
                                     '    k_num_heads = params.key.size(1)\n'
                                     '    v_num_heads = params.value.size(1)\n'
                                     '    same_num_heads = q_num_heads == k_num_heads and q_num_heads == v_num_heads\n'
                                     '\n'
                                     '    if not same_num_heads:\n'
                                     '        if (\n'
                                     '            params.query.requires_grad\n'
                                     '            or params.key.requires_grad\n'
                                     '            or params.value.requires_grad\n'
                                     '        ):\n'
                                     '            if debug:\n'
                                     '                log.warning(\n'
                                     '                    "Both fused kernels do not support training with broadcasted NT inputs."\n'
                                     '                )\n'
                                     '            return False\n'
                                     '        return _try_broadcast_param_size(\n'
                                     '            q_num_heads, k_num_heads, v_num_heads, "num heads", debug\n'
                                     '        )\n'
                                     '    return True\n'
                                     '\n'
                                     '\n'),
                                    (0,
                                     0,
                                     'def _can_use_flash_sdpa_jagged(params: "SDPAParams", debug=False) -> bool:\n'
                                     '    constraints = (\n'
                                     '        _check_batch_size_nested,\n'
                                     '        _check_head_dim_size_flash_nested,\n'
                                     '        _check_for_seq_len_0_nested,\n'
                                     '    )\n'
                                     '    for constraint in constraints:\n'
                                     '        if not constraint(params, debug):\n'
                                     '            return False\n'
                                     '    return True\n'
                                     '\n'
                                     '\n'),
                                    (0,
                                     0,
                                     'def _check_requires_grad_nested(params: "SDPAParams", debug=False) -> bool:\n'
                                     '    if (\n'
                                     '        params.query.requires_grad\n'
                                     '        or params.key.requires_grad\n'
                                     '        or params.value.requires_grad\n'
                                     '    ):\n'
                                     "        # TODO: This can be done, it just isn't written yet\n"
                                     '        if debug:\n'
                                     '            log.warning(\n'
                                     '                "Memory efficient attention currently doesn\'t support training with NT inputs."\n'
                                     '            )\n'
                                     '        return False\n'
                                     '    return True\n'
                                     '\n'
                                     '\n'),
                                    (0,
                                     0,
                                     'def _can_use_efficient_sdpa_jagged(params: "SDPAParams", debug=False) -> bool:\n'
                                     '    constraints = (\n'
                                     '        _check_requires_grad_nested,\n'
                                     '        _check_batch_size_nested,\n'
                                     '        _check_for_seq_len_0_nested,\n'
                                     '    )\n'
                                     '    for constraint in constraints:\n'
                                     '        if not constraint(params, debug):\n'
                                     '            return False\n'
                                     '    return True\n'
                                     '\n'
                                     '\n'),
                                    (0,
                                     0,
                                     'def _can_use_math_sdpa_jagged(params: "SDPAParams", debug=False) -> bool:\n'
                                     '    if (\n'
                                     '        not params.query.transpose(1, 2).is_contiguous()\n'
                                     '        or not params.key.transpose(1, 2).is_contiguous()\n'
                                     '        or not params.value.transpose(1, 2).is_contiguous()\n'
                                     '    ):\n'
                                     '        if debug:\n'
                                     '            log.warning(\n'
                                     '                "If inputs are nested tensors they must be contiguous after transposing."\n'
                                     '            )\n'
                                     '        return False\n'
                                     '    if params.is_causal:\n'
                                     '        if debug:\n'
                                     '            log.warning(\n'
                                     '                "Nested tensors for query / key are not supported when is_causal=True."\n'
                                     '            )\n'
                                     '        return False\n'
                                     '    return True\n'
                                     '\n'
                                     '\n'),
                                    (0,
                                     0,
                                     'def _select_sdp_backend(query, key, value, attn_mask, dropout, is_causal):\n'
                                     '    from torch.backends.cuda import flash_sdp_enabled\n'
                                     '    from torch.backends.cuda import mem_efficient_sdp_enabled\n'
                                     '    from torch.backends.cuda import math_sdp_enabled\n'
                                     '    from torch.backends.cuda import can_use_flash_attention\n'
                                     '    from torch.backends.cuda import can_use_efficient_attention\n'
                                     '    if (\n'
                                     '        not flash_sdp_enabled()\n'
                                     '        and not mem_efficient_sdp_enabled()\n'
                                     '        and not math_sdp_enabled()\n'
                                     '    ):\n'
                                     '        return SDPBackend.ERROR\n'
                                     '\n'
                                     '    ordering = (\n'
                                     '        SDPBackend.FLASH_ATTENTION,\n'
                                     '        SDPBackend.EFFICIENT_ATTENTION,\n'
                                     '        SDPBackend.MATH,\n'
                                     '    )\n'
                                     '\n'
                                     '    params = SDPAParams(query, key, value, attn_mask, dropout, is_causal)\n'
                                     '\n'
                                     '    for backend in ordering:\n'
                                     '        if backend == SDPBackend.FLASH_ATTENTION:\n'
                                     '            if can_use_flash_attention(params) and _can_use_flash_sdpa_jagged(params):\n'
                                     '                return SDPBackend.FLASH_ATTENTION\n'
                                     '        if backend == SDPBackend.EFFICIENT_ATTENTION:\n'
                                     '            if can_use_efficient_attention(params) and _can_use_efficient_sdpa_jagged(\n'
                                     '                params\n'
                                     '            ):\n'
                                     '                return SDPBackend.EFFICIENT_ATTENTION\n'
                                     '        if backend == SDPBackend.MATH:\n'
                                     '            if math_sdp_enabled() and _can_use_math_sdpa_jagged(params):\n'
                                     '                return SDPBackend.MATH\n'
                                     '\n'
                                     '    log.warning("Memory efficient kernel not used because:")\n'
                                     '    can_use_efficient_attention(params, debug=True)\n'
                                     '    _can_use_efficient_sdpa_jagged(params, debug=True)\n'
                                     '    log.warning("Flash attention kernel not used because:")\n'
                                     '    can_use_flash_attention(params, debug=True)\n'
                                     '    _can_use_flash_sdpa_jagged(params, debug=True)\n'
                                     '    log.warning("Math attention kernel not used because:")\n'
                                     '    _can_use_math_sdpa_jagged(params, debug=True)\n'
                                     '    return SDPBackend.ERROR\n'
                                     '\n'
                                     '\n'),
                                    (0,
                                     0,
                                     'def _pad_last_dim(\n'
                                     '    tensor: "torch.Tensor", alignment_size: int, slice: bool\n'
                                     ') -> "torch.Tensor":\n'
                                     '    import torch\n'
                                     '    # FlashAttentionV2 requires that head dimension be a multiple of 8\n'
                                     '    # This was previously done within the kernel, however\n'
                                     '    # This causes the kernel to maybe alias query, key, value\n'
                                     '    # So instead we pad the head_dimensions to be a multiple of 8\n'
                                     '    # in the composite region\n'
                                     '    last_dim_size = tensor.size(-1)\n'
                                     '    if last_dim_size % alignment_size == 0:\n'
                                     '        return tensor\n'
                                     '    pad_count = alignment_size - (last_dim_size % alignment_size)\n'
                                     '    tensor = torch.nn.functional.pad(tensor, [0, pad_count])\n'
                                     '    if slice:\n'
                                     '        return tensor[..., 0:last_dim_size]\n'
                                     '    return tensor\n'
                                     '\n'
                                     '\n'),
                                    (0, 0, 'import math\n'),
                                    (0,
                                     0,
                                     'def _calculate_scale(query, scale):\n'
                                     '    softmax_scale = scale if scale is not None else math.sqrt(1.0 / query.size(-1))\n'
                                     '    return softmax_scale\n'
                                     '\n'
                                     '\n'),
                                    (0,
                                     0,
                                     'def _cumulative_and_max_seq_len_nnz(qkv: "torch.Tensor") -> "Tuple[torch.Tensor, int, int]":\n'
                                     '    from torch.nested._internal.nested_tensor import NestedTensor\n'
                                     '    import torch\n'
                                     '    # This function is used to calculate two pieces of metadata that are needed\n'
                                     '    # for use with flash-attention and efficient_attention kernels. They are the\n'
                                     '    # cumulative sequence_length over a batch of sequences and the maximum\n'
                                     '    # sequence length.\n'
                                     '\n'
                                     '    # It returns a tuple of cumulative sequence lengths and the maximum sequence\n'
                                     '    # length, and the last element in the cumulative_sequence_lengths\n'
                                     '    if not isinstance(qkv, NestedTensor):\n'
                                     '        raise ValueError("QKV must be nested for flash cumulative_seq_len calculation.")\n'
                                     '\n'
                                     '    if qkv.lengths() is None:\n'
                                     '        # TODO: Explore performance impact of copying\n'
                                     '        cumulative_seqlen = qkv.offsets().to(dtype=torch.int32, device=qkv.device)\n'
                                     '        max_seqlen = qkv._max_seqlen\n'
                                     '        n_elem = qkv.values().shape[0]\n'
                                     '    else:\n'
                                     '        # TODO: Explore performance impact of copying\n'
                                     '        cumulative_seqlen = (\n'
                                     '            qkv.lengths().cumsum(0).to(dtype=torch.int32, device=qkv.device)\n'
                                     '        )\n'
                                     '        batch_size = qkv.size(0)\n'
                                     '        max_seqlen = qkv._max_seqlen\n'
                                     '        # TODO: Explore performance impact when compiling\n'
                                     '        n_elem = int(cumulative_seqlen[-1].item())\n'
                                     '    return cumulative_seqlen, max_seqlen, n_elem\n'
                                     '\n'
                                     '\n'),
                                    (0,
                                     0,
                                     'def _is_safe_to_get_storage_as_tensor(tensor: "torch.Tensor"):\n'
                                     '    from torch.nested._internal.nested_tensor import NestedTensor\n'
                                     '    # This function checks if a nested tensor is valid for\n'
                                     '    # use with the flash-attention and efficient_attention kernels without\n'
                                     '    # needing to call contiguous on the nested tensor input.\n'
                                     "    # It checks that the storage offsets' adjacent_differences are a constant\n"
                                     '    # mutiple of the previous tensor in the nested tensor and that the strides\n'
                                     '    # are monitonically decreasing. This check is done after calling transpose on\n'
                                     '    # the nested tensor resulting in a Nt of shape [bsz, {seq_len}, num_heads, dim]\n'
                                     '\n'
                                     '    # Returns a boolean indicating if contiguous needs to be called for input\n'
                                     '    assert isinstance(tensor, NestedTensor)\n'
                                     '    offsets = tensor.offsets()\n'
                                     '    strides = tensor._stride\n'
                                     '\n'
                                     '    n_tensors = offsets.size(0) - 1\n'
                                     '    if n_tensors <= 1:\n'
                                     '        return True\n'
                                     '\n'
                                     '    # Check initially that the tensor strides are in strictly descending order\n'
                                     '    prev_stride = strides[1]\n'
                                     '    for stride in strides[2:]:\n'
                                     '        if prev_stride <= stride:\n'
                                     '            # This would mean that the last stride is greater than the seq_len\n'
                                     '            # stride\n'
                                     '            return False\n'
                                     '        prev_stride = stride\n'
                                     '\n'
                                     '    # Congrats you made it!\n'
                                     '    return True\n'
                                     '\n'
                                     '\n'),
                                    (0,
                                     0,
                                     'def _view_as_dense(\n'
                                     '    tensor: "torch.Tensor", Nnz: int, num_heads: int, head_dim: int\n'
                                     ') -> "torch.Tensor":\n'
                                     '    if tensor.is_nested:\n'
                                     '        return tensor.values()\n'
                                     '    return tensor.view(Nnz, num_heads, head_dim)\n'
                                     '\n'
                                     '\n'),
                                    (0,
                                     0,
                                     'def _sdpa_nested_preprocessing(query, key, value):\n'
                                     '    # Query (Batch x Num_heads x {Q_seq_len}  x Dim_per_head)\n'
                                     '    # Key   (Batch x Num_heads x {KV_seq_len} x Dim_per_head)\n'
                                     '    # Value (Batch x Num_heads x {KV_seq_len} x Dim_per_head)\n'
                                     '    q_batch_size = query.size(0)\n'
                                     '    k_batch_size = key.size(0)\n'
                                     '    v_batch_size = value.size(0)\n'
                                     '\n'
                                     '    q_num_heads = query.size(1)\n'
                                     '    k_num_heads = key.size(1)\n'
                                     '    v_num_heads = value.size(1)\n'
                                     '\n'
                                     '    if not (q_batch_size == k_batch_size and q_batch_size == v_batch_size) or not (\n'
                                     '        q_num_heads == k_num_heads and k_num_heads == v_num_heads\n'
                                     '    ):\n'
                                     '        raise RuntimeError(\n'
                                     '            "This path is currently not implemented for jagged layout NT."\n'
                                     '        )\n'
                                     '        # return _sdpa_nested_preprocessing_with_broadcast(query, key, value)\n'
                                     '\n'
                                     '    num_heads = query.size(1)\n'
                                     '    head_dim_qk = query.size(3)\n'
                                     '    head_dim_v = value.size(3)\n'
                                     '    q_t = query.transpose(1, 2)\n'
                                     '    k_t = key.transpose(1, 2)\n'
                                     '    v_t = value.transpose(1, 2)\n'
                                     '\n'
                                     '    (\n'
                                     '        cumulative_sequence_length_q,\n'
                                     '        max_seqlen_batch_q,\n'
                                     '        Nnz_q,\n'
                                     '    ) = _cumulative_and_max_seq_len_nnz(q_t)\n'
                                     '    (\n'
                                     '        cumulative_sequence_length_kv,\n'
                                     '        max_seqlen_batch_kv,\n'
                                     '        Nnz_kv,\n'
                                     '    ) = _cumulative_and_max_seq_len_nnz(k_t)\n'
                                     '\n'
                                     '    # [TODO] K and V have to have the same Nnz, should probably torch_check\n'
                                     '    # assume in order to not iterate over v\n'
                                     '\n'
                                     "    # If the physical layout of the NestedTensor's storage\n"
                                     '    # is not: batch, {seq_len}, num_heads, head_dim then we need\n'
                                     '    # to call contiguous\n'
                                     '    if not q_t.is_contiguous() and not _is_safe_to_get_storage_as_tensor(q_t):\n'
                                     '        q_t = q_t.contiguous()\n'
                                     '    if not k_t.is_contiguous() and not _is_safe_to_get_storage_as_tensor(k_t):\n'
                                     '        k_t = k_t.contiguous()\n'
                                     '    if not v_t.is_contiguous() and not _is_safe_to_get_storage_as_tensor(v_t):\n'
                                     '        v_t = v_t.contiguous()\n'
                                     '\n'
                                     '    query_buffer_reshaped = _view_as_dense(q_t, Nnz_q, num_heads, head_dim_qk)\n'
                                     '    key_buffer_reshaped = _view_as_dense(k_t, Nnz_kv, num_heads, head_dim_qk)\n'
                                     '    value_buffer_reshaped = _view_as_dense(v_t, Nnz_kv, num_heads, head_dim_v)\n'
                                     '\n'
                                     '    output_nt_info = {\n'
                                     '        "offsets": q_t.offsets(),\n'
                                     '        "_max_seqlen": q_t._max_seqlen,\n'
                                     '        "_min_seqlen": q_t._min_seqlen,\n'
                                     '    }\n'
                                     '\n'
                                     '    return (\n'
                                     '        query_buffer_reshaped,\n'
                                     '        key_buffer_reshaped,\n'
                                     '        value_buffer_reshaped,\n'
                                     '        cumulative_sequence_length_q,\n'
                                     '        cumulative_sequence_length_kv,\n'
                                     '        max_seqlen_batch_q,\n'
                                     '        max_seqlen_batch_kv,\n'
                                     '        output_nt_info,\n'
                                     '    )\n'
                                     '\n'
                                     '\n'),
                                    (0,
                                     0,
                                     'def _post_process_flash_output(out: "torch.Tensor", og_size):\n'
                                     '    if not out.is_nested and out.size(-1) != og_size:\n'
                                     '        out = out[..., 0:og_size]\n'
                                     '    return out\n'
                                     '\n'
                                     '\n'),
                                    (0,
                                     0,
                                     'def jagged_scaled_dot_product_attention(\n'
                                     '    query: "torch.Tensor",\n'
                                     '    key: "torch.Tensor",\n'
                                     '    value: "torch.Tensor",\n'
                                     '    attn_mask: "Optional[torch.Tensor]" = None,\n'
                                     '    dropout_p=0.0,\n'
                                     '    is_causal=False,\n'
                                     '    scale=None,\n'
                                     '):\n'
                                     '    from torch.nested._internal.nested_tensor import NestedTensor\n'
                                     '    from torch.nn import functional as F\n'
                                     '    import torch\n'
                                     '    _validate_sdpa_input(query, key, value, attn_mask, dropout_p, is_causal, scale)\n'
                                     '    # for mypy, ugh\n'
                                     '    assert (\n'
                                     '        isinstance(query, NestedTensor)\n'
                                     '        and isinstance(key, NestedTensor)\n'
                                     '        and isinstance(value, NestedTensor)\n'
                                     '    )\n'
                                     '\n'
                                     '    # Special path for non-ragged sequence length (e.g. for SAM where we have a ragged\n'
                                     '    # second batch dim instead). For this case, we can just send the dense buffers through\n'
                                     '    # vanilla SDPA.\n'
                                     '    if query.dim() > 3 and key.dim() > 3 and value.dim() > 3 and query._ragged_idx == 1:\n'
                                     '        from torch.nested._internal.ops import extract_kwargs\n'
                                     '\n'
                                     '        output = F.scaled_dot_product_attention(\n'
                                     '            query._values,\n'
                                     '            key._values,\n'
                                     '            value._values,\n'
                                     '            attn_mask=(\n'
                                     '                attn_mask._values if isinstance(attn_mask, NestedTensor) else attn_mask\n'
                                     '            ),\n'
                                     '            dropout_p=dropout_p,\n'
                                     '            is_causal=is_causal,\n'
                                     '            scale=scale,\n'
                                     '        )\n'
                                     '\n'
                                     '        return NestedTensor(output, **extract_kwargs(query))\n'
                                     '\n'
                                     '    compute_logsumexp = query.requires_grad or key.requires_grad or value.requires_grad\n'
                                     '\n'
                                     '    backend_choice = _select_sdp_backend(\n'
                                     '        query, key, value, attn_mask, dropout_p, is_causal\n'
                                     '    )\n'
                                     '\n'
                                     '    if backend_choice == SDPBackend.FLASH_ATTENTION:\n'
                                     '        og_size = query.size(-1)\n'
                                     '        query_padded = _pad_last_dim(query, 8, False)\n'
                                     '        key_padded = _pad_last_dim(key, 8, False)\n'
                                     '        value_padded = _pad_last_dim(value, 8, False)\n'
                                     '        # We need to calculate the scale based off the OG head dim size\n'
                                     '        og_scale = _calculate_scale(query, scale)\n'
                                     '        (\n'
                                     '            query_buffer_reshaped,\n'
                                     '            key_buffer_reshaped,\n'
                                     '            value_buffer_reshaped,\n'
                                     '            cumulative_sequence_length_q,\n'
                                     '            cumulative_sequence_length_kv,\n'
                                     '            max_seqlen_batch_q,\n'
                                     '            max_seqlen_batch_kv,\n'
                                     '            output_nt_info,\n'
                                     '        ) = _sdpa_nested_preprocessing(query_padded, key_padded, value_padded)\n'
                                     '\n'
                                     '        (\n'
                                     '            attention,\n'
                                     '            logsumexp,\n'
                                     '            philox_seed,\n'
                                     '            philox_offset,\n'
                                     '            debug_attn_mask,\n'
                                     '        ) = torch.ops.aten._flash_attention_forward(\n'
                                     '            query_buffer_reshaped,\n'
                                     '            key_buffer_reshaped,\n'
                                     '            value_buffer_reshaped,\n'
                                     '            cumulative_sequence_length_q,\n'
                                     '            cumulative_sequence_length_kv,\n'
                                     '            max_seqlen_batch_q,\n'
                                     '            max_seqlen_batch_kv,\n'
                                     '            dropout_p,\n'
                                     '            is_causal,\n'
                                     '            False,\n'
                                     '            scale=og_scale,\n'
                                     '        )\n'
                                     '\n'
                                     '        # Reshape output to convert nnz to batch_size and seq_len\n'
                                     '        attention = NestedTensor(attention, **output_nt_info).transpose(1, 2)\n'
                                     '        return _post_process_flash_output(attention, og_size)\n'
                                     '    elif backend_choice == SDPBackend.EFFICIENT_ATTENTION:\n'
                                     '        (\n'
                                     '            query_reshaped,\n'
                                     '            key_reshaped,\n'
                                     '            value_reshaped,\n'
                                     '            cumulative_sequence_length_q,\n'
                                     '            cumulative_sequence_length_kv,\n'
                                     '            max_seqlen_batch_q,\n'
                                     '            _,\n'
                                     '            output_nt_info,\n'
                                     '        ) = _sdpa_nested_preprocessing(query, key, value)\n'
                                     '        (\n'
                                     '            attention,\n'
                                     '            log_sumexp,\n'
                                     '            seed,\n'
                                     '            offset,\n'
                                     '            max_seqlen_q,\n'
                                     '            max_seqlen_batch_kv,\n'
                                     '        ) = torch.ops.aten._efficient_attention_forward(\n'
                                     '            query_reshaped.unsqueeze(0),\n'
                                     '            key_reshaped.unsqueeze(0),\n'
                                     '            value_reshaped.unsqueeze(0),\n'
                                     '            None,\n'
                                     '            cumulative_sequence_length_q,\n'
                                     '            cumulative_sequence_length_kv,\n'
                                     '            max_seqlen_batch_q,\n'
                                     '            dropout_p,\n'
                                     '            int(is_causal),\n'
                                     '            compute_logsumexp,\n'
                                     '            scale=scale,\n'
                                     '        )\n'
                                     '\n'
                                     '        # Reshape output to convert nnz to batch_size and seq_len\n'
                                     '        return NestedTensor(attention.squeeze(0), **output_nt_info).transpose(1, 2)\n'
                                     '    elif backend_choice == SDPBackend.MATH:\n'
                                     '        return torch._scaled_dot_product_attention_math(\n'
                                     '            query, key, value, attn_mask, dropout_p, is_causal, scale=scale\n'
                                     '        )[0]\n'
                                     '    else:\n'
                                     '        raise RuntimeError(\n'
                                     '            "No viable backend for scaled_dot_product_attention was found."\n'
                                     '        )\n'
                                     '\n'
                                     '\n')]}
apply('torch', 'torch', '2.1.2', HASHES, EDITS, late=True)
