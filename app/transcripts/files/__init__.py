"""Files of chat history, read as a stream for `gam import`. `history` is the way in."""
