"""Conversations, from the form they come in to the pages that are new.

`messages` reads JSON messages, and `labelled` those written as text. `turns` puts them on pages.
`alignment` tells, by their `marks`, which pages are not stored yet. `files` serves `gam import`.
"""
