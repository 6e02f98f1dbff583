from tests.servers import bucket, postgres

__all__ = ["bucket", "postgres"]
