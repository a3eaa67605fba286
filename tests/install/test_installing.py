"""The package, installed into an environment that has only its declared dependencies, and used outside the checkout."""

import csv
import os
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
OUR_PACKAGES = Path(sysconfig.get_path("purelib"))
OFFLINE = ["--quiet", "--disable-pip-version-check", "--no-index", "--no-deps", "--no-build-isolation"]

CERTAIN = """
runs: 3
steps: 4
bandit: {arms: [{family: bernoulli, p: [1, 1]}]}
agents: [{policy: epsilon_greedy, epsilon: 0.1}]
"""


def call(*command, cwd=None, **variables):
    done = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def needed(requirements, extras=()):
    """The distributions that these requirements bring in, some more than once."""
    for wanted in map(Requirement, requirements or ()):
        if not wanted.marker or any(wanted.marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            yield (found := distribution(wanted.name))
            yield from needed(found.requires, wanted.extras)


@pytest.fixture(scope="module")
def dependencies():
    """Their files and folders in our own environment, to be linked and not downloaded again."""
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    distributions = {found.name: found for found in needed(declared)}.values()
    return {file.parts[0] for found in distributions for file in found.files} - {"..", "__pycache__"}


def wheel(folder):
    call(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", folder, ROOT)
    return next(folder.glob("banditgrid-*.whl"))


def git_url(folder):
    """A repository of the files as they are now, committed or not."""
    repository = folder / "banditgrid.git"
    call("git", "init", "--bare", repository)
    git = ["git", f"--git-dir={repository}", f"--work-tree={ROOT}", "-c", "user.name=test", "-c", "user.email="]
    call(*git, "add", "--all", cwd=ROOT)
    call(*git, "commit", "--no-gpg-sign", "--no-verify", "--message", "All files", cwd=ROOT)
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_works_once_installed(source, dependencies, tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    python, command = (tmp_path / "venv/bin" / name for name in ("python", "banditgrid"))
    install = [python, "-m", "pip", "install", *OFFLINE, "--ignore-installed", "--no-compile", source(tmp_path)]
    call(*install, cwd=tmp_path, PYTHONPATH=str(OUR_PACKAGES))
    packages = next(tmp_path.glob("venv/lib/python*/site-packages"))
    for name in dependencies:
        (packages / name).symlink_to(OUR_PACKAGES / name)

    assert files_under(packages / "banditgrid") == files_under(ROOT / "src/banditgrid")

    outside = {"cwd": tmp_path, "BANDITGRID_HOME": str(tmp_path / "home")}
    (tmp_path / "certain.yaml").write_text(CERTAIN)
    (row,) = csv.DictReader(call(command, "run", "certain.yaml", "--format", "csv", **outside).splitlines())
    assert [float(row[name]) for name in ("optimal", "average_reward", "regret")] == [1, 1, 0]
    assert "Ten-armed testbed" in call(command, "examples", **outside)
    if source is wheel:  # both install the same files, so once is enough
        use = "import banditgrid.api.serve, banditgrid.worker.celery_app, banditgrid.store.databases.postgres\n"
        use += "experiment = banditgrid.run('certain.yaml')\n"
        use += "experiment.to_xarray(), experiment.plot().to_altair(); print(banditgrid.__file__)"
        assert call(python, "-c", use, **outside).startswith(str(packages))


def files_under(folder):
    walk = (step for step in os.walk(folder, followlinks=True) if "__pycache__" not in step[0])
    return {Path(place, name).relative_to(folder) for place, _, names in walk for name in names}
