"""Readers that turn chat history from elsewhere into turns, as a stream."""

from app.history.reader import History
from app.history.sources import is_gam_export, text_encoding
from app.history.times import DateOrder
from app.history.turns import Skipped, Turn

__all__ = ["DateOrder", "History", "Skipped", "Turn", "is_gam_export", "text_encoding"]
