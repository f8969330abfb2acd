import pytest
from rest_framework.test import APIClient

from evalplatform.api.tokens import create_token


def client_with(secret):
    client = APIClient(headers={"Authorization": f"Bearer {secret}"})
    client.default_format = "json"
    return client


@pytest.fixture
def secret(project, researcher):
    return create_token(project, researcher, "tests")[1]


@pytest.fixture
def api(secret):
    return client_with(secret)
