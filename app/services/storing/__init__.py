"""The one path by which pages are stored.

Every way in makes a `Sending`. `conversations` and `documents` work out the `Change` that one
needs, and `batch` writes it. For one new turn, `shortcut` comes to the same in one statement.
"""
