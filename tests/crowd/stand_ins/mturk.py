"""A marketplace that speaks MTurk's requester API to boto3, and frames HITs for a browser."""

import json
import threading
import time
from collections import Counter, defaultdict
from decimal import Decimal
from html import escape
from itertools import count
from urllib.parse import parse_qsl, urlencode
from xml.etree import ElementTree

from botocore import xform_name

from tests.crowd.stand_ins.service_model import faults_in, mturk_model

DAY = 24 * 3600
SCHEMA = "{http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/2006-07-14/ExternalQuestion.xsd}"
PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE"
ERRORS = {"throttle": (400, "ThrottlingException"), "fault": (500, "ServiceFault")}
ERRORS |= {"refuse": (400, "RequestError"), "bad keys": (400, "UnrecognizedClientException")}


class RequestError(Exception):
    pass


class MTurk:
    def __init__(self, origin):
        self.origin, self.lock, self.numbers = origin, threading.RLock(), count(1)
        self.types, self.hits, self.assignments, self.tokens, self.bonuses = {}, {}, {}, {}, []
        self.accepted, self.returned = {}, defaultdict(list)
        self.received, self.calls, self.posted, self.departures = Counter(), Counter(), [], []
        # What befalls the next calls of an operation: None, a key of ERRORS, "lost" (before it is
        # carried out), "cut off" (after it is) or "time out" (after it is, until the client gives up).
        self.mishaps = defaultdict(list)
        self.page_size, self.days_passed, self.listings_lag = 2, 0, False

    def now(self):
        return time.time() + self.days_passed * DAY

    def serve(self, exchange):
        if target := exchange.headers.get("X-Amz-Target"):
            self.serve_api(exchange, *target.split("."))
        else:
            self.serve_worker(exchange)

    def serve_api(self, exchange, prefix, name):
        operation, arguments = mturk_model().operation_model(name), json.loads(exchange.body)
        self.calls[name] += 1
        self.departures += faults_in(arguments, operation.input_shape, name)
        is_signed = "Credential=dummy/" in exchange.headers["Authorization"]
        if prefix != mturk_model().metadata["targetPrefix"] or not is_signed:
            self.departures.append(f"{name} is not addressed or signed as MTurk wants")
        mishap = self.mishaps[name].pop(0) if self.mishaps[name] else None
        if mishap == "lost":
            return
        if mishap in ERRORS:
            status, answer = ERRORS[mishap][0], {"__type": ERRORS[mishap][1], "Message": f"Told to {mishap}."}
        else:
            try:
                with self.lock:
                    status, answer = 200, getattr(self, xform_name(name))(**arguments) or {}
                self.departures += faults_in(answer, operation.output_shape, f"The answer to {name}")
            except RequestError as error:
                status, answer = 400, {"__type": "RequestError", "Message": str(error)}
        if mishap == "time out":
            exchange.wait_for_hang_up()
        elif mishap != "cut off":
            exchange.reply(json.dumps(answer), status, "application/x-amz-json-1.1")

    # The requester's side.

    def create_hit_type(self, **terms):
        known = next((key for key, other in self.types.items() if other == terms), None)
        self.types[key := known or self.new_id()] = terms
        return {"HITTypeId": key}

    def create_hit_with_hit_type(self, HITTypeId, LifetimeInSeconds, UniqueRequestToken=None, **rest):
        key = self.new_id()
        self.use_token(UniqueRequestToken, f'The HIT with ID "{key}" already exists.')
        expiry = self.now() + LifetimeInSeconds
        self.hits[key] = {"HITId": key, "HITTypeId": HITTypeId, "Expiration": expiry, **rest}
        self.hits[key] |= self.types[HITTypeId]
        return self.get_hit(key)

    def get_hit(self, HITId):
        if HITId not in self.hits:
            raise RequestError(f"Hit {HITId} does not exist.")
        return {"HIT": self.hits[HITId]}

    def list_hits(self, **paging):
        return self.page("HITs", [] if self.listings_lag else list(self.hits.values()), **paging)

    def update_expiration_for_hit(self, HITId, ExpireAt):
        self.get_hit(HITId)["HIT"]["Expiration"] = max(ExpireAt, self.now() - 1)

    def list_assignments_for_hit(self, HITId, **paging):
        self.get_hit(HITId)
        return self.page(
            "Assignments", [a for a in self.assignments.values() if a["HITId"] == HITId], **paging
        )

    def get_assignment(self, AssignmentId):
        if AssignmentId not in self.assignments:
            raise RequestError(f"Assignment {AssignmentId} does not exist.")
        return {"Assignment": self.assignments[AssignmentId]}

    def approve_assignment(self, AssignmentId, OverrideRejection=False, **feedback):
        allowed = ["Submitted", "Rejected"] if OverrideRejection else ["Submitted"]
        assignment = self.decide(AssignmentId, "Approved", allowed, feedback)
        self.received[assignment["WorkerId"]] += Decimal(self.hits[assignment["HITId"]]["Reward"])

    def reject_assignment(self, AssignmentId, **feedback):
        self.decide(AssignmentId, "Rejected", ["Submitted"], feedback)

    def send_bonus(self, UniqueRequestToken=None, **bonus):
        if self.get_assignment(bonus["AssignmentId"])["Assignment"]["WorkerId"] != bonus["WorkerId"]:
            raise RequestError("This worker did not do this assignment.")
        self.use_token(UniqueRequestToken, "This token has already been processed.")
        self.bonuses.append(bonus)
        self.received[bonus["WorkerId"]] += Decimal(bonus["BonusAmount"])

    def list_bonus_payments(self, AssignmentId, **paging):
        own = [bonus for bonus in self.bonuses if bonus["AssignmentId"] == AssignmentId]
        return self.page("BonusPayments", [] if self.listings_lag else own, **paging)

    def new_id(self):
        return f"3{next(self.numbers):X>29}"

    def use_token(self, token, complaint):
        used_at, first_complaint = self.tokens.get(token, (0, ""))
        if token and self.now() - used_at < DAY:
            raise RequestError(first_complaint)
        self.tokens[token] = (self.now(), complaint)

    def decide(self, key, verdict, allowed, feedback):
        assignment = self.get_assignment(key)["Assignment"]
        if assignment["AssignmentStatus"] not in allowed:
            raise RequestError(f"This operation can be called with a status of: {', '.join(allowed)}")
        assignment.update(AssignmentStatus=verdict, **feedback)
        return assignment

    def page(self, key, records, NextToken="0", MaxResults=10):
        start = int(NextToken)
        some = records[start : start + min(MaxResults, self.page_size)]
        return {key: some, "NumResults": len(some)} | ({"NextToken": str(start + len(some))} if some else {})

    # The worker's side.

    def accept(self, worker, hit_id=None):
        """Returns the assignment's id. One that was returned goes to the next worker."""
        hit = self.hits[hit_id or next(iter(self.hits))]
        taken = [
            a for a in (*self.accepted.values(), *self.assignments.values()) if a["HITId"] == hit["HITId"]
        ]
        assert hit["Expiration"] > self.now() and len(taken) < hit["MaxAssignments"], (
            "The HIT is not on offer"
        )
        key = self.returned[hit["HITId"]].pop() if self.returned[hit["HITId"]] else self.new_id()
        self.accepted[key] = {"AssignmentId": key, "WorkerId": worker, "HITId": hit["HITId"]}
        return key

    def take_back(self, key):
        self.returned[self.accepted.pop(key)["HITId"]].append(key)

    def frame_address(self, hit_id=None, assignment=None):
        appended = {"assignmentId": PREVIEW, "hitId": hit_id}
        if assignment:
            hit_id, worker = (self.accepted[assignment][name] for name in ("HITId", "WorkerId"))
            appended = {"assignmentId": assignment, "hitId": hit_id, "workerId": worker}
            appended["turkSubmitTo"] = self.origin
        question = ElementTree.fromstring(self.hits[hit_id]["Question"])
        assert question.tag == f"{SCHEMA}ExternalQuestion" and question.findtext(f"{SCHEMA}FrameHeight")
        return f"{question.findtext(f'{SCHEMA}ExternalURL')}?{urlencode(appended)}"

    def submit(self, fields):
        self.posted.append(fields)
        if fields.get("assignmentId") not in self.accepted or not fields.keys() - {"assignmentId", "hitId"}:
            return False
        assignment = self.accepted.pop(fields["assignmentId"])
        delay = self.hits[assignment["HITId"]]["AutoApprovalDelayInSeconds"]
        assignment.update(
            AssignmentStatus="Submitted", SubmitTime=self.now(), AutoApprovalTime=self.now() + delay
        )
        self.assignments[fields["assignmentId"]] = assignment
        return True

    def serve_worker(self, exchange):
        query = exchange.query
        if exchange.route == "/mturk/externalSubmit" and exchange.command == "POST":
            taken = self.submit(dict(parse_qsl(exchange.body)))
            exchange.page(
                "The HIT was submitted." if taken else "There was a problem.", 200 if taken else 400
            )
        elif exchange.route == "/hit":
            assignment = self.accept(query["worker"], query["id"]) if exchange.command == "POST" else None
            address = escape(self.frame_address(query["id"], assignment))
            exchange.page(
                f'<form method="post"><button>Accept</button></form><iframe title="HIT" src="{address}" '
                'width="1000" height="700" sandbox="allow-forms allow-same-origin allow-scripts"></iframe>'
            )
        else:
            exchange.page("Not found", 404)
