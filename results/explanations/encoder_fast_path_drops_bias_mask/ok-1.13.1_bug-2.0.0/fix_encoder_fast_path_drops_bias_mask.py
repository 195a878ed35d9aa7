"""Patches torch 2.0.0 in memory. It refuses any other version.

Import it before or after torch, in every process. No file is changed.

Written by `bugmatrix explain`, from the code of torch 1.13.1. It was verified by a few small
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


HASHES = {'torch/nn/modules/activation.py': 'c8e886a47523a1a9e5d2065e794645e3bd4f1e4fa0572dc118b286f33f8f9837',
 'torch/nn/modules/transformer.py': 'b9f0ea34a0ddfe6790db7948e7d14fa475833a89b906a4c4a00c27f627c51861'}
EDITS = {'torch/nn/modules/activation.py': [(1017,
                                     1203,
                                     '    def forward(self, query: Tensor, key: Tensor, value: Tensor, key_padding_mask: Optional[Tensor] = None,\n'
                                     '                need_weights: bool = True, attn_mask: Optional[Tensor] = None,\n'
                                     '                average_attn_weights: bool = True) -> Tuple[Tensor, Optional[Tensor]]:\n'
                                     '        r"""\n'
                                     '    Args:\n'
                                     '        query: Query embeddings of shape :math:`(L, E_q)` for unbatched input, :math:`(L, N, E_q)` when '
                                     '``batch_first=False``\n'
                                     '            or :math:`(N, L, E_q)` when ``batch_first=True``, where :math:`L` is the target sequence length,\n'
                                     '            :math:`N` is the batch size, and :math:`E_q` is the query embedding dimension ``embed_dim``.\n'
                                     '            Queries are compared against key-value pairs to produce the output.\n'
                                     '            See "Attention Is All You Need" for more details.\n'
                                     '        key: Key embeddings of shape :math:`(S, E_k)` for unbatched input, :math:`(S, N, E_k)` when '
                                     '``batch_first=False``\n'
                                     '            or :math:`(N, S, E_k)` when ``batch_first=True``, where :math:`S` is the source sequence length,\n'
                                     '            :math:`N` is the batch size, and :math:`E_k` is the key embedding dimension ``kdim``.\n'
                                     '            See "Attention Is All You Need" for more details.\n'
                                     '        value: Value embeddings of shape :math:`(S, E_v)` for unbatched input, :math:`(S, N, E_v)` when\n'
                                     '            ``batch_first=False`` or :math:`(N, S, E_v)` when ``batch_first=True``, where :math:`S` is the source\n'
                                     '            sequence length, :math:`N` is the batch size, and :math:`E_v` is the value embedding dimension ``vdim``.\n'
                                     '            See "Attention Is All You Need" for more details.\n'
                                     '        key_padding_mask: If specified, a mask of shape :math:`(N, S)` indicating which elements within ``key``\n'
                                     '            to ignore for the purpose of attention (i.e. treat as "padding"). For unbatched `query`, shape should be '
                                     ':math:`(S)`.\n'
                                     '            Binary and float masks are supported.\n'
                                     '            For a binary mask, a ``True`` value indicates that the corresponding ``key`` value will be ignored for\n'
                                     '            the purpose of attention. For a float mask, it will be directly added to the corresponding ``key`` value.\n'
                                     '        need_weights: If specified, returns ``attn_output_weights`` in addition to ``attn_outputs``.\n'
                                     '            Default: ``True``.\n'
                                     '        attn_mask: If specified, a 2D or 3D mask preventing attention to certain positions. Must be of shape\n'
                                     '            :math:`(L, S)` or :math:`(N\\cdot\\text{num\\_heads}, L, S)`, where :math:`N` is the batch size,\n'
                                     '            :math:`L` is the target sequence length, and :math:`S` is the source sequence length. A 2D mask will be\n'
                                     '            broadcasted across the batch while a 3D mask allows for a different mask for each entry in the batch.\n'
                                     '            Binary and float masks are supported. For a binary mask, a ``True`` value indicates that the\n'
                                     '            corresponding position is not allowed to attend. For a float mask, the mask values will be added to\n'
                                     '            the attention weight.\n'
                                     '            If both attn_mask and key_padding_mask are supplied, their types should match.\n'
                                     '        is_causal: If specified, applies a causal mask as attention mask. Mutually exclusive with providing attn_mask.\n'
                                     '            Default: ``False``.\n'
                                     '        average_attn_weights: If true, indicates that the returned ``attn_weights`` should be averaged across\n'
                                     '            heads. Otherwise, ``attn_weights`` are provided separately per head. Note that this flag only has an\n'
                                     '            effect when ``need_weights=True``. Default: ``True`` (i.e. average weights across heads)\n'
                                     '\n'
                                     '    Outputs:\n'
                                     '        - **attn_output** - Attention outputs of shape :math:`(L, E)` when input is unbatched,\n'
                                     '          :math:`(L, N, E)` when ``batch_first=False`` or :math:`(N, L, E)` when ``batch_first=True``,\n'
                                     '          where :math:`L` is the target sequence length, :math:`N` is the batch size, and :math:`E` is the\n'
                                     '          embedding dimension ``embed_dim``.\n'
                                     '        - **attn_output_weights** - Only returned when ``need_weights=True``. If ``average_attn_weights=True``,\n'
                                     '          returns attention weights averaged across heads of shape :math:`(L, S)` when input is unbatched or\n'
                                     '          :math:`(N, L, S)`, where :math:`N` is the batch size, :math:`L` is the target sequence length, and\n'
                                     '          :math:`S` is the source sequence length. If ``average_attn_weights=False``, returns attention weights per\n'
                                     '          head of shape :math:`(\\text{num\\_heads}, L, S)` when input is unbatched or :math:`(N, \\text{num\\_heads}, '
                                     'L, S)`.\n'
                                     '\n'
                                     '        .. note::\n'
                                     '            `batch_first` argument is ignored for unbatched inputs.\n'
                                     '        """\n'
                                     '        is_batched = query.dim() == 3\n'
                                     '        if key_padding_mask is not None:\n'
                                     '            _kpm_dtype = key_padding_mask.dtype\n'
                                     '            if _kpm_dtype != torch.bool and not torch.is_floating_point(key_padding_mask):\n'
                                     '                raise AssertionError(\n'
                                     '                    "only bool and floating types of key_padding_mask are supported")\n'
                                     "        why_not_fast_path = ''\n"
                                     '        if not is_batched:\n'
                                     '            why_not_fast_path = f"input not batched; expected query.dim() of 3 but got {query.dim()}"\n'
                                     '        elif query is not key or key is not value:\n'
                                     "            # When lifting this restriction, don't forget to either\n"
                                     '            # enforce that the dtypes all match or test cases where\n'
                                     "            # they don't!\n"
                                     '            why_not_fast_path = "non-self attention was used (query, key, and value are not the same Tensor)"\n'
                                     '        elif self.in_proj_bias is not None and query.dtype != self.in_proj_bias.dtype:\n'
                                     '            why_not_fast_path = f"dtypes of query ({query.dtype}) and self.in_proj_bias ({self.in_proj_bias.dtype}) '
                                     'don\'t match"\n'
                                     '        elif self.in_proj_weight is not None and query.dtype != self.in_proj_weight.dtype:\n'
                                     "            # this case will fail anyway, but at least they'll get a useful error message.\n"
                                     '            why_not_fast_path = f"dtypes of query ({query.dtype}) and self.in_proj_weight ({self.in_proj_weight.dtype}) '
                                     'don\'t match"\n'
                                     '        elif self.training:\n'
                                     '            why_not_fast_path = "training is enabled"\n'
                                     '        elif not self.batch_first:\n'
                                     '            why_not_fast_path = "batch_first was not True"\n'
                                     '        elif self.bias_k is not None:\n'
                                     '            why_not_fast_path = "self.bias_k was not None"\n'
                                     '        elif self.bias_v is not None:\n'
                                     '            why_not_fast_path = "self.bias_v was not None"\n'
                                     '        elif self.dropout:\n'
                                     '            why_not_fast_path = f"dropout was {self.dropout}, required zero"\n'
                                     '        elif self.add_zero_attn:\n'
                                     '            why_not_fast_path = "add_zero_attn was enabled"\n'
                                     '        elif not self._qkv_same_embed_dim:\n'
                                     '            why_not_fast_path = "_qkv_same_embed_dim was not True"\n'
                                     '        elif attn_mask is not None:\n'
                                     '            why_not_fast_path = "attn_mask was not None"\n'
                                     '        elif query.is_nested and key_padding_mask is not None:\n'
                                     '            why_not_fast_path = "key_padding_mask is not supported with NestedTensor input"\n'
                                     '        elif self.num_heads % 2 == 1:\n'
                                     '            why_not_fast_path = "num_heads is odd"\n'
                                     '        elif torch.is_autocast_enabled():\n'
                                     '            why_not_fast_path = "autocast is enabled"\n'
                                     '\n'
                                     '        if not why_not_fast_path:\n'
                                     '            tensor_args = (\n'
                                     '                query,\n'
                                     '                key,\n'
                                     '                value,\n'
                                     '                self.in_proj_weight,\n'
                                     '                self.in_proj_bias,\n'
                                     '                self.out_proj.weight,\n'
                                     '                self.out_proj.bias,\n'
                                     '            )\n'
                                     '            # We have to use list comprehensions below because TorchScript does not support\n'
                                     '            # generator expressions.\n'
                                     '            if torch.overrides.has_torch_function(tensor_args):\n'
                                     '                why_not_fast_path = "some Tensor argument has_torch_function"\n'
                                     "            elif not all([(x is None or x.is_cuda or 'cpu' in str(x.device)) for x in tensor_args]):\n"
                                     '                why_not_fast_path = "some Tensor argument is neither CUDA nor CPU"\n'
                                     '            elif torch.is_grad_enabled() and any([x is not None and x.requires_grad for x in tensor_args]):\n'
                                     '                why_not_fast_path = ("grad is enabled and at least one of query or the "\n'
                                     '                                     "input/output projection weights or biases requires_grad")\n'
                                     '            if not why_not_fast_path:\n'
                                     '                return torch._native_multi_head_attention(\n'
                                     '                    query,\n'
                                     '                    key,\n'
                                     '                    value,\n'
                                     '                    self.embed_dim,\n'
                                     '                    self.num_heads,\n'
                                     '                    self.in_proj_weight,\n'
                                     '                    self.in_proj_bias,\n'
                                     '                    self.out_proj.weight,\n'
                                     '                    self.out_proj.bias,\n'
                                     '                    key_padding_mask if key_padding_mask is not None else attn_mask,\n'
                                     '                    need_weights,\n'
                                     '                    average_attn_weights,\n'
                                     '                    1 if key_padding_mask is not None else 0 if attn_mask is not None else None)\n'
                                     '\n'
                                     '        any_nested = query.is_nested or key.is_nested or value.is_nested\n'
                                     '        assert not any_nested, ("MultiheadAttention does not support NestedTensor outside of its fast path. " +\n'
                                     '                                f"The fast path was not hit because {why_not_fast_path}")\n'
                                     '\n'
                                     '        if self.batch_first and is_batched:\n'
                                     '            # make sure that the transpose op does not affect the "is" property\n'
                                     '            if key is value:\n'
                                     '                if query is key:\n'
                                     '                    query = key = value = query.transpose(1, 0)\n'
                                     '                else:\n'
                                     '                    query, key = [x.transpose(1, 0) for x in (query, key)]\n'
                                     '                    value = key\n'
                                     '            else:\n'
                                     '                query, key, value = [x.transpose(1, 0) for x in (query, key, value)]\n'
                                     '\n'
                                     '        if not self._qkv_same_embed_dim:\n'
                                     '            attn_output, attn_output_weights = F.multi_head_attention_forward(\n'
                                     '                query, key, value, self.embed_dim, self.num_heads,\n'
                                     '                self.in_proj_weight, self.in_proj_bias,\n'
                                     '                self.bias_k, self.bias_v, self.add_zero_attn,\n'
                                     '                self.dropout, self.out_proj.weight, self.out_proj.bias,\n'
                                     '                training=self.training,\n'
                                     '                key_padding_mask=key_padding_mask, need_weights=need_weights,\n'
                                     '                attn_mask=attn_mask, use_separate_proj_weight=True,\n'
                                     '                q_proj_weight=self.q_proj_weight, k_proj_weight=self.k_proj_weight,\n'
                                     '                v_proj_weight=self.v_proj_weight, average_attn_weights=average_attn_weights)\n'
                                     '        else:\n'
                                     '            attn_output, attn_output_weights = F.multi_head_attention_forward(\n'
                                     '                query, key, value, self.embed_dim, self.num_heads,\n'
                                     '                self.in_proj_weight, self.in_proj_bias,\n'
                                     '                self.bias_k, self.bias_v, self.add_zero_attn,\n'
                                     '                self.dropout, self.out_proj.weight, self.out_proj.bias,\n'
                                     '                training=self.training,\n'
                                     '                key_padding_mask=key_padding_mask, need_weights=need_weights,\n'
                                     '                attn_mask=attn_mask, average_attn_weights=average_attn_weights)\n'
                                     '        if self.batch_first and is_batched:\n'
                                     '            return attn_output.transpose(1, 0), attn_output_weights\n'
                                     '        else:\n'
                                     '            return attn_output, attn_output_weights\n')],
 'torch/nn/modules/transformer.py': [(468,
                                      576,
                                      '    def forward(self, src: Tensor, src_mask: Optional[Tensor] = None,\n'
                                      '                src_key_padding_mask: Optional[Tensor] = None) -> Tensor:\n'
                                      '        r"""Pass the input through the encoder layer.\n'
                                      '\n'
                                      '        Args:\n'
                                      '            src: the sequence to the encoder layer (required).\n'
                                      '            src_mask: the mask for the src sequence (optional).\n'
                                      '            is_causal: If specified, applies a causal mask as src_mask.\n'
                                      '              Default: ``False``.\n'
                                      '            src_key_padding_mask: the mask for the src keys per batch (optional).\n'
                                      '\n'
                                      '        Shape:\n'
                                      '            see the docs in Transformer class.\n'
                                      '        """\n'
                                      '\n'
                                      '        if src_key_padding_mask is not None:\n'
                                      '            _skpm_dtype = src_key_padding_mask.dtype\n'
                                      '            if _skpm_dtype != torch.bool and not torch.is_floating_point(src_key_padding_mask):\n'
                                      '                raise AssertionError(\n'
                                      '                    "only bool and floating types of key_padding_mask are supported")\n'
                                      '        # see Fig. 1 of https://arxiv.org/pdf/2002.04745v1.pdf\n'
                                      "        why_not_sparsity_fast_path = ''\n"
                                      '        if not src.dim() == 3:\n'
                                      '            why_not_sparsity_fast_path = f"input not batched; expected src.dim() of 3 but got {src.dim()}"\n'
                                      '        elif self.training:\n'
                                      '            why_not_sparsity_fast_path = "training is enabled"\n'
                                      '        elif not self.self_attn.batch_first :\n'
                                      '            why_not_sparsity_fast_path = "self_attn.batch_first was not True"\n'
                                      '        elif not self.self_attn._qkv_same_embed_dim :\n'
                                      '            why_not_sparsity_fast_path = "self_attn._qkv_same_embed_dim was not True"\n'
                                      '        elif not self.activation_relu_or_gelu:\n'
                                      '            why_not_sparsity_fast_path = "activation_relu_or_gelu was not True"\n'
                                      '        elif not (self.norm1.eps == self.norm2.eps):\n'
                                      '            why_not_sparsity_fast_path = "norm1.eps is not equal to norm2.eps"\n'
                                      '        elif src_mask is not None:\n'
                                      '            why_not_sparsity_fast_path = "src_mask is not supported for fastpath"\n'
                                      '        elif src.is_nested and src_key_padding_mask is not None:\n'
                                      '            why_not_sparsity_fast_path = "src_key_padding_mask is not supported with NestedTensor input for fastpath"\n'
                                      '        elif self.self_attn.num_heads % 2 == 1:\n'
                                      '            why_not_sparsity_fast_path = "num_head is odd"\n'
                                      '        elif torch.is_autocast_enabled():\n'
                                      '            why_not_sparsity_fast_path = "autocast is enabled"\n'
                                      '\n'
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
                                      '            if torch.overrides.has_torch_function(tensor_args):\n'
                                      '                why_not_sparsity_fast_path = "some Tensor argument has_torch_function"\n'
                                      "            elif not all((x.is_cuda or 'cpu' in str(x.device)) for x in tensor_args):\n"
                                      '                why_not_sparsity_fast_path = "some Tensor argument is neither CUDA nor CPU"\n'
                                      '            elif torch.is_grad_enabled() and any(x.requires_grad for x in tensor_args):\n'
                                      '                why_not_sparsity_fast_path = ("grad is enabled and at least one of query or the "\n'
                                      '                                              "input/output projection weights or biases requires_grad")\n'
                                      '\n'
                                      '            if not why_not_sparsity_fast_path:\n'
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
                                      '                    # TODO: if src_mask and src_key_padding_mask merge to single 4-dim mask\n'
                                      '                    src_mask if src_mask is not None else src_key_padding_mask,\n'
                                      '                    1 if src_key_padding_mask is not None else\n'
                                      '                    0 if src_mask is not None else\n'
                                      '                    None,\n'
                                      '                )\n'
                                      '\n'
                                      '\n'
                                      '        x = src\n'
                                      '        if self.norm_first:\n'
                                      '            x = x + self._sa_block(self.norm1(x), src_mask, src_key_padding_mask)\n'
                                      '            x = x + self._ff_block(self.norm2(x))\n'
                                      '        else:\n'
                                      '            x = self.norm1(x + self._sa_block(x, src_mask, src_key_padding_mask))\n'
                                      '            x = self.norm2(x + self._ff_block(x))\n'
                                      '\n'
                                      '        return x\n')]}
apply('torch', 'torch', '2.0.0', HASHES, EDITS, late=True)
