"""Lists the models that need no key. Both are Hugging Face's, under Apache-2.0."""

from pathlib import Path
from typing import NamedTuple

from ...settings.folders import model_cache
from ...settings.store import EMBEDDED, EMBEDDED_SMALL
from .hub import HubFile, Repository


class Shipped(NamedTuple):
    name: str
    file_name: str
    # This is about the size on the disk, whether the file was ready-made or converted.
    size: int
    # These are the publisher's weights, and GGUF's names for the quantisation and pre-tokenizer that convert them.
    weights: Repository
    quantisation: str
    pre_tokenizer: str
    ready_made: Repository | None = None

    @property
    def path(self) -> Path:
        return model_cache() / self.file_name

    @property
    def download_folder(self) -> Path:
        return self.path.with_suffix(".download")

    @property
    def is_begun(self) -> bool:
        return self.download_folder.exists()

    @property
    def download_size(self) -> int:
        return (self.ready_made or self.weights).size

    @property
    def memory_needed(self) -> int:
        """Return the bytes needed for the weights, the shortest context and the cached prompts."""
        return int(1.8 * self.size)


SHIPPED = {
    EMBEDDED: Shipped(
        "SmolLM3-3B",
        "SmolLM3-3B.gguf",
        1_915_305_312,
        Repository(
            "HuggingFaceTB/SmolLM3-3B",
            "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
            (
                HubFile("config.json", 1_915, "c72b1031274ff4626e434d0019e88e95a767460135db9ee492eb80652b786af1"),
                HubFile(
                    "tokenizer_config.json", 50_387, "59a64b39f05ee0acf7479bbccf99a44d9e481c1a4a494eb03838ae3c35eb29be"
                ),
                HubFile(
                    "tokenizer.json", 17_208_819, "7b6a500b662a34eb3f0374db856ba4ad7de4c81040571d78dc0d357238930005"
                ),
                HubFile(
                    "model-00001-of-00002.safetensors",
                    4_966_315_264,
                    "e5eed4113a925264c33e3cdf76cd9f547c06a207ef2270914a7274a2bf685ffd",
                ),
                HubFile(
                    "model-00002-of-00002.safetensors",
                    1_183_919_744,
                    "6c3ad90646457295723e4da5ee8afac47006e20407b122df5174693dd8d68a43",
                ),
            ),
        ),
        "Q4_0",
        "smaug-bpe",
        Repository(
            "ggml-org/SmolLM3-3B-GGUF",
            "4965cb60b150737b68a0408c36aeefb65078f894",
            (
                HubFile(
                    "SmolLM3-Q4_K_M.gguf",
                    1_915_305_312,
                    "8334b850b7bd46238c16b0c550df2138f0889bf433809008cc17a8b05761863e",
                ),
            ),
        ),
    ),
    EMBEDDED_SMALL: Shipped(
        "SmolLM2-360M-Instruct",
        "SmolLM2-360M-Instruct-Q8_0.gguf",
        386_000_000,
        Repository(
            "HuggingFaceTB/SmolLM2-360M-Instruct",
            "a10cc1512eabd3dde888204e902eca88bddb4951",
            (
                HubFile("config.json", 846, "224f72354f10d617a359cc82ad15a3c96e866b9b2ffadb81997eeea9e88e22ee"),
                HubFile(
                    "tokenizer_config.json", 3_764, "4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df"
                ),
                HubFile(
                    "tokenizer.json", 2_104_556, "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c"
                ),
                HubFile(
                    "model.safetensors", 723_674_912, "e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e"
                ),
            ),
        ),
        "Q8_0",
        "smollm",
    ),
}


def shipped_at(path: Path) -> Shipped | None:
    return next((model for model in SHIPPED.values() if model.path == path), None)
