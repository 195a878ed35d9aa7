import subprocess
import sys

import pytest

MAKE = """
import sys
sys.path.insert(0, {tests!r})
from fakes.wheels import torch_wheel
name, body = torch_wheel("2.0.0", open("source.py").read())
open("dist/" + name, "wb").write(body)
"""


def test_git_finds_the_first_bad_commit_past_one_that_does_not_build(bugmatrix, request):
    def git(*words):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *words]
        done = subprocess.run(
            command, cwd=bugmatrix.folder, env=bugmatrix.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    bugmatrix.write("make.py", MAKE.format(tests=str(request.config.rootpath / "tests")))
    bugmatrix.write("sum.py", "import torch\nassert torch.value == 1\n")
    (bugmatrix.folder / "dist").mkdir()
    git("init")
    for number, value in enumerate(("1", "1", "(", "1", "2", "2")):
        bugmatrix.write("source.py", f"value = {value}  # {number}\n")
        git("add", "source.py")
        git("commit", "-m", f"number {number}")
    git("bisect", "start", "HEAD", "HEAD~5")
    build = f"{sys.executable} -m py_compile source.py && {sys.executable} make.py"
    words = ("bisect", "--git-run", "sum.py", "--wheels", "dist", "--build", build)
    git("bisect", "run", sys.executable, "-m", "bugmatrix", *words)
    assert git("log", "-1", "--format=%s", "refs/bisect/bad") == "number 4\n"
    assert "# skip:" in git("bisect", "log")


@pytest.mark.parametrize(
    ("code", "words", "exit_code"),
    [
        ("assert False", ("--find-fix",), 0),
        ("import torch; torch.not_yet()", (), 125),
        ("pass", ("--no-such-option",), 128),
        ("pass", ("--versions", "9.9"), 128),
    ],
)
def test_exit_codes_follow_git(bugmatrix, index, code, words, exit_code):
    index.add_torch("1.0.0")
    bugmatrix.write("case.py", code)
    done = bugmatrix("bisect", "--git-run", "case.py", "--versions", "1.0", *words, code=None)
    assert done.returncode == exit_code
