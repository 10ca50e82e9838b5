"""Real Ollama and llama.cpp servers with small models, on free loopback ports. Not run in CI.

    with ollama_server() as env:  # or llama_cpp_server()
        subprocess.run(["gam", "serve"], env=os.environ | env)

Each yields the `GAM_LLM__*` and `GAM_EMBEDDING__*` variables that point at it. The first use
installs both programs from conda-forge and fetches the models from Hugging Face, into the user's
cache folder. The models prove the protocols, and are too weak to say anything about quality.
"""

import os
import re
import secrets
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import ollama
import platformdirs
from filelock import FileLock
from huggingface_hub import snapshot_download

CACHE = platformdirs.user_cache_path("gam") / "live"
CHAT_MODEL = "smollm2"
EMBEDDING_MODEL = "minilm"

_SOURCES = {
    CHAT_MODEL: "HuggingFaceTB/SmolLM2-135M-Instruct",
    EMBEDDING_MODEL: "sentence-transformers/all-MiniLM-L6-v2",
}
_CHATML = (
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}"
    "<|im_start|>assistant\n"
)
_PACKAGES = {"ollama": "ollama", "llama-server": "llama.cpp"}
_START_SECONDS = 120


@contextmanager
def ollama_server():
    port = _free_port()
    url = f"http://127.0.0.1:{port}"
    env = {
        "HOME": str(CACHE),
        "OLLAMA_HOST": url,
        "OLLAMA_MODELS": str(CACHE / "models"),
        "OLLAMA_NO_CLOUD": "1",
    }
    with _running("ollama", [_program("ollama"), "serve"], f"{url}/api/version", env):
        with FileLock(CACHE / "lock"), ollama.Client(url) as client:
            present = {model.model for model in client.list().models}
            for name in _SOURCES:
                if f"{name}:latest" not in present or not _weights(name).exists():
                    _import_model(client, name)
        yield _variables("LLM", provider="ollama", base_url=url, model=CHAT_MODEL) | _variables(
            "EMBEDDING", provider="ollama", base_url=url, model=EMBEDDING_MODEL
        )


@contextmanager
def llama_cpp_server():
    """Two processes, since one serves one model. Both want a key."""
    if not all(_weights(name).exists() for name in _SOURCES):
        # Ollama converts the models to GGUF, which spares installing PyTorch.
        with ollama_server():
            pass
    chat = ["--ctx-size", "8192", "--n-predict", "128", "--chat-template", "chatml"]
    with (
        _llama_server("LLM", CHAT_MODEL, chat) as llm,
        _llama_server("EMBEDDING", EMBEDDING_MODEL, ["--embeddings"]) as embedding,
    ):
        yield llm | embedding


@contextmanager
def _llama_server(section, model, options):
    port, key = _free_port(), secrets.token_hex()
    url = f"http://127.0.0.1:{port}"
    command = [_program("llama-server"), "--model", _weights(model), "--alias", model, *options]
    command += ["--host", "127.0.0.1", "--port", str(port), "--threads", "1", "--parallel", "1"]
    with _running(f"llama-{model}", command, f"{url}/health", {"LLAMA_API_KEY": key}):
        yield _variables(section, provider="openai", base_url=f"{url}/v1", model=model, api_key=key)


def _import_model(client, name):
    patterns = ["*.json", "model.safetensors", "vocab.txt", "merges.txt"]
    folder = Path(
        snapshot_download(
            _SOURCES[name], allow_patterns=patterns, ignore_patterns=["onnx/*", "runs/*"]
        )
    )
    files = {
        path.relative_to(folder).as_posix(): client.create_blob(path)
        for pattern in patterns
        for path in folder.rglob(pattern)
    }
    template = _CHATML if name == CHAT_MODEL else None
    client.create(name, files=files, template=template, parameters={"num_thread": 1})
    blob = re.search(r"^FROM (.+)$", client.show(name).modelfile, re.MULTILINE)[1]
    _weights(name).unlink(missing_ok=True)
    _weights(name).symlink_to(blob)


def _weights(name):
    return CACHE / f"{name}.gguf"


def _program(name):
    # Each package has a folder of its own, since Ollama crashes when installed beside llama.cpp.
    package = _PACKAGES[name]
    prefix = CACHE / package
    with FileLock(CACHE / "lock"):
        if not (prefix / "bin" / name).exists():
            installer = next(filter(shutil.which, ["micromamba", "mamba", "conda"]), None)
            if installer is None:
                raise RuntimeError("Installing Ollama and llama.cpp needs micromamba or conda")
            channel = ["--override-channels", "--channel", "conda-forge"]
            subprocess.run(
                [installer, "create", "-y", "-p", prefix, *channel, f"{package}=*=cpu*"], check=True
            )
    return prefix / "bin" / name


@contextmanager
def _running(name, command, health_url, env):
    log = CACHE / f"{name}.log"
    with log.open("w") as output:
        process = subprocess.Popen(command, env=os.environ | env, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + _START_SECONDS
        while not _answers(health_url):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{name} did not start; see {log}")
            time.sleep(0.1)
        yield
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(10)
        process.kill()
        process.wait()


def _answers(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _variables(section, **values):
    return {f"GAM_{section}__{name.upper()}": value for name, value in values.items()}
