"""The models that read an owner's text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from app.domain.owners import OwnerEncoder
from app.profile.judge import Judge
from app.search.encoders import Encoders


@dataclass(frozen=True, eq=False)
class Reader:
    encoders: Encoders
    judge: Judge


class Readers:
    def __init__(self, default: Reader) -> None:
        self.default = default

    def of(self, encoder: OwnerEncoder) -> Sequence[Reader]:
        return [self.default]

    def notices(self, encoder: OwnerEncoder, texts: Iterable[str]) -> list[str]:
        return self.default.encoders.notices(texts)
