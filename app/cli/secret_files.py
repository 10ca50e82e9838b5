"""Files that exist to hold secrets. Masking would miss those that have no known form."""

import re
from pathlib import PurePath

# Each matches the end of a path, in any case.
_NAMES = """
    .env .env.* .env-* .env_* *.env .envrc .flaskenv .dev.vars
    id_rsa id_dsa id_ecdsa id_ed25519 id_*_sk ssh_host_*_key
    *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.keytab *.kdbx *.ovpn
    .netrc _netrc .authinfo .npmrc .pypirc .pgpass pgpass.conf .pg_service.conf .my.cnf
    .git-credentials .htpasswd .vault-token .vault_pass* .s3cfg .boto .dockercfg .terraformrc
    kubeconfig *.kubeconfig rclone.conf *.tfstate *.tfstate.* *.tfvars *.tfvars.json
    credentials .credentials *credentials.json *credentials.csv *_accesskeys.csv credentials.toml
    credentials.y*ml credentials.tfrc.json client_secret*.json msal_token_cache.json
    .secrets secrets.json secrets.toml secrets.y*ml secrets.ini secrets.properties
    .docker/config.json gh/hosts.yml run/secrets/*
"""
_FOLDERS = {".aws", ".gnupg", ".kube", ".secrets", ".ssh"}
_EXAMPLES = {".dist", ".example", ".sample", ".template"}
_SETTINGS = {"", ".conf", ".config", ".json", ".yaml", ".yml"}
# Kubernetes' secrets and logins, and Google's, go by any name.
_CONTENTS = re.compile(
    r"""^kind:\ ["']?(?:Secret|Config)["']?[ \t\r]*$
    | "(?:type|kind)":\s*"(?:service_account|authorized_user|Secret)"
    """,
    re.VERBOSE | re.MULTILINE,
)


def has_secret_name(path: PurePath) -> bool:
    path = PurePath(str(path).lower())
    is_listed = any(map(path.match, _NAMES.split())) or not _FOLDERS.isdisjoint(path.parts)
    return is_listed and path.suffix not in _EXAMPLES


def has_secret_form(path: PurePath, text: str) -> bool:
    return path.suffix.lower() in _SETTINGS and _CONTENTS.search(text) is not None
