"""A file on the web, downloaded once to a temporary file."""

from __future__ import annotations

import re
import sys
import time
from base64 import b64encode
from dataclasses import replace
from functools import partial
from http.client import HTTPException
from typing import IO, Any
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urlsplit
from urllib.request import Request, urlopen

from fitline.addresses import without_secrets
from fitline.errors import FitlineError
from fitline.sources.bytestream import File, temporary
from fitline.version import __version__

SILENT_SECONDS = 30
MOST_SECONDS = 1800
_AS_TYPED = "%/:=&?~#+!$,;'@()*[]"
_YOURSELF = "Try again, or download it yourself and give the file."


def downloaded(url: str) -> File:
    name = without_secrets(url)
    try:
        with urlopen(_request(url), timeout=SILENT_SECONDS) as response:
            return temporary(name, partial(_copy, name, response))
    except FitlineError:
        raise
    except HTTPError as error:
        error.close()
        if error.code == 404 and (zipped := re.fullmatch(r"(?i)([^?]*?\.zip)/([^?]+)(.*)", url)):
            return _inside(downloaded(zipped[1] + zipped[3]), unquote(zipped[2]))
        problem = f"the server says {error.code} {error.reason}.\nCheck the address, and that it needs no login."
    except (ValueError, HTTPException, OSError) as error:
        problem = _problem(error.reason if isinstance(error, URLError) else error)
    raise FitlineError(f"Cannot download {name}: {problem}")


def _request(url: str) -> Request:
    parts = urlsplit(url)
    login, _, host = parts.netloc.rpartition("@")
    parts = parts._replace(netloc=host, path=quote(parts.path, _AS_TYPED), query=quote(parts.query, _AS_TYPED))
    request = Request(parts.geturl(), headers={"User-Agent": f"fitline/{__version__}"})
    if login:  # which is not passed on if the server points elsewhere
        login += "" if ":" in login else ":"
        request.add_unredirected_header("Authorization", f"Basic {b64encode(unquote(login).encode()).decode()}")
    return request


def _problem(error: Any) -> str:
    """In fitline's own words, since the library's may quote part of a password."""
    if isinstance(error, TimeoutError):
        return f"the server was silent for {SILENT_SECONDS} seconds.\n{_YOURSELF}"
    if reason := getattr(error, "verify_message", None):
        return f"the server's certificate is not trusted ({reason}).\nCheck the address."
    if isinstance(error, ValueError) or type(error).__name__ == "InvalidURL":
        return "that is not a valid address.\nCheck it. In a password, write marks such as / as %2F."
    if isinstance(error, HTTPException):
        return f"the download was cut short.\n{_YOURSELF}"
    return f"{getattr(error, 'strerror', None) or 'there is no connection'}.\nCheck the address and the network."


def _copy(name: str, response: Any, out: IO[bytes]) -> None:
    from tqdm import tqdm

    deadline, total = time.monotonic() + MOST_SECONDS, response.length
    hidden = sys.stderr is None or not sys.stderr.isatty()
    with tqdm(desc="Downloading", total=total, unit="B", unit_scale=True, delay=1, leave=False, disable=hidden) as bar:
        while block := response.read1(1 << 20):
            bar.update(out.write(block))
            if time.monotonic() > deadline:
                raise FitlineError(f"Cannot download {name} within {MOST_SECONDS // 60} minutes.\n{_YOURSELF}")
    if total is not None and out.tell() < total:
        raise FitlineError(
            f"Cannot download {name}: it was cut short, at {out.tell():,} of {total:,} bytes.\n{_YOURSELF}"
        )


def _inside(archive: File, member: str) -> File:
    from fitline.sources.formats.zips import table_in

    file = table_in(replace(archive, name=f"{archive.name}/{member}", member=member), in_zip=False)
    assert file is not None
    return file
