import base64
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
    ("whsec_", 32),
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
        "export API_KEY_PROD=%s",
        "AZURE_OPENAI_KEY=%s",
        "  secret_key_base: %s",
        "define('AUTH_KEY', '%s');",
        '{"name":"API_TOKEN","value":"%s"}',
        "aws configure set aws_secret_access_key %s",
        "https://a.blob.example/c?sv=2022-11-02&sig=%s&sp=r",
    ],
)
def test_a_secret_is_known_by_its_place(template):
    assert masked(template % made_up(("7", 23))) == template % MASK


@pytest.mark.parametrize(
    "password",
    ["hunter2", "Tr0ub4dor&3", "p@ss/w0rd!", "s3cret_pass#1", "blue_falcon42", "Xk9(mQ2!vv8z"],
)
@pytest.mark.parametrize(
    "template",
    [
        "The database is at postgres://ann:%s@db.example:5432/shop?user=a@b, as ever.",
        "redis://:%s@cache",
        "DB_PASSWORD=%s\nDB_PORT=5432",
        "PGPASSWORD=%s psql",
        "db:\n  password: %s\n  port: 5432",
        "The router's password: %s.",
        "**Password:** `%s`",
        "connect(password='%s', port=1)",
        'PASSWORD: str = "%s"',
        r'"{\"password\": \"%s\"}"',
        "Server=db;Pwd=%s;Initial Catalog=shop1",
        "jdbc:mysql://db/shop?password=%s&ssl=true",
        "mysql --password %s shop",
        "curl -sS -u ann:%s localhost",
        "machine db.example login ann password %s",
        "<password>%s</password>",
        "DB_PASSWORD_EU=%s",
        "mysqldump -u root -p%s shop",
        "docker login -u ann -p %s",
        "requirepass %s",
        "get(url, auth=('ann', '%s'))",
    ],
)
def test_a_short_password_is_known_by_its_place(template, password):
    assert masked(template % password) == template % MASK
    assert masked(template % MASK) == template % MASK


@pytest.mark.parametrize(
    "template",
    ["We use postgres: postgres://postgres:%s@db/x", "DB_PASSWORD=%s", "  DB_PASSWORD: %s\n"],
)
def test_a_password_that_is_a_word_goes_only_where_it_is_one(template):
    beside = "Revert 3f786850e387550fdab836ed7e6dc881de23001b on postgres.\n"
    assert masked(beside + template % "postgres") == beside + template % MASK


@pytest.mark.parametrize(
    "password", ["correcthorse", "Correcthorse", "blue_falcon", "Xk9(mQ2!vv8z"]
)
@pytest.mark.parametrize("end", ["", " ", "\r\n", "  # for now\n"])
@pytest.mark.parametrize(
    "start",
    [
        "export DB_PASSWORD_PROD=",
        "DB_PWD=",
        "DB_PASS_EU_WEST=",
        "db:\n  password: ",
        "  POSTGRES_PASSWORD: ",
        "  pass: ",
        "[db]\npassword = ",
        "spring.datasource.password=",
        "ENV DB_PASSWORD ",
        "- name: DB_PASSWORD\n  value: ",
    ],
)
def test_a_setting_goes_whatever_its_value(start, password, end):
    assert masked(start + password + end) == start + MASK + end


@pytest.mark.parametrize(
    "password",
    [
        "letmein",
        "correct horse battery staple",
        "$ecretPass",
        "<9xK2mQ!vv8",
        "django-insecure-a8#k2$x!0v(q9z&m3@w7^r5*t1=p6+y4_u8)e2%c",
    ],
)
@pytest.mark.parametrize(
    "template",
    [
        "SECRET_KEY = '%s'",
        "export DB_PASSWORD='%s'",
        '{"user":"ann","pass":"%s"}',
        "define( 'DB_PASSWORD', '%s' );",
        '<add key="SmtpPassword" value="%s"/>',
        "CREATE USER ann WITH PASSWORD '%s';",
        "CREATE USER 'ann'@'db' IDENTIFIED BY '%s';",
    ],
)
def test_a_password_in_quotes_goes_whole(template, password):
    assert masked(template % password) == template % MASK


@pytest.mark.parametrize("template", ["Id,Key\n%s,%s\n", "| %s | %s |", "%s and then\n%s."])
def test_an_aws_key_goes_with_its_id(template):
    for seed in range(50):
        key = base64.b64encode(random.Random(seed).randbytes(30)).decode()
        assert masked(template % ("AKIA" + "QZ7X" * 4, key)) == template % (MASK, MASK)


@pytest.mark.parametrize("start", ["export DB_PASSWORD=", "  password: "])
def test_a_password_may_read_like_a_variable_where_there_are_none(start):
    assert masked(start + "top_secret_word") == start + MASK


def test_a_long_value_goes_whole():
    for template in ("API_KEY=%s next", "token = '%s'"):
        assert masked(template % made_up(("7", 5_000))) == template % MASK


@pytest.mark.parametrize("joint", ["\n", "\r\n", r"\n", "\n> ", "\n    # ", '\\n" +\n  "', " "])
def test_a_private_key_goes_however_its_lines_are_written(joint):
    frame, body = "-----%s RSA PRIVATE KEY-----", [made_up((64,), seed) for seed in range(3)]
    key = joint.join([frame % "BEGIN", *body, "Qk9w+A==", frame % "END"])
    assert masked(f"Here: {key} Thanks.") == f"Here: {MASK} Thanks."
    cut = joint.join([frame % "BEGIN", *body])
    assert masked(f"{cut}\n\nIt ends here, sadly") == f"{MASK}\n\nIt ends here, sadly"


@pytest.mark.parametrize("kind", ["", "RSA ", "EC ", "OPENSSH "])
def test_a_private_key_in_base64_goes(kind):
    key = base64.b64encode(f"-----BEGIN {kind}PRIVATE KEY-----\n{made_up((64,))}".encode())
    assert masked(f"client-key-data: {key.decode()}\n") == f"client-key-data: {MASK}\n"


@pytest.mark.parametrize(
    "text",
    [
        '{"kty": "OKP", "crv": "Ed25519", "d": "%s"}',
        r'KEY="{\"kty\":\"RSA\",\"qi\":\"%s\"}"',
        "[Peer]\nPresharedKey = %s\n",
    ],
)
def test_a_key_that_only_its_field_gives_away_goes(text):
    assert masked(text % made_up((43,))) == text % MASK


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
        "A key opens with -----BEGIN PRIVATE KEY----- and goes on for many lines, like this one",
        "Password: at least 12 characters. The secret: patience. A token: one word.",
        "password = form['password1']; password=self.password2; password: SecretStr",
        'password = os.environ["DB_PASSWORD"] if password == other1234 else b64decode(x)',
        "token = oauth2_client.fetch_token_v2(code); secret = settings.oauth2_client_secret",
        'print("password=" + password + "!"); {"password": "Password", "secret": "string"}',
        "postgres://user:password@host, mysql://u:${DB_PASSWORD}@h, f'amqp://{user}:{pw}@h'",
        "DB_PASSWORD=$DB_PASSWORD DB_PASSWORD=<yours> PASSWORD=******** OLDPWD=/home/ann1",
        "POSTGRES_PASSWORD_FILE=/run/secrets/db1 docker run -u 1000:1000 image",
        "http://[::1]:80/a@b, https://example.org:8443?to=ann@example.org",
        "TOKEN_URL = 'https://example.org/oauth2/token'; api_key = 'YOUR_API_KEY_GOES_HERE'",
        "def sign(private_key: ed25519.Ed25519PrivateKey, secret: PKCS7PrivateKeyTypes): ...",
        "azure_storage_account_name = 'shopimages2024westeurope'",
        "https://example.com/news/sk-telecom-earnings-report-2024",
        "boarding_pass: LH1234\nfirst_pass: 2024-01-02\nrender_pass = 'shadow'",
        "Password: 12-character minimum. Secret: 2024-03-01 we launch. token: 2024-03-01T10:00:00Z",
        "The machine will login with password authentication.",
        "docker://alpine:latest@sha256:abcd1234 http://localhost:$PORT/@vite/client",
        "SHOW_PASSWORD=enabled PASSWORD_RESET_TIMEOUT=259200 PASSWORD_HASHER=argon2",
        '{"password": "Enter your password", "forgotPassword": "Forgot?"}',
        "password = new_password\nself.password = password\npassword: SecretStr\npw = args.word",
        "Pass `verbosity=0` to it, see token-util.ts:35. STENCIL_PASS_DEPTH_FAIL: 0x0B95",
        "Log in with password authentication, or SET PASSWORD POLICY first.",
        "fields = ('password', 'last_login'); cache_key = 'user_profile_2024_v2'",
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
