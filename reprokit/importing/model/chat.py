"""Asking a model by the chat-completions protocol, and keeping each exchange so that it is asked once."""

import contextlib
import hashlib
import json
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reprokit import deadline, paths
from reprokit.errors import InputError, NetworkError
from reprokit.runs.record import Record
from reprokit.text import printable
from reprokit.units import format_duration, parse_duration

_LONGEST_ANSWER = 100_000
_ADVICE = "Check --model, OPENAI_BASE_URL and OPENAI_API_KEY."
_TOO_LONG = re.compile(r"context.(?:length|size|window)|too long|maximum model length", re.IGNORECASE)


class RefusedError(NetworkError):
    """The server does not take the key or the model's name, and so would refuse every request."""

    def __init__(self, message: str, advice: str = _ADVICE) -> None:
        super().__init__(message, advice)


class Exchange(Record):
    messages: list[dict[str, str]]
    answer: str | None = None
    """None where the request was too long for the model."""
    input_tokens: int | None = None
    output_tokens: int | None = None


@dataclass(frozen=True)
class Model:
    """It holds no key. That is read from the environment for each request."""

    name: str
    seconds: float
    """How long to wait for each answer."""

    @classmethod
    def named(cls, name: str, timeout: str | None) -> "Model":
        if not re.fullmatch(r"[\w@/][\w.:/@+-]{0,199}", name):
            raise InputError(
                f"{name!r:.80} is not a model's name.", "Give --model the name that your server lists."
            )
        if not (os.environ.get("OPENAI_API_KEY") or os.environ.get("OPENAI_BASE_URL")):
            raise InputError(
                f"There is no server to ask for the model {name}.",
                "Set OPENAI_API_KEY, and OPENAI_BASE_URL for any server but OpenAI's. Or leave out --model.",
            )
        return cls(name, parse_duration(timeout or os.environ.get("REPROKIT_MODEL_TIMEOUT") or "5m"))

    def ask(self, messages: list[dict[str, str]], folder: Path | None) -> Exchange:
        """From the folder, if it has this exchange. Raises `NetworkError` where there is no answer."""
        digest = hashlib.sha256(json.dumps([self.name, messages]).encode()).hexdigest()[:16]
        if folder is None:
            return self._request(messages)
        path = folder / f"{digest}.json"
        with contextlib.suppress(OSError, ValueError):
            return Exchange.model_validate_json(path.read_bytes())
        exchange = self._request(messages)
        folder.mkdir(exist_ok=True)
        paths.write_atomically(path, exchange.model_dump_json(indent=1))
        return exchange

    def _request(self, messages: list[Any]) -> Exchange:
        import openai

        key = os.environ.get("OPENAI_API_KEY", "").strip()
        url = os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"

        def without_key(text: str) -> str:
            """A local server takes any word for a key, and that word is no secret."""
            return printable(text.replace(key, "[key]") if len(key) >= 12 else text)

        try:
            # The client's own timeout starts again with each byte and each retry.
            with (
                openai.OpenAI(api_key=key or "none", base_url=url, timeout=self.seconds + 1) as client,
                deadline.cut_off_at(time.monotonic() + self.seconds),
            ):
                done = deadline.call(
                    lambda: client.chat.completions.create(model=self.name, messages=messages)
                )
            return Exchange(
                messages=messages,
                answer=without_key((done.choices[0].message.content or "")[-_LONGEST_ANSWER:]),
                input_tokens=done.usage and done.usage.prompt_tokens,
                output_tokens=done.usage and done.usage.completion_tokens,
            )
        except deadline.OutOfTime:
            deadline.check()
            raise NetworkError(
                f"The model {self.name} gave no answer in {format_duration(self.seconds)}.",
                "Give it more time with --model-timeout.",
            ) from None
        except openai.APIStatusError as error:
            if error.status_code == 413 or (error.status_code == 400 and _TOO_LONG.search(error.message)):
                return Exchange(messages=messages)
            is_lasting = error.status_code in (401, 402, 403, 404) or error.code == "insufficient_quota"
            said = (
                f"The server of {self.name} answered: {' '.join(without_key(error.message).split())[:300]}."
            )
            raise (RefusedError if is_lasting else NetworkError)(said, _ADVICE) from None
        except Exception as error:  # the client does not check that an answer has the protocol's shape
            how = "be reached" if isinstance(error, openai.APIConnectionError) else "be understood"
            raise NetworkError(f"The server of {self.name} could not {how}.", _ADVICE) from None
