"""Defines the settings for where expert models may run. They never hold a token."""

import os
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from ...common.errors import UserError
from .tools import Address, VariableName


class ExpertChoice(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    memory_gb: float = Field(
        default=4,
        ge=0.5,
        le=10_000,
        title="Memory in GB",
        description="The most memory that all local experts may take together.",
    )
    remote: bool = Field(default=False, description="Send text and files away, for the tasks that cannot run here.")
    token_variable: VariableName = Field(
        default="HF_TOKEN", description="The environment variable that holds the token. Empty means none is needed."
    )
    address: Annotated[Address, AfterValidator(lambda url: url.rstrip("/"))] = Field(
        default="", description="An inference server of your own. Empty means Hugging Face's Inference Providers."
    )
    timeout: float = Field(default=300, gt=0, le=86_400, description="Seconds that a remote task may take.")

    def token(self) -> str:
        token = os.environ.get(self.token_variable, "").strip()
        if self.token_variable and not token:
            raise UserError(f"The token for remote experts comes from {self.token_variable}, which is not set.")
        if not (token.isascii() and token.isprintable()):
            raise UserError(f"{self.token_variable} holds a line break or a character that is not ASCII.")
        return token
