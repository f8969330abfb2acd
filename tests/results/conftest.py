import pytest

from tests.results.studies import varied_study


@pytest.fixture
def reader(researcher, client_of):
    return client_of(researcher)


@pytest.fixture
def study(project):
    return varied_study(project)
