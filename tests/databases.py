"""Real database servers for the tests. Each listens only on a socket in a folder of its own, and ends with the run."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import pytest

AS_ROOT = os.geteuid() == 0  # neither server will run as root


def program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    return found or pytest.skip(f"{name} is not installed")


@contextmanager
def private_folder():
    """Not under pytest's own folder, whose path is too long for a socket and is closed to other users."""
    with tempfile.TemporaryDirectory(prefix="fitline-db-") as folder:
        if AS_ROOT:
            shutil.chown(folder, "nobody")
        yield folder


@contextmanager
def serving(folder, set_up, serve, connect):
    """Runs a server until the block ends. The block starts when `connect` succeeds."""
    how = {"cwd": folder, "user": "nobody" if AS_ROOT else None}
    subprocess.run(set_up, check=True, capture_output=True, **how)
    log = Path(folder, "log")
    with log.open("w") as output, subprocess.Popen(serve, stdout=output, stderr=output, **how) as server:
        try:
            deadline = time.monotonic() + 120
            while not answers(connect):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            yield
        finally:
            server.terminate()


def answers(connect):
    import psycopg
    import pymysql

    try:
        connect().close()
    except (psycopg.OperationalError, pymysql.OperationalError):
        return False
    return True


@pytest.fixture(scope="session")
def postgresql():
    """The `postgresql://` address of an empty database. Close every connection to it."""
    import psycopg

    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb, postgres = program("initdb", *debian), program("postgres", *debian)
    with private_folder() as folder:
        address = f"postgresql:///postgres?user=tester&port=5432&host={quote(folder)}"
        set_up = [initdb, "-D", "data", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        serve = [postgres, "-D", "data", "-k", folder, "-p", "5432", "-F", "-c", "listen_addresses=", "-c", "jit=off"]
        with serving(folder, set_up, serve, lambda: psycopg.connect(address)):
            yield address


@pytest.fixture(scope="session")
def mariadb():
    """A function that connects to an empty database."""
    import pymysql

    install, server = program("mariadb-install-db"), program("mariadbd", "/usr/sbin")
    with private_folder() as folder:
        socket, common = f"{folder}/socket", ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=4M"]

        def connect():
            return pymysql.connect(unix_socket=socket, user="root", database="test", charset="utf8mb4")

        set_up = [install, *common, "--auth-root-authentication-method=normal"]
        serve = [server, *common, "--skip-networking", f"--socket={socket}", "--character-set-server=utf8mb4"]
        with serving(folder, set_up, serve, connect):
            yield connect
