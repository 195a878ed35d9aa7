import textwrap

import pytest

EXPECT = "expect = 'AssertionError: wrong'"


@pytest.fixture
def releases(index):
    """Publishes 1.0.0 and 2.0.0. Each is the end of `__init__`, or files by their names."""

    def publish(first, second):
        for version, files in (("1.0.0", first), ("2.0.0", second)):
            files = {"__init__.py": files} if isinstance(files, str) else files
            texts = {f"torch/{name}": textwrap.dedent(text) for name, text in files.items()}
            index.add_torch(version, texts.pop("torch/__init__.py", ""), texts)

    return publish


@pytest.fixture
def explain(bugmatrix, releases):
    """Explains a script between a good 1.0.0 and a faulty 2.0.0, and gives the JSON."""

    def run(good, faulty, script, *words, expect=EXPECT):
        releases(good, faulty)
        path = bugmatrix.repro("case", "import torch\n" + textwrap.dedent(script), expect)
        return bugmatrix.json("explain", path, "--ok", "1.0.0", "--bug", "2.0.0", *words)

    return run
