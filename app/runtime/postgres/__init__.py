"""A PostgreSQL of GAM's own, for when no `GAM_DATABASE_URL` is set."""

from app.runtime.postgres.address import as_service
from app.runtime.postgres.cluster import Cluster
from app.runtime.postgres.programs import find_programs
from app.runtime.postgres.sharing import private_postgres

__all__ = ["Cluster", "as_service", "find_programs", "private_postgres"]
