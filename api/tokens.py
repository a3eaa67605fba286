"""Routes with which the administrator hands out personal tokens."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, Field

from banditgrid.api.dependencies import Caller, ServiceOf, StrictQuery
from banditgrid.store.errors import Forbidden
from banditgrid.store.models import Token


async def _administrator(caller: Caller) -> None:
    if caller is not None:
        raise Forbidden("only the administrator may manage tokens, with the server's BANDITGRID_TOKEN")


router = APIRouter(prefix="/v1/tokens", tags=["tokens"], dependencies=[Depends(_administrator)])


class NewToken(StrictQuery):
    name: str = Field(description="It owns what the token submits.", examples=["ada"])
    read_only: bool = False


class Secret(BaseModel):
    token: str = Field(description="Shown this once.")


class TokenList(BaseModel):
    items: Sequence[Token]


@router.post("", status_code=201)
def create_token(service: ServiceOf, response: Response, new: Annotated[NewToken, Query()]) -> Secret:
    response.headers["Cache-Control"] = "no-store"
    return Secret(token=service.tokens.create(new.name, new.read_only))


@router.get("")
def list_tokens(service: ServiceOf) -> TokenList:
    return TokenList(items=service.tokens.all())


@router.delete("/{name}", status_code=204)
def revoke_token(service: ServiceOf, name: str) -> None:
    """Its experiments stay, and belong to the next token of that name."""
    service.tokens.revoke(name)
