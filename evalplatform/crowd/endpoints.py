"""Where the crowd platforms are, and the keys to them. Only the server's environment can say."""

import os
from dataclasses import dataclass

from evalplatform.accounts.models import Project
from evalplatform.environment import read_origin
from evalplatform.errors import Refusal


@dataclass(frozen=True)
class Marketplace:
    label: str
    endpoint: str
    # The one origin to which a worker's browser may be told to submit.
    submit_to: str


SANDBOX = Marketplace(
    "MTurk sandbox (no real money)",
    "https://mturk-requester-sandbox.us-east-1.amazonaws.com",
    "https://workersandbox.mturk.com",
)
LIVE = Marketplace(
    "MTurk live (real money)", "https://mturk-requester.us-east-1.amazonaws.com", "https://www.mturk.com"
)


def marketplaces(project: Project) -> dict[str, Marketplace]:
    """Those that the project may use, by name. The first is the default."""
    if endpoint := read_origin("EVALPLATFORM_MTURK_ENDPOINT"):
        submit_to = read_origin("EVALPLATFORM_MTURK_SUBMIT_TO") or endpoint
        return {"custom": Marketplace(f"The marketplace at {submit_to}", endpoint, submit_to)}
    # Any project admin can make a project, so the server's admin names those that may spend its money.
    may_spend = os.environ.get("EVALPLATFORM_MTURK_LIVE_PROJECTS", "").replace(",", " ").split()
    return {"sandbox": SANDBOX, "live": LIVE} if project.slug in may_spend else {"sandbox": SANDBOX}


def find_marketplace(project: Project, name: str) -> Marketplace:
    try:
        return marketplaces(project)[name]
    except KeyError:
        raise Refusal(
            f"This server no longer lets the project use the {name} marketplace. Ask its admin about "
            "EVALPLATFORM_MTURK_LIVE_PROJECTS and EVALPLATFORM_MTURK_ENDPOINT."
        ) from None


def submit_origin(project: Project, name: str) -> str:
    """Workers can hand in what they have done, even after the project has lost its right to spend."""
    return ({"sandbox": SANDBOX, "live": LIVE}.get(name) or find_marketplace(project, name)).submit_to


def aws_credentials() -> dict[str, str]:
    """Named outright, so that boto3 never goes looking in files or asks a cloud's metadata service."""
    if not (os.environ.get("AWS_ACCESS_KEY_ID") and os.environ.get("AWS_SECRET_ACCESS_KEY")):
        raise Refusal(
            "The server has no MTurk keys. Its admin sets AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
    return {name.lower(): os.environ[name] for name in names if os.environ.get(name)}


def prolific_completion_url() -> str:
    return (read_origin("EVALPLATFORM_PROLIFIC_APP") or "https://app.prolific.com") + "/submissions/complete"


def prolific_keys_url() -> str:
    origin = read_origin("EVALPLATFORM_PROLIFIC_API") or "https://api.prolific.com"
    return origin + "/.well-known/study/jwks.json"
