"""What goes into a budget, with and without the ResearchAgent's additions."""

from hypothesis import given
from hypothesis import strategies as st

from app.agents.evidence import leads
from app.agents.merging import merge
from app.domain.passages import PageRef
from app.search import packing
from app.search.packing import Room, choose
from app.search.ranking import Hit


def page(number, passages, each):
    """The hits of a page of this many passages, each of so many tokens."""
    ref = PageRef("ann", number, number * 100, passages, passages * each)
    return [Hit(ref, passage, each, 0.5, {}) for passage in ref.shown]


def shown(hits, room):
    return {
        one.best.page.number: sorted(n % 100 for n in one.passages) for one in choose(hits, room)
    }


@st.composite
def hit_lists(draw, first=0):
    sizes = draw(st.lists(st.tuples(st.integers(1, 5), st.integers(5, 200)), max_size=8))
    hits = [hit for number, size in enumerate(sizes, first) for hit in page(number, *size)]
    return draw(st.permutations(hits))[: draw(st.integers(0, 20))]


def test_a_short_turn_comes_whole_and_a_long_one_in_part():
    assert shown([page(1, 3, 50)[1], page(2, 9, 200)[4]], Room(2_000)) == {1: [0, 1, 2], 2: [4]}


def test_a_hit_that_does_not_fit_is_passed_over():
    assert list(shown(page(1, 1, 50) + page(2, 1, 190) + page(3, 1, 20), Room(130))) == [1, 3]


def test_the_best_hit_is_kept_to_be_cut_down():
    assert shown(page(1, 1, 190) + page(2, 1, 5), Room(50)) == {1: [0]}


def test_past_half_the_budget_other_pages_go_first():
    hits = page(1, 9, 200) + page(2, 1, 150) + page(3, 1, 150)
    assert shown(hits, Room(1_000)) == {1: [0, 1, 2], 2: [0], 3: [0]}


def test_spare_room_completes_a_turn():
    hits = page(1, 4, 150)[:1]
    assert (shown(hits, Room(400)), shown(hits, Room(800))) == ({1: [0]}, {1: [0, 1, 2, 3]})


@given(hit_lists(), st.integers(1_100, 3_000), st.sampled_from([12, 52]))
def test_the_budget_holds(hits, tokens, heading):
    spent = packing.TITLE_TOKENS + sum(
        heading + len(one.passages) * one.best.tokens for one in choose(hits, Room(tokens, heading))
    )
    assert spent <= tokens


@given(hit_lists(), hit_lists(first=10), st.integers(100, 2_000), st.sampled_from([12, 52]))
def test_uncited_pages_push_out_nothing_also_with_ids(first, added, tokens, heading):
    room = Room(tokens, heading)
    before, after = shown(first, room), shown(merge(first, leads(added, ""), (), room), room)
    assert all(set(passages) <= set(after.get(number, ())) for number, passages in before.items())
