"""Patches torch 2.2.2 in memory. It refuses any other version.

Import it before or after torch, in every process. No file is changed.

Written by `bugmatrix explain`, from the code of torch 2.3.0. It was verified by a few small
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


HASHES = {'torch/backends/__init__.py': 'debf1a62b0a54f264681e4ea32c607de3388a8b973629dd240d9da38969dd8f3',
 'torch/backends/mha/__init__.py': 'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855',
 'torch/nn/modules/transformer.py': '2c37696b347263473070f6ecf90974c06130dfd296fc707c71e2897a440b1a4c'}
EDITS = {'torch/backends/__init__.py': [(68, 68, 'from torch.backends import mha\n')],
 'torch/backends/mha/__init__.py': [(0, 0, '# This module comes from another release.\n'),
                                    (0, 0, '_is_fastpath_enabled: bool = True\n\n\n'),
                                    (0,
                                     0,
                                     'def get_fastpath_enabled() -> bool:\n'
                                     '    """Returns whether fast path for TransformerEncoder and MultiHeadAttention\n'
                                     '    is enabled, or ``True`` if jit is scripting.\n'
                                     '\n'
                                     '    ..note:\n'
                                     '        The fastpath might not be run even if ``get_fastpath_enabled`` returns\n'
                                     '        ``True`` unless all conditions on inputs are met.\n'
                                     '    """\n'
                                     '    import torch\n'
                                     '    if not torch.jit.is_scripting():\n'
                                     '        return _is_fastpath_enabled\n'
                                     '    return True\n'
                                     '\n'
                                     '\n')],
 'torch/nn/modules/transformer.py': [(593,
                                      717,
                                      '    def forward(\n'
                                      '            self,\n'
                                      '            src: Tensor,\n'
                                      '            src_mask: Optional[Tensor] = None,\n'
                                      '            src_key_padding_mask: Optional[Tensor] = None,\n'
                                      '            is_causal: bool = False) -> Tensor:\n'
                                      '        r"""Pass the input through the encoder layer.\n'
                                      '\n'
                                      '        Args:\n'
                                      '            src: the sequence to the encoder layer (required).\n'
                                      '            src_mask: the mask for the src sequence (optional).\n'
                                      '            src_key_padding_mask: the mask for the src keys per batch (optional).\n'
                                      '            is_causal: If specified, applies a causal mask as ``src mask``.\n'
                                      '                Default: ``False``.\n'
                                      '                Warning:\n'
                                      '                ``is_causal`` provides a hint that ``src_mask`` is the\n'
                                      '                causal mask. Providing incorrect hints can result in\n'
                                      '                incorrect execution, including forward and backward\n'
                                      '                compatibility.\n'
                                      '\n'
                                      '        Shape:\n'
                                      '            see the docs in Transformer class.\n'
                                      '        """\n'
                                      '        src_key_padding_mask = F._canonical_mask(\n'
                                      '            mask=src_key_padding_mask,\n'
                                      '            mask_name="src_key_padding_mask",\n'
                                      '            other_type=F._none_or_dtype(src_mask),\n'
                                      '            other_name="src_mask",\n'
                                      '            target_type=src.dtype\n'
                                      '        )\n'
                                      '\n'
                                      '        src_mask = F._canonical_mask(\n'
                                      '            mask=src_mask,\n'
                                      '            mask_name="src_mask",\n'
                                      '            other_type=None,\n'
                                      '            other_name="",\n'
                                      '            target_type=src.dtype,\n'
                                      '            check_other=False,\n'
                                      '        )\n'
                                      '\n'
                                      '        is_fastpath_enabled = torch.backends.mha.get_fastpath_enabled()\n'
                                      '\n'
                                      '        # see Fig. 1 of https://arxiv.org/pdf/2002.04745v1.pdf\n'
                                      "        why_not_sparsity_fast_path = ''\n"
                                      '        if not is_fastpath_enabled:\n'
                                      '            why_not_sparsity_fast_path = "torch.backends.mha.get_fastpath_enabled() was not True"\n'
                                      '        elif not src.dim() == 3:\n'
                                      '            why_not_sparsity_fast_path = f"input not batched; expected src.dim() of 3 but got {src.dim()}"\n'
                                      '        elif self.training:\n'
                                      '            why_not_sparsity_fast_path = "training is enabled"\n'
                                      '        elif not self.self_attn.batch_first:\n'
                                      '            why_not_sparsity_fast_path = "self_attn.batch_first was not True"\n'
                                      '        elif self.self_attn.in_proj_bias is None:\n'
                                      '            why_not_sparsity_fast_path = "self_attn was passed bias=False"\n'
                                      '        elif not self.self_attn._qkv_same_embed_dim:\n'
                                      '            why_not_sparsity_fast_path = "self_attn._qkv_same_embed_dim was not True"\n'
                                      '        elif not self.activation_relu_or_gelu:\n'
                                      '            why_not_sparsity_fast_path = "activation_relu_or_gelu was not True"\n'
                                      '        elif not (self.norm1.eps == self.norm2.eps):\n'
                                      '            why_not_sparsity_fast_path = "norm1.eps is not equal to norm2.eps"\n'
                                      '        elif src.is_nested and (src_key_padding_mask is not None or src_mask is not None):\n'
                                      '            why_not_sparsity_fast_path = "neither src_key_padding_mask nor src_mask are not supported with NestedTensor '
                                      'input"\n'
                                      '        elif self.self_attn.num_heads % 2 == 1:\n'
                                      '            why_not_sparsity_fast_path = "num_head is odd"\n'
                                      '        elif torch.is_autocast_enabled():\n'
                                      '            why_not_sparsity_fast_path = "autocast is enabled"\n'
                                      '        if not why_not_sparsity_fast_path:\n'
                                      '            tensor_args = (\n'
                                      '                src,\n'
                                      '                self.self_attn.in_proj_weight,\n'
                                      '                self.self_attn.in_proj_bias,\n'
                                      '                self.self_attn.out_proj.weight,\n'
                                      '                self.self_attn.out_proj.bias,\n'
                                      '                self.norm1.weight,\n'
                                      '                self.norm1.bias,\n'
                                      '                self.norm2.weight,\n'
                                      '                self.norm2.bias,\n'
                                      '                self.linear1.weight,\n'
                                      '                self.linear1.bias,\n'
                                      '                self.linear2.weight,\n'
                                      '                self.linear2.bias,\n'
                                      '            )\n'
                                      '\n'
                                      '            # We have to use list comprehensions below because TorchScript does not support\n'
                                      '            # generator expressions.\n'
                                      '            _supported_device_type = ["cpu", "cuda", torch.utils.backend_registration._privateuse1_backend_name]\n'
                                      '            if torch.overrides.has_torch_function(tensor_args):\n'
                                      '                why_not_sparsity_fast_path = "some Tensor argument has_torch_function"\n'
                                      '            elif not all((x.device.type in _supported_device_type) for x in tensor_args):\n'
                                      '                why_not_sparsity_fast_path = ("some Tensor argument\'s device is neither one of "\n'
                                      '                                              f"{_supported_device_type}")\n'
                                      '            elif torch.is_grad_enabled() and any(x.requires_grad for x in tensor_args):\n'
                                      '                why_not_sparsity_fast_path = ("grad is enabled and at least one of query or the "\n'
                                      '                                              "input/output projection weights or biases requires_grad")\n'
                                      '\n'
                                      '            if not why_not_sparsity_fast_path:\n'
                                      '                merged_mask, mask_type = self.self_attn.merge_masks(src_mask, src_key_padding_mask, src)\n'
                                      '                return torch._transformer_encoder_layer_fwd(\n'
                                      '                    src,\n'
                                      '                    self.self_attn.embed_dim,\n'
                                      '                    self.self_attn.num_heads,\n'
                                      '                    self.self_attn.in_proj_weight,\n'
                                      '                    self.self_attn.in_proj_bias,\n'
                                      '                    self.self_attn.out_proj.weight,\n'
                                      '                    self.self_attn.out_proj.bias,\n'
                                      '                    self.activation_relu_or_gelu == 2,\n'
                                      '                    self.norm_first,\n'
                                      '                    self.norm1.eps,\n'
                                      '                    self.norm1.weight,\n'
                                      '                    self.norm1.bias,\n'
                                      '                    self.norm2.weight,\n'
                                      '                    self.norm2.bias,\n'
                                      '                    self.linear1.weight,\n'
                                      '                    self.linear1.bias,\n'
                                      '                    self.linear2.weight,\n'
                                      '                    self.linear2.bias,\n'
                                      '                    merged_mask,\n'
                                      '                    mask_type,\n'
                                      '                )\n'
                                      '\n'
                                      '\n'
                                      '        x = src\n'
                                      '        if self.norm_first:\n'
                                      '            x = x + self._sa_block(self.norm1(x), src_mask, src_key_padding_mask, is_causal=is_causal)\n'
                                      '            x = x + self._ff_block(self.norm2(x))\n'
                                      '        else:\n'
                                      '            x = self.norm1(x + self._sa_block(x, src_mask, src_key_padding_mask, is_causal=is_causal))\n'
                                      '            x = self.norm2(x + self._ff_block(x))\n'
                                      '\n'
                                      '        return x\n')]}
apply('torch', 'torch', '2.2.2', HASHES, EDITS, late=True)
