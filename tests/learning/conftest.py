from tests.grants.conftest import bench, desk

__all__ = ["bench", "desk"]
