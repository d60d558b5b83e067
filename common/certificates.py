"""Loads the certificates that every HTTPS client trusts. That takes tens of milliseconds, so they are cached."""

import os
from functools import lru_cache
from pathlib import Path
from ssl import SSLContext

from .files import file_stamp


def trusted_certificates() -> SSLContext:
    file = os.environ.get("SSL_CERT_FILE")
    return _read((file, file and file_stamp(Path(file)), os.environ.get("SSL_CERT_DIR")))


@lru_cache(maxsize=4)
def _read(_version: object) -> SSLContext:
    import httpx2

    return httpx2.create_ssl_context()
