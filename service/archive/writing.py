"""An archive as a stream of bytes, with one batch of rows in memory at a time."""

import json
import zipfile
from collections.abc import Generator, Iterable, Iterator, Mapping
from importlib.metadata import version

from banditgrid.core.errors import QueryError
from banditgrid.service.archive import contents
from banditgrid.service.archive.contents import Contents, TableEntry, source_member, table_member
from banditgrid.store.datasets import DatasetStore
from banditgrid.store.reading.export import export
from banditgrid.store.reading.results import Results

Member = tuple[str, Iterable[bytes]]


class _Sink(bytearray):
    """It cannot seek, so `zipfile` never goes back to what has been sent."""

    def write(self, data: bytes) -> int:
        self.extend(data)
        return len(data)

    def flush(self) -> None:
        pass

    def close(self) -> None:
        pass

    def taken(self) -> bytes:
        data = bytes(self)
        self.clear()
        return data


def archive(results: Results, needs: Mapping[str, str], text: str, datasets: DatasetStore) -> Generator[bytes]:
    """Raises QueryError at once unless the results are complete."""
    if not results.complete:
        info = results.experiment
        raise QueryError(f"only a whole experiment can be exported, and {info.id} lacks cells: it is {info.status}")
    return _zipped(_members(results, needs, text, datasets))


def _members(results: Results, needs: Mapping[str, str], text: str, datasets: DatasetStore) -> Iterator[Member]:
    spec, manifest = results.experiment.spec, results.manifest
    yield contents.MANIFEST, [_described(results, needs).model_dump_json(indent=1).encode()]
    yield contents.SPEC, [json.dumps(spec).encode()]
    yield contents.SUBMITTED, [text.encode()]
    for table in manifest.tables:
        yield table_member(table), export("parquet", results.read(table))
    if data := spec["bandit"].get("data"):
        yield contents.DATASET, datasets.pieces(data["id"])
    for module, source in manifest.sources.items():
        yield source_member(module), [source.encode()]


def _described(results: Results, needs: Mapping[str, str]) -> Contents:
    info, manifest = results.experiment, results.manifest
    tables = {
        name: TableEntry(
            file=table_member(name),
            keys=["agent", *manifest.grid.axes, *table.keys],
            columns={
                column: {"type": kind} | ({"title": table.values[column].title} if column in table.values else {})
                for column, kind in manifest.columns(name).items()
            },
        )
        for name, table in manifest.tables.items()
    }
    return Contents(
        version=version("banditgrid"),
        experiment=info.id,
        finished_at=info.finished_at.isoformat() if info.finished_at else None,
        engine_version=info.engine_version,
        policies=dict(needs),
        plugins=list(manifest.sources),
        tables=tables,
    )


def _zipped(members: Iterable[Member]) -> Generator[bytes]:
    sink = _Sink()
    # Parquet is packed already. Deflate's frames still mark where a member ends, which streaming readers need.
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED, compresslevel=0) as zipped:
        for name, pieces in members:
            with zipped.open(name, "w", force_zip64=True) as member:
                for piece in pieces:
                    member.write(piece)
                    yield sink.taken()
    yield sink.taken()
