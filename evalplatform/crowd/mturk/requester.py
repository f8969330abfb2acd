"""MTurk's requester API, for one recruitment."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any
from xml.sax.saxutils import escape

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.utils import timezone

from evalplatform.crowd.endpoints import aws_credentials, find_marketplace
from evalplatform.crowd.models import Recruitment
from evalplatform.errors import Refusal

Record = dict[str, Any]

# botocore repeats a call after throttling, a fault or a timeout, waiting longer each time.
CONFIG = Config(connect_timeout=10, read_timeout=30, retries={"mode": "standard", "total_max_attempts": 6})
PAGE_SIZE = 100
QUESTION = (
    '<ExternalQuestion xmlns="http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/2006-07-14/'
    'ExternalQuestion.xsd"><ExternalURL>{}</ExternalURL><FrameHeight>0</FrameHeight></ExternalQuestion>'
)
LOCALE, APPROVAL_PERCENT, APPROVED = "00000000000000000071", "000000000000000000L0", "00000000000000000040"
SECONDS_A_DAY = 24 * 3600


class NoAnswer(Refusal):
    """The call may or may not have taken effect."""


class Declined(Refusal):
    def __init__(self, error: ClientError) -> None:
        super().__init__(f"MTurk refused: {error.response['Error'].get('Message') or error}")
        # The rest, such as bad keys, would befall every call alike.
        self.concerns_request = error.response["Error"]["Code"] in {
            "RequestError",
            "ParameterValidationError",
        }
        # If so, an earlier try may have worked, and this may be the refusal to do it twice.
        self.was_retried = bool(error.response["ResponseMetadata"].get("RetryAttempts"))


@contextmanager
def _calling() -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        is_fault = error.response["ResponseMetadata"]["HTTPStatusCode"] >= 500
        if is_fault or error.response["Error"]["Code"] in {"ServiceFault", "ThrottlingException"}:
            raise NoAnswer(f"MTurk is busy or out of order: {error}") from error
        raise Declined(error) from error
    except BotoCoreError as error:
        raise NoAnswer(f"MTurk did not answer: {error}") from error


class Requester:
    def __init__(self, recruitment: Recruitment) -> None:
        self.recruitment = recruitment
        endpoint = find_marketplace(recruitment.study.project, recruitment.marketplace).endpoint
        self._client = boto3.client(
            "mturk", "us-east-1", endpoint_url=endpoint, config=CONFIG, **aws_credentials()
        )

    def call(self, operation: str, **arguments: Any) -> Record:
        with _calling():
            return getattr(self._client, operation)(**arguments)

    def listing(self, operation: str, key: str, **arguments: Any) -> Iterator[Record]:
        paging = {"PageSize": PAGE_SIZE}
        with _calling():
            for page in self._client.get_paginator(operation).paginate(**arguments, PaginationConfig=paging):
                yield from page.get(key, [])

    @cached_property
    def hit_type(self) -> str:
        """The same terms always give the same type, so this is safe to repeat."""
        terms = self.recruitment
        return self.call(
            "create_hit_type",
            Title=terms.title,
            Description=terms.description,
            Keywords=terms.keywords,
            Reward=f"{terms.reward:.2f}",
            AssignmentDurationInSeconds=terms.duration_minutes * 60,
            AutoApprovalDelayInSeconds=terms.auto_approve_days * SECONDS_A_DAY,
            QualificationRequirements=_qualifications(terms),
        )["HITTypeId"]

    def create_hit(self, token: str, assignments: int, address: str) -> Record:
        try:
            return self.call(
                "create_hit_with_hit_type",
                HITTypeId=self.hit_type,
                MaxAssignments=assignments,
                LifetimeInSeconds=self.recruitment.lifetime_days * SECONDS_A_DAY,
                Question=QUESTION.format(escape(address)),
                # MTurk forgets the first after a day. The second stays on the HIT, to find it by.
                UniqueRequestToken=token,
                RequesterAnnotation=token,
            )["HIT"]
        except Declined as refusal:
            # The refusal of a repeated token names the HIT, which a listing may not show yet.
            for hit_id in re.findall(r"\b[A-Z0-9]{20,64}\b", str(refusal)):
                with suppress(Declined):
                    if (hit := self.call("get_hit", HITId=hit_id)["HIT"]).get("RequesterAnnotation") == token:
                        return hit
            raise

    @cached_property
    def earlier_hits(self) -> dict[str, Record]:
        """The account's HITs by their token, as they were when first asked for."""
        return {
            hit.get("RequesterAnnotation", ""): {name: hit[name] for name in ("HITId", "Expiration")}
            for hit in self.listing("list_hits", "HITs")
        }

    def find_hit(self, token: str) -> Record | None:
        hits = self.listing("list_hits", "HITs")
        return next((hit for hit in hits if hit.get("RequesterAnnotation") == token), None)

    def status_of(self, assignment: str) -> str:
        return self.call("get_assignment", AssignmentId=assignment)["Assignment"]["AssignmentStatus"]

    def has_bonus(self, assignment: str, amount: Decimal, reason: str) -> bool:
        bonuses = self.listing("list_bonus_payments", "BonusPayments", AssignmentId=assignment)
        return any(Decimal(paid["BonusAmount"]) == amount and paid["Reason"] == reason for paid in bonuses)

    def expire(self, hit_id: str) -> None:
        try:
            self.call("update_expiration_for_hit", HITId=hit_id, ExpireAt=timezone.now() - timedelta(days=1))
        except Declined:
            if self.call("get_hit", HITId=hit_id)["HIT"]["Expiration"] > timezone.now():
                raise


def _qualifications(terms: Recruitment) -> list[Record]:
    required: list[Record] = []
    if countries := [{"Country": code} for code in terms.countries.replace(",", " ").split()]:
        required.append({"QualificationTypeId": LOCALE, "Comparator": "In", "LocaleValues": countries})
    for kind, least in ((APPROVAL_PERCENT, terms.least_approval_percent), (APPROVED, terms.least_approved)):
        if least:
            required.append(
                {"QualificationTypeId": kind, "Comparator": "GreaterThanOrEqualTo", "IntegerValues": [least]}
            )
    return required
