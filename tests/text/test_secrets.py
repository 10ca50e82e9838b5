import random
import string
import subprocess
import sys

import pytest

from app.text import secret_rules
from app.text.secrets import MASK, masked

ALPHANUMERIC = string.ascii_letters + string.digits
# A number stands for so many random characters, so that this file holds no key.
FORMATS = [
    ("ghp_", 36),
    ("github_pat_", 82),
    ("sk-ant-api03-", 93, "AA"),
    ("sk-proj-", 48),
    ("xoxb-1234567890123-1234567890123-", 24),
    ("sk_live_", 24),
    ("AIza", 35),
    ("npm_", 36),
    ("SG.", 22, ".", 43),
    ("eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJ", 40, ".", 43),
]


def made_up(form, seed=0):
    chance = random.Random(seed)
    return "".join(
        part if isinstance(part, str) else "".join(chance.choices(ALPHANUMERIC, k=part))
        for part in form
    )


@pytest.mark.parametrize("form", FORMATS, ids=lambda form: form[0][:8])
def test_a_key_goes_and_the_words_around_it_stay(form):
    for seed in range(20):
        assert masked(f"Zoë, use {made_up(form, seed)} now") == f"Zoë, use {MASK} now", seed


@pytest.mark.parametrize(
    "template",
    [
        "export STRIPE_API_KEY=%s && run",
        '{"password": "%s"}',
        "curl -H 'Authorization: Bearer %s' localhost",
        "psql postgresql://ann:%s@db.example/shop",
    ],
)
def test_a_secret_is_known_by_its_place(template):
    assert masked(template % made_up(("7", 23))) == template % MASK


def test_a_lone_aws_id_and_a_private_key_go():
    assert masked("id AKIA" + "QZ7X" * 4) == f"id {MASK}"
    frame = "-----%s OPENSSH PRIVATE KEY-----"
    key = f"{frame % 'BEGIN'}\n{made_up((70,))}\n{made_up((20,), 1)}==\n{frame % 'END'}"
    assert masked(f"Here:\n{key}\nThanks.") == f"Here:\n{MASK}\nThanks."


CODE = (
    "Rename UserProfileController in src/sk-learn-compatible-estimators/test_a_long_name.py,"
    " set max_token=4096 and token = request.headers.authorization, see http://localhost:80/a@b"
)


@pytest.mark.parametrize(
    "text",
    [
        CODE,
        "Revert 3f786850e387550fdab836ed7e6dc881de23001b",
        "0b9f6c1e-52a7-4d3b-9e08-7c41f2a6d5b3",
    ],
)
def test_what_is_no_secret_stays(text):
    assert masked(text) == text


@pytest.mark.parametrize("text", [CODE, "Revert 3f786850e387550fdab836ed7e6dc881de23001b"])
def test_code_and_hashes_load_no_rules(text):
    secret_rules.catalogue()
    program = "import sys; from app.text.secrets import masked; masked(sys.argv[1])\n"
    program += "print('kingfisher_sdk' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program, text], text=True) == "False\n"


def test_the_rules_that_fit_find_what_all_of_them_do(monkeypatch):
    # The first needs the second beside it.
    pair = made_up(("id = AKIAQZ7XW3RT5YBN2MKD\naws_secret_access_key = ", 40))
    text = " \n".join([pair, *map(made_up, FORMATS)])
    monkeypatch.setattr(secret_rules, "_CHOOSING_SECONDS", 60)
    found = secret_rules.secrets_in(text)
    assert {"AKIAQZ7XW3RT5YBN2MKD", pair[-40:], made_up(("npm_", 36))} <= found
    monkeypatch.setattr(secret_rules, "_CHOOSING_SECONDS", 0)
    assert secret_rules.secrets_in(text) == found


def test_a_damaged_or_unwritable_cache_masks_no_less(tmp_path, monkeypatch):
    monkeypatch.setenv("GAM_CACHE_DIR", str(tmp_path))
    secret_rules.catalogue.__wrapped__()
    [file] = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:1000])
    for folder in (tmp_path, file):
        monkeypatch.setenv("GAM_CACHE_DIR", str(folder))
        secret_rules.catalogue.cache_clear()
        assert masked(made_up(("npm_", 36))) == MASK
    secret_rules.catalogue.cache_clear()
