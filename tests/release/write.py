"""Write what the tests of this folder hold later versions to. Only the release 0.1.0, commit 8aeba8c, may run this.

Copy this folder into a checkout of that commit, run `python -m tests.release.write` there, and copy the folder back.
"""

import json

from tests.release.golden import FOLDER, SPECS, digests


def save(name, entries):
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    (FOLDER / name).write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")


if __name__ == "__main__":
    save("golden.json", {name: digests(spec) for name, spec in SPECS.items()})
