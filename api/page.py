"""The web page's files."""

import subprocess
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path
from threading import Lock
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Response
from fastapi.openapi.docs import get_swagger_ui_html

from banditgrid.api.guards import STATIC

router = APIRouter(include_in_schema=False)

_FOLDER = Path(__file__).with_name("static")
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {file.name: file for file in _FOLDER.iterdir() if file.suffix in _MEDIA_TYPES}
_FRESH = {"Cache-Control": "no-cache"}

# The browser runs only our own files and calls only this service, whatever a name or a chart holds.
_POLICY = "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

_VEGA_TAG = f'"{version("vl-convert-python")}"'
_bundling = Lock()


@router.get("/")
def page() -> Response:
    headers = {**_FRESH, "Content-Security-Policy": _POLICY}
    return Response((_FOLDER / "index.html").read_bytes(), media_type="text/html", headers=headers)


@router.get("/docs")
def reference() -> Response:
    """Like the page, it uses relative addresses, so both work under any sub-path."""
    files = f".{STATIC}swagger"
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="banditgrid API",
        swagger_js_url=f"{files}/swagger-ui-bundle.js",
        swagger_css_url=f"{files}/swagger-ui.css",
        swagger_favicon_url=f".{STATIC}icon.svg",
        swagger_ui_parameters={"validatorUrl": None},  # or the page sends this document's address to swagger.io
    )


@router.get(STATIC + "vega.js")
def vega(if_none_match: Annotated[str | None, Header()] = None) -> Response:
    """The same Vega that draws the files."""
    headers = {**_FRESH, "ETag": _VEGA_TAG}
    if if_none_match == _VEGA_TAG:
        return Response(status_code=304, headers=headers)
    with _bundling:
        return Response(_bundle(), media_type=_MEDIA_TYPES[".js"], headers=headers)


@cache
def _bundle() -> bytes:
    # In this process, bundling would hold the interpreter's lock for over a second, and keep 100 MB.
    program = "import sys, vl_convert; sys.stdout.buffer.write(vl_convert.javascript_bundle().encode())"
    return subprocess.run([sys.executable, "-P", "-c", program], stdout=subprocess.PIPE, check=True).stdout


@router.get(STATIC + "{name}")
def static_file(name: str) -> Response:
    if name not in _FILES:
        raise HTTPException(404)
    return Response(_FILES[name].read_bytes(), media_type=_MEDIA_TYPES[_FILES[name].suffix], headers=_FRESH)
