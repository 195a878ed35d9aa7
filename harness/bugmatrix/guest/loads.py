"""Opens the file `checkpoint`, and prints as JSON how it opened and a hash of each of its values.

The hashes go by kind, shape and bytes, so that they compare between releases and Pythons.
"""

import hashlib
import importlib
import json
import zipfile

MYPY = False
if MYPY:
    from typing import Any

torch = importlib.import_module("torch")

_PATH = "checkpoint"
_LISTED = 2000


def _open() -> "tuple[str, Any]":
    if zipfile.is_zipfile(_PATH):
        with zipfile.ZipFile(_PATH) as archive:
            if any(name.endswith(("/constants.pkl", "/model.json")) for name in archive.namelist()):
                return "torch.jit.load", torch.jit.load(_PATH, map_location="cpu")
    try:
        return "torch.load", torch.load(_PATH, map_location="cpu")
    except Exception as refusal:
        if "weights_only" not in str(refusal):
            raise
    return "weights_only=False", torch.load(_PATH, map_location="cpu", weights_only=False)


def _tensor(value: "Any") -> str:
    head = "%s %s " % (value.dtype, list(value.shape))
    if "meta" in str(value.device):
        return head
    if getattr(value, "is_quantized", False):
        value = value.dequantize()
    elif str(value.layout) != "torch.strided":
        value = value.to_dense()
    value = value.detach()
    for resolve in ("resolve_conj", "resolve_neg"):
        value = getattr(value, resolve)() if hasattr(value, resolve) else value
    if "bfloat" in head or "float8" in head:  # numpy has neither
        value = value.float()
    return head + hashlib.sha256(value.numpy().tobytes()).hexdigest()[:16]


def _walk(value: "Any", path: str, found: "dict[str, str]", above: "tuple[int, ...]") -> None:
    if torch.is_tensor(value):
        found[path] = _tensor(value)
    elif value is None or isinstance(value, (bool, int, float, complex, str, bytes)):
        found[path] = hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
    elif hasattr(value, "tobytes"):
        found[path] = hashlib.sha256(value.tobytes()).hexdigest()[:16]
    elif id(value) not in above:
        if isinstance(value, torch.nn.Module):
            value = value.state_dict()
        if isinstance(value, (set, frozenset)):
            value = sorted(map(repr, value))
        if isinstance(value, (list, tuple)):
            members = dict(enumerate(value))
        else:
            members = value if isinstance(value, dict) else getattr(value, "__dict__", {})
        if not members or isinstance(value, type) or callable(value):
            found[path] = getattr(value, "__name__", type(value).__name__)
            return
        for key, member in members.items():
            _walk(member, "%s[%r]" % (path, key), found, (*above, id(value)))


def main() -> None:
    how, loaded = _open()
    values = {}  # type: dict[str, str]
    problem = None
    try:
        _walk(loaded, "", values, ())
    except Exception as failure:
        problem = "%s: %s" % (type(failure).__name__, failure)
    whole = hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]
    listed = {key[:200]: values[key] for key in sorted(values)[:_LISTED]}
    summary = {"how": how, "count": len(values), "hash": whole, "values": listed}
    print("\n" + json.dumps(dict(summary, problem=problem)))


if __name__ == "__main__":
    main()
