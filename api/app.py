"""The application: routes, guards and errors around one service."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib.metadata import version

from anyio import CapacityLimiter
from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from banditgrid.api import experiments, openapi, operations, page, plots, results, specs
from banditgrid.api.guards import STATIC, Guard
from banditgrid.api.metrics import RequestTimer, registry_of
from banditgrid.api.problems import answer_with_problems
from banditgrid.api.watching import Watcher
from banditgrid.service.service import Service

_HEAVY_THREADS = 4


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
        redoc_url=None,
        static_url=f"{STATIC}swagger",
        swagger_ui_parameters={"validatorUrl": None},  # or the page sends this document's address to swagger.io
        responses=openapi.ERROR_RESPONSES,
        generate_unique_id_function=lambda route: route.name,
        lifespan=lifespan,
    )
    app.state.service = service
    app.state.watcher = watcher
    app.state.metrics = registry_of(service)
    app.state.heavy_threads = CapacityLimiter(_HEAVY_THREADS)

    for module in (experiments, results, plots, specs, operations, page):
        app.include_router(module.router)

    token = service.settings.token
    app.openapi = cache(lambda: openapi.describe(app, with_token=bool(token)))  # type: ignore[method-assign]
    answer_with_problems(app)
    app.add_middleware(Guard, token=token)
    app.add_middleware(RequestTimer, registry=app.state.metrics)
    return app
