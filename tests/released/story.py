"""What is sent to a release, to make its stored fixtures.

The tests read the copy in each release's folder, so this may change for the next one.
"""

import json

# The same in every release.
OWNER = "ines"

BANK = {"name": "Inês", "mission": "Remember her travels.", "disposition_empathy": 5}

# Stored while an LLM writes abstracts. No page has the word "zeppelin".
SUMMARISED = [
    {
        "user_message": "I am afraid of flying.",
        "assistant_message": "Then we go by rail.",
        "conversation_id": "trip",
        "timestamp": "2025-03-10T14:00:00Z",
        "tags": ["travel"],
        "idempotency_key": "trip-1",
    },
    {
        "user_message": "Book the night train to Porto.",
        "assistant_message": "Booked: coach 7.",
        "conversation_id": "trip",
        "turn_number": 2,
        "timestamp": "2025-03-10T14:30:00.123456Z",
        "tool_calls": [{"tool_name": "book", "arguments": {"to": "Porto"}, "result": [7]}],
        "tags": ["travel"],
        "metadata": {"seat": 41, "more": [1.5, None]},
        "idempotency_key": "trip-2",
    },
]

_LONG_REPLY = "\n\n".join(
    [
        *(
            f"In week {week}, walk the rows early, pull the weeds while they are small, water at"
            " the root and not on the leaves, and write down what came up and what did not, so"
            " that next year's plan rests on what happened."
            for week in range(1, 13)
        ),
        "Last of all, lift the salsify before the ground freezes.",
    ]
)

TURNS = [
    {"user_message": "My beagle is called Biscuit.", "idempotency_key": "no-time"},
    {
        "user_message": "Plan my allotment for the summer.",
        "assistant_message": _LONG_REPLY,
        "timestamp": "2025-03-12",
        "idempotency_key": "long",
    },
    # A caller's own call and metadata, under names that GAM also uses for a transcript's parts.
    {
        "user_message": "How full is the disk?",
        "tool_calls": [{"tool_name": "system", "arguments": {"run": "df"}, "result": "71%"}],
        "metadata": {"retain_context": "the caller's own"},
        "timestamp": "2025-03-13",
        "idempotency_key": "own-names",
    },
]

NOTE = {
    "content": "The passport expires in 2031.\nIt is in the blue folder.",
    "document_id": "papers",
    "timestamp": "2025-03-14T08:00:00Z",
    "context": "a note to self",
    "tags": ["admin"],
    "metadata": {"source": "notebook"},
}

# Other bodies of `/memorize`. Each has a key or a document id, so sending it again adds nothing.
BODIES = {
    "choir": {
        "messages": [
            {"role": "system", "content": "You keep the choir's minutes."},
            {"role": "user", "name": "Rui", "content": "The tenors need the Tallis score."},
            {"role": "assistant", "content": "I will print six copies."},
            {"role": "user", "name": "Ines", "content": "Rehearsal moves to the crypt."},
        ],
        "conversation_id": "choir",
        "timestamp": "2025-05-01T23:30:00-07:00",
        "idempotency_key": "choir",
    },
    "manual": {
        "text": (
            "# Sourdough\n\n## Starter\n\nFeed it rye.\n\n## Oven\n\nBake at 240 °C, with steam."
        ),
        "title": "Baking",
        "document_id": "bread",
        "tags": ["kitchen"],
        "metadata": {"edition": 2},
    },
    "diet": {
        "user_message": "I'm a vegetarian.",
        "timestamp": "2025-02-01",
        "idempotency_key": "diet",
    },
    "pinned": {"text": "The gate code is 5150.", "in_profile": True, "idempotency_key": "gate"},
    "private": {
        "user_message": "I am allergic to penicillin.",
        "in_profile": False,
        "idempotency_key": "private",
    },
    "chinese": {"user_message": "下周三我要去杭州出差。", "idempotency_key": "chinese"},
}

# A note that is stored, and then changed by `PATCH`.
EDITED = (
    {"text": "The piano tuner comes in May.", "timestamp": "2025-05-02"},
    {"text": "The harpsichord tuner comes in June.", "title": "Tuning", "tags": ["music"]},
)

# Each is stored, and then has this phrase forgotten in this way. Sending it again adds nothing.
FORGOTTEN = {
    "4417": {
        "body": {"user_message": "My bicycle lock opens with 4417.", "idempotency_key": "lock"},
        "how": {},
    },
    "marmalade": {
        "body": {"user_message": "The router opens with marmalade.", "idempotency_key": "router"},
        "how": {"redact": True},
    },
}

# A conversation whose last turn asks to forget the one before, and a question that must not tell.
CHAT = ["I live in Coimbra.", "I have gout.", "Please forget that I have gout."]
WITHHELD = {"Suggest a dinner for my sore foot.": "gout"}
# A line that is taken out of the profile, and words that are pinned to it.
REMOVED_LINE, PINNED_WORDS = "I live in Coimbra.", "How full is the disk?"

UPLOAD = ("tides.csv", "harbour,high water\nNazaré,06:12\nPeniche,06:20\n")
KEY = {"name": "reader", "read": ["in*"]}

# Whether the profile holds these words.
PROFILE = {
    "vegetarian": True,
    "5150": True,
    "penicillin": False,
    "gout": False,
    REMOVED_LINE: False,
    PINNED_WORDS: True,
    "afraid of flying": True,
}

FILES = {
    "chat.jsonl": json.dumps(
        {
            "conversation_id": "weather",
            "messages": [
                {"role": "system", "content": "Use Celsius."},
                {"role": "user", "content": "Is Oslo cold?", "timestamp": "2024-03-25T14:30:00Z"},
                {
                    "role": "assistant",
                    "tool_calls": [{"id": "w", "function": {"name": "sky", "arguments": "{}"}}],
                },
                {"role": "tool", "tool_call_id": "w", "content": "3 °C"},
                {"role": "assistant", "content": "Yes, three degrees."},
            ],
        }
    )
    + "\n"
    + json.dumps({"messages": [{"role": "user", "content": "Undated: what is a wren?"}]})
    + "\n",
    "turns.csv": (
        "conversation_id,timestamp,user,assistant\n"
        'herbs,2024-03-04 09:15:00,When do I sow basil?,"In April, indoors."\n'
        "herbs,2024-03-04 09:16:00,And chervil?,In March.\n"
    ),
}

# Each query, and words that its best result holds.
QUERIES = {
    "beagle": "Biscuit",
    "zeppelin": "night train",
    "passport": "blue folder",
    "salsify": "before the ground freezes",
    "basil": "In April",
    "Alice oboe": "oboe",
    "parcel PX-4471": "Leeds",
    "kiln": "cone six",
    "Tallis": "tenors",
    "sourdough starter": "Feed it rye.",
    "harpsichord": "in June",
    "杭州": "出差",
    "high water at Peniche": "06:20",
}


def _transcript(stored, later, adds, *, forget=None, unfinished=None, form="\n".join, **item):
    """`stored` is retained by the release, and `stored + later` after the upgrade.

    That adds a page for each list of phrases in `adds`, and removes the one saying `unfinished`.
    The turn that says `forget` is forgotten before the upgrade.
    """
    return {
        "item": {"content": form(stored), **item},
        "longer": form(stored + later),
        "adds": adds,
        "forget": forget,
        "unfinished": unfinished,
    }


def _says(role, content, **more):
    return {"role": role, "content": content, **more}


def _calls(call_id, name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"id": call_id, "type": "function", "function": function}
    return _says("assistant", None, tool_calls=[call])


TRANSCRIPTS = {
    "plain": _transcript(
        [
            "User: I joined a pottery class.\nAssistant: Which evening?",
            "User: My locker code is 8841.\nAssistant: Noted.",
            "User: How hot is the kiln?\nAssistant: It fires to cone six.",
        ],
        ["User: My first bowl cracked.\nAssistant: Dry the next one slowly."],
        [["My first bowl cracked.", "Dry the next one"]],
        forget="My locker code is 8841.",
    ),
    "plain document": _transcript(
        [
            "Call with the landlord",
            "[user]\nThe boiler leaks.\n[assistant]\nA plumber will come.",
            "[user]\nThe key is under the gnome.\n[assistant]\nI will tell her.",
            "[user]\nIs Friday possible?\n[assistant]\nFriday at nine.",
        ],
        ["[user]\nShe fixed the valve.\n[assistant]\nGood to hear."],
        [["She fixed the valve.", "Good to hear."]],
        forget="The key is under the gnome.",
        document_id="landlord",
        timestamp="2025-04-01T10:00:00Z",
        context="a phone call",
        tags=["home"],
    ),
    "heading, no last reply": _transcript(
        [
            "Notes from the bike shop",
            "User: My chain skips.\nAssistant: The cassette is worn.",
            "User: What does a new one cost?",
        ],
        ["Assistant: Forty euros.", "User: Fit it, please.\nAssistant: Ready by noon."],
        [["What does a new one cost?", "Forty euros."], ["Fit it, please.", "by noon"]],
        unfinished="What does a new one cost?",
        timestamp="2025-04-02T10:00:00Z",
        context="at the counter",
        metadata={"session_id": "bike"},
    ),
    "json": _transcript(
        [
            _says("system", "You track parcels."),
            _says("user", "Where is parcel PX-4471?", name="ines"),
            _calls("c1", "track", parcel="PX-4471"),
            _says("tool", "depot 12", tool_call_id="c1", name="track"),
            _says("assistant", "It is in Leeds.", name="courier"),
            _says("user", "Send it to my office.", name="ines"),
            _calls("c2", "redirect", to="office"),
        ],
        [
            _says("tool", "accepted", tool_call_id="c2", name="redirect"),
            _says("assistant", "It comes on Monday.", name="courier"),
            _says("user", "Text me when it is near.", name="ines"),
            _says("assistant", "I will.", name="courier"),
        ],
        [["Send it to my office.", "accepted", "on Monday"], ["Text me when it is near."]],
        unfinished="Send it to my office.",
        form=json.dumps,
    ),
    "json document": _transcript(
        [
            _says("system", "You are a sommelier."),
            _says("user", "What goes with trout?", name="rui", timestamp="2025-04-03T19:00:00Z"),
            _says(
                "assistant",
                [{"type": "tool_use", "id": "t1", "name": "cellar", "input": {"with": "trout"}}],
            ),
            _says("user", [{"type": "tool_result", "tool_use_id": "t1", "content": "bin 9"}]),
            _says("assistant", "A dry Riesling."),
            _says("system", "The kitchen closes soon."),
            _says("user", "And with figs?", name="ines", timestamp="2025-04-03T19:05:00Z"),
        ],
        [_says("assistant", "A tawny."), _says("user", "The bill."), _says("assistant", "Here.")],
        [["And with figs?", "A tawny."], ["The bill."]],
        unfinished="And with figs?",
        form=lambda messages: json.dumps({"title": "Dinner", "messages": messages}),
        document_id="dinner",
    ),
    "speakers": _transcript(
        [
            "Alice (2025-04-04T09:00:00Z): I took up the oboe.",
            "Bob (2025-04-04T09:01:00Z): Do the neighbours mind?",
            "Alice (2025-04-04T09:02:00Z): They bought earplugs.",
            "Bob (2025-04-04T09:03:00Z): Wise of them.",
        ],
        [
            "Alice (2025-04-05T09:00:00Z): My reed split today.",
            "Bob (2025-04-05T09:01:00Z): Soak the next one.",
        ],
        [["My reed split today."], ["Soak the next one."]],
    ),
    "speakers document": _transcript(
        [
            "Carla (2025-04-07T09:00:00Z): The invoice job is late.",
            "Dev (2025-04-07T09:01:00Z): I will look at the queue.",
            "Emeka (2025-04-07T09:02:00Z): It was my migration.",
        ],
        [
            "Carla (2025-04-07T09:30:00Z): The job ran at last.",
            "Dev (2025-04-07T09:31:00Z): Closing the ticket.",
        ],
        [["The job ran at last."], ["Closing the ticket."]],
        document_id="stand-up",
        context="a team meeting",
    ),
}
