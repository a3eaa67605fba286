"""Personal tokens. Only their hashes are stored; they are random, so a quick hash is as safe as a slow one."""

import hashlib
import secrets
from collections.abc import Sequence

from sqlalchemy import delete, insert, select
from sqlalchemy.exc import IntegrityError

from banditgrid.core.errors import QueryError
from banditgrid.store.database import Database, Now
from banditgrid.store.errors import NotFound
from banditgrid.store.models import Token, token_name
from banditgrid.store.schema import tokens

_PREFIX = "bg_"
_DESCRIPTIONS = select(*tokens.c["name", "read_only", "created_at"]).order_by(tokens.c.name)


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, name: str, read_only: bool = False) -> str:
        """The new token's secret, which cannot be had again."""
        secret = _PREFIX + secrets.token_hex(24)
        row = {"name": token_name(name), "hash": _hash(secret), "read_only": read_only, "created_at": Now()}
        try:
            with self._database.writing() as connection:
                connection.execute(insert(tokens).values(row))
        except IntegrityError:
            raise QueryError(f"{name!r} has a token already; revoke it first") from None
        return secret

    def all(self) -> Sequence[Token]:
        with self._database.reading() as connection:
            return [Token(**row._asdict()) for row in connection.execute(_DESCRIPTIONS)]

    def revoke(self, name: str) -> None:
        with self._database.writing() as connection:
            if not connection.execute(delete(tokens).where(tokens.c.name == token_name(name))).rowcount:
                raise NotFound(f"there is no token for {name!r}")

    def find(self, secret: str) -> Token | None:
        if not secret.startswith(_PREFIX):
            return None
        with self._database.reading() as connection:
            row = connection.execute(_DESCRIPTIONS.where(tokens.c.hash == _hash(secret))).first()
        return None if row is None else Token(**row._asdict())
