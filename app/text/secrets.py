"""Masking keys and tokens, before a coding agent's words leave its machine."""

import re

MASK = "[secret]"

# Kingfisher's rules avoid false alarms, so they pass a key of an odd length, and one that only its
# surroundings give away. Here a false alarm costs little.
_LIKELY = re.compile(
    r"""
    \b(?:AKIA|ASIA)[A-Z0-9]{16}\b
    | (?<![\w-])(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-)(?=[\w-]{0,200}[A-Z0-9])
      [\w-]{20,}
    | -----BEGIN[A-Z ]{1,30}PRIVATE\ KEY[A-Z ]{0,10}-----(?>(?:[\w\s+/=:,\\]|-(?!-))*)
      (?:-----END[A-Z ]{1,50}-----)?
    | (?P<before>(?i:\bbearer\ |(?:api.?key|access.?key|secret.?key|secret|token|password)
        ["']?\ ?[=:]\ ?["']?))
      (?=[\w+/=~.-]{0,200}\d)[\w+/=~.-]{16,}
    """,
    re.VERBOSE | re.ASCII,
)
_LOGIN = re.compile(r"(://[^\s:/@]*:)[^\s/@]+(?=@)")
_RUN = re.compile(r"[\w+-]{16,}", re.ASCII)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")


def masked(text: str) -> str:
    plain = _LIKELY.sub(lambda found: (found["before"] or "") + MASK, text)
    plain = _LOGIN.sub(rf"\1{MASK}", plain)
    # Most turns are spared even the time that it takes to look for a rule.
    if any(map(_looks_random, _RUN.findall(plain))):
        from app.text.secret_rules import secrets_in

        for secret in sorted(secrets_in(text), key=len, reverse=True):
            plain = plain.replace(secret, MASK)
    return plain


def _looks_random(run: str) -> bool:
    """A name in code is made of words. A key falls apart into scraps, or not at all."""
    lengths = [len(word) for word in _WORD.findall(run)]
    pieces = [piece for piece in re.split("[_+-]", run) if len(piece) >= 16]
    return (
        sum(length <= 2 for length in lengths) >= 4
        or max(lengths, default=0) >= 16
        or not all(map(str.isalpha, pieces))
    )
