import pytest
from coco.scenes import OURS


@pytest.fixture(params=[False, True], ids=["imported", "installed"])
def either_way(request):
    if request.param:
        OURS.install()
    yield
    OURS.uninstall()
