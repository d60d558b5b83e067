import pytest
from acting import set_tools
from website import other_site, site  # noqa: F401


@pytest.fixture
def allowed(bench, site):  # noqa: F811
    """A workspace whose flows may reach `site`."""
    set_tools(bench, hosts=[site.host])
    return bench
