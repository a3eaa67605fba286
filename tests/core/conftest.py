import sys

import pytest

from banditgrid.core.spec.agent import fingerprints, policies


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Leaves on the path what pip would for a distribution of one module with one entry point."""
    modules = []

    def forget():
        policies.cache_clear()
        fingerprints.cache_clear()
        for module in modules:
            sys.modules.pop(module, None)

    def install(module, source, target):
        (tmp_path / f"{module}.py").write_text(source)
        metadata = tmp_path / f"{module}-1.0.dist-info"
        metadata.mkdir(exist_ok=True)
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n")
        (metadata / "entry_points.txt").write_text(f"[banditgrid.policies]\n{module} = {module}:{target}\n")
        monkeypatch.syspath_prepend(tmp_path)
        modules.append(module)
        forget()

    yield install
    forget()
