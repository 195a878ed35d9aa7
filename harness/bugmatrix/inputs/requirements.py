"""Requirements that users name beside torch."""

from packaging.requirements import InvalidRequirement, Requirement

from bugmatrix.errors import InputError


def checked_requirement(text: str, where: str) -> str:
    try:
        return str(Requirement(text))
    except InvalidRequirement:
        raise InputError(
            f"{where}: {text!r} is no requirement. Give one such as torchvision or 'numpy<2'."
        ) from None
