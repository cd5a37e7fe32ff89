"""Downloads, from a server on this machine that has a certificate of its own."""

import datetime as dt
import io
import ipaddress
import ssl
import threading
import time
import zipfile
from base64 import b64encode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from sources.reading import B_COLUMNS, B, opened, read

import fitline
from fitline.errors import FitlineError
from fitline.sources.formats import web

CSV = ("x,y\n" + B).encode()


def zipped():
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", CSV)
        archive.writestr("b.csv", "z\n1\n")
    return packed.getvalue()


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        self.server.asked.append((path, self.headers["Authorization"]))
        files = {"/donn%C3%A9es%201.csv": CSV, "/page": b"<!DOCTYPE html><html></html>", "/all.zip": zipped()}
        with suppress(OSError):
            if path in files:
                self.answer(200, files[path], {"Content-Length": len(files[path])})
            elif path == "/moved":
                self.answer(302, b"", {"Location": "/donn%C3%A9es%201.csv"})
            elif path == "/short":
                self.answer(200, CSV, {"Content-Length": 1000})
            elif path == "/chunks":
                self.answer(200, b"%x\r\n%b\r\n" % (len(CSV), CSV), {"Transfer-Encoding": "chunked"})
            elif path == "/silent":
                time.sleep(1)
            else:
                self.answer(404, b"", {})

    def answer(self, status, body, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def certificate(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), dt.datetime.now(dt.UTC)
    name, hour = x509.Name.from_rfc4514_string("CN=test"), dt.timedelta(hours=1)
    here = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    made = x509.CertificateBuilder(name, name, key.public_key(), 1, now - hour, now + hour).add_extension(here, False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(private + made.sign(key, hashes.SHA256()).public_bytes(pem))
    return path


@pytest.fixture
def site(tmp_path, monkeypatch):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate(tmp_path / "site.pem"))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "site.pem"))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr("urllib.request._opener", None)  # it keeps the settings of its first use
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        server.socket, server.asked = context.wrap_socket(server.socket, server_side=True), []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}", server.asked
        server.shutdown()


def test_a_file_is_downloaded_once_however_many_passes_are_made(site, tmp_path):
    address, asked = site
    model = fitline.fit(f"{address}/données 1.csv", "y ~ x", errors="hc3", rows=tmp_path / "rows.csv")
    assert (list(model.coef), len(asked)) == (pytest.approx([2.2, 0.6], rel=1e-13), 1)


def test_a_login_is_sent_only_to_its_own_address_and_never_shown(site):
    address, asked = site
    model = fitline.fit(address.replace("://", "://ann:sesame@") + "/moved?token=sesame", "y ~ x")
    assert [login for _, login in asked] == ["Basic " + b64encode(b"ann:sesame").decode(), None]
    assert "sesame" not in repr(model) + str(model.to_dict()) + str(model.call)


def test_a_table_can_be_named_inside_a_zip(site):
    assert read(f"{site[0]}/all.zip/a.csv") == B_COLUMNS


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("short", "cut short, at 24 of 1,000 bytes"),
        ("chunks", "cut short"),
        ("page", "is a web page"),
        ("absent", "404"),
    ],
)
def test_a_download_that_is_no_whole_table_is_refused(site, path, message):
    with pytest.raises(FitlineError, match=message):
        opened(f"{site[0]}/{path}")


def test_a_download_has_time_limits(site, monkeypatch):
    monkeypatch.setattr(web, "MOST_SECONDS", 0)
    with pytest.raises(FitlineError, match="within 0 minutes"):
        opened(f"{site[0]}/moved")
    monkeypatch.setattr(web, "SILENT_SECONDS", 0.2)
    with pytest.raises(FitlineError, match=r"silent for 0\.2 seconds"):
        opened(f"{site[0]}/silent")


def test_a_certificate_that_is_not_trusted_is_refused(site, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(FitlineError, match="certificate is not trusted"):
        opened(f"{site[0]}/moved")
