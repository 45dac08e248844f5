import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from tonebox.console.words import read_words
from tonebox_shared.errors import InputError


def status(address, target=None, method="GET", **headers):
    parts = urlsplit(address)
    connection = HTTPConnection(parts.netloc)
    body = "{}" if method == "POST" else None
    connection.request(
        method, target or f"/?{parts.query}", body, {"Content-Type": "application/json"} | headers
    )
    code = connection.getresponse().status
    connection.close()
    return code


def routes(console):
    for rule in console.app.url_map.iter_rules():
        if rule.endpoint != "static":
            ending = "csv" if "export" in rule.rule else "html"
            values = {
                "test_id": 1,
                "ending": ending,
                "verb": "play" if "calibration" in rule.rule else "undo",
            }
            path = rule.build({name: values[name] for name in rule.arguments})[1]
            yield rule.endpoint, path, "POST" if "POST" in rule.methods else "GET"


def test_every_route_needs_the_token_and_the_listeners_opens_only_their_screen(console):
    listener_query = urlsplit(console.app.config["LISTENER_PATH"]).query
    for endpoint, path, method in routes(console):
        for query in ("", "token=", "token=wrong", "token=%C3%A9"):
            assert status(console.address, f"{path}?{query}", method) == 403, path
        admitted = status(console.address, f"{path}?{listener_query}", method) != 403
        assert admitted == endpoint.startswith("listener."), path


def test_other_pages_are_refused_even_with_the_token(console):
    own = urlsplit(console.address).netloc
    assert status(console.address) == status(console.address, Origin=f"http://{own}") == 200
    for headers in ({"Host": "other.example"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}):
        assert status(console.address, **headers) == 403


def test_an_empty_request_is_refused_and_never_a_crash(console):
    query = urlsplit(console.address).query
    for _, path, method in routes(console):
        assert status(console.address, f"{path}?{query}", method) in (200, 400), path


def test_the_command_prints_its_address_and_serves_with_no_box():
    command = [sys.executable, "-m", "tonebox", "console", "--no-browser", "--port", "no-such-device"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            assert urlsplit(address).hostname == "127.0.0.1"
            assert status(address) == 200
        finally:
            server.kill()


def test_a_translation_may_be_partial_but_not_misspelt(tmp_path):
    path = tmp_path / "words.csv"
    path.write_text("Key;Text\nbar_10;zu laut\nask;\n", encoding="utf-8")
    assert read_words(path) == read_words() | {"bar_10": "zu laut"}
    path.write_text("key,text\nbar10,zu laut\n")
    with pytest.raises(InputError, match=r"row 2.*bar10"):
        read_words(path)
