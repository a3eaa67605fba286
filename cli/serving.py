"""Commands that run the service's processes."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="Any address but loopback needs BANDITGRID_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
) -> None:
    """Run the HTTP API and the web page."""
    from banditgrid.api.serve import serve

    serve(host, port)


@app.command()
def worker() -> None:
    """Run a Celery worker.

    It needs BANDITGRID_DATABASE_URL and BANDITGRID_BROKER_URL.
    """
    from banditgrid.worker.celery_app import main

    main()
