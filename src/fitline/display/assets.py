"""The files that pages are built from."""

from __future__ import annotations

from importlib.resources import files


def asset(name: str) -> str:
    return (files("fitline.display") / name).read_text(encoding="utf-8")


def style_of(page: str) -> str:
    return asset("palette.css") + asset(f"{page}/style.css")
