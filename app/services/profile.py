"""What an agent should know of an owner before any question."""

from app.domain.filters import EVERYTHING
from app.domain.statements import PROFILE_TOKENS, Profile
from app.search.profile import read_profile
from app.services.gam import Gam


async def get_profile(
    gam: Gam, owner_id: str, max_tokens: int = PROFILE_TOKENS, *, with_ids: bool = False
) -> Profile:
    found, _ = await read_profile(
        gam.index, {owner_id: ""}, EVERYTHING, max_tokens, with_ids=with_ids
    )
    return found
