import pytest

from tests.resources.rds.helpers import Databases


@pytest.fixture
def rds(sandbox):
    return Databases(sandbox)
