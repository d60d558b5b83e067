import keyring
import keyring.backend
import keyring.backends.fail
import pytest
from building import chain

from promptblocks.common.errors import UserError
from promptblocks.services.models.choice import default_choice
from promptblocks.services.settings.named_models import remove_model, save_model
from promptblocks.services.settings.store import ModelSettings, SettingsFile, UserSettings


class Ring(keyring.backend.KeyringBackend):
    priority = 0
    kept = {}

    def get_password(self, service, name):
        return self.kept.get(name)

    def set_password(self, service, name, key):
        self.kept[name] = key

    def delete_password(self, service, name):
        del self.kept[name]


@pytest.fixture
def ring():
    keyring.set_keyring(Ring())
    yield Ring.kept
    keyring.set_keyring(keyring.backends.fail.Keyring())


async def test_each_block_picks_its_model_and_the_key_reaches_no_file(bench, endpoint, ring, home):
    save_model(
        bench.settings_file, "big", ModelSettings(base_url=endpoint.url, model="large"), "sk-CANARY", make_default=False
    )
    bench.reload_settings()
    record = await bench.run(chain(a=("Basic", {"model": "big"}), b="Basic", c=("Basic", {"model": "theirs"})))
    assert [body["model"] for body in endpoint.requests] == ["large", "scripted", "scripted"]
    assert endpoint.keys == ["Bearer sk-CANARY", "Bearer none", "Bearer none"]
    assert "No model is named 'theirs'" in record.step(4).outcome.warnings[0]
    assert not any(b"CANARY" in path.read_bytes() for path in home.rglob("*") if path.is_file())
    remove_model(bench.settings_file, "big")
    assert ring == {}


@pytest.mark.parametrize(
    "values",
    [
        {"base_url": "https://me:CANARY@host/v1"},
        {"base_url": "host/CANARY"},
        {"gguf": "a", "key_variable": "sk-CANARY"},
    ],
)
def test_a_key_in_the_wrong_box_is_refused_without_being_repeated(values):
    with pytest.raises(UserError) as refusal:
        ModelSettings.checked("The model", **values)
    assert "CANARY" not in str(refusal.value)


def test_a_broken_settings_file_is_named_and_never_overwritten(home):
    home.mkdir()
    (home / "settings.json").write_text('{"models": ')
    with pytest.raises(UserError, match=r"settings\.json is not valid JSON"):
        SettingsFile(home).change(lambda settings: None)
    assert (home / "settings.json").read_text() == '{"models": '


def test_which_model_is_the_default(monkeypatch):
    saved = UserSettings(default_model="mine", models={"mine": ModelSettings(gguf="a.gguf")})
    monkeypatch.setenv("OPENAI_API_KEY", "sk-1")
    assert (default_choice(UserSettings()).name, default_choice(saved).name) == ("embedded", "mine")
    monkeypatch.setenv("PROMPTBLOCKS_MODEL", "gpt-x")
    assert default_choice(saved).settings.base_url == "https://api.openai.com/v1"
    assert default_choice(saved, "embedded").model_id == "SmolLM3-3B"
    assert default_choice(saved, "other.gguf").settings.gguf.endswith("other.gguf")
