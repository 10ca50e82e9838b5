"""Masking keys and passwords, before a file or a coding agent's words leave their machine."""

import re

MASK = "[secret]"

# Kingfisher's rules pass a key of an odd length, and one that only its surroundings give away.
_KEY = re.compile(
    r"""
    \b(?:AKIA|ASIA)[A-Z0-9]{16}\b
    | (?<![\w-])(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-)(?=[\w-]{0,200}[A-Z0-9])
      [\w-]{20,}
    # A private key, also in a string or a comment, or cut short.
    | -----BEGIN[A-Z0-9 ]{1,30}PRIVATE\ KEY[A-Z ]{0,10}-----
      (?>(?:(?:\\+[rn]|[^A-Za-z0-9-]){0,80}?
        (?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,200}+))+)
      (?:(?:\S{0,24}+\s++){0,8}?\S{0,24}?-----END[A-Z0-9 ]{1,50}-----)?
    # The same in base64, as Kubernetes keeps it. The bytes of "PRIVATE" fall in one of three ways.
    | LS0tLS1CRUdJTi[A-Za-z0-9+/]{0,40}(?:UFJJVkFUR|BSSVZBVE|QUklWQVRF)[A-Za-z0-9+/=]+
    """,
    re.VERBOSE | re.ASCII,
)
_PASSWORD = r"(?i:pass(?:word|wd|phrase)|[;_]pw|;pwd|_pass|secret(?:_key)?)"
_TOKEN = r"""(?i:(?:api|access|secret|private|shared|account|signing|encryption).?key
    |secret|token|_auth)"""
_IS = r"""\\?["']?\]?(?::\ str)?[ \t]{0,40}(?:=>|:=|[=:](?![=:]))[ \t]{0,40}"""
# A call or an index, an attribute or a name of several words, or a type.
_NO_CODE = r"""(?![A-Za-z_][\w.]{0,80}[(\[]
    | (?:[A-Za-z_]{1,40}\d{0,3}[._]){1,9}[A-Za-z]{1,40}\d{0,3}(?![\w!@#$%-])
    | [\w.]{1,80}[a-z](?:Key|Token|Types?)\b)"""
# It ends before a sentence's stop, or the next field of a query or a connection string.
_BARE = rf"""{_NO_CODE}(?P<it>(?:(?![;&,][\w ]{{1,40}}=)[^\s"'`\\]){{4,}})(?<![.,;:)\]}}])"""
# Each has its secret in the group `it`.
_PLACES = [
    re.compile(place, re.VERBOSE | re.ASCII)
    for place in (
        # A URL's password may hold "@" or "/", but a port and a path are none.
        r"""://[^\s:/\[\]"']{0,200}:(?!\d+[/?#,;]|/)(?P<it>[^\s"`<>]{1,200}?)
            @(?=[\w\[$%{<./-])(?!(?:\w{1,200}/)?[^\s/?,"'`]{0,200}@\w)""",
        r"""\bcurl\ [^\n]{0,200}?(?<=\s)(?:-u|--user)\ ["']?[^\s:]{0,200}:(?P<it>[^\s"'`]+)""",
        r"""\bmachine\ \S{1,200}\s+login\ \S{1,200}\s+password\ (?P<it>\S+)""",
        r"""(?i:<password>)(?P<it>[^\s<]+)</""",
        rf"""(?i:authorization){_IS}["']?Basic\ (?P<it>[A-Za-z0-9+/]{{12,}}=*)""",
        # The private parts of a JSON Web Key.
        r""" "(?:[dpqk]|d[pq]|qi)\\?":\s*\\?"(?P<it>[\w-]{42,})""",
        # A token has a digit, or its case changes as that of no name does.
        rf"""(?:(?i:\bbearer\ )|{_TOKEN}{_IS}(?:\\?["']|{_NO_CODE}))
            (?=[\w+/~.-]{{0,200}}(?:\d|[a-z][A-Z]{{2}}[a-z][A-Z]))(?P<it>[\w+/~.-]{{16,}}=*)""",
        # A password is in quotes, or in a variable of the environment, or else has a digit.
        rf"""{_PASSWORD}{_IS}\\?(["'])(?![,.)+:;\]])(?P<it>(?:(?!\\?\1)\S){{4,200}})\\?\1""",
        rf"""{_PASSWORD}(?<=[A-Z])(?:=|:\ (?=[a-z]\S{{5,200}}\r?\n)){_BARE}""",
        rf"""(?:{_PASSWORD}(?:{_IS}|:\*\*\ )|--password\ )`?
            (?=[^\s;&,]{{0,200}}\d)(?=[^\s;&,]{{6}}){_BARE}""",
    )
]
# What stands for a secret: a variable, a gap to fill, a file, or the word itself.
_STAND_IN = re.compile(
    r"""
    \$[A-Za-z_]+ | (?:\$[({]|[#%]?\{|%\(|[<\[]|~?\.{0,2}/[a-z]+/|https?://).* | %\w+%? | [\W_xX]+
    | (?:[A-Z]+_)+[A-Z]+ | (?i:(?:your|my|(?:[a-z]+[_-])+)?pass(?:word|wd|phrase)?)
    | (?i:pwd?|secret|token|string|value|true|false|none|null|required)
    """,
    re.VERBOSE | re.ASCII,
)
_RUN = re.compile(r"[\w+-]{16,}", re.ASCII)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")


def masked(text: str) -> str:
    plain = _KEY.sub(MASK, text)
    for place in _PLACES:
        plain = place.sub(_without_secret, plain)
    # Most turns are spared even the time that it takes to look for a rule.
    if _may_hold_key(plain):
        from app.text.secret_rules import secrets_in

        # A password such as "postgres" is masked in its place above, and is a word elsewhere.
        for secret in sorted(filter(_may_hold_key, secrets_in(text)), key=len, reverse=True):
            plain = plain.replace(secret, MASK)
    return plain


def _without_secret(found: re.Match[str]) -> str:
    if _STAND_IN.fullmatch(found["it"]):
        return found[0]
    start, end = (at - found.start() for at in found.span("it"))
    return found[0][:start] + MASK + found[0][end:]


def _may_hold_key(text: str) -> bool:
    return any(map(_looks_random, _RUN.findall(text)))


def _looks_random(run: str) -> bool:
    """A name in code is made of words. A key falls apart into scraps, or not at all."""
    lengths = [len(word) for word in _WORD.findall(run)]
    pieces = [piece for piece in re.split("[_+-]", run) if len(piece) >= 16]
    return (
        sum(length <= 2 for length in lengths) >= 4
        or max(lengths, default=0) >= 16
        or not all(map(str.isalpha, pieces))
    )
