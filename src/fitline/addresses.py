"""Addresses such as `s3://bucket/key`, and keeping their secrets out of whatever is shown or saved."""

from __future__ import annotations

import re

_SCHEME = r"[A-Za-z][\w+]+://"
_PUBLIC_SETTING = re.compile(r"(?:host|port|user|dbname|sslmode|service)=[^&]*").fullmatch
_PASSWORD_SETTING = re.compile(r"(?i)\bpassword ?= ?(?:'[^']*'|\S*)")


def scheme_of(given: str) -> str | None:
    found = re.match(_SCHEME, given)
    return found[0].removesuffix("://").lower() if found else None


def is_postgresql(given: str) -> bool:
    """SQLAlchemy's `postgresql+psycopg://` counts too."""
    return (scheme_of(given) or "").partition("+")[0] in ("postgresql", "postgres")


def without_secrets(given: str) -> str:
    """A path or an address, with no credentials and no query. A database's keeps what it takes to connect again."""
    start = re.search(_SCHEME, given)
    if not start:
        return _PASSWORD_SETTING.sub("password=...", given)
    front, rest = given[: start.end()], given[start.end() :]
    # A password may have been typed with any marks in it, so all is cut up to the last @ that could end one.
    if login := re.match(r"(?s)([^/:?@]*):(?!\d+/[^?]*\?\w+=).*@|([^/?]*)@", rest):
        keeps_user = is_postgresql(start[0]) or start[0].startswith("abfs")  # Azure has the container there
        user = login[1] or login[2]
        front, rest = front + (f"{user}@" if user and keeps_user else ""), rest[login.end() :]
    is_web = scheme_of(start[0]) in ("http", "https")
    place, *query = re.split(r"\?" if is_web else r"\?(?=[\w-]+=)", rest, maxsplit=1)  # elsewhere ? is also a wildcard
    settings = query[0].split("&") if query and is_postgresql(start[0]) else []
    public = "&".join(filter(_PUBLIC_SETTING, settings))
    return front + place + (f"?{public}" if public else "")


def text_without_secrets(text: str) -> str:
    """For a message from elsewhere, which may quote an address."""
    return re.sub(_SCHEME + r"\S*", lambda address: without_secrets(address[0]), text)
