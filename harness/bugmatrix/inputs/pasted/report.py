"""What a report says about where its bug shows. These are claims, never measurements."""

from msgspec import Struct


class Report(Struct, frozen=True, omit_defaults=True):
    bad: tuple[str, ...] = ()  # the reporter's own first; "2.1.0" or "2.2.0.dev20231001", no +local
    good: tuple[str, ...] = ()
    date: str | None = None  # ISO date on which it was filed
    python: str | None = None  # "3.10.12"
    cuda: str | None = None  # the CUDA that its torch was built with: "12.1"
    system: str | None = None  # "Ubuntu 22.04.3 LTS (x86_64)"
    gpu: str | None = None  # the first GPU's model
    gpus: int | None = None  # how many; None where the report does not say
