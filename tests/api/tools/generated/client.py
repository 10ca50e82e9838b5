"""Memorize, research and forget through the package that openapi-python-client wrote."""

import json
import os

from gam_api import AuthenticatedClient
from gam_api.api.memory import forget, memorize, research
from gam_api.models import ForgetRequest, MemorizeRequest, ResearchRequest

url, key, owner = (os.environ[name] for name in ("GAM_URL", "GAM_API_KEY", "GAM_OWNER"))

gam = AuthenticatedClient(url, token=key, headers={"X-GAM-Owner": owner})
stored = memorize.sync(client=gam, body=MemorizeRequest(user_message="I moved to Porto."))
found = research.sync(client=gam, body=ResearchRequest(query="Who moved to Porto?"))
refused = forget.sync(client=gam, body=ForgetRequest())
forgotten = forget.sync(client=gam, body=ForgetRequest(all_=True))

print(
    json.dumps(
        {
            "stored": str(stored.page_id),
            "found": [str(page.page_id) for page in found.pages],
            "refused": refused.detail,
            "deleted": forgotten.deleted,
        }
    )
)
