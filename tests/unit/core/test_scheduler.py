from dataclasses import replace
from itertools import combinations

import pytest
from ansible_collections.gpulab.core.plugins.module_utils._plan.scheduler import choose
from hypothesis import given
from hypothesis import strategies as st
from paper_lab import cards_of, published_cards

MATRICES = ("a6000-3x-one-bridge", "dgx-a100", "dgx1-v100")
PCI = {"SYS": 1, "NODE": 2, "PHB": 3, "PXB": 4, "PIX": 5}


def links_among(cards):
    """(NVLinks, nearness over PCI) of each pair. Tuples, so that no weight is shared with the scheduler."""
    names = [first.links[second.uuid] for first, second in combinations(cards, 2)]
    return [(int(name[2:]), 0) if name.startswith("NV") else (0, PCI[name]) for name in names]


def merit(subset, free):
    def total(links):
        return (sum(link[0] for link in links), sum(link[1] for link in links))

    inside, left = links_among(subset), links_among([card for card in free if card not in subset])
    return (min(inside, default=(0, 0)), total(inside), -len({card.numa_node for card in subset}), total(left))


def assert_optimal(count, free, held=()):
    chosen = choose(count, free, [card.uuid for card in held])
    keeps = min(count, len(held))
    allowed = [subset for subset in combinations(free, count) if sum(card in held for card in subset) == keeps]
    assert chosen == max(allowed, key=lambda subset: merit(subset, free))


@pytest.mark.parametrize("matrix", MATRICES)
def test_every_choice_among_every_set_of_free_cards_is_the_best(matrix):
    cards = published_cards(matrix)
    for size in range(1, len(cards) + 1):
        for free in combinations(cards, size):
            for count in range(1, size + 1):
                assert_optimal(count, free)


@given(st.sampled_from(MATRICES), st.data())
def test_growing_keeps_the_held_cards_and_shrinking_keeps_the_best_of_them(matrix, data):
    cards = published_cards(matrix)
    free = [cards[index] for index in sorted(data.draw(st.sets(st.integers(0, len(cards) - 1), min_size=1)))]
    held = [card for card in free if data.draw(st.booleans())]
    assert_optimal(data.draw(st.integers(1, len(free))), free, held)


def test_one_card_does_not_break_up_an_nvlink_pair():
    assert [card.index for card in choose(1, published_cards("a6000-3x-one-bridge"))] == [2]


def test_eight_of_sixteen_are_one_island():
    links = [["NV6" if a % 2 == b % 2 else "SYS" for b in range(16)] for a in range(16)]
    assert [card.index for card in choose(8, cards_of(links)[1:])] == list(range(1, 16, 2))


def test_models_are_never_mixed():
    cards = [replace(card, model="A100" if card.index < 3 else "V100") for card in published_cards()]
    assert {card.model for card in choose(4, cards)} == {"V100"}
    assert {card.model for card in choose(2, cards, ["GPU-0"])} == {"A100"}
    assert choose(6, cards) is None
