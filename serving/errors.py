"""Every refusal has one shape, which OpenAI's clients read too."""

from starlette.responses import JSONResponse

from ..common.database import StorageError
from ..common.errors import UserError
from ..common.text import well_formed
from ..flows.engine.record import RunRecord
from ..flows.values.json_values import Values

RUN_HEADER = "X-Run-Id"
CODES = {
    400: "bad_request",
    401: "invalid_api_key",
    403: "foreign_origin",
    404: "not_found",
    405: "method_not_allowed",
    409: "conflict",
    413: "too_large",
    422: "idempotency_key_reused",
    429: "too_many_runs",
    500: "run_failed",
    502: "upstream_failed",
    503: "unavailable",
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}
_NO_RETRY = {"X-Should-Retry": "false"}


class RefusedError(UserError):
    def __init__(self, status: int, message: str, run: str | None = None, code: str | None = None) -> None:
        super().__init__(well_formed(message))
        self.status, self.run, self.code = status, run, code or CODES.get(status, "")

    @classmethod
    def of(cls, error: UserError) -> "RefusedError":
        return error if isinstance(error, cls) else cls(503 if isinstance(error, StorageError) else 400, str(error))

    def to_json(self) -> Values:
        kind = "invalid_request_error" if self.status < 500 else "server_error"
        return {"error": {"message": str(self), "type": kind, "code": self.code, "run": self.run}}

    @property
    def headers(self) -> dict[str, str]:
        # OpenAI's clients would retry a failed run or a conflict, and only get the same answer.
        if self.run:
            return {RUN_HEADER: self.run} | _NO_RETRY
        return _NO_RETRY if self.status == 409 else _HEADERS.get(self.status, {})

    def response(self) -> JSONResponse:
        return JSONResponse(self.to_json(), self.status, self.headers)


def fault_of(record: RunRecord) -> RefusedError | None:
    """Return the error of a run that failed or was stopped. Its status is 502 if a model or a tool failed."""
    if record.end is None or record.status == "stopped":
        return RefusedError(503, "The run was stopped before it ended.", record.id)
    if (failure := record.end.error) is None:
        return None
    errors = (effect.end.error for step in record.steps for effect in step.effects.values() if effect.end)
    upstream = any(error and error in failure.message for error in errors)
    return RefusedError(502 if upstream else 500, str(failure), record.id)
