"""Turns whatever goes wrong with an endpoint into a sentence that names the model and the cause, and no key."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import httpx2
import openai

from ...common.text import one_line, well_formed
from ..settings.keys import Credentials
from ..settings.store import ModelSettings
from .chat import ModelError, NoImagesError, NoToolsError, TooLongError
from .learned_profile import LearnedProfile
from .refusals import context_in, is_too_long, reason_in, refuses_images, refuses_tools


class EndpointError(Exception):
    """Carries an error that the endpoint itself sent: with a status, or within a stream that began well."""

    def __init__(self, body: Any, response: httpx2.Response | None = None) -> None:
        super().__init__()
        self.body, self.is_in_stream = body, response is None
        self.headers: Mapping[str, str] = response.headers if response else {}
        self.reason = reason_in(body) or (response.reason_phrase if response else "")
        error = body.get("error", body) if isinstance(body, dict) else None
        is_rate_limit = isinstance(error, dict) and error.get("code") in (429, "rate_limit_exceeded")
        self.status = response.status_code if response else 429 if is_rate_limit else 0

    @property
    def is_about_an_option(self) -> bool:
        is_about_more = is_too_long(self.reason) or refuses_tools(self.reason) or refuses_images(self.reason)
        return self.status in (400, 422) and not is_about_more


def refusal_in(error: Exception) -> EndpointError | None:
    if isinstance(error, openai.APIStatusError):
        return EndpointError(error.body, error.response)
    if isinstance(error, openai.APIError) and not isinstance(error, openai.APIConnectionError):
        return EndpointError(error.body or error.message)
    return error if isinstance(error, EndpointError) else None


class Failures:
    def __init__(self, name: str, settings: ModelSettings, credentials: Credentials, learned: LearnedProfile) -> None:
        self._name, self._settings, self._credentials, self._learned = name, settings, credentials, learned

    @asynccontextmanager
    async def explained(self) -> AsyncIterator[None]:
        try:
            yield
        except (openai.APITimeoutError, httpx2.TimeoutException, TimeoutError):
            raise self.error(f"sent nothing for {self._settings.timeout:g} seconds") from None
        except (openai.APIConnectionError, httpx2.TransportError) as error:
            cause = error.__cause__ or error
            if isinstance(cause, httpx2.ConnectError):
                raise self.error(f"cannot be reached ({cause}). Is it running, and is the address right?") from None
            raise self.error("closed the connection before the reply was whole") from None
        except (openai.APIError, EndpointError) as error:
            raise self.error(self._told(refusal_in(error) or EndpointError(None))) from None
        except (ValueError, TypeError, AttributeError, LookupError):
            raise self.error("sent something that is not an OpenAI-compatible reply") from None

    def error(self, what: str) -> ModelError:
        """Return the error for a failure. One that shows what the model cannot do also corrects its learned profile."""
        if refuses_tools(what):
            self._learned.tools = False
            return NoToolsError(self.sentence(what))
        if refuses_images(what):
            self._learned.images = False
            return NoImagesError(self.sentence(what))
        if is_too_long(what):
            self._learned.context = context_in(what) or self._learned.context
            return TooLongError(self.sentence(what))
        return ModelError(self.sentence(what))

    def sentence(self, what: str) -> str:
        for secret in self._credentials.secrets:
            what = what.replace(secret, "[key]")
        text = f"The model '{self._name}' at {self._settings.base_url} {one_line(well_formed(what), 400)}"
        return text if text.endswith((".", "?")) else text + "."

    def _told(self, refusal: EndpointError) -> str:
        if refusal.is_in_stream:
            return f"reported an error: {refusal.reason}"
        if refusal.status in (401, 403):
            verdict = "refused the key" if self._credentials.key else "needs a key"
            return f"{verdict} ({refusal.status}: {refusal.reason}). Check the model settings"
        return f"answered {refusal.status}: {refusal.reason}"
