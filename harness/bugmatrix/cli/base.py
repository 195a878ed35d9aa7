"""`bugmatrix base`: a base image for a host that reaches no registry."""

import argparse

from bugmatrix.cli.progress import progress_for_stderr
from bugmatrix.runtimes.bases import DEBIAN, make_debian_base
from bugmatrix.runtimes.engine import Engine
from bugmatrix.system.cache import Cache


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--mirror", metavar="URL", help="a Debian mirror; default: deb.debian.org")
    parser.add_argument("--rebuild", action="store_true", help="make it anew if it exists")


def execute(args: argparse.Namespace) -> int:
    engine = Engine()
    if args.rebuild or not engine.image(DEBIAN):
        progress_for_stderr().note(f"Making {DEBIAN} from Debian 12's packages. It takes a minute.")
        make_debian_base(engine, Cache(), args.mirror)
    print(DEBIAN)
    return 0
