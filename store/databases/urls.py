"""The one reading of BANDITGRID_DATABASE_URL. No error quotes it, since any part may be a password's."""

import re

from sqlalchemy import URL, exc, make_url

from banditgrid.core.errors import SettingsError

_FORM = (
    "BANDITGRID_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST:5432/NAME or sqlite:///PATH, "
    "with any @ : / ? & or % in the password percent-encoded"
)


def parse_url(text: str) -> URL:
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        raise SettingsError(_FORM) from None
    if url.drivername in ("postgres", "postgresql", "postgresql+psycopg") and _is_password_whole(text, url):
        return url.set(drivername="postgresql+psycopg")
    if url.drivername == "sqlite" and text.startswith("sqlite:///") and url.database not in (None, "", ":memory:"):
        return url
    raise SettingsError(_FORM)


def _is_password_whole(text: str, url: URL) -> bool:
    """False if a piece of it may have been read as a host, user or database, which errors and logs name."""
    if "%00" in text:  # libpq would stop reading there
        return False
    if "@" not in text:
        return True
    login, _, place = text.partition("@")
    return "@" not in place and "@" not in (url.database or "") and not re.search(r"[?&]\w*password=", login)
