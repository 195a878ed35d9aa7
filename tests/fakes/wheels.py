"""Real, tiny wheels."""

import base64
import hashlib
import io
import zipfile


def wheel(name, version, files=None, *, requires=(), tag="py3-none-any", scripts=None):
    """Gives the file's name and its bytes. By default it holds a package with a `__version__`."""
    stem = f"{name.replace('-', '_')}-{version}"
    info = f"{stem}.dist-info"
    files = dict(files or {f"{name.replace('-', '_')}/__init__.py": f"__version__ = {version!r}\n"})
    files[f"{info}/METADATA"] = (
        f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        + "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    )
    files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n"
    if scripts:
        files[f"{info}/entry_points.txt"] = "[console_scripts]\n" + "\n".join(scripts)
    data = {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}
    record = "".join(f"{path},sha256={_hash(body)},{len(body)}\n" for path, body in data.items())
    data[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, body in data.items():
            archive.writestr(zipfile.ZipInfo(path), body)
    return f"{stem}-{tag}.whl", buffer.getvalue()


def torch_wheel(version, code="", files=None, **options):
    """A torch whose `__init__` ends in `code`."""
    start = {"torch/__init__.py": f"__version__ = {version!r}\n{code}\n"}
    return wheel("torch", version, start | (files or {}), **options)


def _hash(body):
    return base64.urlsafe_b64encode(hashlib.sha256(body).digest()).rstrip(b"=").decode()
