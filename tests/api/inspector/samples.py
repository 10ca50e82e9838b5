"""What several tests store."""

KNEE = "My knee aches after running, though kneeling is fine."
TURNS = [
    {"user_message": text, "conversation_id": chat, "tags": [chat], "timestamp": time}
    for text, chat, time in [
        (KNEE, "health", "2025-01-10"),
        ("The physio taped my knee.", "health", "2025-03-10"),
        ("I bake sourdough on Sundays.", "food", "2025-03-20"),
    ]
]
