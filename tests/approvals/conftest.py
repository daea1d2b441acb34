from tests.grants.conftest import bench, desk, limited
from tests.policy.conftest import gateway, home, office, token

__all__ = ["bench", "desk", "gateway", "home", "limited", "office", "token"]
