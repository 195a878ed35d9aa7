"""The real command, run in a test's own folder."""

import json
import os
import subprocess
import sys
import textwrap

import pytest


def need(condition, what):
    """Skip without it, but fail in CI, where everything must be there."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


class Command:
    def __init__(self, folder, env):
        self.folder, self.env = folder, env

    def __call__(self, *words, code=0, stdin="", env=None):
        """Runs it, and checks the exit code (unless None) and that there is no traceback."""
        process = self.start(*words, env=env)
        try:
            stdout, stderr = process.communicate(stdin, timeout=900)
        finally:
            process.kill()
        done = subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)
        assert "bugmatrix/cli/main.py" not in stderr, stderr
        assert code in (None, done.returncode), f"exit {done.returncode}\n{stdout}\n{stderr}"
        return done

    def start(self, *words, env=None):
        return subprocess.Popen(
            [sys.executable, "-m", "bugmatrix", *map(str, words)],
            cwd=self.folder,
            env=self.env | (env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def json(self, name, *words, **options):
        return json.loads(self(name, "--format", "json", *words, **options).stdout)

    def cells(self, *words, **options):
        return self.json("run", *words, **options)["cells"]

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def repro(self, name, code, *keys):
        """Writes repros/NAME.py, with these lines under [tool.bugmatrix]."""
        header = ["/// script", "[tool.bugmatrix]", *keys, "///"] if keys else []
        text = "".join(f"# {line}\n" for line in header) + textwrap.dedent(code).lstrip("\n")
        return self.write(f"repros/{name}.py", text)
