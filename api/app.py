"""The application: routes, guards and errors around one service."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from banditgrid.api import archives, datasets, experiments, openapi, operations, page, plots, results, specs, tokens
from banditgrid.api.guards import STATIC, Guard
from banditgrid.api.metrics import RequestTimer, registry_of
from banditgrid.api.pools import Pools
from banditgrid.api.prefix import Prefix
from banditgrid.api.problems import answer_with_problems
from banditgrid.api.watching import Watcher
from banditgrid.service.service import Service


def create_app(service: Service) -> FastAPI:
    """The caller starts `service` and closes it."""
    watcher = Watcher(service)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with watcher.running():
            yield

    app = FastAPIOffline(
        title="banditgrid",
        version=version("banditgrid"),
        summary="A simulation service for multi-armed bandits",
        docs_url=None,  # `page` has one whose addresses are relative
        redoc_url=None,
        static_url=f"{STATIC}swagger",
        responses=openapi.ERROR_RESPONSES,
        generate_unique_id_function=lambda route: route.name,
        lifespan=lifespan,
    )
    app.state.service = service
    app.state.watcher = watcher
    app.state.metrics = registry_of(service)
    app.state.pools = Pools()

    for module in (experiments, results, plots, specs, datasets, archives, tokens, operations, page):
        app.include_router(module.router)

    token = service.settings.token
    app.openapi = cache(lambda: openapi.describe(app, with_token=bool(token)))  # type: ignore[method-assign]
    answer_with_problems(app)
    app.add_middleware(Prefix)
    app.add_middleware(Guard, token=token, personal=service.tokens)
    app.add_middleware(RequestTimer, registry=app.state.metrics)
    return app
