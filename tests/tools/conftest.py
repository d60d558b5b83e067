import pytest
from acting import set_tools


@pytest.fixture
def allowed(bench, site):
    """A workspace whose flows may reach `site`."""
    set_tools(bench, hosts=[site.host])
    return bench
