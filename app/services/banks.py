"""Banks: owners, as the Hindsight protocol sees them."""

from app.errors import NotFoundError
from app.models import Findings, Question
from app.repository import banks, operations
from app.repository.banks import Profile
from app.repository.operations import Operation
from app.services.research import research
from app.services.runtime import Gam


async def save_bank(gam: Gam, owner_id: str, change: Profile) -> Profile:
    async with gam.database.connection() as db:
        return await banks.save(db, owner_id, change)


async def recall(gam: Gam, question: Question) -> Findings:
    findings = await research(gam, question)
    if not findings.pages:
        async with gam.database.connection() as db:
            if not await banks.exists(db, question.owner_id):
                raise NotFoundError("bank_id: there is no such bank. A retain or a PUT creates it.")
    return findings


async def get_operation(gam: Gam, owner_id: str, operation_id: str) -> Operation | None:
    async with gam.database.connection() as db:
        return await operations.get(db, owner_id, operation_id)
