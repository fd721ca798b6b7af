"""Cards that an admin has taken out of service. Like a faulty one, such a card stays with its holder."""

from __future__ import annotations

from dataclasses import replace

from .._model.host import Gpus
from .._model.records import HostRecord

OUT_OF_SERVICE = "is out of service"


def with_service(gpus: Gpus, record: HostRecord | None) -> Gpus:
    out = record.gpus_out_of_service if record else ()
    cards = tuple(
        replace(card, fault=OUT_OF_SERVICE if card.uuid in out else "") if card.fault in ("", OUT_OF_SERVICE) else card
        for card in gpus.cards
    )
    return replace(gpus, cards=cards)
