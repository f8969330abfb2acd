"""Prolific as a participant and a researcher meet it: the signed link, the completion page and the export."""

import csv
import io
import json
import time
from functools import cache
from html import escape

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

WORKSPACE = "5f0000000000000000000abc"
COLUMNS = ["Submission id", "Participant id", "Status", "Time taken", "Completion code", "Age"]


@cache
def private_key(name):
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def ids(number):
    """A participant's id and their submission's."""
    return f"aa{number:022x}", f"bb{number:022x}"


def export_of(rows):
    """`rows` maps a participant's number to a status, or to a status and seconds."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(COLUMNS)
    for number, row in rows.items():
        status, seconds = row if isinstance(row, tuple) else (row, "")
        writer.writerow([*reversed(ids(number)), status, seconds, "NOCODE", "CONSENT_REVOKED"])
    return text.getvalue()


class Prolific:
    def __init__(self, origin):
        self.origin, self.study_url, self.codes, self.key_requests, self.is_down = origin, "", [], 0, False

    def address_for(self, number, signed=False, key="own", **changes):
        person, session = ids(number)
        values = {"PROLIFIC_PID": person, "STUDY_ID": "cc" + "0" * 22, "SESSION_ID": session}
        address = self.study_url
        for name, value in values.items():
            address = address.replace(f"{{{{%{name}%}}}}", value)
        if not signed:
            return address
        claims = {"iss": "https://www.prolific.com", "sub": session, "aud": address, "exp": time.time() + 120}
        claims |= {"prolific": values | {"workspace_id": changes.pop("workspace", WORKSPACE)}} | changes
        return f"{address}&prolific_token={jwt.encode(claims, private_key(key), 'RS256', {'kid': 'own'})}"

    def serve(self, exchange):
        if self.is_down:
            exchange.page("Down", 503)
        elif exchange.route == "/.well-known/study/jwks.json":
            self.key_requests += 1
            key = jwt.algorithms.RSAAlgorithm.to_jwk(private_key("own").public_key(), as_dict=True)
            exchange.reply(
                json.dumps({"keys": [key | {"kid": "own", "alg": "RS256"}]}), kind="application/json"
            )
        elif exchange.route == "/study":
            exchange.page(
                f'<a href="{escape(self.address_for(int(exchange.query["n"]), True))}">Open study</a>'
            )
        elif exchange.route == "/submissions/complete":
            self.codes.append(exchange.query["cc"])
            exchange.page("Your submission is complete.")
        else:
            exchange.page("Not found", 404)
