"""The one reading of BANDITGRID_BROKER_URL.

kombu and redis-py get its parts and never the URL: they read one differently, and quote one that they cannot read.
"""

import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote

_URL = re.compile(
    r"""redis(?P<tls>s)?://
    ((?P<user>[^:@/?#\[\]]*)(:(?P<password>[^@/?#\[\]]*))?@)?
    (?P<host>[\w.-]+|\[[\w:]+\])(:(?P<port>[0-9]{1,5}))?
    (/(?P<database>[0-9]{0,9}))?(\?(?P<query>[^@#]*))?""",
    re.VERBOSE,
)
_FORM = "must look like redis://:PASSWORD@HOST:6379/0, with any @ / ? # & or bracket in the password percent-encoded"

TLS_FILES = ("ssl_ca_certs", "ssl_ca_path", "ssl_certfile", "ssl_keyfile")
_TLS_OPTIONS = (*TLS_FILES, "ssl_ca_data", "ssl_password", "ssl_ciphers", "ssl_cert_reqs", "ssl_check_hostname")


@dataclass(frozen=True)
class RedisAddress:
    host: str
    port: int
    database: int
    user: str | None
    password: str | None = field(repr=False)
    tls: dict[str, Any] = field(repr=False)
    """redis-py's options for TLS; empty without it."""

    @classmethod
    def parse(cls, url: str) -> "RedisAddress":
        """A `ValueError` ends a sentence about the URL. It quotes none of it, since any part may be a password's."""
        if not (parts := _URL.fullmatch(url)) or not 0 < (port := int(parts["port"] or 6379)) < 2**16:
            raise ValueError(_FORM)
        options = dict(parse_qsl(parts["query"] or ""))
        password = options.pop("password", None)
        if options.keys() - set(_TLS_OPTIONS if parts["tls"] else ()):
            raise ValueError(f"{_FORM}. Its only options, with rediss://, are {', '.join(_TLS_OPTIONS)}")
        return cls(
            host=parts["host"].strip("[]"),
            port=port,
            database=int(parts["database"] or 0),
            user=unquote(parts["user"] or "") or None,
            password=unquote(parts["password"] or "") or password,
            tls=_verifying(options) if parts["tls"] else {},
        )


def _verifying(options: dict[str, str]) -> dict[str, Any]:
    """The certificate and the host's name are both checked, unless the options say otherwise."""
    demand = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if demand not in ("required", "optional", "none"):
        raise ValueError("must give ssl_cert_reqs as required or none")
    check_name = options.get("ssl_check_hostname", "true").lower()
    if check_name not in ("true", "false"):
        raise ValueError("must give ssl_check_hostname as true or false")
    return {**options, "ssl_cert_reqs": demand, "ssl_check_hostname": demand != "none" and check_name == "true"}
