"""Whatever JSON a model sends, reading it gives bounded searches and checked citations."""

import uuid

from hypothesis import given
from hypothesis import strategies as st

from app.agents import plans
from app.agents.memory import abridge

SEEN, UNSEEN = uuid.UUID(int=1), uuid.UUID(int=2)
_KEYS = st.sampled_from(["by", "query", "first_day", "last_day", "text", "page_ids"])
_LEAVES = (
    st.none()
    | st.booleans()
    | st.floats()
    | st.text()
    | st.dates().map(str)
    | st.sampled_from(["meaning", "9999-12-31", str(SEEN), f"See [{UNSEEN}]", f"So ({SEEN})"])
)
_FIELDS = st.dictionaries(_KEYS, _LEAVES | st.lists(_LEAVES, max_size=3))
_VALUES = _LEAVES | _FIELDS | st.lists(_FIELDS | _LEAVES)


@given(
    st.dictionaries(
        st.sampled_from(["searches", "page_ids", "findings", "enough", "missing"]), _VALUES
    )
)
def test_any_reply_can_be_read(reply):
    plan = plans.Plan.model_validate(reply)
    assert plans.Reflection.model_validate(reply).findings == plan.findings
    searches = plan.to_run()
    assert len(searches) <= plans.MAX_SEARCHES + 1
    assert all(one.query or one.first_day or one.last_day or one.page_ids for one in searches)
    summary = plans.summarise(plan.supported({SEEN}), {SEEN, UNSEEN})
    for sentence in summary.split("\n") if summary else []:
        assert sentence.endswith(f" [{SEEN}]") and str(UNSEEN) not in sentence


@given(st.text(), st.integers(0, 40))
def test_abridged_text_is_bounded_and_keeps_both_ends(text, max_bytes):
    short = abridge(text, max_bytes)
    if len(text.encode()) <= max_bytes:
        assert short == text
    else:
        start, end = short.split(" [...] ")
        assert text.startswith(start) and text.endswith(end)
        assert len((start + end).encode()) <= max_bytes
