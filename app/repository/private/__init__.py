"""A PostgreSQL of GAM's own, for when no `GAM_DATABASE_URL` is set."""

from app.repository.private.cluster import Cluster
from app.repository.private.programs import find_programs
from app.repository.private.sharing import private_postgres

__all__ = ["Cluster", "find_programs", "private_postgres"]
