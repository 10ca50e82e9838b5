"""Store a few turns, then print what a question brings back. Needs only Python and a running GAM.

python examples/quickstart.py [URL]
"""

import json
import os
import sys
import urllib.request

URL = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:5000"
OWNER = "quickstart"
TURNS = [
    ("2025-01-12", "I live in Lyon and work as a nurse.", "That sounds like busy work."),
    ("2025-03-10", "I adopted a cat yesterday.", "Congratulations! What is its name?"),
    ("2025-06-02", "Peanuts give me a rash.", "I will leave them out of recipes."),
    ("2025-09-20", "I moved to Porto last week.", "How do you like it so far?"),
]


def post(path, body):
    headers = {"Content-Type": "application/json"}
    if key := os.environ.get("GAM_API_KEY"):
        headers["Authorization"] = f"Bearer {key}"
    request = urllib.request.Request(URL + path, json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request) as response:
        return json.load(response)


for day, said, reply in TURNS:
    turn = {"owner_id": OWNER, "timestamp": day, "user_message": said, "assistant_message": reply}
    # With an idempotency key, running this twice stores each turn once.
    post("/memorize", {**turn, "idempotency_key": day, "wait": True})

print(post("/research", {"owner_id": OWNER, "query": "Where do I live?"})["formatted_context"])
