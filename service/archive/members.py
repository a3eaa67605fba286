"""A zip that nobody vouches for. Members are looked up by name and read within limits; no name becomes a path."""

import io
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from banditgrid.core.errors import DataError
from banditgrid.core.spec.limits import Limits

_PIECE_BYTES = 2**20
_MOST_MEMBERS = 10_000


class _InPieces(io.RawIOBase):
    """`zipfile` reads the list of members in one call, before it can be counted. This refuses a vast one."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def read(self, size: int = -1) -> bytes:
        if size > 2 * _PIECE_BYTES:
            raise DataError(f"its list of members takes {size:,} bytes, past the limit of {2 * _PIECE_BYTES:,}")
        return self._file.read(size)


class Members:
    """Raises DataError, or SpecError past a limit."""

    def __init__(self, file: IO[bytes], limits: Limits) -> None:
        limits.check("archive_bytes", file.seek(0, io.SEEK_END), "bytes")
        with _as_damage("it is not a whole zip file"):
            self._zip = zipfile.ZipFile(_InPieces(file))
        listed = self._zip.infolist()
        if len(listed) > _MOST_MEMBERS:
            raise DataError(f"its {len(listed):,} members pass the limit of {_MOST_MEMBERS:,}")
        if len(set(self._zip.namelist())) < len(listed):
            raise DataError("two of its members have the same name")
        limits.check("archive_bytes", sum(member.file_size for member in listed), "unpacked bytes")

    def read(self, name: str, most_bytes: int) -> bytes:
        with self.opened(name, most_bytes) as file:
            return file.read()

    @contextmanager
    def opened(self, name: str, most_bytes: int) -> Iterator[IO[bytes]]:
        """A temporary copy, whose checksum is right. `zipfile` unpacks no more than the size that is listed."""
        try:
            member = self._zip.getinfo(name)
        except KeyError:
            raise DataError(f"it has no {name}") from None
        if member.file_size > most_bytes:
            raise DataError(f"{name} has {member.file_size:,} bytes, and can need no more than {most_bytes:,}")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others unpack without a bound
            raise DataError(f"{name} is packed with another method than deflate")
        with tempfile.SpooledTemporaryFile(_PIECE_BYTES) as copy:
            with _as_damage(f"{name} is damaged"), self._zip.open(member) as packed:
                shutil.copyfileobj(packed, copy, _PIECE_BYTES)
            copy.seek(0)
            yield copy


@contextmanager
def _as_damage(what: str) -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, OverflowError, RuntimeError, ValueError) as error:
        raise DataError(f"{what} ({str(error)[:100]})") from None
