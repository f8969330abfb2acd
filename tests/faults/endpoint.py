"""A stand-in for a remote model, which lets a test act at an exact moment of a generation job."""

import json
import re
import threading
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.installation import wait_until


class Endpoint(ThreadingHTTPServer):
    """Numbers its replies to each term, so that a stored output shows which request it came from."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.asked = Counter()
        self.on_request = lambda term: None
        self._holding, self._released = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *exception):
        self.release()
        self.shutdown()
        self.server_close()

    def hold(self, term):
        """Leave the first request for this term unanswered until `release`."""

        def wait(asked):
            if asked == term and self.asked[term] == 1:
                self._holding.set()
                self._released.wait(300)

        self.on_request = wait

    def wait_until_holding(self):
        wait_until(self._holding.is_set, "the job to reach the held term")

    def release(self):
        self._released.set()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["prompt"]
        term = re.findall(r"term \d+", prompt)[-1]
        self.server.asked[term] += 1
        reply = {"choices": [{"text": f"Reply {self.server.asked[term]} on {term}."}]}
        self.server.on_request(term)
        # Whoever asked may have been killed since.
        with suppress(ConnectionError):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *arguments):
        pass
