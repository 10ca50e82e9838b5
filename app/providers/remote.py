"""Build the remote models that the settings ask for. An SDK is imported only when it is chosen."""

from app.config import Embedding, Llm
from app.providers.calls import ChatModel
from app.providers.embedding import Embedder
from app.providers.endpoints import find_endpoint


def chat_model(settings: Llm) -> ChatModel | None:
    if settings.provider == "none":
        return None
    endpoint = find_endpoint(settings)
    if settings.provider == "ollama":
        from app.providers.ollama_api import OllamaChat

        return OllamaChat(endpoint, settings.context_window)
    from app.providers.openai_api import OpenAiChat

    return OpenAiChat(endpoint)


def remote_embedder(settings: Embedding) -> Embedder:
    endpoint = find_endpoint(settings)
    if settings.provider == "ollama":
        from app.providers.ollama_api import OllamaEmbedder

        return OllamaEmbedder(endpoint, settings.dimensions)
    from app.providers.openai_api import OpenAiEmbedder

    return OpenAiEmbedder(endpoint, settings.dimensions)
