"""Write what the tests of this folder hold later versions to. Only the release 0.1.0, commit 8aeba8c, may run this.

Copy this folder into a checkout of that commit, run `python -m tests.release.write` there, and copy the folder back.
"""

import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

from banditgrid.core.running import Finished, conclude
from banditgrid.store.commits import is_whole
from banditgrid.store.database import Database
from tests.api.support import finished, serving
from tests.release import stored
from tests.release.golden import FOLDER, SPECS, digests
from tests.store.test_chunks import ANN, Job
from tests.support.servers import Postgres, program


def save(name, entries):
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    (FOLDER / name).write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")


def play(job, claim):
    """What a worker does with a chunk."""
    partials = [job.play(claim)]
    if not is_whole(claim.chunk):
        if (claim := job.commits.part(claim, job.plan, partials[0], ANN.name, 60)) is None:
            return
        partials = job.commits.parts(claim)
    outcome = conclude(job.plan, claim.chunk, partials)
    if isinstance(outcome, Finished):
        job.commits.results(claim, job.plan, outcome.tables)
    else:
        job.commits.next_round(claim, job.plan, outcome.partial, job.cutting.extend(outcome))


def cancel_midway(database, spec):
    """Stop with a cell finished and another's runs stored in part: under `precision`, within a later round."""
    job = Job(database, spec, pieces=40)
    while True:
        claim = job.chunks.claim(*job.queue(), ANN, 60)
        play(job, claim)
        chunk = claim.chunk
        if chunk.first > 0 and chunk.first_run >= 2048 and chunk.stop_run < chunk.goal:
            break
    job.chunks.hand_back(job.chunks.claim(*job.queue(), ANN, 60).id, ANN.name)
    job.experiments.end(job.id, "cancelled")


def fill(home, url):
    """Store every experiment, and read it back."""
    with closing(Database(url, home)) as database:
        for name, spec in stored.CANCELLED.items():
            cancel_midway(database, spec | {"name": name})
    with patch("socket.gethostname", lambda: "release"), serving(home, database_url=url) as http:
        for name, spec in stored.FINISHED.items():
            finished(http, spec | {"name": name})
        return {
            name: {
                "record": stored.record(http, name),
                "tables": stored.tables(http, name, "parquet"),
                "plots": stored.plots(http, name),
                "replay": None if name == "exact" else stored.replay(http, name),
            }
            for name in stored.STORED
        }


def write_sqlite(home):
    read = fill(home, None)
    with closing(sqlite3.connect(home / "banditgrid.sqlite")) as connection:
        connection.execute("VACUUM")
    (FOLDER / "home").mkdir(exist_ok=True)
    shutil.copy(home / "banditgrid.sqlite", FOLDER / "home")
    return read


def write_postgres(home):
    with Postgres() as server:
        url = server.new_database()
        read = fill(home, url)
        command = [program("pg_dump"), "--no-owner", "--no-privileges", "--inserts", url]
        lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    # Without psql's own commands and the settings of one version, any driver can load it into any Postgres.
    kept = [line for line in lines if line and not line.startswith(("--", "\\", "SET "))]
    (FOLDER / "postgres.sql").write_text("\n".join([*kept, ""]), encoding="utf-8")
    return read


if __name__ == "__main__":
    sys.path.append(str(stored.PLUG_IN))
    save("golden.json", {name: digests(spec) for name, spec in SPECS.items()})
    with tempfile.TemporaryDirectory() as folder:
        read = write_sqlite(Path(folder))
        assert read == write_postgres(Path(folder))
    save("stored.json", read)
