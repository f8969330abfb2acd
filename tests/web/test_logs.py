import json
import logging
import sys

import pytest
from django.test import Client

from evalplatform.web.logs import JsonFormatter, TextFormatter

pytestmark = pytest.mark.once

TOKEN = "Zk3-secret_0123456789abcdefghijk"


@pytest.mark.parametrize("formatter", [TextFormatter(), JsonFormatter()])
@pytest.mark.parametrize(
    "path", ["/r/{}/4/", "/join/p/{}/", "/join/{}/?workerId=secret", "/invitations/{}/", "/password/MQ/{}/"]
)
def test_no_log_line_or_traceback_keeps_a_secret(formatter, path):
    address = path.format(TOKEN)
    try:
        raise ValueError(address)
    except ValueError:
        record = logging.LogRecord("x", logging.ERROR, "", 0, "At %s", (address,), sys.exc_info())
    assert formatter.format(record).count("[hidden]") == 2
    assert "secret" not in formatter.format(record).replace("keeps_a_secret", "")


def test_a_request_is_logged_by_its_route(db, caplog):
    with caplog.at_level(logging.INFO, "evalplatform.requests"):
        Client().get(f"/r/{TOKEN}/3/")
        Client().get("/healthz")
    [record] = [record for record in caplog.records if record.name == "evalplatform.requests"]
    entry = json.loads(JsonFormatter().format(record))
    assert (entry["level"], entry["method"], entry["status"]) == ("INFO", "GET", 404)
    assert entry["route"] == "/r/<slug:token>/<int:number>/"
