"""The hosted chat APIs that a model's name can point to."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Provider:
    base_url: str
    key_variable: str
    needs_key: bool = True
    limit_field: str = "max_tokens"
    takes_seed: bool = True
    is_chat: bool = True


PROVIDERS = {
    "openai": Provider(
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        limit_field="max_completion_tokens",
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai/",
        "GEMINI_API_KEY",
        takes_seed=False,
    ),
    "deepseek": Provider(
        "https://api.deepseek.com", "DEEPSEEK_API_KEY", takes_seed=False
    ),
    "ollama": Provider("http://localhost:11434/v1", "PSYLM_API_KEY", needs_key=False),
    "vllm": Provider("http://localhost:8000/v1", "PSYLM_API_KEY", needs_key=False),
    "llamacpp": Provider("http://localhost:8080/v1", "PSYLM_API_KEY", needs_key=False),
}


def hosted_provider(name: str) -> tuple[Provider, str] | None:
    """The provider and its own name for the model, from `provider:model` or
    `model@http://address`. A provider's key never goes to another address. An address
    that ends in /completions continues plain text, as a base model does."""
    model, _, address = name.partition("@")
    if address.startswith(("http://", "https://")):
        chat = address.rstrip("/").removesuffix("/chat/completions")
        base = chat.removesuffix("/completions")
        provider = Provider(
            base, "PSYLM_API_KEY", needs_key=False, is_chat=base == chat
        )
        return provider, model
    owner, _, model = name.partition(":")
    known = PROVIDERS.get(owner.lower())
    return (known, model) if known and model else None
