"""Times written as digits alone."""

from datetime import UTC, datetime

import pytest
from pydantic import TypeAdapter, ValidationError

from app.api.schemas.fields import Time

read = TypeAdapter(Time).validate_python


@pytest.mark.parametrize("kind", [str, int, float])
@pytest.mark.parametrize("digits", ["2025", "20250310", "202503101430", "20250310143000"])
def test_a_date_run_together_is_not_taken_for_a_unix_time(digits, kind):
    with pytest.raises(ValidationError, match="could be a year, a date or a Unix time"):
        read(kind(digits))


@pytest.mark.parametrize(
    "written",
    ["20250310T143000Z", "20250310T1430", "20250310T163000+0200", 1741617000, "1741617000000"],
)
def test_the_basic_form_and_unix_times(written):
    assert read(written) == datetime(2025, 3, 10, 14, 30, tzinfo=UTC)


def test_milliseconds_of_twelve_digits():
    assert read(946684800000) == datetime(2000, 1, 1, tzinfo=UTC)
